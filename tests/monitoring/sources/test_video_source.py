import logging
import shutil
import time
from types import SimpleNamespace

import av
import numpy as np
import pytest

import linepatrol
from linepatrol.media import video_io
from support.label_writers import write_text_file
from support.mock_cameras import (
    PASSWORD,
    build_rtsp_url,
    create_certificate,
    find_free_port,
    publish_rtsp_stream,
    run_rtsp_server,
    start_watch_thread,
    wait_until,
)
from support.run_helpers import write_video
from support.stub_cameras import Hazard, render_view
from support.watch_helpers import NEST_DEFAULTS, load_views, read_events


def test_video_file_is_processed_once(tmp_path):
    view_codes = "----" + "N" * 12 + "--" + "N" * 6
    write_video(tmp_path / "a.mp4", [load_views()[code] for code in view_codes])
    config_path, run = tmp_path / "cameras.toml", tmp_path / "run"
    write_text_file(config_path, f'{NEST_DEFAULTS}[cameras.gate]\nsource = "a.mp4"')
    for _ in range(2):
        linepatrol.watch(config_path, run, "hardware", save_video=True)
    transitions = [(event["state"], event["seconds"]) for event in read_events(run)]
    assert transitions == [("start", 1), ("end", 5.75)]
    with av.open(next(run.glob("marked*.mp4"))) as annotated_video:
        assert len([*annotated_video.decode(video=0)]) == 24


def test_real_bird_is_one_event(shared_directory, tmp_path):
    linepatrol.watch(shared_directory / "files/bird-clips/V_BIRD_001.mp4", tmp_path)
    states = [event["state"] for event in read_events(tmp_path) if event["label"] == "bird"]
    assert states == ["start", "end"]


@pytest.mark.skipif(not shutil.which("mediamtx"), reason="needs mediamtx on the PATH")
def test_stream_reconnects_without_leaking_password(tmp_path, caplog, capfd):
    caplog.set_level(logging.DEBUG, "linepatrol")
    port, run, pixels = find_free_port(), tmp_path / "run", np.asarray(load_views()["N"])
    urls = {"online": build_rtsp_url(port), "offline": build_rtsp_url(port, "nothing")}
    tables = "".join(f'[cameras.{name}]\nsource = "{url}"\n' for name, url in urls.items())
    write_text_file(tmp_path / "cameras.toml", f"{NEST_DEFAULTS}silence = 4\nfps = 5\n{tables}")

    def read_transitions():
        """Return the online camera's events from the start of the nest event onward."""
        events = [(e["label"], e["state"]) for e in read_events(run) if e["camera"] == "online"]
        return events[events.index(("nest", "start")) :] if ("nest", "start") in events else []

    with start_watch_thread(tmp_path / "cameras.toml", run, "hardware", save_video=True):
        with run_rtsp_server(tmp_path, port), publish_rtsp_stream(urls["online"], pixels):
            wait_until(read_transitions)
        wait_until(lambda: len(read_transitions()) == 2)
        with run_rtsp_server(tmp_path, port), publish_rtsp_stream(urls["online"], pixels):
            wait_until(lambda: len(read_transitions()) == 3)
            time.sleep(1)

    expected = [("nest", "start"), ("camera_silent", "start"), ("camera_silent", "end")]
    assert read_transitions() == expected
    offline_labels = [event["label"] for event in read_events(run) if event["camera"] == "offline"]
    assert offline_labels == ["camera_silent"]
    [recording_path] = (run / "snapshots").glob("marked * online.mp4")
    with av.open(recording_path) as recording:
        assert next(recording.decode(video=0)).width == 640
    stored_bytes = b"".join(
        path.read_bytes() + path.name.encode() for path in run.rglob("*") if path.is_file()
    )
    assert "Retrying in" in caplog.text
    assert PASSWORD not in caplog.text + "".join(capfd.readouterr())
    assert PASSWORD.encode() not in stored_bytes


@pytest.mark.skipif(not shutil.which("mediamtx"), reason="needs mediamtx on the PATH")
def test_rtsps_verifies_the_certificate_and_uses_no_proxy(site, monkeypatch, caplog):
    monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{find_free_port()}")
    monkeypatch.setenv("no_proxy", "")
    port, tls_port = find_free_port(), find_free_port()
    url = build_rtsp_url(tls_port).replace("rtsp", "RTSPS")
    ca_files = {"trusted": "server", "other": "other"}
    for name in ca_files.values():
        create_certificate(site.root, name)
    tables = "".join(
        f'[cameras.{name}]\nsource = "{url}"\nca_file = "{ca_file}.crt"\n'
        for name, ca_file in ca_files.items()
    )
    site.config_path.write_text(f'{tables}[cameras.system]\nsource = "{url}"')
    with (
        run_rtsp_server(site.root, port, tls_port),
        publish_rtsp_stream(build_rtsp_url(port), render_view([Hazard("smoke", 20)])),
        site.watch_live(fps=5),
    ):
        wait_until(site.read_events)
    assert [c.name for c in site.console.list_cameras() if c.image_path] == ["trusted"]
    assert "set ca_file" in caplog.text


@pytest.mark.parametrize(("decode_seconds", "clock_jump_seconds"), [(0.05, 0), (0.001, -3600)])
def test_stream_latency_is_bounded(monkeypatch, decode_seconds, clock_jump_seconds):
    fps = 50
    clock = SimpleNamespace(now=0.0, monotonic=lambda: clock.now)
    monkeypatch.setattr(video_io, "time", clock)

    def generate_packets():
        for index in range(1000):
            send_time = index / fps
            clock.now = max(clock.now, send_time)
            pts = send_time + (clock_jump_seconds if index > 300 else 0)
            yield SimpleNamespace(
                pts=pts, time_base=1, is_keyframe=index % fps == 0, send_time=send_time
            )

    latency_by_send_time = {}
    for packet, _ in video_io._skip_lagging_packets(generate_packets()):
        latency_by_send_time[packet.send_time] = clock.now - packet.send_time
        clock.now += decode_seconds
    assert max(latency_by_send_time.values()) < 1
    assert 19 in latency_by_send_time  # The last keyframe.
