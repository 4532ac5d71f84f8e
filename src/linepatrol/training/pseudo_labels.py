"""Pseudo-labels: a teacher's detections, where a sample does not annotate their class."""

import torch
from torch import Tensor
from torchvision.ops import batched_nms

from linepatrol.data.transforms.mosaic import CLASS_MASK_CELL_PX
from linepatrol.training.batch_builder import TrainingSample

_NMS_IOU_THRESHOLD = 0.5
_UNCERTAIN_SCORE_FRACTION = 0.5  # Of the threshold. A lower score is evidence of background.


def add_pseudo_labels(
    sample: TrainingSample, xyxy: Tensor, scores: Tensor, thresholds: Tensor
) -> TrainingSample:
    """Return `sample` with the teacher's boxes and background in its unannotated cells.

    `xyxy` (A, 4) and `scores` (A, classes) are the teacher's predictions. `thresholds` (classes,)
    is infinite for a class that the teacher does not label.
    """
    is_annotated = sample.annotated_class_mask
    box_indices, class_ids = (scores >= _UNCERTAIN_SCORE_FRACTION * thresholds).nonzero().T
    size_wh = torch.tensor(sample.pixels.shape[1::-1], device=xyxy.device)
    boxes = torch.minimum(xyxy[box_indices].clamp(min=0), size_wh.repeat(2)).cpu()
    box_scores = scores[box_indices, class_ids].cpu()
    class_ids, thresholds = class_ids.cpu(), thresholds.cpu()

    columns, rows = ((boxes[:, :2] + boxes[:, 2:]) / 2 // CLASS_MASK_CELL_PX).long().T
    cells = (
        rows.clamp(max=is_annotated.shape[0] - 1),
        columns.clamp(max=is_annotated.shape[1] - 1),
        class_ids,
    )
    is_background = thresholds.isfinite().expand_as(is_annotated).clone()
    is_background[cells] = False
    has_area = (boxes[:, 2:] > boxes[:, :2]).all(dim=1)
    is_new = (box_scores >= thresholds[class_ids]) & ~is_annotated[cells] & has_area

    # Real boxes outrank every score, so that they suppress the teacher's duplicates of them.
    real_count = len(sample.xyxy)
    all_boxes = torch.cat([sample.xyxy, boxes[is_new]])
    all_class_ids = torch.cat([sample.class_ids, class_ids[is_new]])
    ranks = torch.cat([torch.full((real_count,), 2.0), box_scores[is_new]])
    is_kept = torch.arange(len(ranks)) < real_count
    is_kept[batched_nms(all_boxes, ranks, all_class_ids, _NMS_IOU_THRESHOLD)] = True
    return sample._replace(
        xyxy=all_boxes[is_kept],
        class_ids=all_class_ids[is_kept],
        annotated_class_mask=is_annotated | is_background,
    )
