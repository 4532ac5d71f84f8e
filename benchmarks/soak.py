"""Check that `watch` delivers each planted hazard as one event through faults. Linux only.

python benchmarks/soak.py

50 still cameras and 4 RTSP streams run for at most two minutes, on loopback and a small tmpfs in
private namespaces. The model is a stub that detects every planted hazard and nothing else, so
each miss or repetition is a fault of `watch`. It needs `mediamtx` and `unshare`.
"""

import csv
import os
import random
import sqlite3
import subprocess
import sys
import time
from collections import defaultdict
from contextlib import ExitStack, closing, suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from markdown_table import print_header, print_row

import linepatrol
from linepatrol.monitoring.console import CameraConsole
from support.mock_cameras import (
    build_rtsp_url,
    find_free_port,
    publish_rtsp_stream,
    run_in_thread,
    run_rtsp_server,
    run_webhook_server,
    wait_until,
)
from support.namespaces import enable_loopback
from support.stub_cameras import LABELS, Hazard, create_stub_detector, render_view, write_still
from support.watch_helpers import read_events

STILL_CAMERAS = [f"still-{index:02}" for index in range(50)]
STREAM_CAMERAS = [f"stream-{index}" for index in range(4)]
STILL_INTERVAL_SECONDS = 4
DISK_SIZE_MB = 60
PLANTING_SECONDS = 70
DRAIN_TIMEOUT_SECONDS = 35
# A stream has no backlog, so its hazards must outlast a restart of `watch`.
STILL_HAZARD_SECONDS, STREAM_HAZARD_SECONDS = 9, 25
POSITIONS = [(x, y) for x in (10, 140, 270) for y in (10, 140)]
# In seconds from the start: when each fault begins and ends.
KILL_TIMES = 8, 24, 44
FULL_DISK = 16, 34
RECEIVER_OUTAGE = 38, 50
REFUSING_RECEIVER = 54, 60
HELD_DATABASE = 62, 68


class PlantedHazard(NamedTuple):
    camera: str
    hazard: Hazard
    start_seconds: float
    end_seconds: float

    @property
    def key(self):
        return self.camera, self.hazard.label, (self.hazard.x, self.hazard.y)


def plant_hazards():
    """Give each camera hazards that overlap in time, each with its own position and look."""
    rng, planted = random.Random(0), []
    for camera in STILL_CAMERAS + STREAM_CAMERAS:
        duration = STREAM_HAZARD_SECONDS if camera in STREAM_CAMERAS else STILL_HAZARD_SECONDS
        for look, position in enumerate(rng.sample(POSITIONS, 5)):
            start = rng.uniform(1, PLANTING_SECONDS - duration / 2)
            hazard = Hazard(rng.choice(LABELS), *position, look)
            planted.append(PlantedHazard(camera, hazard, start, start + duration))
    return planted


def get_message_key(message):
    x, y = message["box"][:2]
    position = min(POSITIONS, key=lambda xy: abs(xy[0] - x) + abs(xy[1] - y))
    return message["camera"], message["label"], position


