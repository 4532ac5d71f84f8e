"""Tuning of glibc's memory allocator. The kernel zeroes every page that glibc returns to it."""

import ctypes
import platform

_M_TRIM_THRESHOLD = -1
_M_MMAP_THRESHOLD = -3
_M_MMAP_MAX = -4
_M_ARENA_MAX = -8

_MAX_MMAP_THRESHOLD_BYTES = 32 * 2**20


def retain_freed_images() -> None:
    """Set the thresholds that glibc would reach by itself only after freeing a 32 MB block."""
    _set_malloc_option(_M_MMAP_THRESHOLD, _MAX_MMAP_THRESHOLD_BYTES)
    _set_malloc_option(_M_TRIM_THRESHOLD, 2 * _MAX_MMAP_THRESHOLD_BYTES)


def retain_freed_tensors() -> None:
    """Never return memory, for the rest of the process. It saves a quarter of CPU training time."""
    _set_malloc_option(_M_MMAP_MAX, 0)
    _set_malloc_option(_M_TRIM_THRESHOLD, 2**31 - 1)


def limit_arena_count(count: int) -> None:
    """Let threads share arenas, because each arena keeps its own freed video frames."""
    _set_malloc_option(_M_ARENA_MAX, count)


def _set_malloc_option(option: int, value: int) -> None:
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(option, value)
