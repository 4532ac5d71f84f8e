"""`PixelBudget`, which bounds the memory for decoded photos across requests."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from PIL import Image

# glibc keeps freed blocks of up to 32 MB in each thread's arena, and Pillow's default is 16 MB.
_PILLOW_BLOCK_BYTES = 64 * 2**20


class PixelBudget:
    """A weighted semaphore. A small PNG file can decompress to a gigabyte, on each core at once."""

    def __init__(self, pixel_count: int) -> None:
        Image.core.set_block_size(_PILLOW_BLOCK_BYTES)  # type: ignore[attr-defined]
        self._available_count = pixel_count
        self._condition = threading.Condition()
        self._waiter_lock = threading.Lock()  # Small photos must not starve a large one that waits.

    @contextmanager
    def reserve_pixels(self, pixel_count: int) -> Iterator[None]:
        """Wait until `pixel_count`, which must not exceed the whole budget, is available."""
        with self._waiter_lock, self._condition:
            self._condition.wait_for(lambda: self._available_count >= pixel_count)
            self._available_count -= pixel_count
        try:
            yield
        finally:
            with self._condition:
                self._available_count += pixel_count
                self._condition.notify()
