"""From detections to findings: deduplication, matching to stored findings, and component links."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np

from linepatrol.inference.defect_groups import (
    DefectGroups,
    build_defect_groups,
    find_outranked_boxes,
    match_duplicates,
    select_distinct_boxes,
)
from linepatrol.inference.tracking import match_greedily
from linepatrol.storage.records import Finding, HostComponent
from linepatrol.structures.box_ops import compute_box_iou, round_box
from linepatrol.structures.class_metadata import ClassMetadata
from linepatrol.structures.detections import Detection, Detections

_MIN_MATCH_IOU = 0.3


def extract_sightings(
    detections: Detections, class_metadata: Mapping[str, ClassMetadata]
) -> list[Detection]:
    merged = merge_duplicate_defects(detections, class_metadata)
    is_hazard = np.array([class_metadata[name].role == "hazard" for name in merged.labels], bool)
    is_duplicate = is_hazard & find_outranked_boxes(merged, is_rival=is_hazard)
    return [
        Detection(label, round(score, 4), round_box(box))
        for label, score, box in merged[~is_duplicate]
        if class_metadata[label].is_finding
    ]


def merge_duplicate_defects(
    detections: Detections, class_metadata: Mapping[str, ClassMetadata]
) -> Detections:
    """Return one image's thresholded `detections`, in input order, with one box per defect.

    A merged defect has the label and score of its best box, and the score-weighted mean of its
    boxes. Components, hazards and defects with a single box are unchanged.
    """
    groups = build_defect_groups(class_metadata)
    # Averaging moves boxes, which can make two merged boxes duplicates of each other.
    while not (is_selected := select_distinct_boxes(detections, groups)).all():
        selected = detections[is_selected]
        is_member = match_duplicates(selected, detections, groups)
        is_member &= is_member.sum(axis=0) == 1  # Exclude a box that spans two defects.
        is_member[:, is_selected] = np.eye(len(selected), dtype=bool)
        weights = is_member * detections.scores.astype(np.float64)
        xyxy = weights / weights.sum(axis=1, keepdims=True) @ detections.xyxy
        detections = replace(selected, xyxy=xyxy.astype(selected.xyxy.dtype))
    return detections


def reconcile_findings(
    photo_number: int,
    previous_findings: Sequence[Finding],
    sightings: Sequence[Detection],
    preserved_labels: Collection[str] = (),
    defect_groups: DefectGroups | None = None,
) -> list[Finding]:
    """Return the photo's findings after matching `sightings` to its `previous_findings`.

    A matched finding keeps its number, and a reviewed one is never changed. Any other finding is
    withdrawn, unless its label is in `preserved_labels`. Labels in the same one of `defect_groups`
    can describe the same defect.
    """
    groups = defect_groups or {}
    ious = np.array(
        [[_compute_match_iou(f, s, groups) for s in sightings] for f in previous_findings]
    ).reshape(len(previous_findings), len(sightings))
    priorities = np.array([*map(_get_match_priority, previous_findings)]).reshape(-1, 1)
    match_scores = np.where(ious >= _MIN_MATCH_IOU, ious + priorities, 0)
    matches = dict(match_greedily(match_scores, _MIN_MATCH_IOU))
    findings = []
    for index, finding in enumerate(previous_findings):
        if finding.reviewed is None and index in matches:
            finding = Finding.from_sighting(photo_number, finding.mark, sightings[matches[index]])
        elif finding.reviewed is None and finding.label not in preserved_labels:
            finding = finding.model_copy(update={"is_withdrawn": True})
        findings.append(finding)
    for index, sighting in enumerate(sightings):
        if index not in matches.values():
            findings.append(Finding.from_sighting(photo_number, len(findings) + 1, sighting))
    return findings


def attach_components(
    findings: Sequence[Finding], detections: Detections, class_metadata: Mapping[str, ClassMetadata]
) -> list[Finding]:
    """Return one image's `findings`, each with the component of `detections` on which it lies.

    The links of `detections` do not apply, because a finding's box may be merged or redrawn.
    """
    defects = Detections.from_lists([f.label for f in findings], [f.box for f in findings])
    candidates = [HostComponent(label, round_box(box)) for label, _, box in detections]
    links = defects.match_components(detections, class_metadata)
    return [
        finding.model_copy(update={"component": candidates[links[i]] if i in links else None})
        for i, finding in enumerate(findings)
    ]


def _get_match_priority(finding: Finding) -> int:
    """Where duplicates became one sighting, a rejected one must not displace an open one."""
    return 0 if finding.is_withdrawn else {"rejected": 1, "open": 2, "confirmed": 3}[finding.state]


def _compute_match_iou(finding: Finding, sighting: Detection, groups: DefectGroups) -> float:
    """Return the best IoU of `sighting` with the finding before or after a reviewer edited it."""
    versions: list[Finding | Detection] = [finding, *filter(None, [finding.by_model])]
    group = groups.get(sighting.label)
    if not any(
        v.label == sighting.label or (group and groups.get(v.label) == group) for v in versions
    ):
        return 0
    return float(
        compute_box_iou(np.array([v.box for v in versions]), np.array([sighting.box])).max()
    )
