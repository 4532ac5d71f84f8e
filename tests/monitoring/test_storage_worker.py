import shutil
import sqlite3
import time
from contextlib import closing
from functools import partial
from types import SimpleNamespace

import pytest

import linepatrol
from linepatrol.media.image_io import convert_to_gray
from linepatrol.monitoring import storage_worker
from linepatrol.monitoring.frames import CameraFrame
from linepatrol.monitoring.sources.video_source import RtspStreamSource
from linepatrol.structures.detections import Detections
from linepatrol.workflows import watch as watch_workflow
from support.mock_cameras import run_webhook_server, wait_until
from support.stub_cameras import VIEW_WH, Hazard, render_view

MACHINE, SMOKE = Hazard("machinery", 20), Hazard("smoke", 200)


def list_transitions(requests):
    return [f"{request.message['label']} {request.message['state']}" for request in requests]


def lock_database(run, begin_statement):
    connection = sqlite3.connect(run / "run.sqlite", autocommit=True)
    connection.execute(begin_statement)
    connection.execute("SELECT * FROM events").fetchall()
    return closing(connection)


@pytest.fixture(autouse=True)
def _short_timeouts(monkeypatch):
    monkeypatch.setattr(storage_worker, "_BUSY_TIMEOUT_SECONDS", 0.05)
    monkeypatch.setattr(storage_worker, "_FINAL_BUSY_TIMEOUT_SECONDS", 0.2)
    monkeypatch.setattr(storage_worker, "_UNAVAILABLE_ALARM_SECONDS", 0.5)


@pytest.mark.parametrize("begin_statement", ["BEGIN", "BEGIN EXCLUSIVE"])
def test_alarms_are_delivered_while_the_database_is_held(site, begin_statement):
    site.upload()
    with run_webhook_server() as (url, requests), site.watch_live(webhook=url):
        with lock_database(site.run, begin_statement):
            site.upload(MACHINE)
            wait_until(lambda: len(requests) == 2)
        wait_until(lambda: len(requests) == 3)

    expected = ["machinery start", "storage_unavailable end", "storage_unavailable start"]
    assert sorted(list_transitions(requests)) == sorted(site.read_transitions()) == expected
    assert [entry.event.finding for entry in site.console.list_events()] == ["P1-1"]
    assert site.console.list_deliveries() == []


def test_alarm_that_was_never_stored_is_repeated_with_its_id(site, monkeypatch):
    monkeypatch.setattr(watch_workflow, "_FINAL_DELIVERY_TIMEOUT_SECONDS", 1)
    monkeypatch.setattr(storage_worker, "_UNAVAILABLE_ALARM_SECONDS", 99)
    site.upload()
    site.watch_once()
    site.upload(MACHINE)
    with run_webhook_server() as (url, requests):
        with lock_database(site.run, "BEGIN"), pytest.raises(linepatrol.RefusedError, match="lock"):
            site.watch_once(webhook=url)
        site.watch_once(webhook=url)
    first, second = (request.headers["Idempotency-Key"] for request in requests)
    assert first == second


def test_unsaved_stream_event_continues_after_a_restart(site, monkeypatch):
    monkeypatch.setattr(watch_workflow, "_FINAL_DELIVERY_TIMEOUT_SECONDS", 0.3)
    monkeypatch.setattr(storage_worker, "_UNAVAILABLE_ALARM_SECONDS", 99)

    def watch_stream(source, _url):
        for _ in range(4):
            pixels = render_view([MACHINE])
            frame = CameraFrame(time.time(), VIEW_WH, convert_to_gray(pixels), *[pixels.copy] * 2)
            detections = Detections.from_lists(["machinery"], [(20, 100, 60, 140)], [0.9])
            source._camera.process_frame(frame, detections)

    monkeypatch.setattr(RtspStreamSource, "watch_stream", watch_stream)
    site.upload()
    site.watch_once()
    with run_webhook_server() as (url, requests):
        watch = partial(linepatrol.watch, "rtsp://127.0.0.1/gate", site.run, webhook=url)
        with lock_database(site.run, "BEGIN"), pytest.raises(linepatrol.RefusedError, match="lock"):
            watch()
        watch()
    [event] = site.read_events()
    assert {request.message["id"] for request in requests} == {event["id"]}
    assert (site.run / event["snapshot"]).exists()
    assert not (site.run / "unsaved-events.json").exists()


def test_full_disk_raises_alarm_frees_snapshots_and_loses_no_finding(site, monkeypatch):
    disk = SimpleNamespace(total=10**7, free=10**7)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: disk)
    site.upload_series([MACHINE], [], [], [])
    with run_webhook_server() as (url, requests), site.watch_live(webhook=url):
        old_snapshot = site.run / wait_until(lambda: site.read_events()[1:])[0]["snapshot"]
        assert (site.run / ".reserve").exists()
        disk.free = 0
        wait_until(lambda: site.console.get_watch_status().storage_faults == ["storage_full"])
        site.upload(SMOKE)
        wait_until(lambda: len(requests) == 2)
        new_snapshot = site.run / requests[1].message["snapshot"]
        assert not any(
            path.exists() for path in (old_snapshot, new_snapshot, site.run / ".reserve")
        )
        disk.free = disk.total
        wait_until(lambda: len(requests) == 3 and new_snapshot.exists())

    assert list_transitions(requests) == ["storage_full start", "smoke start", "storage_full end"]
    findings = linepatrol.report(site.run, formats=["csv"]).inspection.findings
    assert [entry.finding.label for entry in findings] == ["machinery", "smoke"]
