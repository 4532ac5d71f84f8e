"""Measure the CPU time per photo that cannot run in parallel, which limits scaling to many cores.

python benchmarks/serial_time.py DIRECTORY_OF_12_MP_JPEGS [--count N]

The time under the GIL is an upper bound: it is all CPU time of Python threads outside the calls
that `time_native_calls` lists. Each figure is the difference between a flight of N photos and one
of a third as many, so it excludes the start-up. A busy machine does not invalidate it.
"""

import argparse
import hashlib
import threading
import time
from collections import Counter
from functools import wraps
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

import cv2
import simplejpeg
from inputs import enlarge_flight_sources, make_flight
from markdown_table import print_header, print_row

import linepatrol
from linepatrol.inference.backends.openvino import OpenVinoBackend
from linepatrol.media import identity
from linepatrol.media.discovery import find_photos

OPENCV_FUNCTIONS = "resize", "warpAffine", "cvtColor", "flip", "blur", "filter2D"
COMMANDS = {
    "`detect --effort fast`": lambda flight, _: [*linepatrol.detect(flight, effort="fast")],
    "`detect`": lambda flight, _: [*linepatrol.detect(flight)],
    "`inspect`": linepatrol.inspect,
}

durations = []  # Of (category, CPU seconds). Appending is thread-safe.


def time_calls(function, category):
    @wraps(function)
    def timed_function(*arguments, **options):
        start_time = time.thread_time()
        try:
            return function(*arguments, **options)
        finally:
            durations.append((category, time.thread_time() - start_time))

    return timed_function


def create_timed_hash():
    digest = hashlib.sha256()
    return SimpleNamespace(update=time_calls(digest.update, "native"), hexdigest=digest.hexdigest)


def time_native_calls():
    """Time the calls that release the GIL."""
    for owner, names in (
        (cv2, OPENCV_FUNCTIONS),
        (simplejpeg, ("decode_jpeg", "encode_jpeg")),
        (OpenVinoBackend, ("run_graph",)),
        (Path, ("read_bytes",)),
    ):
        for name in names:
            setattr(owner, name, time_calls(getattr(owner, name), "native"))
    identity.hashlib = SimpleNamespace(sha256=create_timed_hash)


def measure_cpu_seconds(command, flight, output_directory):
    durations.clear()
    start_time = time.process_time()
    time_calls(command, "main thread")(flight, output_directory)
    seconds = Counter(total=time.process_time() - start_time)
    for category, duration in durations:
        seconds[category] += duration
    return seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    parser.add_argument("--count", type=int, default=72, help="a multiple of 36")
    arguments = parser.parse_args()
    time_native_calls()
    threading.Thread.run = time_calls(threading.Thread.run, "workers")
    photo_counts = arguments.count // 3, arguments.count
    print_header("Command", "CPU ms", "Under the GIL, ms", "Main thread, ms", "Limit in cores")
    with TemporaryDirectory() as name:
        directory = Path(name)
        sources = enlarge_flight_sources(find_photos(arguments.photos), directory / "sources")
        flights = [make_flight(sources, n, directory / str(n), 0.5) for n in photo_counts]
        for index, (command_name, command) in enumerate(COMMANDS.items()):
            command(directory / "sources", directory / f"warm-up-{index}")
            short, long = (measure_cpu_seconds(command, f, f"{f}-{index}") for f in flights)
            long.subtract(short)
            ms = {key: 1000 * s / (photo_counts[1] - photo_counts[0]) for key, s in long.items()}
            gil_ms = ms["main thread"] + ms["workers"] - ms["native"]
            cells = (f"{value:.1f}" for value in (ms["total"], gil_ms, ms["main thread"]))
            print_row(command_name, *cells, f"{ms['total'] / gil_ms:.0f}")


if __name__ == "__main__":
    main()
