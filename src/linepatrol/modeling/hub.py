"""Weights from the Hugging Face Hub. This module imports no torch, because inference uses it."""

import hashlib
import logging
import os
from pathlib import Path
from typing import Literal

from pydantic import Field

from linepatrol.utils.config import StrictModel
from linepatrol.utils.errors import RefusedError

type EncoderAvailability = Literal["available", "downloadable", "missing"]

ENCODER_DIRECTORY_ENV_VAR = "LINEPATROL_ENCODER_DIRECTORY"
WEIGHTS_FILE_NAME = "model.safetensors"

_TIMEOUT_SECONDS = 10

log = logging.getLogger(__name__)


class EncoderReference(StrictModel):
    """A published encoder, whose weights a model uses unchanged instead of storing them."""

    name: str = Field(pattern=r"^\w[\w.-]*$")  # A timm model name with its pretrained tag.
    sha256: str = Field(pattern="^[0-9a-f]{64}$")  # The checksum of its weights file.

    @property
    def repository(self) -> str:
        return f"timm/{self.name}"

    def check_availability(self) -> EncoderAvailability:
        """Return whether `read_weights` would find its file, download it, or fail."""
        from huggingface_hub import try_to_load_from_cache

        if directory := os.environ.get(ENCODER_DIRECTORY_ENV_VAR):
            is_present = (Path(directory).expanduser() / WEIGHTS_FILE_NAME).is_file()
            return "available" if is_present else "missing"
        is_cached = isinstance(try_to_load_from_cache(self.repository, WEIGHTS_FILE_NAME), str)
        return "available" if is_cached else "downloadable"

    def read_weights(self) -> bytes:
        """Return the verified content of the encoder's safetensors file."""
        path = self._resolve_weights_path()
        content = path.read_bytes()
        if (actual_sha256 := hashlib.sha256(content).hexdigest()) != self.sha256:
            raise RefusedError(
                f"Encoder file '{path}' has SHA-256 {actual_sha256}, but the model expects "
                f"{self.sha256}. {self._format_manual_download_hint()}"
            )
        return content

    def _resolve_weights_path(self) -> Path:
        directory = os.environ.get(ENCODER_DIRECTORY_ENV_VAR)
        if not directory:
            return fetch_hub_weights(self.repository, self._format_manual_download_hint())
        path = Path(directory).expanduser() / WEIGHTS_FILE_NAME
        if not path.is_file():
            raise RefusedError(
                f"{ENCODER_DIRECTORY_ENV_VAR} is '{directory}', which contains no "
                f"{WEIGHTS_FILE_NAME}. {self._format_manual_download_hint()}"
            )
        return path

    def _format_manual_download_hint(self) -> str:
        return (
            f"Save {WEIGHTS_FILE_NAME} from https://huggingface.co/{self.repository} in a "
            f"directory, and set {ENCODER_DIRECTORY_ENV_VAR} to that directory."
        )


def fetch_hub_weights(repository: str, error_hint: str) -> Path:
    """Return the path of the weights file of `repository`. A cached file needs no network access.

    `error_hint` is the sentence that tells the user what to do if the download fails.
    """
    from huggingface_hub import (
        get_hf_file_metadata,
        hf_hub_download,
        hf_hub_url,
        try_to_load_from_cache,
    )

    if isinstance(cached_path := try_to_load_from_cache(repository, WEIGHTS_FILE_NAME), str):
        return Path(cached_path)
    # A warning, so that a program that configures no logging also announces the download.
    log.warning("Downloading the weights %s from huggingface.co, once.", repository)
    try:
        # `hf_hub_download` itself would retry an unanswered request for several minutes.
        get_hf_file_metadata(hf_hub_url(repository, WEIGHTS_FILE_NAME), timeout=_TIMEOUT_SECONDS)
        return Path(hf_hub_download(repository, WEIGHTS_FILE_NAME))
    except Exception as error:  # The hub client's errors have no common base class.
        raise RefusedError(
            f"The weights '{repository}' could not be fetched from huggingface.co "
            f"({type(error).__name__}). {error_hint}"
        ) from error
