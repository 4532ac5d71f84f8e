"""A cache of decoded photos as image pyramids, so that one warp gives any zoom without aliasing."""

from pathlib import Path

from linepatrol.media.image_io import (
    ImageArray,
    downsample_by_two,
    read_photo,
    resize_image,
    scale_size_to_long_side,
)

_MAX_CACHE_BYTES = 3 * 2**30
_MIN_LEVEL_SIDE_PX = 256


class ImagePyramidCache:
    """Caches photos until full. Photos are sampled at random, so eviction would gain nothing."""

    def __init__(self, max_side: int, worker_count: int = 1) -> None:
        self._max_bytes = _MAX_CACHE_BYTES // worker_count
        self._max_side = max_side
        self._cache: dict[Path, list[ImageArray]] = {}
        self._cached_bytes = 0

    def get_level(self, path: Path, min_long_side: float) -> ImageArray:
        """Return the smallest level that reaches `min_long_side`, or else the largest."""
        levels = self._cache.get(path) or self._load_pyramid(path)
        return next(
            (level for level in reversed(levels) if max(level.shape[:2]) >= min_long_side),
            levels[0],
        )

    def _load_pyramid(self, path: Path) -> list[ImageArray]:
        photo = read_photo(path, self._max_side)
        is_too_large = max(photo.pixels.shape[:2]) > self._max_side
        top_wh = scale_size_to_long_side(photo.size_wh, self._max_side)
        levels = [resize_image(photo.pixels, top_wh) if is_too_large else photo.pixels]
        while max(levels[-1].shape[:2]) >= 2 * _MIN_LEVEL_SIDE_PX:
            levels.append(downsample_by_two(levels[-1]))
        if self._cached_bytes < self._max_bytes:
            self._cache[path] = levels
            self._cached_bytes += sum(level.nbytes for level in levels)
        return levels
