import os
import threading

import pytest

from linepatrol.jobs import watch_supervisor
from linepatrol.jobs.watch_service import WatchService
from linepatrol.jobs.watch_supervisor import WatchSupervisor
from linepatrol.jobs.watch_worker import run_watch
from support.application_client import RunClient
from support.mock_cameras import run_webhook_server, wait_until
from support.stub_cameras import Hazard, write_still

TRIANGLE, SQUARE = [[0, 0], [1, 0], [1, 1]], [[0, 0], [0.5, 0], [0.5, 0.5], [0, 0.5]]
SECRET = "s3cret"


@pytest.fixture
def console_api(site):
    site.upload(age_seconds=120)
    site.upload(Hazard("machinery", 20), Hazard("smoke", 200))
    site.watch_once()
    return RunClient(site.run, roots=(site.root / "ftp",))


def post_json(api, path, **body):
    return api.http.post(api.url + path, json=body).json()


def edit_config(client, action, **body):
    version = client.get("/api/watch/config").json()["version"]
    response = client.post(f"/api/watch/config/{action}", json={"version": version} | body)
    assert SECRET not in response.text
    return response.json()


def test_alarms_counts_and_metrics_follow_acknowledgement_and_review(console_api):
    api = console_api
    state = api.get_json("/cameras")
    [camera], alarms = state["cameras"], {alarm["label"]: alarm for alarm in state["alarms"]}
    assert not state["is_running"]
    assert (camera["state"], camera["unacknowledged_count"]) == ("alarm", 2)
    smoke_path = f"/camera-events/{alarms['smoke']['id']}"
    assert api.get_json(smoke_path)["images"] == ["before", "plain", "annotated"]
    for path in (f"{smoke_path}/images/before", f"{smoke_path}/close-up", "/cameras/1/image"):
        assert api.http.get(api.url + path).content.startswith(b"\xff\xd8")
    for path in (f"{smoke_path}/images/after", "/cameras/2/image", "/camera-events/0"):
        assert api.http.get(api.url + path).status_code == 404
    assert api.get_json("/camera-events", limit=1)["has_more"]

    post_json(api, "/camera-events/acknowledge", ids=[alarms["smoke"]["id"]], operator="b")
    api.change_findings(alarms["machinery"]["finding"], state="rejected")

    assert api.get_json("/cameras")["alarms"] == []
    assert api.get_json(smoke_path)["acknowledged_by"] == "b"
    counts = api.get_json("/camera-events/counts")
    assert [(row["label"], sum(row["counts"])) for row in counts] == [("smoke", 1)]
    assert 'linepatrol_unacknowledged_alarms{camera="gate"} 0.0' in api.http.get("/metrics").text


def test_failed_deliveries_are_retried_or_dismissed(site):
    site.upload(Hazard("machinery", 20), Hazard("smoke", 200))
    with run_webhook_server([400, 400]) as (url, requests):
        site.watch_once(webhook=url)
        api = RunClient(site.run)
        assert api.get_json("/cameras")["failed_delivery_count"] == 2
        retried, dismissed = api.get_json("/deliveries")
        post_json(api, "/deliveries/retry", ids=[retried["id"]])
        post_json(api, "/deliveries/dismiss", ids=[dismissed["id"]])
        site.watch_once(webhook=url)
    assert [status for status, *_ in requests] == [400, 400, 200]
    assert api.get_json("/deliveries") == []


def test_zone_change_on_an_old_version_or_without_area_is_refused(console_api):
    api, path = console_api, "/cameras/1/zones"
    zone = post_json(api, path, kind="zone", points=TRIANGLE)
    zone_path = f"{path}/{zone['id']}"
    post_json(api, f"{zone_path}/edit", version=1, points=SQUARE)
    for action in ("delete", "undo"):
        assert post_json(api, f"{zone_path}/{action}", version=1)["code"] == "zone_conflict"
    line = [[0, 0], [0.5, 0.5], [1, 1]]
    assert post_json(api, path, kind="ignore", points=line)["code"] == "zone_degenerate"
    assert post_json(api, f"{zone_path}/edit", version=2, points=line)["code"] == "zone_degenerate"
    assert post_json(api, f"{zone_path}/delete", version=2)["points"] is None
    assert post_json(api, f"{zone_path}/undo", version=3)["points"] == SQUARE


def test_review_edits_the_config_of_its_run_within_its_roots(console_api, site):
    client = console_api.http
    refusal = edit_config(client, "add-camera", name="a", changes={"source": "run"})
    assert refusal["code"] == "path_outside_roots"
    edit_config(client, "update-camera", name="gate", changes={"dwell": 5})
    assert "dwell = 5" in site.config_path.read_text()
    edit_config(client, "remove-camera", name="gate")
    assert edit_config(client, "settings", changes={"discover": None})["code"] == "camera_required"


