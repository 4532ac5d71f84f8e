"""An inverted index of visual words, which ranks many photos by their overlap with one."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from linepatrol.structures.box_ops import FloatArray

type VisualWords = NDArray[np.int64]  # Sorted and distinct.

_TABLE_COUNT = 2
_BITS_PER_WORD = 16
# Locality-sensitive hashing needs no codebook: each bit is the sign of a random projection.
_PROJECTIONS = np.random.default_rng(0).normal(size=(128, _TABLE_COUNT * _BITS_PER_WORD))
# Centering each of the 8 orientation bins cancels what all descriptors have in common.
_PROJECTIONS = (_PROJECTIONS.reshape(16, 8, -1) - _PROJECTIONS.reshape(16, 8, -1).mean(0)).reshape(
    128, -1
)


def compute_visual_words(descriptors: FloatArray) -> VisualWords:
    bits = (descriptors @ _PROJECTIONS > 0).reshape(-1, _TABLE_COUNT, _BITS_PER_WORD)
    words = bits @ (1 << np.arange(_BITS_PER_WORD)) + (np.arange(_TABLE_COUNT) << _BITS_PER_WORD)
    return np.unique(words)


class WordIndex:
    def __init__(self, words_by_photo: Sequence[VisualWords]) -> None:
        word_counts = np.array([*map(len, words_by_photo)])
        words = np.concatenate(words_by_photo)
        order = words.argsort(kind="stable")
        self._words = words[order]
        self._photo_indices = np.repeat(np.arange(len(word_counts), dtype=np.int32), word_counts)[
            order
        ]
        self._norms = np.sqrt(word_counts.clip(1))

    def score_photos(self, words: VisualWords) -> FloatArray:
        """Return a score for each indexed photo: the words that it shares, weighted by rarity."""
        starts, ends = (np.searchsorted(self._words, words, side) for side in ("left", "right"))
        counts = ends - starts
        postings = np.arange(counts.sum()) + np.repeat(ends - counts.cumsum(), counts)
        weights = np.repeat(1 / counts.clip(1), counts)
        totals = np.bincount(self._photo_indices[postings], weights, len(self._norms))
        return np.asarray(totals / self._norms)
