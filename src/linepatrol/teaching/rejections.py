"""Fitting of the rejection filter to rejected boxes, so that it spares the labelled objects."""

from collections.abc import Sequence

import torch
from torch import Tensor

from linepatrol.modeling.rejection_filter import (
    MAX_EXEMPLAR_COUNT,
    RejectionFilter,
    compute_box_descriptors,
)
from linepatrol.structures.detections import Detections
from linepatrol.teaching.encoding import EncodedView

# Broken discs reach 0.79 against healthy discs of other photos, and 0.89 within a photo.
_MIN_SIMILARITY = 0.85
_OBJECT_MARGIN = 0.02  # Above the similarity of the nearest labelled object of the class.


def fit_rejection_filter(
    rejection_filter: RejectionFilter,
    previous: RejectionFilter | None,
    views: Sequence[EncodedView],
    classes: Sequence[str],
) -> None:
    """Fill `rejection_filter` with the rejected boxes of `views`, then with those of `previous`."""
    channels = rejection_filter.descriptors.shape[1]

    def describe_boxes(view: EncodedView, boxes: Detections) -> tuple[Tensor, Tensor]:
        descriptors = compute_box_descriptors(
            view.features.tokens[0, -channels:], torch.tensor(boxes.xyxy)
        )
        class_ids = [classes.index(label) for label in boxes.labels]
        return descriptors, torch.tensor(class_ids, dtype=torch.long)

    whole_first = sorted(views, key=lambda view: view.whole_photo is None)
    rejected = [describe_boxes(view, view.view.rejected) for view in whole_first]
    min_similarities = [torch.full((sum(len(ids) for _, ids in rejected),), _MIN_SIMILARITY)]
    if previous is not None:
        is_used = previous.class_mask.any(dim=1)
        rejected.append((previous.descriptors[is_used], previous.class_mask[is_used].argmax(dim=1)))
        min_similarities.append(previous.min_similarities[is_used])
    descriptors, class_ids = (
        torch.cat(part)[:MAX_EXEMPLAR_COUNT] for part in zip(*rejected, strict=True)
    )
    # An undecided finding can be a real defect right beside a rejected one.
    objects = [
        describe_boxes(view, boxes)
        for view in views
        for boxes in (view.view.ground_truth, view.view.ignore_regions)
    ]
    object_descriptors, object_class_ids = map(torch.cat, zip(*objects, strict=True))
    object_similarities = (descriptors @ object_descriptors.T + _OBJECT_MARGIN) * (
        class_ids[:, None] == object_class_ids
    )
    limits = [torch.cat(min_similarities)[:MAX_EXEMPLAR_COUNT, None], object_similarities]

    count = len(descriptors)
    rejection_filter.descriptors[:count] = descriptors
    rejection_filter.min_similarities[:count] = torch.cat(limits, dim=1).amax(dim=1)
    rejection_filter.class_mask[torch.arange(count), class_ids] = 1