def test_config_hides_passwords_and_refuses_an_old_version(workspace_client, tmp_path):
    client, url = workspace_client, f"RTSP://admin:{SECRET}@camera.invalid/main?key={SECRET}"
    config = edit_config(client, "add-camera", name=" gate ", changes={"source": url})
    source = config["cameras"][0]["settings"]["source"]
    edit_config(client, "update-camera", name="gate", changes={"source": source, "fps": 1})
    edit_config(client, "settings", changes={"webhook": f"http://receiver.invalid/{SECRET}"})
    path = tmp_path / "workspace/cameras.toml"
    assert url in path.read_text()
    assert os.name == "nt" or path.stat().st_mode & 0o077 == 0

    refusals = [
        edit_config(client, "defaults", version=config["version"], changes={"dwell": 1}),
        edit_config(client, "add-camera", name="gate", changes={"source": url}),
        edit_config(client, "add-camera", name="a", changes={"source": f"admin:{SECRET}@host/a"}),
        edit_config(client, "settings", changes={"mqtt": f"http://a:{SECRET}@broker.invalid"}),
    ]
    assert [refusal["code"] for refusal in refusals] == [
        "camera_config_conflict",
        "camera_name_in_use",
        "url_invalid",
        "url_invalid",
    ]


def test_removing_the_last_camera_of_a_workspace_stops_its_watch(workspace_client):
    client = workspace_client
    edit_config(client, "add-camera", name="gate", changes={"source": "rtsp://camera.invalid"})
    assert client.post("/api/watch/service", json={"is_enabled": True}).json()["is_enabled"]

    assert edit_config(client, "remove-camera", name="gate")["cameras"] == []
    assert not client.get("/api/watch/service").json()["is_enabled"]
    assert edit_config(client, "defaults", changes={"dwell": 5})["defaults"]["dwell"] == 5


def test_config_paths_stay_under_the_roots(workspace_client, tmp_path):
    root, outside = tmp_path / "root", tmp_path / "outside"
    for directory in (root / "ftp/gate", outside / "gate"):
        directory.mkdir(parents=True)
    (root / "link").symlink_to(outside)

    def add_camera(**changes):
        return edit_config(workspace_client, "add-camera", name="a", changes=changes).get("code")

    def add_pattern(pattern):
        changes = {"discover": [f"{root}/{pattern}"]}
        return edit_config(workspace_client, "settings", changes=changes).get("code")

    for source in (outside, root / "link", root / "../outside", "../outside"):
        assert add_camera(source=str(source)) == "path_outside_roots"
    assert add_camera(source=str(root), ca_file=str(outside / "a.pem")) == "path_outside_roots"
    assert add_camera(source=str(root / "missing")) == "path_not_found"
    for pattern in ("../outside/{camera}", "{camera}", "*/{camera}"):
        assert add_pattern(pattern) == "path_outside_roots"
    for pattern in ("ftp", "*/../../outside/{camera}"):
        assert add_pattern(pattern) == "camera_pattern_invalid"
    assert add_pattern("ftp/{camera}") is None


class ThreadProcess:
    """Stands in for the worker's process, so that it uses the stub model."""

    def __init__(self, service):
        self._thread = threading.Thread(target=run_watch, args=(service, threading.Event()))
        self._thread.start()

    def poll(self):
        return None if self._thread.is_alive() else 0

    def wait(self, timeout_seconds):
        self._thread.join(timeout_seconds)


@pytest.mark.usefixtures("site")
def test_watch_recovers_from_a_failure_and_resumes_after_a_restart(
    workspace_client, tmp_path, monkeypatch
):
    client, service = workspace_client, WatchService(tmp_path / "workspace")
    monkeypatch.setattr(watch_supervisor, "start_module", lambda *_: ThreadProcess(service))
    monkeypatch.setattr(watch_supervisor, "_MIN_RESTART_DELAY_SECONDS", 0)

    def set_enabled(is_enabled):
        return client.post("/api/watch/service", json={"is_enabled": is_enabled}).json()

    def read_service():
        supervisor.reconcile_worker()
        return client.get("/api/watch/service").json()

    assert set_enabled(True)["code"] == "camera_required"
    (directory := tmp_path / "root/gate").mkdir()
    edit_config(client, "add-camera", name="gate", changes={"source": str(directory)})
    directory.rmdir()
    set_enabled(True)
    supervisor = WatchSupervisor(service)
    try:
        wait_until(lambda: "no such file" in str(read_service()["error"]))
        write_still(directory)
        wait_until(lambda: read_service()["is_running"])
        supervisor.stop_worker()
        assert "linepatrol_watch_up 0.0" in client.get("/metrics").text

        supervisor = WatchSupervisor(service)
        wait_until(lambda: read_service()["is_running"])
        assert client.get(f"/api/runs/{read_service()['run_id']}/cameras").json()["is_supervised"]
        set_enabled(False)
        wait_until(lambda: not read_service()["is_running"])
    finally:
        supervisor.stop_worker()
