"""Time the camera console on 200 cameras in Chromium: opening it, and showing a new alarm.

python benchmarks/console.py

The model is a stub, so the times are those of polling, storing and displaying. `watch` runs in this
process, and `review` in its own.
"""

import shutil
import statistics
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from markdown_table import print_header, print_row
from playwright.sync_api import sync_playwright
from timing import run_server

from support.camera_site import Site
from support.mock_cameras import wait_until
from support.stub_cameras import Hazard, create_stub_detector

CAMERAS = [f"tower-{index:03}" for index in range(200)]
ALARM_COUNT = 10
TIMEOUT_SECONDS = 120


def time_alarms(site, page):
    """Yield the seconds until an alarm is shown, from its upload and from its being stored."""
    for index, camera in enumerate(CAMERAS[:ALARM_COUNT]):
        site.upload(Hazard("smoke", 100), camera=camera)
        upload_time = time.perf_counter()
        wait_until(lambda index=index: len(site.console.list_events()) > index)
        store_time = time.perf_counter()
        page.wait_for_function(
            "name => document.querySelector('aside').textContent.includes(name)", arg=camera
        )
        yield time.perf_counter() - upload_time, time.perf_counter() - store_time


def main():
    patch("linepatrol.workflows.watch.load_detector", lambda _: create_stub_detector()).start()
    with TemporaryDirectory() as directory, sync_playwright() as playwright:
        site = Site(Path(directory))
        for camera in CAMERAS:
            site.upload(camera=camera, age_seconds=60)
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        with site.watch_live(), run_server("review", site.run, "--no-browser") as url:
            wait_until(
                lambda: len([*site.run.glob("camera-views/*.jpg")]) == len(CAMERAS), TIMEOUT_SECONDS
            )
            start_time = time.perf_counter()
            page.goto(url)
            page.get_by_role("link", name=CAMERAS[0]).wait_for()
            opening_seconds = time.perf_counter() - start_time
            from_upload, from_storage = zip(*time_alarms(site, page), strict=True)
    print_header("Seconds", "Median", "Maximum")
    for name, values in (
        ("Opening the console", [opening_seconds]),
        ("From the upload of a still to its alarm on the page", from_upload),
        ("From the stored event to its alarm on the page", from_storage),
    ):
        print_row(name, f"{statistics.median(values):.2f}", f"{max(values):.2f}")


if __name__ == "__main__":
    main()
