"""Deciding which defect boxes of one image lie on the same defect.

NMS compares the boxes of one class by IoU, so it keeps a small box inside a large one, and boxes
of two classes on one mark.
"""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from linepatrol.structures.box_ops import compute_box_area, compute_box_ioa, compute_box_iou
from linepatrol.structures.class_metadata import ClassMetadata
from linepatrol.structures.detections import Detections

# Maps each defect class to a key that it shares with the classes that can describe the same mark.
type DefectGroups = Mapping[str, str]

_MIN_DUPLICATE_IOA = 0.5  # Intersection over the area of the smaller box.
_MIN_SAME_OBJECT_IOU = 0.85
_MAX_PART_AREA_RATIO = 0.75  # Inner over enclosing area. A larger inner box is the same box.
_MIN_PART_SCORE_RATIO = 0.5  # Inner over enclosing score. A weaker inner box is only a fragment.


def build_defect_groups(class_metadata: Mapping[str, ClassMetadata]) -> DefectGroups:
    """Group the defect classes by parent component; one without a parent forms its own group.

    A class without a role is reported like a defect, so it counts as one unless it is a parent.
    """
    parents = {metadata.parent for metadata in class_metadata.values()}
    return {
        label: metadata.parent or label
        for label, metadata in class_metadata.items()
        if metadata.role in ("defect", None) and label not in parents
    }


def match_duplicates(
    first: Detections, second: Detections, groups: DefectGroups
) -> NDArray[np.bool_]:
    """Return whether each pair of boxes lies on the same defect, shape (N, M)."""
    return _match_enclosed(first, second, groups) | _match_enclosed(second, first, groups).T


def select_distinct_boxes(detections: Detections, groups: DefectGroups) -> NDArray[np.bool_]:
    """Return a mask of the best box on each defect and of all boxes outside `groups`, shape (N,).

    The highest score wins, except that a box around two separately detected defects is dropped.
    """
    is_enclosed = _match_enclosed(detections, detections, groups)
    is_duplicate = is_enclosed | is_enclosed.T
    np.fill_diagonal(is_duplicate, False)
    is_selected = ~_find_spanning_boxes(detections, is_enclosed)
    # Ties are broken by box and label, so that the result does not depend on the input order.
    for index in np.lexsort((detections.labels, *detections.xyxy.T, -detections.scores)):
        if is_selected[index]:
            is_selected &= ~is_duplicate[index]
    return is_selected


def find_outranked_boxes(detections: Detections, is_rival: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Return a mask of the boxes that coincide with a higher-scoring box in `is_rival` (N,).

    One object can pass the thresholds of two classes, such as machinery and crane.
    """
    ranks = np.lexsort((detections.labels, -detections.scores)).argsort()
    is_same_object = compute_box_iou(detections.xyxy, detections.xyxy) > _MIN_SAME_OBJECT_IOU
    return np.asarray((is_same_object & is_rival & (ranks[:, None] > ranks)).any(axis=1))


def _match_enclosed(
    inner: Detections, outer: Detections, groups: DefectGroups
) -> NDArray[np.bool_]:
    """Return whether each `inner` box lies mostly in each `outer` box of its group, (N, M)."""
    inner_groups, outer_groups = (
        np.array([groups.get(label, "") for label in detections.labels.tolist()], np.str_)
        for detections in (inner, outer)
    )
    is_same_group = (inner_groups[:, None] == outer_groups) & (outer_groups != "")
    return np.asarray(
        is_same_group & (compute_box_ioa(inner.xyxy, outer.xyxy) >= _MIN_DUPLICATE_IOA)
    )


def _find_spanning_boxes(
    detections: Detections, is_enclosed: NDArray[np.bool_]
) -> NDArray[np.bool_]:
    """Return a mask of the boxes that enclose two confident boxes on different defects."""
    is_distinct = ~(is_enclosed | is_enclosed.T)
    areas, scores = compute_box_area(detections.xyxy), detections.scores
    is_part = is_enclosed & (areas[:, None] <= _MAX_PART_AREA_RATIO * areas)
    is_part &= scores[:, None] >= _MIN_PART_SCORE_RATIO * scores
    is_spanning = np.zeros(len(scores), bool)
    for index in np.flatnonzero(is_part.sum(axis=0) > 1):
        is_spanning[index] = is_distinct[np.ix_(is_part[:, index], is_part[:, index])].any()
    return is_spanning
