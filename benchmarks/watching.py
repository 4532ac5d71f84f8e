"""Measure the latency of `watch` on eight RTSP streams, and its memory use over a long video.

python benchmarks/watching.py PHOTO [--only streams|memory]

The videos show PHOTO with sensor noise and two small moving objects. The streams need `mediamtx`.
Linux only.
"""

import argparse
import logging
import os
import statistics
import subprocess
import sys
import time
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from inputs import loop_clip, make_clip
from timing import LINEPATROL_EXECUTABLE

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.mock_cameras import (
    build_rtsp_url,
    find_free_port,
    run_in_thread,
    run_rtsp_server,
    start_watch_thread,
)

STREAM_COUNT = 8
WARM_UP_SECONDS = 12
MEASUREMENT_SECONDS = 25
LONG_VIDEO_FRAME_COUNT = 100_000
RTSP_OPTIONS = {"format": "rtsp", "options": {"rtsp_transport": "tcp"}}


def capture_frame_latencies():
    """Return a list that receives each frame's latency in seconds from the source's debug log."""
    latencies = []
    logger = logging.getLogger("linepatrol.monitoring.sources.video_source")
    logger.setLevel(logging.DEBUG)
    # The filter is false for every record, so none is printed.
    logger.addFilter(lambda r: r.levelno == logging.DEBUG and latencies.append(r.args[1]))
    return latencies


def measure_stream_latency(photo_path, scratch_directory):
    clip_path = make_clip(photo_path, scratch_directory / "stream.mp4", (1920, 1080))
    port, config_path = find_free_port(), scratch_directory / "cameras.toml"
    urls = [build_rtsp_url(port, str(index)) for index in range(STREAM_COUNT)]
    config_path.write_text(
        "".join(f'[cameras.{i}]\nsource = "{url}"\n' for i, url in enumerate(urls))
    )
    latencies = capture_frame_latencies()
    with run_rtsp_server(scratch_directory, port), ExitStack() as threads:
        for url in urls:
            publish_stream = partial(loop_clip, clip_path, url, None, **RTSP_OPTIONS)
            threads.enter_context(run_in_thread(publish_stream))
        threads.enter_context(start_watch_thread(config_path, scratch_directory / "stream-run"))
        time.sleep(WARM_UP_SECONDS)
        latencies.clear()
        time.sleep(MEASUREMENT_SECONDS)
        print(
            f"{STREAM_COUNT} streams:",
            f"{len(latencies) / MEASUREMENT_SECONDS / STREAM_COUNT:.2f} frames/s each;",
            f"median latency {statistics.median(latencies):.2f} s, maximum {max(latencies):.2f} s",
            flush=True,
        )


def measure_memory(photo_path, scratch_directory):
    clip_path = make_clip(
        photo_path, scratch_directory / "clip.mp4", (640, 360), motion_frame_count=10
    )
    video_path = loop_clip(clip_path, scratch_directory / "long.mp4", LONG_VIDEO_FRAME_COUNT)
    options = "--fps", "0", "--out", scratch_directory / "memory-run"
    command, rss_samples_mb = (LINEPATROL_EXECUTABLE, "watch", video_path, *options), []
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            page_count = int(Path(f"/proc/{process.pid}/statm").read_text().split()[1])
            rss_samples_mb.append(page_count * os.sysconf("SC_PAGE_SIZE") / 1e6)
            time.sleep(1)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    peaks = (
        f"{max(samples):.0f}" for samples in np.array_split(rss_samples_mb, 10) if samples.size
    )
    print(f"{LONG_VIDEO_FRAME_COUNT} frames of 640x360, peak RSS in MB in each tenth:", *peaks)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photo", type=Path)
    parser.add_argument("--only", choices=("streams", "memory"))
    arguments = parser.parse_args()
    with TemporaryDirectory() as directory:
        if arguments.only in (None, "streams"):
            measure_stream_latency(arguments.photo, Path(directory))
        if arguments.only in (None, "memory"):
            measure_memory(arguments.photo, Path(directory))
