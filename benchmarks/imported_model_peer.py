"""The Ultralytics side of `imported_model.py`. The last line of its output is JSON."""

import json
import os
import sys
import time

os.environ.update(YOLO_OFFLINE="1", YOLO_AUTOINSTALL="False", YOLO_VERBOSE="False")

import cv2
import numpy as np
import torch
from ultralytics import YOLO


def rescale_logits(convolution, _, logits):
    """Give the median anchor a logit of -8, and one in 200 a best logit above -1."""
    medians = logits.transpose(0, 1).flatten(1).median(dim=1).values
    scale = 7 / (logits - medians[:, None, None]).amax(dim=1).quantile(0.995)
    convolution.weight.data *= scale
    convolution.bias.data = (convolution.bias.data - medians) * scale - 8


def export_untrained_model(weights_path, photos):
    """Fit only the normalization statistics, and rescale the logits so that boxes appear."""
    torch.manual_seed(0)
    model = YOLO("yolo11n.yaml")
    for module in model.model.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.momentum = 1.0
            module.weight.data.fill_(0.3)
    images = np.stack([cv2.resize(cv2.imread(photo), (640, 640))[..., ::-1] for photo in photos])
    batch = torch.from_numpy(images).permute(0, 3, 1, 2) / 255
    with torch.no_grad():
        model.model.train()(batch)
        branches = model.model.model[-1].cv3
        hooks = [branch[-1].register_forward_hook(rescale_logits) for branch in branches]
        model.model.eval()(batch)
    for hook in hooks:
        hook.remove()
    model.save(weights_path)
    return YOLO(weights_path).export(format="onnx")


def predict_photos(model_path, photos):
    model = YOLO(model_path)
    model.predict(photos[0], device="cpu")
    # For a dynamic export, `predict` would use 640 pixels instead of the size of the export.
    options = {"device": "cpu", "imgsz": getattr(model.predictor.model, "imgsz", 640)}
    start_time = time.perf_counter()
    boxes = [model.predict(photo, **options)[0].boxes.data.tolist() for photo in photos]
    return {"seconds": time.perf_counter() - start_time, "boxes": boxes}


if __name__ == "__main__":
    command, path, *photo_paths = sys.argv[1:]
    run_command = {"export": export_untrained_model, "predict": predict_photos}[command]
    print(json.dumps(run_command(path, photo_paths)))
