"""Perceptual hashes by which a model card identifies the photos used to train the model.

A hash is the signs of 128 fixed projections of a fingerprint (SimHash). It survives renaming,
metadata edits, recompression and resizing, and is too short to reconstruct a photo from. Model
cards store these hashes, so a change to the projections or to the fingerprint is a format change.
"""

from collections.abc import Iterable, Mapping
from functools import cache
from hashlib import shake_128
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from linepatrol.data.merged_dataset import DatasetSplits
from linepatrol.media.perceptual_hash import PerceptualHash
from linepatrol.model_io.model_card import PHOTO_USES, PhotoHistory, PhotoUse

_HASH_BITS = 128
_MAX_HAMMING_DISTANCE = 10  # A correlation of about 0.97. Unrelated photos differ in about 64 bits.


def compute_photo_hash(fingerprint: PerceptualHash) -> str:
    """Return 32 hexadecimal digits, from the view that does not depend on the aspect ratio."""
    features = fingerprint[0].ravel()
    return np.packbits(_build_projections(len(features)) @ features > 0).tobytes().hex()


def build_photo_history(splits: DatasetSplits, inherited: PhotoHistory) -> PhotoHistory:
    """Return `inherited`, the history of the base model, extended by the photos of `splits`."""
    all_paths = {photo.path for dataset in splits.datasets for photo in dataset.photos}
    paths_by_use: dict[PhotoUse, Iterable[Path]] = {
        "training": [photo.path for photo in splits.train_split],
        "calibration": [photo.path for photo in splits.calibration_split],
        "validation": [photo.path for photo in splits.validation_split],
        "duplicate": all_paths - {photo.path for photo in splits.photos},
    }
    hashes = {
        use: sorted(  # The order of the paths would disclose something about the file names.
            {compute_photo_hash(splits.fingerprints[path]) for path in paths}
            | {*inherited.hashes.get(use, ())}
        )
        for use, paths in paths_by_use.items()
    }
    return PhotoHistory(hashes=hashes, unhashed_data=inherited.unhashed_data)


def find_photo_uses(
    history: PhotoHistory, fingerprints: Mapping[Path, PerceptualHash]
) -> dict[Path, PhotoUse]:
    """Return the use of each photo that `history` contains.

    The nearest hash decides, which distinguishes the similar frames of a fixed camera. On a tie,
    the order of `PHOTO_USES` decides.
    """
    entries = [(use, hex_hash) for use in PHOTO_USES for hex_hash in history.hashes.get(use, ())]
    if not entries:
        return {}
    known_hashes = _parse_hashes("".join(hex_hash for _, hex_hash in entries))
    uses_by_path = {}
    for path, fingerprint in fingerprints.items():
        photo_hash = _parse_hashes(compute_photo_hash(fingerprint))
        distances = np.bitwise_count(known_hashes ^ photo_hash).sum(axis=1)
        if distances.min() <= _MAX_HAMMING_DISTANCE:
            uses_by_path[path] = entries[distances.argmin()][0]
    return uses_by_path


def _parse_hashes(hex_digits: str) -> NDArray[np.uint64]:
    return np.frombuffer(bytes.fromhex(hex_digits), np.uint64).reshape(-1, _HASH_BITS // 64)


@cache
def _build_projections(input_length: int) -> NDArray[np.int32]:
    """Return a matrix of 1 and -1. Unlike NumPy's generators, SHAKE never changes its output."""
    stream = shake_128(b"linepatrol photo hash").digest(_HASH_BITS * input_length // 8)
    bits = np.unpackbits(np.frombuffer(stream, np.uint8)).reshape(_HASH_BITS, input_length)
    return 2 * bits.astype(np.int32) - 1
