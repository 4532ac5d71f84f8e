"""The decisions of operators that change what `watch` does."""

from collections.abc import Mapping, Set
from dataclasses import dataclass
from typing import Self

import numpy as np

from linepatrol.monitoring.appearance import MIN_SAME_SIMILARITY, FrameView
from linepatrol.storage.camera_records import Appearance
from linepatrol.storage.run_store import RunStore
from linepatrol.structures.box_ops import Box, compute_box_iou

_MIN_SUPPRESSION_IOU = 0.4


@dataclass(frozen=True)
class OperatorDecisions:
    """An immutable copy of the decisions, so that cameras read them without the database."""

    confirmed_ids: Set[str]
    rejected_ids: Set[str]
    accepted_view_ids: Set[str]  # Of camera_turned events.
    rejected_appearances: Mapping[tuple[str, str], list[Appearance]]  # By camera and label.

    @classmethod
    def from_store(cls, store: RunStore) -> Self:
        rejected_events = store.events.list_rejected_events()
        appearances: dict[tuple[str, str], list[Appearance]] = {}
        for event in rejected_events:
            appearances.setdefault((event.camera, event.label), []).extend(
                store.events.get_appearances(event.id)
            )
        return cls(
            store.events.list_confirmed_ids(),
            {event.id for event in rejected_events},
            store.events.list_accepted_view_ids(),
            appearances,
        )

    def is_suppressed(self, camera_name: str, label: str, box: Box, view: FrameView) -> bool:
        """Return whether a rejected detection had this class, position and appearance."""
        appearances = self.rejected_appearances.get((camera_name, label), [])
        rejected_boxes = np.reshape([appearance.box for appearance in appearances], (-1, 4))
        is_nearby = compute_box_iou(np.array([box]), rejected_boxes)[0] >= _MIN_SUPPRESSION_IOU
        return any(
            view.compute_similarity(appearances[index]) >= MIN_SAME_SIMILARITY
            for index in np.flatnonzero(is_nearby)
        )
