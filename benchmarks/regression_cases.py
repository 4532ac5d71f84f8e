"""The cases of `regression.py`. Each generates its inputs and writes to `OUTPUT_DIRECTORY`.

The cases use only the CLI and the documented Python API, so that refactoring does not affect them.
"""

import hashlib
import json
import math
import os
import shutil
import subprocess
import sys
from collections import Counter
from contextlib import suppress
from datetime import datetime
from functools import cache, partial
from pathlib import Path

import av
import numpy as np
from PIL import Image, ImageOps
from safetensors.numpy import load_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import linepatrol

ROOT = Path(__file__).absolute().parents[1]
SHARED_DIRECTORY = ROOT.parent / "shared"
OUTPUT_DIRECTORY = Path("output")
HARDWARE_MODEL = "models/hardware.onnx"
CORRIDOR_MODEL = "models/corridor.onnx"

BROKEN_DISC_IMAGE = "flight/tower-1/RENDER_0001.jpg"
NEST_IMAGE = "flight/tower-2/RENDER_0004.jpg"
FRAME_SIZE_WH = (640, 480)
NEST_XYXY = (120, 31, 261, 118)  # In `NEST_IMAGE` at `FRAME_SIZE_WH`.
CAPTURE_TIMESTAMP = datetime(2026, 6, 1, 7).timestamp()
TOWER_LIST = """line,tower,lat,lon
East,1,34.5028,114.2528
East,2,34.5045,114.2558
East,3,34.5061,114.2589
East,4,34.5078,114.2620
"""
SUBTITLES = """1
00:00:00,000 --> 00:00:05,000
2026-06-01 10:30:00,000
[latitude: 34.5045] [longitude: 114.2558] [rel_alt: 30.0 abs_alt: 105.0]
"""
TRAINING_RECIPE = """base = "{base}"
pretrained = false
try_int8 = false
input_size = 128
batch_size = 2
mosaic_wh = [96, 96]
finish_wh = [128, 96]
"""


def run_cli(output_name, *arguments):
    """Run `linepatrol` and save its exit status. If `output_name` is JSON, save stdout there."""
    command = [sys.executable, "-m", "linepatrol", *map(str, arguments)]
    process = subprocess.run(command, capture_output=True, check=False)
    if process.returncode not in (0, 1) or b"Traceback" in process.stderr:
        raise RuntimeError(f"Command {command} failed: {process.stderr.decode()}")
    write_json(f"{output_name}.status.json", process.returncode)
    if ".json" in output_name:
        (OUTPUT_DIRECTORY / output_name).write_bytes(process.stdout)


def write_json(output_name, value):
    (OUTPUT_DIRECTORY / output_name).write_text(json.dumps(value, default=float))


def write_detections(output_name, paths, model=HARDWARE_MODEL, **options):
    lines = [result.to_json() for result in linepatrol.detect(paths, model, **options)]
    (OUTPUT_DIRECTORY / f"{output_name}.jsonl").write_text("\n".join(lines))


def write_video(path, frames):
    with av.open(path, "w") as container:
        stream = container.add_stream("mpeg4", rate=5, options={"qmax": "2", "threads": "1"})
        stream.width, stream.height = FRAME_SIZE_WH
        for frame in (*map(av.VideoFrame.from_image, frames), None):
            container.mux(stream.encode(frame))
    os.utime(path, (CAPTURE_TIMESTAMP, CAPTURE_TIMESTAMP))


@cache
def create_dataset():
    """Render a VOC dataset, and return its directory."""
    command = [sys.executable, "-m", "scenes", Path("dataset").absolute(), "--labelled", "10"]
    subprocess.run(command, cwd=ROOT / "examples", check=True)
    return "dataset"


def create_camera_views():
    """Return the same view with and without a nest."""
    nest_view = Image.open(NEST_IMAGE).resize(FRAME_SIZE_WH)
    empty_view = nest_view.copy()
    empty_view.paste("gray", NEST_XYXY)
    return nest_view, empty_view


