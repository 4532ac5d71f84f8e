from dataclasses import replace

import numpy as np
import pytest

from linepatrol.evaluation.matching import ClassMatcher, ClassMatches, match_class_detections
from linepatrol.evaluation.metrics import (
    compute_average_precision,
    compute_bootstrap_ap,
    compute_class_metrics,
    compute_voc_ap,
    select_score_threshold,
)
from linepatrol.evaluation.overlaps import build_overlap_index
from linepatrol.structures.detections import Detections
from support.labeled_photos import make_labeled_photo


def make_separable_matches(box_count):
    """Return `box_count` true positives with score 0.7, and as many false positives with 0.4."""
    scores = np.repeat([0.7, 0.4], box_count)
    true_positives = scores[:, None] > 0.5
    return ClassMatches(
        scores=scores,
        true_positives=true_positives,
        false_positives=~true_positives,
        photo_indices=np.zeros(2 * box_count, int),
        box_counts_by_photo=np.array([box_count]),
        photo_count=1,
    )


def test_metrics_skip_photos_without_class_annotation():
    box, other_box = (0, 0, 10, 10), (50, 50, 60, 60)
    photos = [
        make_labeled_photo([box, other_box]),
        make_labeled_photo([]),
        make_labeled_photo([], annotated_classes=()),
    ]
    detections = [Detections.from_lists(["nest"], [box], [0.9])] * 3

    metrics = compute_class_metrics(
        match_class_detections("nest", photos, detections), threshold=0.5
    )

    assert (metrics.photos, metrics.boxes, metrics.found, metrics.false_alarms) == (2, 2, 1, 1)


@pytest.mark.parametrize(("xyxy", "expected_ap50"), [([(0, 0, 9, 9)], 0), ([], None)])
def test_ap_without_detections(xyxy, expected_ap50):
    matches = match_class_detections("nest", [make_labeled_photo(xyxy)], [Detections.from_lists()])
    assert compute_class_metrics(matches, 0.5).ap50 == expected_ap50


def test_threshold_separates_true_and_false_positives():
    assert select_score_threshold(make_separable_matches(10)) == pytest.approx(0.55, abs=0.02)


def test_threshold_is_none_with_too_few_boxes():
    assert select_score_threshold(make_separable_matches(9)) is None


def test_threshold_is_none_with_low_f_beta():
    matches = replace(make_separable_matches(10), box_counts_by_photo=np.array([200]))
    assert select_score_threshold(matches) is None


def test_voc_ap_ignores_difficult_boxes_and_penalizes_duplicates():
    first, second, difficult = (0, 0, 10, 10), (20, 0, 30, 10), (40, 0, 50, 10)
    photo = replace(
        make_labeled_photo([first, second, difficult]), difficult_indices=frozenset([2])
    )
    detections = Detections.from_lists(
        ["nest"] * 4, [difficult, first, first, second], [0.9, 0.8, 0.7, 0.6]
    )
    matcher = ClassMatcher(build_overlap_index(["nest"], [photo], [detections]), "nest")
    assert compute_voc_ap(matcher) == pytest.approx((1 + 2 / 3) / 2)


@pytest.mark.parametrize("seed", range(3))
def test_bootstrap_ap_equals_ap_of_repeated_photos(seed):
    rng = np.random.default_rng(seed)
    boxes = np.tile(rng.uniform(0, 60, (8, 4, 2)), 2) + np.array([0, 0, 20, 20])
    photos = [make_labeled_photo(xyxy) for xyxy in boxes]
    detections = [
        Detections.from_lists(["nest"] * 4, xyxy + rng.normal(0, 3, (4, 4)), rng.random(4))
        for xyxy in boxes
    ]
    weights = rng.multinomial(8, np.full(8, 1 / 8), 3).astype(np.int32)

    actual = compute_bootstrap_ap(match_class_detections("nest", photos, detections), weights)

    for sample_ap, sample_weights in zip(actual, weights, strict=True):
        indices = np.repeat(range(8), sample_weights)
        sample = [photos[i] for i in indices], [detections[i] for i in indices]
        expected = compute_average_precision(match_class_detections("nest", *sample))
        assert sample_ap == pytest.approx(expected)
