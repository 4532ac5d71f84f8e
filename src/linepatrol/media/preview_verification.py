"""Comparison of a preview with samples of the main image, which avoids decoding all of it."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np
from numpy.typing import NDArray

from linepatrol.media.jpeg_scan import BaselineScan
from linepatrol.structures.box_ops import FloatArray

_SAMPLE_COUNT = 5
_SAMPLE_ROW_COUNT = 1.5  # The byte count of a sample, in average rows of MCUs.
_MAX_SAMPLE_ROW_COUNT = 8
_MAX_ATTEMPT_COUNT = 6
_MIN_SAMPLE_MCU_COUNT = 32
_CANDIDATE_COUNT = 8
_MAX_END_ERROR_MCU_COUNT = 2
_MAX_LEVEL_DIFFERENCE = 8  # In gray levels, where the image is flat.
_CONTRAST_TOLERANCE = 0.25  # Relative to the range of levels around an MCU.
_MAX_OUTLIER_COUNT = 1


def matches_main_image(preview_gray: NDArray[np.uint8], scan: BaselineScan) -> bool:
    """Return whether evenly spaced samples of `scan` show the same as `preview_gray` (H, W).

    The first sample must start at the first MCU, and the last must end at the last MCU.
    """
    reference = _ReferenceLevels.from_preview(preview_gray, scan)
    mcu_index = 0
    for offset, end in _plan_samples(scan):
        # A start at another byte gives another offset to the levels, which may clip fewer.
        for start in range(offset, offset + _MAX_ATTEMPT_COUNT) if offset else [0]:
            levels = scan.decode_mcu_levels(start, end, _MAX_SAMPLE_ROW_COUNT)
            max_index = len(reference.levels) - len(levels)
            if len(levels) < _MIN_SAMPLE_MCU_COUNT or max_index < mcu_index:
                continue
            is_last = end == len(scan.coded_data)
            min_index = max(mcu_index, max_index - _MAX_END_ERROR_MCU_COUNT if is_last else 0)
            index = reference.locate_sample(levels, min_index) if offset else 0
            is_relative = offset > 0 and not scan.has_restart_markers
            if reference.matches_sample(levels, index, is_relative=is_relative):
                mcu_index = index
                break
        else:
            return False
    return True


def _plan_samples(scan: BaselineScan) -> list[tuple[int, int]]:
    """Return the byte ranges. The last is longer, as the bottom row may not be comparable."""
    data_size = len(scan.coded_data)
    byte_count = int(_SAMPLE_ROW_COUNT * data_size / scan.grid_wh[1])
    offsets = (index * data_size // (_SAMPLE_COUNT - 1) for index in range(_SAMPLE_COUNT - 1))
    return [
        *((offset, offset + byte_count) for offset in offsets),
        (max(0, data_size - 2 * byte_count), data_size),
    ]


@dataclass(frozen=True)
class _ReferenceLevels:
    """The preview's mean luma in each MCU of the main image, in raster order."""

    levels: FloatArray
    tolerances: FloatArray
    gradients: FloatArray
    gradient_energies: FloatArray  # Of the window that starts at each index.

    @classmethod
    def from_preview(cls, preview_gray: NDArray[np.uint8], scan: BaselineScan) -> Self:
        step = np.multiply(scan.mcu_wh, preview_gray.shape[::-1]) / scan.size_wh
        kernel_wh = step.round().clip(min=1)
        blurred = cv2.blur(preview_gray, kernel_wh.astype(int).tolist(), anchor=(0, 0))
        grid_to_preview = np.column_stack([np.diag(step), (step - kernel_wh) / 2])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        grid = cv2.warpAffine(
            blurred, grid_to_preview, scan.grid_wh, None, flags, cv2.BORDER_REPLICATE
        )
        contrast = cv2.morphologyEx(grid, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
        tolerances = _MAX_LEVEL_DIFFERENCE + _CONTRAST_TOLERANCE * contrast.astype(np.float32)
        # An encoder may put anything in the part of an MCU that lies outside the image.
        full_column_count, full_row_count = np.floor_divide(scan.size_wh, scan.mcu_wh)
        tolerances[full_row_count:] = tolerances[:, full_column_count:] = np.inf
        levels = grid.astype(np.float32).ravel()
        gradients = np.diff(levels)
        energies = _correlate(gradients**2, np.ones(_MIN_SAMPLE_MCU_COUNT - 1, np.float32))
        return cls(levels, tolerances.ravel(), gradients, energies)

    def locate_sample(self, levels: FloatArray, min_index: int) -> int:
        """Return the start index, at least `min_index`, at which `levels` has the least error.

        Its most textured window selects the candidates, which is faster than a full correlation.
        """
        gradients, window_size = np.diff(levels), _MIN_SAMPLE_MCU_COUNT - 1
        start = int(np.convolve(np.abs(gradients), np.ones(window_size), "valid").argmax())
        index_count = len(self.levels) - len(levels) - min_index + 1
        first_index = min_index + start
        products = _correlate(self.gradients[first_index:], gradients[start : start + window_size])
        errors = self.gradient_energies[first_index:][:index_count] - 2 * products[:index_count]
        indices = np.full(_CANDIDATE_COUNT, min_index)
        for rank in range(min(_CANDIDATE_COUNT, index_count)):  # Faster than `argpartition`.
            indices[rank] += (best_index := errors.argmin())
            errors[best_index] = np.inf
        candidates = self.gradients[indices[:, None] + np.arange(len(gradients))]
        return int(indices[np.abs(candidates - gradients).sum(axis=1).argmin()])

    def matches_sample(self, levels: FloatArray, index: int, *, is_relative: bool) -> bool:
        """If `is_relative`, an unknown offset was added to `levels` before they were clipped."""
        window = slice(index, index + len(levels))
        expected, tolerances = self.levels[window], self.tolerances[window]
        is_comparable = np.isfinite(tolerances)
        if is_relative:
            is_comparable &= (levels > 0) & (levels < 255)
        if is_comparable.sum() < _MIN_SAMPLE_MCU_COUNT // 2:
            return False
        if is_relative:
            expected = (expected + np.median((levels - expected)[is_comparable])).clip(0, 255)
        outlier_count = (np.abs(levels - expected) > tolerances).sum()
        return bool(outlier_count <= _MAX_OUTLIER_COUNT)


def _correlate(signal: FloatArray, kernel: FloatArray) -> FloatArray:
    """Return the dot product of `kernel` with the window of `signal` that starts at each index."""
    return np.asarray(cv2.filter2D(signal[None], -1, kernel[None], anchor=(0, 0))[0], np.float32)