def create_panning_frames(image_path, frame_count):
    image = Image.open(image_path)
    width, height = image.width - 8 * frame_count, image.height - 6 * frame_count
    return [
        image.resize(FRAME_SIZE_WH, box=(8 * i, 6 * i, 8 * i + width, 6 * i + height))
        for i in range(frame_count)
    ]


def run_detect_efforts(paths=("flight/tower-1", NEST_IMAGE)):
    for effort in ("fast", "standard", "thorough"):
        write_detections(f"hardware-{effort}", paths, effort=effort, min_score=0.02)
        write_detections(
            f"corridor-{effort}", paths[-1:], CORRIDOR_MODEL, effort=effort, min_score=0.02
        )


def run_detect_options():
    paths = [BROKEN_DISC_IMAGE, NEST_IMAGE]
    for suppression in ("voting", "nms", "soft-linear", "soft-gaussian"):
        write_detections(suppression, paths, suppression=suppression, min_score=0.02)
    write_detections("onnxruntime", paths, runtime="onnxruntime")
    for effort in ("fast", "standard", "thorough"):
        write_detections(
            f"defect-model-{effort}", paths, defect_model=HARDWARE_MODEL, effort=effort
        )
    detector = linepatrol.load(HARDWARE_MODEL)
    write_json("array.json", list(detector(np.asarray(Image.open(BROKEN_DISC_IMAGE)))))
    Path("empty.jpg").touch()
    options = ["--model", HARDWARE_MODEL, "--defect-model", CORRIDOR_MODEL]
    run_cli("cli.jsonl", "detect", "flight", "empty.jpg", *options)


def run_detect_real():
    shutil.copytree(SHARED_DIRECTORY / "files/full-size", "real", copy_function=shutil.copyfile)
    run_detect_efforts(["real/dvdi-0354.jpg", "real/dvdi-0569.jpg"])


def run_inspect_review():
    flight_directory, run_directory = Path("reviewed-flight"), Path("reviewed-run")
    shutil.copytree("flight", flight_directory)
    image = Image.open(BROKEN_DISC_IMAGE)
    ImageOps.mirror(image).save(flight_directory / "tower-1/second.jpg", exif=image.getexif())
    (flight_directory / "tower-3/unreadable.jpg").touch()
    Path("towers.csv").write_text(TOWER_LIST)
    inspect_flight = partial(
        linepatrol.inspect, flight_directory, run_directory, HARDWARE_MODEL, towers="towers.csv"
    )
    inspect_flight()
    shutil.copytree(run_directory, OUTPUT_DIRECTORY / "1-inspected")

    review = linepatrol.Review(run_directory, "reviewer")
    review.change("P3-1", grade="critical", note="=second view")
    review.merge("P1-1", ["P3-1"])
    review.separate("P3-1")
    review.undo()
    review.change("P4-1", state="rejected")
    review.change("P5-1", state="confirmed", grade="serious", phase="B", side="left", note="鸟巢")
    review.change("P6-1", label="broken", box=(600, 400, 760, 520))
    review.draw(2, "flashover", (100, 100, 220, 180))
    for photo_number in (1, 7, 5):
        review.check_photo(photo_number)
    linepatrol.report(
        run_directory, labels=OUTPUT_DIRECTORY / "labels", photos=OUTPUT_DIRECTORY / "photos"
    )
    shutil.copytree(run_directory, OUTPUT_DIRECTORY / "2-reviewed")
    inspect_flight(effort="fast", lang="zh")
    shutil.copytree(run_directory, OUTPUT_DIRECTORY / "3-reinspected-zh")


