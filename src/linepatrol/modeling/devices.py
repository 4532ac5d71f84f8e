"""Torch device selection and capabilities."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from linepatrol.utils.errors import RefusedError


def select_device(device_name: str) -> torch.device:
    if device_name not in ("auto", "cpu", "cuda"):
        raise RefusedError(f"Unknown device '{device_name}'. Pass --device auto, cpu or cuda.")
    use_cuda = device_name != "cpu" and torch.cuda.is_available()
    if device_name == "cuda" and not use_cuda:
        raise RefusedError("Device 'cuda' is unavailable: torch finds no GPU. Pass --device cpu.")
    return torch.device("cuda" if use_cuda else "cpu")


def has_fast_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))


@contextmanager
def translate_out_of_memory_error(hint: str) -> Iterator[None]:
    """Raise `RefusedError` for a GPU out-of-memory error. `hint` is the fix, as a sentence."""
    try:
        yield
    except torch.OutOfMemoryError as error:
        raise RefusedError(f"The GPU is out of memory. {hint}") from error
