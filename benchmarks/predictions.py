"""Time `evaluate --predictions` as a whole process, on generated labels and predictions.

Usage: python benchmarks/predictions.py DIRECTORY [PHOTO_COUNT] [DETECTIONS_PER_PHOTO]
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

CLASSES = [f"line_hardware_{index}" for index in range(10)]
BOXES_PER_PHOTO = 8


def generate_files(directory: Path, photo_count: int, detection_count: int) -> None:
    """Write COCO labels, and the same predictions as JSON Lines and as COCO results."""
    rng = np.random.default_rng(0)
    images, annotations = [], []
    with (
        (directory / "predictions.jsonl").open("w") as lines,
        (directory / "results.json").open("w") as results,
    ):
        for image_id in range(photo_count):
            name = f"{image_id}.jpg"
            images.append({"id": image_id, "file_name": name, "width": 4000, "height": 3000})
            boxes = rng.uniform((0, 0, 15, 15), (3500, 2500, 200, 200), (detection_count, 4))
            class_ids = rng.integers(len(CLASSES), size=detection_count)
            annotations += (
                {"image_id": image_id, "category_id": int(class_id), "bbox": box.round().tolist()}
                for class_id, box in zip(class_ids[:BOXES_PER_PHOTO], boxes, strict=False)
            )
            # A third of the detections are near a label, and those score higher.
            sources = rng.integers(BOXES_PER_PHOTO, size=detection_count // 3)
            jitter = rng.normal(0, 0.1, (len(sources), 4)) * np.tile(boxes[sources, 2:], 2)
            boxes[: len(sources)] = boxes[sources] + jitter
            class_ids[: len(sources)] = class_ids[sources]
            scores = rng.random(detection_count) / 2
            scores[: len(sources)] *= 2
            columns = class_ids.tolist(), boxes.round(1).tolist(), scores.round(4).tolist()
            rows = [*zip(*columns, strict=True)]
            detections = [
                {"label": CLASSES[i], "score": s, "box": [x, y, round(x + w, 1), round(y + h, 1)]}
                for i, (x, y, w, h), s in rows
            ]
            print(json.dumps({"image": name, "detections": detections}), file=lines)
            records = [
                {"image_id": image_id, "category_id": i, "bbox": box, "score": score}
                for i, box, score in rows
            ]
            results.write(("," if image_id else "[") + json.dumps(records)[1:-1])
        results.write("]")
    categories = [{"id": index, "name": name} for index, name in enumerate(CLASSES)]
    labels = {"images": images, "categories": categories, "annotations": annotations}
    (directory / "labels.json").write_text(json.dumps(labels))


def measure_evaluation(directory: Path, file_name: str) -> None:
    arguments = [directory / "labels.json", "--predictions", directory / file_name, "--json"]
    start = time.perf_counter()
    with (directory / f"{file_name}.metrics").open("w") as output:
        command = [sys.executable, "-m", "linepatrol", "evaluate", *arguments]
        _, status, usage = os.wait4(subprocess.Popen(command, stdout=output).pid, 0)
    print(
        f"{file_name}: {time.perf_counter() - start:.1f} s, "
        f"{usage.ru_utime + usage.ru_stime:.1f} CPU s, {usage.ru_maxrss / 1024:.0f} MB, "
        f"exit status {os.waitstatus_to_exitcode(status)}"
    )


def main(directory: str, photo_count: str = "5000", detection_count: str = "300") -> None:
    if not Path(directory, "labels.json").exists():
        Path(directory).mkdir(parents=True, exist_ok=True)
        generate_files(Path(directory), int(photo_count), int(detection_count))
    for file_name in ("predictions.jsonl", "results.json"):
        measure_evaluation(Path(directory), file_name)


if __name__ == "__main__":
    main(*sys.argv[1:])
