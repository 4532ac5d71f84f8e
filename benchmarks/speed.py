"""Measure the throughput of each feature, as a whole process, against Ultralytics and SAHI.

python benchmarks/speed.py DIRECTORY_OF_12_MP_JPEGS [--only FEATURE]...

Without --only it measures the features that have a peer, in about 25 minutes on two cores.
"""

import argparse
import os
import shutil
import statistics
import sys
import time
from contextlib import contextmanager
from functools import cached_property, partial
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

from inputs import (
    enlarge_flight_sources,
    loop_clip,
    make_clip,
    make_dataset,
    make_flight,
    read_source_images,
)
from markdown_table import print_header, print_row
from timing import (
    LINEPATROL_EXECUTABLE,
    measure_process,
    read_reported_number,
    run_server,
    time_api_call,
    time_http_requests,
)

from linepatrol.media.discovery import find_photos
from linepatrol.utils.concurrency import get_core_count

DEFAULT_FEATURES = "startup", "flights", "interfaces", "cores", "thorough", "video"
OPTIONAL_FEATURES = "cuda", "evaluate", "data_check", "train"
PEER_SCRIPT = Path(__file__).resolve().with_name("peer.py")
PREVIEW_FRACTIONS = {"no previews": 0, "half with previews": 0.5, "all with previews": 1}
ROUND_COUNT = 3

# The counts are per core. A peer's rate excludes its start-up, so fewer items suffice for it.
FLIGHT_PHOTO_COUNT, SHORT_FLIGHT_PHOTO_COUNT, PEER_PHOTO_COUNT = 228, 60, 36
FRAME_COUNT, PEER_FRAME_COUNT = 300, 75

EVALUATE_PHOTO_COUNT = 2000  # A fifth of them are validation photos.
DATA_CHECK_PHOTO_COUNT = 20_000
TRAIN_PHOTO_COUNT, EPOCH_COUNT = 100, 20
SAMPLES_PER_EPOCH = 72  # Of `TRAIN_PHOTO_COUNT`, without the validation and calibration splits.


def print_rate(name, item_count, rate, peak_memory_mb=None, comparison=""):
    memory = f"{peak_memory_mb:.0f}" if peak_memory_mb else ""
    print_row(name, item_count, f"{rate:.3g}", memory, comparison)


def print_peer_rate(name, item_count, rate):
    print_rate(f"{name}, one process per core", item_count, rate)


def print_measurement(name, item_count, measurement, reference_name="", reference_rate=None):
    """Print a row for a `ProcessMeasurement`, and return its items per second."""
    rate = item_count / measurement.seconds
    comparison = f"{rate / reference_rate:.2f}x {reference_name}" if reference_rate else ""
    print_rate(name, item_count, rate, measurement.peak_memory_mb, comparison)
    return rate


def time_first_response(photo_path):
    start_time = time.perf_counter()
    with run_server("serve") as url:
        time_http_requests(url, [photo_path], "standard")
        return time.perf_counter() - start_time


def measure_in_rounds(*functions):
    """Return each function's median result. They take turns, as the machine's speed drifts."""
    rounds = [[function() for function in functions] for _ in range(ROUND_COUNT)]
    return [*map(statistics.median_low, zip(*rounds, strict=True))]


def measure_detect(*arguments):
    return measure_process(LINEPATROL_EXECUTABLE, "detect", *arguments)


