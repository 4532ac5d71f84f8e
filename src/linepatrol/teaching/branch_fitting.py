"""The branch of a teaching round: the heads that stay, the head that learns, and the filter."""

from collections.abc import Callable, Sequence
from typing import cast

import numpy as np

from linepatrol.data.annotations import collect_class_names
from linepatrol.modeling.detectors.taught import TaughtBranch, TaughtHead, TaughtSpec
from linepatrol.structures.box_ops import compute_box_area
from linepatrol.structures.detections import Detections
from linepatrol.teaching.encoding import EncodedView
from linepatrol.teaching.head_training import HeadWeights, Schedule, load_head_weights, train_head
from linepatrol.teaching.rejections import fit_rejection_filter
from linepatrol.teaching.starting_model import StartingModel

_MIN_HALF_SCALE_AREA_PX = 128**2  # Of the median box of a class, in the whole-photo pass.


class BranchFitter:
    """Fits branches of one `spec`, to all `views` or to the views of a cross-validation fold."""

    def __init__(self, start: StartingModel, views: Sequence[EncodedView]) -> None:
        self._previous = previous = start.network.branch
        # A class without a box needs no head: only its rejections are new.
        self.head_classes = sorted(collect_class_names(view.example for view in views))
        self._head_weights: list[tuple[list[str], HeadWeights]] = []
        initial_weights = _get_source_weights(start)
        for head in cast(Sequence[TaughtHead], previous.heads):
            weights = HeadWeights(head.state_dict(), head.classes)
            if unchanged := [name for name in head.classes if name not in self.head_classes]:
                self._head_weights.append((unchanged, weights))
            if unchanged != head.classes:
                initial_weights = weights
        if self.head_classes:
            self._head_weights.append((self.head_classes, initial_weights))
        # Whether an earlier round's head has all the classes. It then keeps its scale.
        self.is_continued = any({*self.head_classes} <= {*c} for c in previous.spec.head_classes)
        half_scale_classes = {*previous.spec.half_scale_classes}
        if not self.is_continued:
            half_scale_classes.difference_update(self.head_classes)
            if _has_only_large_classes(views):
                half_scale_classes.update(self.head_classes)
        self.spec: TaughtSpec = previous.spec.model_copy(
            update={
                "classes": [*dict.fromkeys([*previous.spec.classes, *self.head_classes])],
                "head_classes": [classes for classes, _ in self._head_weights],
                "half_scale_classes": sorted(half_scale_classes),
                "has_rejections": previous.spec.has_rejections
                or any(len(view.view.rejected) for view in views),
            }
        )

    def fit_branch(
        self,
        views: Sequence[EncodedView],
        schedule: Schedule,
        report_progress: Callable[[float], None],
    ) -> tuple[TaughtBranch, int]:
        """Return the branch for `views`, and the number of samples that it was trained on."""
        branch = TaughtBranch(self.spec)
        heads = cast(Sequence[TaughtHead], branch.heads)
        for head, (_, weights) in zip(heads, self._head_weights, strict=True):
            load_head_weights(head, weights)
        if branch.rejection_filter is not None:
            fit_rejection_filter(
                branch.rejection_filter, self._previous.rejection_filter, views, self.spec.classes
            )
        if not self.head_classes:
            return branch, 0
        return branch, train_head(heads[-1], views, schedule, report_progress)


def _has_only_large_classes(views: Sequence[EncodedView]) -> bool:
    boxes = Detections.concatenate([view.view.ground_truth for view in views if view.whole_photo])
    areas = compute_box_area(boxes.xyxy)
    return all(
        np.median(areas[boxes.labels == c]) >= _MIN_HALF_SCALE_AREA_PX for c in {*boxes.labels}
    )


def _get_source_weights(start: StartingModel) -> HeadWeights:
    state = {
        name.replace("backbone.", "pyramid."): tensor
        for name, tensor in start.head_source.state_dict().items()
    }
    return HeadWeights(state, start.get_head_source_classes())