class Soak:
    def __init__(self, directory):
        self.directory, self.run = directory, directory / "disk/run"
        self.planted = plant_hazards()
        self.start_time = None
        self.process = None
        self.requests = []  # One list for each life of the receiver.
        self.receiver, self.receiver_port = ExitStack(), find_free_port()
        self.stack = ExitStack()

    @property
    def elapsed_seconds(self):
        return time.monotonic() - self.start_time if self.start_time else 0

    def list_visible_hazards(self, camera):
        now = self.elapsed_seconds
        planted = (p for p in self.planted if p.camera == camera)
        return [p.hazard for p in planted if p.start_seconds <= now < p.end_seconds]

    def render_stream_frame(self, camera):
        return render_view(self.list_visible_hazards(camera))

    def upload_stills(self, stop_event):
        while not stop_event.is_set():
            deadline = time.monotonic() + STILL_INTERVAL_SECONDS
            for camera in STILL_CAMERAS:
                write_still(self.directory / "ftp" / camera, self.list_visible_hazards(camera))
            stop_event.wait(deadline - time.monotonic())

    def restart_watch(self):
        if self.process:
            assert self.process.poll() is None, "watch has ended by itself."
            self.process.kill()
            self.process.wait()
        command = [sys.executable, __file__, "watch", self.directory / "cameras.toml"]
        with (self.directory / "watch.log").open("a") as log_file:
            self.process = subprocess.Popen([*command, "--out", self.run], stderr=log_file)

    def start_receiver(self):
        def choose_status(_):
            return (
                400 if REFUSING_RECEIVER[0] <= self.elapsed_seconds < REFUSING_RECEIVER[1] else 200
            )

        server = run_webhook_server(choose_status, self.receiver_port)
        self.requests.append(self.receiver.enter_context(server)[1])

    def fill_disk(self):
        with suppress(OSError), (self.directory / "disk/filler").open("ab", buffering=0) as file:
            while True:
                file.write(bytes(2**16))

    def hold_database(self, stack):
        connection = stack.enter_context(
            closing(sqlite3.connect(self.run / "run.sqlite", timeout=30))
        )
        connection.execute("BEGIN")
        connection.execute("SELECT * FROM events").fetchall()

    def start_cameras(self):
        (self.directory / "disk").mkdir()
        mount = ["mount", "-t", "tmpfs", "-o", f"size={DISK_SIZE_MB}m", "disk", "disk"]
        subprocess.run(mount, cwd=self.directory, check=True)
        self.stack.callback(subprocess.run, ["umount", "--lazy", "disk"], cwd=self.directory)
        port = find_free_port()
        config = f'discover = "ftp/{{camera}}"\nwebhook = "http://127.0.0.1:{self.receiver_port}"\n'
        config += "[defaults]\ncooldown = 5\n"
        self.stack.enter_context(run_rtsp_server(self.directory, port))
        for camera in STREAM_CAMERAS:
            config += f'[cameras.{camera}]\nsource = "{(url := build_rtsp_url(port, camera))}"\n'
            self.stack.enter_context(
                publish_rtsp_stream(url, partial(self.render_stream_frame, camera))
            )
        (self.directory / "cameras.toml").write_text(config)
        self.stack.enter_context(run_in_thread(self.upload_stills))
        self.stack.enter_context(self.receiver)
        self.start_receiver()
        self.restart_watch()
        self.stack.callback(lambda: self.process.kill())
        camera_count = len(STILL_CAMERAS + STREAM_CAMERAS)
        wait_until(lambda: len([*self.run.glob("camera-views/*.jpg")]) == camera_count)

    def inject_faults(self):
        reader = ExitStack()
        schedule = [
            *((seconds, self.restart_watch) for seconds in KILL_TIMES),
            (FULL_DISK[0], self.fill_disk),
            # Something else also takes the space that `watch` has freed.
            (FULL_DISK[0] + 12, self.fill_disk),
            (FULL_DISK[1], (self.directory / "disk/filler").unlink),
            (RECEIVER_OUTAGE[0], self.receiver.close),
            (RECEIVER_OUTAGE[1], self.start_receiver),
            (HELD_DATABASE[0], partial(self.hold_database, reader)),
            (HELD_DATABASE[1], reader.close),
            (PLANTING_SECONDS, lambda: None),
        ]
        self.start_time = time.monotonic()
        for seconds, action in sorted(schedule, key=lambda item: item[0]):
            time.sleep(max(0, seconds - self.elapsed_seconds))
            action()

    def collect_event_ids(self):
        """Return the IDs of the delivered alarms of each hazard."""
        ids_by_key = defaultdict(set)
        for status, _, message in (r for requests in self.requests for r in [*requests]):
            if status == 200 and message["state"] == "start" and message["box"]:
                ids_by_key[get_message_key(message)].add(message["id"])
        return ids_by_key

    def drain_and_report(self):
        """Retry the refused alarms as an operator would, and return whether the soak passed."""
        console, expected_keys = CameraConsole(self.run), {p.key for p in self.planted}
        retried_ids = set()
        while self.elapsed_seconds < PLANTING_SECONDS + DRAIN_TIMEOUT_SECONDS:
            for message in (deliveries := console.list_deliveries()):
                if message.status == "failed":
                    console.retry_delivery(message.id)
                    retried_ids.add(message.idempotency_key)
            if not deliveries and expected_keys <= self.collect_event_ids().keys():
                break
            time.sleep(1)
        self.process.terminate()
        exit_status = self.process.wait(10)
        ids_by_key = self.collect_event_ids()
        linepatrol.report(self.run, formats=["csv"])
        with (self.run / "findings.csv").open(encoding="utf-8-sig") as file:
            finding_count = len([*csv.DictReader(file)])
        starts = [event for event in read_events(self.run) if event["state"] == "start"]
        logged_ids = [event["id"] for event in starts if event["camera"]]
        messages = [request.message for requests in self.requests for request in requests]
        storage_alarm_ids = {m["id"] for m in messages if m["label"] == "storage_full"}
        failures = {
            "Not delivered": sorted(expected_keys - ids_by_key.keys()),
            "Delivered as two events": sorted(k for k, ids in ids_by_key.items() if len(ids) > 1),
            "Delivered but not planted": sorted(ids_by_key.keys() - expected_keys),
            "Not in events.jsonl once": [
                key for key, ids in ids_by_key.items() if any(logged_ids.count(x) != 1 for x in ids)
            ],
        }
        print_header("Figure", "Value")
        print_row("Planted hazards", len(expected_keys))
        for name, keys in failures.items():
            print_row(name, f"{len(keys)} {keys[:5] or ''}")
        print_row("Events without a row in findings.csv", len(logged_ids) - finding_count)
        print_row("Messages refused, kept and retried", len(retried_ids))
        print_row("Storage alarms", len(storage_alarm_ids))
        print_row("Seconds", round(self.elapsed_seconds))
        is_complete = len(logged_ids) == finding_count and retried_ids and storage_alarm_ids
        return is_complete and exit_status in (0, 1) and not any(failures.values())


def run_soak():
    enable_loopback()
    with TemporaryDirectory() as directory, (soak := Soak(Path(directory))).stack:
        has_passed = False
        try:
            soak.start_cameras()
            soak.inject_faults()
            has_passed = soak.drain_and_report()
        finally:
            if not has_passed:
                print(Path(directory, "watch.log").read_text(), file=sys.stderr)
    sys.exit(0 if has_passed else 1)


def run_watch_with_stub():
    from linepatrol.cli.main import main
    from linepatrol.workflows import watch

    watch.load_detector = lambda _: create_stub_detector()
    main()


if __name__ == "__main__":
    if sys.argv[1:2] == ["watch"]:
        run_watch_with_stub()
    elif sys.argv[1:] == ["--in-namespace"]:
        run_soak()
    else:
        unshare = ["unshare", "--map-root-user", "--net", "--mount"]
        os.execvp("unshare", [*unshare, sys.executable, __file__, "--in-namespace"])
