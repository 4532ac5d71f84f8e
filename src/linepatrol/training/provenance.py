"""What a run inherits from its starting model and its teacher: data credits and seen photos."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import replace

from linepatrol.data.merged_dataset import DatasetSplits
from linepatrol.evaluation.photo_hashes import find_photo_uses
from linepatrol.model_io.model_card import PHOTO_USES, DatasetAttribution, ModelCard, PhotoHistory
from linepatrol.structures.class_metadata import ClassMetadata

log = logging.getLogger(__name__)


def merge_attributions(lists: Iterable[Sequence[DatasetAttribution]]) -> list[DatasetAttribution]:
    return [*dict.fromkeys(attribution for entries in lists for attribution in entries)]


def merge_class_metadata(cards: Sequence[ModelCard]) -> dict[str, ClassMetadata]:
    """Return the metadata of all classes of `cards`. The first card that has a class decides."""
    metadata: dict[str, ClassMetadata] = {}
    for entry in (entry for card in cards for entry in card.classes):
        metadata.setdefault(entry.name, entry.meaning)
    return metadata


def merge_photo_histories(cards: Sequence[ModelCard]) -> PhotoHistory:
    histories = [card.get_photo_history() for card in cards]
    return PhotoHistory(
        hashes={
            use: sorted({value for history in histories for value in history.hashes.get(use, ())})
            for use in PHOTO_USES
            if any(use in history.hashes for history in histories)
        },
        unhashed_data=merge_attributions(history.unhashed_data for history in histories),
    )


def exclude_seen_validation_photos(splits: DatasetSplits, history: PhotoHistory) -> DatasetSplits:
    """Remove the validation photos that `history` lists for another use than validation.

    A dataset that has grown splits differently, which moves old training photos to validation.
    """
    fingerprints = {
        photo.path: splits.fingerprints[photo.path] for photo in splits.validation_split
    }
    uses = find_photo_uses(history, fingerprints)
    unseen = [p for p in splits.validation_split if uses.get(p.path, "validation") == "validation"]
    if seen_count := len(splits.validation_split) - len(unseen):
        log.warning(
            "The teacher or the starting model has seen %d of the %d validation photos, so they "
            "are not scored.",
            seen_count,
            len(splits.validation_split),
        )
    return replace(splits, validation_split=unseen)
