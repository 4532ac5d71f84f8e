"""Weighted box fusion of the detections from several regions of one photo.

Each region votes on each object that lies inside it, with a score of 0 if it has no detection
there. The weight of a vote depends on how well the region's scale suits the object's size.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from linepatrol.inference.nms import MAX_CANDIDATES
from linepatrol.inference.predictor import RegionDetections
from linepatrol.inference.tiling import LARGE_OBJECT_SIDE_PX
from linepatrol.structures.box_ops import (
    FloatArray,
    compute_box_area,
    compute_box_ioa,
    compute_box_iou,
    compute_box_long_side,
    is_inside_window,
)
from linepatrol.structures.detections import Detections

_MATCH_IOU_THRESHOLD = 0.4
_FULL_WEIGHT_SIDE_PX = 24  # In network pixels.
# Long sides in pixels of the full-image pass, and the weights relative to that pass at them.
_MEDIUM_OBJECT_SIDE_PX = 96
_CLOSE_UP_WEIGHT_CURVE = (24, _MEDIUM_OBJECT_SIDE_PX), (2, 0.01)
_OVERVIEW_WEIGHT_CURVE = (_MEDIUM_OBJECT_SIDE_PX, LARGE_OBJECT_SIDE_PX), (0.01, 1)
_MIN_FRAGMENT_IOA = 0.8
_EDGE_MARGIN_FRACTION = 0.15  # Relative to the object's size.


def fuse_detections(regions: Sequence[RegionDetections]) -> Detections:
    """Return the fused detections by descending score. `regions[0]` counts as the full image."""
    if not any(len(region.detections) for region in regions):
        return Detections.from_lists()
    regions = _limit_candidates(regions)
    candidates = Detections.concatenate([region.detections for region in regions])
    region_indices = np.repeat(np.arange(len(regions)), [len(r.detections) for r in regions])
    class_ids = np.unique(candidates.labels, return_inverse=True)[1]
    is_same_class = class_ids[:, None] == class_ids
    weights = _compute_vote_weights(candidates.xyxy, regions)
    member_indices, leader_indices = _cluster_detections(
        compute_box_iou(candidates.xyxy, candidates.xyxy) * is_same_class,
        candidates.scores * weights[np.arange(len(candidates)), region_indices],
        region_indices,
        len(regions),
    )

    # Near its edge, a region may have predicted a slightly larger box and dropped it as truncated.
    leader_xyxy = candidates.xyxy[leader_indices]
    margins = _EDGE_MARGIN_FRACTION * (leader_xyxy - np.roll(leader_xyxy, 2, axis=1))
    valid_xyxy = np.array([region.valid_xyxy for region in regions])
    is_visible = is_inside_window((leader_xyxy + margins)[:, None], valid_xyxy)
    vote_weights = weights[leader_indices] * (is_visible | (member_indices >= 0))
    votes = vote_weights * np.append(candidates.scores, 0)[member_indices]  # Index -1 scores 0.
    weighted_xyxy = (votes[..., None] * candidates.xyxy[member_indices]).sum(axis=1)
    fused = Detections.from_lists(
        candidates.labels[leader_indices].tolist(),
        weighted_xyxy / votes.sum(axis=1, keepdims=True),
        votes.sum(axis=1) / vote_weights.sum(axis=1),
    )

    # A fragment of a long insulator string that only a crop reports is not a second string.
    is_long = _compute_long_sides(fused.xyxy, regions) > _MEDIUM_OBJECT_SIDE_PX
    is_fragment = (
        (compute_box_ioa(fused.xyxy, fused.xyxy) > _MIN_FRAGMENT_IOA)
        & is_long
        & is_same_class[leader_indices][:, leader_indices]
        & (fused.scores[:, None] < fused.scores)
    ).any(axis=1)
    return fused[np.flatnonzero(~is_fragment | (member_indices[:, 0] >= 0))].sort_by_score()


def _limit_candidates(regions: Sequence[RegionDetections]) -> Sequence[RegionDetections]:
    """Keep the `MAX_CANDIDATES` highest scores across all regions."""
    scores = np.concatenate([region.detections.scores for region in regions])
    if len(scores) <= MAX_CANDIDATES:
        return regions
    is_kept = np.argsort(-scores, kind="stable").argsort() < MAX_CANDIDATES
    masks = np.split(is_kept, np.cumsum([len(region.detections) for region in regions[:-1]]))
    return [
        replace(region, detections=region.detections[mask])
        for region, mask in zip(regions, masks, strict=True)
    ]


def _compute_long_sides(xyxy: FloatArray, regions: Sequence[RegionDetections]) -> FloatArray:
    """Return the long side of each box in pixels of the full-image pass, shape (N,)."""
    return compute_box_long_side(xyxy) * regions[0].scale


def _compute_vote_weights(xyxy: FloatArray, regions: Sequence[RegionDetections]) -> FloatArray:
    """Return the weight of each region's vote on each box, shape (N, regions)."""
    scales = np.array([region.scale for region in regions])
    weights = (np.sqrt(compute_box_area(xyxy))[:, None] * scales / _FULL_WEIGHT_SIDE_PX).clip(max=1)
    is_overview = (scales < scales[0]) & [np.isinf(r.valid_xyxy).all() for r in regions]
    long_sides = _compute_long_sides(xyxy, regions)[:, None]
    weights[:, 1:] *= np.where(
        is_overview[1:],
        np.interp(long_sides, *_OVERVIEW_WEIGHT_CURVE),
        np.interp(long_sides, *_CLOSE_UP_WEIGHT_CURVE),
    )
    return np.asarray(weights)


def _cluster_detections(
    iou: FloatArray, votes: FloatArray, region_indices: NDArray[np.intp], region_count: int
) -> tuple[NDArray[np.intp], list[int]]:
    """Return the clusters' member indices, shape (clusters, regions), and their leader indices.

    A member index is -1 where a region has no box. The leader is the member with the highest vote.
    A cluster takes at most one box per region, so objects that one region separates stay separate.
    """
    pairs = np.argwhere((iou > _MATCH_IOU_THRESHOLD) & (region_indices[:, None] != region_indices))
    neighbors = defaultdict(list)  # By descending IoU.
    for index, neighbor_index in pairs[np.argsort(-iou[*pairs.T])].tolist():
        neighbors[index].append(neighbor_index)
    clusters: dict[int, list[int]] = {}  # By leader index.
    for index in np.argsort(-votes, kind="stable").tolist():
        region_index = region_indices[index]
        leader_index = next(
            (n for n in neighbors[index] if n in clusters and clusters[n][region_index] < 0), index
        )
        clusters.setdefault(leader_index, [-1] * region_count)[region_index] = index
    return np.array([*clusters.values()], np.intp), [*clusters]
