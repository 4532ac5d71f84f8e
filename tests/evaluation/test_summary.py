import json
from dataclasses import replace

import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

import linepatrol
from linepatrol.evaluation.summary import summarize_detections
from linepatrol.structures.detections import Detections
from support.label_writers import write_text_file
from support.labeled_photos import make_labeled_photo


@pytest.mark.parametrize("seed", range(5))
def test_coco_metrics_match_pycocotools(tmp_path, seed):
    rng = np.random.default_rng(seed)
    annotations, results = [], []
    for annotation_id in range(1, 90):
        bbox = np.append(rng.uniform(0, 150, 2), rng.uniform(0.8, 1.2, 2) * rng.uniform(15, 150))
        ids = {"image_id": int(rng.integers(12)), "category_id": int(rng.integers(2))}
        area = 0.7 * bbox[2] * bbox[3]
        attributes = {"id": annotation_id, "iscrowd": int(annotation_id % 11 == 0), "area": area}
        annotations.append(ids | attributes | {"bbox": bbox.tolist()})
        for noise_scale in rng.uniform(0.02, 0.2, rng.integers(3)):
            noisy_bbox = bbox + rng.normal(0, noise_scale, 4) * bbox[2]
            results.append(ids | {"bbox": np.abs(noisy_bbox).tolist(), "score": rng.random()})
    ground_truth = {
        "images": [
            {"id": i, "file_name": f"{i}.jpg", "width": 400, "height": 400} for i in range(13)
        ],
        "categories": [{"id": index, "name": name} for index, name in enumerate("abc")],
        "annotations": annotations,
    }
    labels_path, results_path = tmp_path / "labels.json", tmp_path / "results.json"
    write_text_file(labels_path, json.dumps(ground_truth))
    write_text_file(results_path, json.dumps(results))
    coco = COCO(labels_path)
    reference = COCOeval(coco, coco.loadRes(results), "bbox")
    reference.evaluate()
    reference.accumulate()
    reference.summarize()

    summary = linepatrol.evaluate(labels_path, predictions=results_path).summary

    metrics = summary.overall
    actual_stats = [metrics.ap, metrics.ap50, metrics.ap75, *metrics.ap_by_size.values()]
    assert actual_stats == pytest.approx(reference.stats[:6])
    assert metrics.ap_interval[0] < metrics.ap < metrics.ap_interval[1]
    assert len(summary.error_analysis.false_positives) == metrics.false_alarms
    assert len(summary.error_analysis.false_negatives) == metrics.boxes - metrics.found


def test_coco_metrics_match_published_example(run_cli, shared_directory):
    directory = shared_directory / "files/scoring"
    options = ["--predictions", directory / "predictions.json", "--json"]
    process = run_cli("evaluate", directory / "truth.json", *options)
    metrics = json.loads(process.stdout)
    expected = [0.503647, 0.696973, 0.571667]
    assert [metrics[key] for key in ("ap", "ap50", "ap75")] == pytest.approx(expected, abs=1e-6)


def test_ratios_and_confusion_matrix_use_score_thresholds():
    boxes = [(20 * index, 0, 20 * index + 10, 10) for index in range(5)]
    photo = make_labeled_photo(boxes[:4], ("nest", "kite"))
    photo = replace(photo, occluded_indices=frozenset([1, 2]))
    labels, scores = ["nest", "nest", "kite", "nest", "nest"], [0.9, 0.9, 0.9, 0.2, 0.9]

    summary = summarize_detections(
        [photo], [Detections.from_lists(labels, boxes, scores)], {"nest": 0.5, "kite": 0.5}
    )

    metrics = summary.classes["nest"]
    assert (metrics.recall, metrics.false_per_true, metrics.obscured_recall) == (0.5, 0.25, 0.5)
    assert (metrics.precision, metrics.f1) == pytest.approx((2 / 3, 4 / 7))
    assert summary.overall.ap50 == metrics.ap50
    assert summary.error_analysis.confusion_matrix == {
        ("nest", "nest"): 2,
        ("nest", "kite"): 1,
        ("nest", None): 1,
        (None, "nest"): 1,
    }
