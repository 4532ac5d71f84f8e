"""Fine-tune an Ultralytics model on DIRECTORY/data for `teaching.py`, and write peer.onnx.

    python teaching_peer.py DIRECTORY MINUTES MODEL

The minutes are for training alone. A MODEL such as yolo11n.yaml starts from random weights.
"""

import json
import os
import shutil
import sys
from pathlib import Path

os.environ.update(YOLO_OFFLINE="1", YOLO_AUTOINSTALL="False", YOLO_VERBOSE="False")

from ultralytics import YOLO

directory, minutes, model_name = Path(sys.argv[1]).absolute(), float(sys.argv[2]), sys.argv[3]
config_path = directory / "peer.yaml"
names = (directory / "data" / "classes.txt").read_text().split()
config = {"path": str(directory / "data"), "train": "images", "val": "images", "names": names}
config_path.write_text(json.dumps(config))

model = YOLO(model_name)
# `nbs` equal to `batch` makes every batch a step. By default, ten photos take several epochs.
options = {"batch": 5, "nbs": 5, "device": "cpu", "val": False, "plots": False, "amp": False}
model.train(data=config_path, time=minutes / 60, project=directory / "peer", **options)
shutil.copy(YOLO(model.trainer.last).export(format="onnx"), directory / "peer.onnx")