def run_inspect_video():
    frames = create_panning_frames(NEST_IMAGE, 8) + create_panning_frames(BROKEN_DISC_IMAGE, 8)
    Path("videos").mkdir()
    write_video("videos/drone.mp4", frames)
    Path("videos/drone.SRT").write_text(SUBTITLES)
    options = ["--model", HARDWARE_MODEL, "--out", OUTPUT_DIRECTORY / "run"]
    run_cli("cli", "inspect", "videos", "flight/tower-3", *options)


def run_evaluate():
    dataset = create_dataset()
    run_cli("model.json", "evaluate", dataset, "--model", HARDWARE_MODEL, "--json")
    write_detections("predictions", f"{dataset}/images", effort="fast", min_score=0.02)
    evaluation = linepatrol.evaluate(
        dataset, predictions=OUTPUT_DIRECTORY / "predictions.jsonl", out=OUTPUT_DIRECTORY / "report"
    )
    (OUTPUT_DIRECTORY / "predictions.json").write_text(evaluation.to_json())


def run_evaluate_real():
    dataset = SHARED_DIRECTORY / "data/defects"
    run_cli("defects.json", "evaluate", dataset, "--model", HARDWARE_MODEL, "--json")


def run_watch_stills():
    nest, empty = create_camera_views()
    black, rotated = Image.new("RGB", FRAME_SIZE_WH), nest.rotate(180)
    images_by_camera = {
        "faults": [empty, nest, black, black, nest, rotated, rotated, empty, empty, empty],
        "ignored": [nest],
        "inside": [nest, empty, empty, empty, nest],
        "outside": [nest],
    }
    for camera, images in images_by_camera.items():
        Path("stills", camera).mkdir(parents=True)
        for hour, image in enumerate(images):
            image.save(f"stills/{camera}/20260601{hour:02}0000.jpg", quality=80 + hour)
    full_frame, corner = [[0, 0], [1, 0], [1, 1], [0, 1]], [[0.9, 0.9], [1, 0.9], [1, 1]]
    zone_settings = {
        "ignored": f"ignore = [{full_frame}]",
        "inside": f"zones = [{full_frame}]",
        "outside": f"zones = [{corner}]",
    }
    # One call for each camera, because the order of events between cameras is not deterministic.
    for camera in images_by_camera:
        Path("stills.toml").write_text(
            f'[cameras.{camera}]\nsource = "stills/{camera}"\n{zone_settings.get(camera, "")}'
        )
        linepatrol.watch("stills.toml", OUTPUT_DIRECTORY, HARDWARE_MODEL, once=True)
    linepatrol.Review(OUTPUT_DIRECTORY, "reviewer").change("P1-1", state="confirmed")
    linepatrol.report(OUTPUT_DIRECTORY)


def watch_video(name, frames):
    write_video(f"{name}.mp4", frames)
    # Low thresholds make the events sensitive to changes in weak detections too.
    Path("video.toml").write_text(
        f'[cameras.{name}]\nsource = "{name}.mp4"\ncooldown = 1\n'
        'classes = ["nest", "insulator"]\nthresholds = { nest = 0.1, insulator = 0.1 }'
    )
    linepatrol.watch("video.toml", OUTPUT_DIRECTORY, HARDWARE_MODEL, save_video=True)
    linepatrol.report(OUTPUT_DIRECTORY, formats=["csv", "html", "jsonl"])


def run_watch_fixed_camera():
    nest, empty = create_camera_views()
    moving_object = nest.crop(NEST_XYXY).resize((44, 30))
    frames = [empty] * 6
    for index in range(12):
        frames.append(empty.copy())
        frames[-1].paste(moving_object, (40 + 6 * index, 60))
    black = Image.new("RGB", FRAME_SIZE_WH)
    watch_video("fixed", frames + [empty] * 12 + [nest] * 8 + [black] * 28 + [nest] * 4)


def run_watch_moving_camera():
    watch_video("moving", create_panning_frames(NEST_IMAGE, 15))