class SpeedBenchmark:
    """Has a `measure_` method for each feature."""

    def __init__(self, arguments, scratch_directory):
        self._arguments = arguments
        self._core_count = get_core_count()
        self._scratch_directory = scratch_directory
        self._unused_paths = (scratch_directory / str(index) for index in count())
        self._photo_paths = find_photos(arguments.flight_photos.resolve())

    def measure_startup(self):
        """Print starts per second, whose reciprocal is the latency for one photo."""
        photo_path = self._photo_paths[0]
        command = LINEPATROL_EXECUTABLE, "detect", photo_path
        cold_start = measure_process("env", f"XDG_CACHE_HOME={self._allocate_path()}", *command)
        print_measurement("`detect`, first start after installing", 1, cold_start)
        warm_start, serve_seconds, help_start = measure_in_rounds(
            partial(measure_process, *command),
            partial(time_first_response, photo_path),
            partial(measure_process, LINEPATROL_EXECUTABLE, "--help"),
        )
        print_measurement("`detect`, later starts", 1, warm_start)
        print_rate("`serve`, start", 1, 1 / serve_seconds)
        print_measurement("`--help`", 1, help_start)

    def measure_flights(self):
        for name, preview_fraction in PREVIEW_FRACTIONS.items():
            with (
                self._create_flight(PEER_PHOTO_COUNT) as (peer_flight, peer_photo_count),
                self._create_flight(FLIGHT_PHOTO_COUNT, preview_fraction) as (flight, photo_count),
            ):
                fast, peer_rate, standard, inspect = measure_in_rounds(
                    partial(measure_detect, flight, "--effort=fast"),
                    partial(self._run_peer, peer_flight),
                    partial(measure_detect, flight),
                    partial(self._measure_command, "inspect", flight),
                )
            print_peer_rate("Ultralytics", peer_photo_count, peer_rate)
            peer = "Ultralytics", peer_rate
            print_measurement(f"`detect --effort fast`, {name}", photo_count, fast, *peer)
            rate = print_measurement(f"`detect`, {name}", photo_count, standard, *peer)
            print_measurement(f"`inspect`, {name}", photo_count, inspect, "`detect`", rate)

    def measure_interfaces(self):
        with self._create_flight(SHORT_FLIGHT_PHOTO_COUNT, 0.5) as (flight, photo_count):
            cli_rate = print_measurement("`detect`, CLI", photo_count, measure_detect(flight))
            seconds_by_interface = {"Python": time_api_call("detect", flight)}
            with run_server("serve") as url:
                time_http_requests(url, self._flight_sources, "standard")  # Warms up the server.
                seconds_by_interface["HTTP"] = time_http_requests(
                    url, find_photos(flight), "standard"
                )
        for name, seconds in seconds_by_interface.items():
            rate = photo_count / seconds
            print_rate(f"`detect`, {name}", photo_count, rate, None, f"{rate / cli_rate:.2f}x CLI")

    def measure_cores(self):
        """Linux only."""
        with self._create_flight(SHORT_FLIGHT_PHOTO_COUNT, 0.5) as (flight, photo_count):
            pinning = "taskset", "-c", min(os.sched_getaffinity(0))
            command = *pinning, LINEPATROL_EXECUTABLE, "detect"
            measure_process(*command, *self._flight_sources)  # The cache depends on the core count.
            one_core = measure_process(*command, flight)
            reference = "one core", print_measurement("`detect`, one core", photo_count, one_core)
            name = f"`detect`, {self._core_count} cores"
            print_measurement(name, photo_count, measure_detect(flight), *reference)

    def measure_cuda(self):
        with self._create_flight(PEER_PHOTO_COUNT) as (flight, photo_count):
            rate = self._run_peer(flight, "--device=cuda")
        print_peer_rate("Ultralytics, CUDA", photo_count, rate)
        with self._create_flight(FLIGHT_PHOTO_COUNT, 0.5) as (flight, photo_count):
            for effort in ("fast", "standard"):
                detect = measure_detect(flight, f"--effort={effort}", "--device=cuda")
                name = f"`detect --effort {effort} --device cuda`"
                print_measurement(name, photo_count, detect, "Ultralytics", rate)

    def measure_thorough(self):
        measure_detect(*self._flight_sources, "--effort=thorough")  # Fills the network cache.
        with (
            # Each process gets every size of photo, because the number of slices varies with it.
            self._create_flight(len(self._flight_sources)) as (peer_flight, peer_photo_count),
            self._create_flight(FLIGHT_PHOTO_COUNT, 0.5) as (flight, photo_count),
        ):
            sahi_rate, thorough = measure_in_rounds(
                partial(self._run_peer, peer_flight, "--sahi=0"),
                partial(measure_detect, flight, "--effort=thorough"),
            )
        print_peer_rate("SAHI", peer_photo_count, sahi_rate)
        print_measurement("`detect --effort thorough`", photo_count, thorough, "SAHI", sahi_rate)

    def measure_video(self):
        frame_count, clips = FRAME_COUNT * self._core_count, {}
        for name, is_panning in (("a moving view", True), ("a fixed camera", False)):
            clips[name] = self._allocate_path(".mp4")
            make_clip(self._photo_paths[0], clips[name], (1920, 1080), is_panning)
        videos = [loop_clip(x, self._allocate_path(".mp4"), frame_count) for x in clips.values()]
        # The peer does the same work on both videos.
        peer_video = loop_clip(
            clips["a moving view"], self._allocate_path(".mp4"), PEER_FRAME_COUNT
        )
        self._measure_command("watch", peer_video)  # Fills the network cache.
        peer_rate, *measurements = measure_in_rounds(
            partial(self._run_peer, peer_video),
            *(partial(self._measure_command, "watch", video, "--fps=0") for video in videos),
        )
        print_peer_rate("Ultralytics, video", PEER_FRAME_COUNT * self._core_count, peer_rate)
        for name, watch in zip(clips, measurements, strict=True):
            print_measurement(f"`watch`, {name}", frame_count, watch, "Ultralytics", peer_rate)

    def measure_evaluate(self):
        evaluate = self._measure_command("evaluate", self._create_dataset(EVALUATE_PHOTO_COUNT))
        print_measurement("`evaluate`, with its report", EVALUATE_PHOTO_COUNT // 5, evaluate)

    def measure_data_check(self):
        check = self._measure_command("data", "check", self._create_dataset(DATA_CHECK_PHOTO_COUNT))
        print_measurement("`data check`", DATA_CHECK_PHOTO_COUNT, check)

    def measure_train(self):
        dataset = self._create_dataset(TRAIN_PHOTO_COUNT)
        train = self._measure_command("train", dataset, f"--epochs={EPOCH_COUNT}")
        print_measurement("`train`, with its export", EPOCH_COUNT * SAMPLES_PER_EPOCH, train)

    @cached_property
    def _flight_sources(self):
        paths = enlarge_flight_sources(self._photo_paths, self._allocate_path())
        measure_detect(*paths)  # Fills the network cache.
        return paths

    @contextmanager
    def _create_flight(self, photos_per_core, preview_fraction=0):
        """Yield a temporary flight and its photo count."""
        photo_count = photos_per_core * self._core_count
        path = self._allocate_path()
        make_flight(self._flight_sources, photo_count, path, preview_fraction)
        os.sync()  # Writing the files back would otherwise compete with the timed command.
        yield path, photo_count
        shutil.rmtree(path)

    def _create_dataset(self, photo_count):
        images = read_source_images(self._arguments.dataset_photos or self._arguments.flight_photos)
        directory = make_dataset(images, photo_count, self._allocate_path())
        os.sync()
        return directory

    def _run_peer(self, *arguments):
        """Return the peer's items per second."""
        command = self._arguments.peer_python, PEER_SCRIPT, f"--cores={self._core_count}"
        return read_reported_number(*command, *arguments, cwd=self._scratch_directory)

    def _measure_command(self, *arguments):
        return measure_process(LINEPATROL_EXECUTABLE, *arguments, f"--out={self._allocate_path()}")

    def _allocate_path(self, suffix=""):
        return next(self._unused_paths).with_suffix(suffix)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("flight_photos", type=Path, help="JPEGs to copy into synthetic flights")
    parser.add_argument("--only", action="append", choices=DEFAULT_FEATURES + OPTIONAL_FEATURES)
    parser.add_argument("--dataset-photos", type=Path, help="photos over 1152x864, for datasets")
    parser.add_argument(
        "--peer-python", default=sys.executable, help="an interpreter that has the `bench` extra"
    )
    arguments = parser.parse_args()
    print_header("Workload", "Items", "Items per second", "Peak MB", "Relative throughput")
    with TemporaryDirectory() as scratch_directory:
        benchmark = SpeedBenchmark(arguments, Path(scratch_directory))
        for feature in arguments.only or DEFAULT_FEATURES:
            getattr(benchmark, f"measure_{feature}")()


if __name__ == "__main__":
    main()
