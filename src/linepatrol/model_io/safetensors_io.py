"""Safetensors files with a format version and a checksum, for weights and checkpoints."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from linepatrol.model_io.checksum import CHECKSUM_KEY
from linepatrol.model_io.model_card import check_format_version
from linepatrol.utils.errors import RefusedError
from linepatrol.utils.filesystem import write_bytes_atomically

_FORMAT_KEY = "linepatrol_format"


def write_tensors(
    path: Path, tensors: Mapping[str, Tensor], metadata: dict[str, str], format_version: int
) -> None:
    cpu_tensors = {name: tensor.contiguous().cpu() for name, tensor in tensors.items()}
    metadata = metadata | {_FORMAT_KEY: str(format_version)}
    metadata[CHECKSUM_KEY] = _compute_checksum(cpu_tensors, metadata)
    write_bytes_atomically(path, save(cpu_tensors, metadata))


def read_tensors(
    path: Path, required_key: str, max_format_version: int
) -> tuple[dict[str, Tensor], dict[str, str]]:
    with open_tensor_file(path, required_key, max_format_version) as file:
        # Cloned, so that nothing keeps the file mapped while it is being replaced.
        tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118
        metadata = file.metadata()
    checksum = metadata.pop(CHECKSUM_KEY, None)
    if checksum and checksum != _compute_checksum(tensors, metadata):
        raise RefusedError(f"File '{path}' is damaged (checksum mismatch). Restore it from a copy.")
    return tensors, metadata


@contextmanager
def open_tensor_file(path: Path, required_key: str, max_format_version: int) -> Iterator[Any]:
    """Open a file from `write_tensors`, whose metadata must contain `required_key`."""
    try:
        with safe_open(path, "pt") as file:
            metadata = file.metadata() or {}
            check_format_version(path, int(metadata.get(_FORMAT_KEY, 0)), max_format_version)
            if required_key not in metadata:
                raise RefusedError(
                    f"File '{path}' has no metadata key '{required_key}'. "
                    "Pass the original file from `linepatrol train`."
                )
            yield file
    except SafetensorError as error:
        raise RefusedError(
            f"File '{path}' is damaged ({error}). Restore it from a copy."
        ) from error


def _compute_checksum(tensors: Mapping[str, Tensor], metadata: Mapping[str, str]) -> str:
    digest = hashlib.sha256(json.dumps(metadata, sort_keys=True).encode())
    for name in sorted(tensors):
        digest.update(tensors[name].detach().numpy().tobytes())
    return digest.hexdigest()