def run_watch_real():
    shutil.copyfile(SHARED_DIRECTORY / "files/bird-clips/V_BIRD_001.mp4", "bird.mp4")
    os.utime("bird.mp4", (CAPTURE_TIMESTAMP, CAPTURE_TIMESTAMP))
    run_cli(
        "cli", "watch", "bird.mp4", "--model", CORRIDOR_MODEL, "--out", OUTPUT_DIRECTORY / "run"
    )


def run_data_commands():
    dataset = Path(shutil.copytree(create_dataset(), "invalid-dataset"))
    shutil.copyfile(dataset / "annotations/scene-000.xml", dataset / "annotations/no-image.xml")
    (dataset / "annotations/scene-001.xml").write_text("<annotation>")
    run_cli("check.json", "data", "check", dataset, "--json", "--out", OUTPUT_DIRECTORY / "check")
    for label_format in ("voc", "yolo", "coco"):
        linepatrol.convert_data(dataset, OUTPUT_DIRECTORY / label_format, label_format)
    run_cli("split", "data", "split", create_dataset(), "--out", OUTPUT_DIRECTORY / "split")


class ExportSkippedError(Exception):
    """Ends a training run before the ONNX export, which takes far longer than its steps."""


def skip_export(stage, *_):
    if stage.startswith("Export"):
        raise ExportSkippedError


def write_weight_digest(output_name, tensors):
    """Write a digest that ignores tensor names and order, and a norm that reveals mere rounding."""
    digest = hashlib.sha256(b"".join(sorted(tensor.tobytes() for tensor in tensors))).hexdigest()
    l1_norm = math.fsum(np.abs(tensor, dtype=float).sum() for tensor in tensors)
    write_json(output_name, {"count": len(tensors), "digest": digest, "l1_norm": l1_norm})


def run_training(base, **options):
    recipe_path, run_directory = Path(f"{base}.toml"), Path(f"training-{base}")
    recipe_path.write_text(TRAINING_RECIPE.format(base=base))
    with suppress(ExportSkippedError):
        linepatrol.train(
            create_dataset(), run_directory, recipe=recipe_path, epochs=1, device="cpu", **options
        )
    # Convolution kernels only, with their EMA and optimiser state: no counters or RNG state.
    tensors = load_file(run_directory / "checkpoint.safetensors").values()
    write_weight_digest("checkpoint.json", [tensor for tensor in tensors if tensor.ndim == 4])

    events, total_losses = EventAccumulator(str(run_directory / "tensorboard")).Reload(), Counter()
    for tag in events.Tags()["scalars"]:
        if tag.startswith("loss/") and tag != "loss/total":
            total_losses.update({event.step: event.value for event in events.Scalars(tag)})
    write_json("losses.json", {step: f"{loss:.5g}" for step, loss in total_losses.items()})
    return run_directory


def run_fine_tuning():
    run_directory = run_training("default", start_from=HARDWARE_MODEL, drop_classes=True)
    write_weight_digest("weights.json", load_file(run_directory / "model.safetensors").values())
    run_cli("card.json", "models", run_directory, "--json")


CASES = {
    "detect-efforts": run_detect_efforts,
    "detect-options": run_detect_options,
    "inspect-review": run_inspect_review,
    "inspect-video": run_inspect_video,
    "evaluate-rendered": run_evaluate,
    "watch-stills": run_watch_stills,
    "watch-fixed-camera": run_watch_fixed_camera,
    "watch-moving-camera": run_watch_moving_camera,
    "data": run_data_commands,
    "train-default": run_fine_tuning,
    "train-yolov5n": partial(run_training, "yolov5n", progress=skip_export),
    "train-efficientdet": partial(run_training, "efficientdet", progress=skip_export),
}
if SHARED_DIRECTORY.is_dir():
    CASES |= {
        "detect-real": run_detect_real,
        "evaluate-real": run_evaluate_real,
        "watch-real": run_watch_real,
    }
