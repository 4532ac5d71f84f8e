"""Time Ultralytics or SAHI with one process per core, and print the items per second.

Each process is pinned to its core and warmed up before the clock starts. The networks are
untrained, so they need no download and have no detections to suppress. The OpenVINO exports are
cached in the working directory.
"""

import argparse
import contextlib
import math
import os
import time
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from itertools import cycle, islice, starmap
from pathlib import Path

from PIL import Image

os.environ.update(YOLO_OFFLINE="1", YOLO_AUTOINSTALL="False", YOLO_VERBOSE="False")
os.environ.update(OPENVINO_TELEMETRY_OPTOUT="1", OMP_NUM_THREADS="1")

ARCHITECTURES = "yolo11n", "yolo26n"
INPUT_LONG_SIDE = 640
NETWORK_STRIDE = 32
VIDEO_INPUT_HW = 384, 640
WARM_UP_IMAGE_COUNT = 2


class Worker:
    """The state of one process. `prepare_*` sets the job that `run_job` runs."""

    job = None

    @staticmethod
    def pin_to_core(core):
        if hasattr(os, "sched_setaffinity"):
            os.sched_setaffinity(0, {core})

    @staticmethod
    def export_model(architecture, input_hw):
        """Return the directory of a static OpenVINO export, which is faster than a dynamic one."""
        from ultralytics import YOLO

        directory = Path(f"{architecture}-{input_hw[0]}x{input_hw[1]}").absolute()
        if not directory.exists():
            directory.mkdir()
            with contextlib.chdir(directory):
                YOLO(f"{architecture}.yaml").export(format="openvino", imgsz=input_hw)
        return next(directory.glob("*_openvino_model"))

    @classmethod
    def prepare_ultralytics(cls, architecture, sources_by_input_hw, device):
        """Each source is a video or a text file of photo paths."""
        from ultralytics import YOLO

        streams = []
        for input_hw, source in sources_by_input_hw.items():
            options = {"imgsz": input_hw, "device": device, "stream": True}
            if device == "cpu":
                model = YOLO(cls.export_model(architecture, input_hw), task="detect")
            else:
                model, options["half"] = YOLO(f"{architecture}.yaml"), True
            with contextlib.closing(model.predict(source, **options)) as results:
                list(islice(results, WARM_UP_IMAGE_COUNT))
            streams.append((model, source, options))
        cls.job = lambda: sum(
            1 for model, source, options in streams for _ in model.predict(source, **options)
        )

    @classmethod
    def prepare_sahi(cls, paths, slice_side):
        """If `slice_side` is None, SAHI derives it from each photo."""
        from sahi import AutoDetectionModel
        from sahi.predict import get_sliced_prediction
        from ultralytics import YOLO

        network = YOLO(f"{ARCHITECTURES[0]}.yaml")
        model = AutoDetectionModel.from_pretrained("ultralytics", model=network, device="cpu")
        network.predict(paths[0], device="cpu")
        cls.job = lambda: len(
            [get_sliced_prediction(str(p), model, slice_side, slice_side, verbose=0) for p in paths]
        )

    @classmethod
    def run_job(cls):
        """Return the items per second of this process."""
        start_time = time.perf_counter()
        return cls.job() / (time.perf_counter() - start_time)


def call_workers(executors, function, argument_lists):
    """Deal the calls to the processes in turn, and return their results."""
    calls = zip(cycle(executors), argument_lists)
    futures = [executor.submit(function, *arguments) for executor, arguments in calls]
    return [future.result() for future in futures]


def measure_throughput(executors, prepare_job, argument_lists):
    """Return the sum of the processes' rates, so that an uneven share costs the peer nothing."""
    call_workers(executors, prepare_job, argument_lists)
    return sum(call_workers(executors, Worker.run_job, [()] * len(executors)))


def compute_input_size_hw(photo_path):
    """Return the smallest input size that fits the resized photo, such as (384, 640) for 16:9."""
    with Image.open(photo_path) as image:
        sides = [INPUT_LONG_SIDE * side / max(image.size) for side in (image.height, image.width)]
    return tuple(NETWORK_STRIDE * math.ceil(side / NETWORK_STRIDE) for side in sides)


def write_photo_lists(worker_index, paths):
    """Return a text file of `paths` for each input size."""
    lines_by_input_hw = defaultdict(list)
    for path in paths:
        lines_by_input_hw[compute_input_size_hw(path)].append(f"{path}\n")
    sources = {hw: f"photos-{worker_index}-{hw[0]}x{hw[1]}.txt" for hw in lines_by_input_hw}
    for input_hw, source in sources.items():
        Path(source).write_text("".join(lines_by_input_hw[input_hw]))
    return sources


def measure_ultralytics(executors, sources_by_worker, device):
    """Return the throughput of the faster architecture."""
    input_sizes = {input_hw for sources in sources_by_worker for input_hw in sources}
    exports = [(architecture, hw) for hw in input_sizes for architecture in ARCHITECTURES]
    if device == "cpu":
        call_workers(executors, Worker.export_model, exports)
    return max(
        measure_throughput(
            executors, Worker.prepare_ultralytics, [(name, s, device) for s in sources_by_worker]
        )
        for name in ARCHITECTURES
    )


def measure_source(executors, source, slice_side, device):
    if source.is_file():  # Each process gets the whole video, as if it had a camera of its own.
        return measure_ultralytics(executors, [{VIDEO_INPUT_HW: source}] * len(executors), device)
    paths = sorted(source.glob("*/*"))
    shards = [paths[index :: len(executors)] for index in range(len(executors))]
    if slice_side is None:
        photo_lists = [*starmap(write_photo_lists, enumerate(shards))]
        return measure_ultralytics(executors, photo_lists, device)
    return measure_throughput(
        executors, Worker.prepare_sahi, [(shard, slice_side or None) for shard in shards]
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path, help="a video, or a flight from inputs.py")
    parser.add_argument("--cores", type=int, required=True)
    parser.add_argument("--sahi", type=int, metavar="SLICE_SIDE", help="pixels, or 0 for automatic")
    parser.add_argument("--device", default="cpu", help="`cuda` runs PyTorch in half precision")
    arguments = parser.parse_args()
    is_pinnable = hasattr(os, "sched_getaffinity")
    cores = sorted(os.sched_getaffinity(0)) if is_pinnable else range(arguments.cores)
    with contextlib.ExitStack() as stack:
        executors = [
            stack.enter_context(ProcessPoolExecutor(1, None, Worker.pin_to_core, (core,)))
            for core in cores[: arguments.cores]
        ]
        throughput = measure_source(
            executors, arguments.source.absolute(), arguments.sahi, arguments.device
        )
    print(throughput)


if __name__ == "__main__":
    main()
