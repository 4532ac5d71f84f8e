"""The application's guard, event stream, address and choice of runs."""

import asyncio
import json
import shutil
from functools import partial
from pathlib import Path

import pytest
from fastapi.testclient import TestClient
from PIL import Image

import linepatrol
from linepatrol import Register, Review
from linepatrol.jobs.kinds import MatchJob
from linepatrol.server import automatic_jobs, static_routes
from linepatrol.server.application import create_application
from linepatrol.server.listener import build_url_and_access_policy
from linepatrol.server.runs import live_run
from linepatrol.server.saved_address import open_application_listener
from linepatrol.server.watchers import WATCHERS
from linepatrol.storage.run_store import open_run
from linepatrol.utils.progress import ignore_progress
from support.application_client import RunClient


@pytest.fixture
def bundle_directory(tmp_path, monkeypatch):
    (directory := tmp_path / "bundle").mkdir()
    (directory / "index.html").write_text("page")
    monkeypatch.setattr(static_routes, "_BUNDLE_DIRECTORY", directory)
    return directory


def test_invalid_requests_get_a_status_and_a_code(api, bundle_directory):
    undo_url, body = f"{api.url}/decisions/undo", {"reviewer": "a"}
    surrogate_body = json.dumps({"reviewer": "\ud800"})
    json_headers = {"Content-Type": "application/json"}
    responses = [
        api.http.get(api.url, headers={"Host": "rebound.example"}),
        api.http.get(f"{api.url}/photos/2/full", headers={"Sec-Fetch-Site": "same-site"}),
        api.http.post(undo_url, json=body, headers={"Origin": "http://other.example"}),
        api.http.post(undo_url, content="{}"),
        api.http.post(undo_url, json={"reviewer": "x" * 3 * 10**6}),
        api.http.post(undo_url, json={}),
        api.http.post(undo_url, json={"reviewer": " "}),
        api.http.post("/api/runs/another/decisions/undo", json=body),
        api.http.get("/api/directories"),
        api.http.get("/api/unknown"),
        api.http.get("/assets/..%2F..%2Fconfig.py"),
    ]
    assert [(response.status_code, response.json()["code"]) for response in responses] == [
        *[(403, "forbidden")] * 3,
        (415, "invalid_request"),
        (413, "body_too_large"),
        (400, "invalid_request"),
        (409, "reviewer_invalid"),
        (404, "run_not_found"),
        (409, "workspace_required"),
        *[(404, "not_found")] * 2,
    ]
    assert api.http.post(undo_url, content=surrogate_body, headers=json_headers).is_client_error
    assert api.http.get("/runs/x/review", headers={"Sec-Fetch-Site": "cross-site"}).text == "page"


def test_non_loopback_address_requires_the_token(api, bundle_directory):
    url, policy = build_url_and_access_policy("192.0.2.1", 8765)
    client = TestClient(create_application(api.context, policy))  # It opens no socket.
    assert [client.get(path).status_code for path in (api.url, "/?token=wrong")] == [401, 401]
    assert str(client.get(f"/runs/x?state=open&{url.split('?')[1]}").url).endswith("x?state=open")
    assert client.get(api.url).is_success


def test_restart_binds_the_same_port_and_token(tmp_path, monkeypatch):
    # The policy is that of a remote address, but the socket stays on loopback.
    def build_remote_policy(host, port, **options):
        return build_url_and_access_policy("192.0.2.1", port, **options)

    module = "linepatrol.server.saved_address"
    monkeypatch.setattr(f"{module}.build_url_and_access_policy", build_remote_policy)
    urls = []
    for directory in (tmp_path, tmp_path, tmp_path / "other"):
        listener, url, _ = open_application_listener(directory, "127.0.0.1", None)
        listener.close()
        urls.append(url)
    assert urls[0] == urls[1] != urls[2]


def test_event_stream_announces_another_process_decision(api, run_copy):
    revision, broker = api.get_json()["revision"], api.context.events

    async def collect_events():
        stream = broker.stream_events()
        events = [await anext(stream)]
        for state in ("confirmed", "rejected"):
            Review(run_copy, "b").change("P1-1", state=state)
            broker.poll_watcher(partial(WATCHERS[0], api.context))
        events.append(await anext(stream))
        broker.close_streams()
        return events + [event async for event in stream]

    events = asyncio.run(collect_events())
    assert [event.topic for event in events] == ["connected", "run"]
    assert events[1].revision == api.get_json()["revision"] > revision


def test_large_run_reloads_in_the_background_without_losing_decisions(api, run_copy, monkeypatch):
    monkeypatch.setattr(live_run, "_MAX_BLOCKING_LOAD_SECONDS", 0)
    before = api.get_json()["flight_revision"]
    with open_run(run_copy) as store:
        store.config.increment_revision()
    api.change_findings("P1-1", state="rejected")
    while api.get_json()["flight_revision"] == before:
        pass
    assert api.get_findings()["P1-1"]["state"] == "rejected"


def test_watch_run_has_cameras_and_its_events_can_be_decided(tmp_path):
    fixture_directory = Path(__file__).parents[1] / "fixtures/runs/d2a51b8"
    api = RunClient(shutil.copytree(fixture_directory, tmp_path / "run"))
    [camera] = api.get_json("/cameras")["cameras"]
    assert (api.get_json()["kind"], camera["name"]) == ("watch", "gate")
    assert api.change_findings("P7-1", state="rejected")["findings"][0]["state"] == "rejected"
    assert api.get_json("/towers")[-1]["kind"] == "camera"
    assert api.http.get(f"{api.url}/findings/P7-1/close-up").is_success


def test_preloaded_run_is_not_polled_until_a_page_opens_it(run_copy, workspace_context):
    runs = workspace_context.runs
    runs.preload_runs()
    assert runs.list_loaded_runs() == []

    [run_id] = runs.scan_directories()
    assert [runs.get_run(run_id)] == runs.list_loaded_runs()


def test_workspace_lists_copied_damaged_and_registered_runs(
    run_copy, workspace_context, workspace_client, tmp_path
):
    shutil.copytree(run_copy, run_copy.with_name("second"))
    (damaged := run_copy.with_name("damaged")).mkdir()
    (damaged / "run.sqlite").write_text("text" * 100)
    Register(workspace_context.directory).add_runs(shutil.copytree(run_copy, tmp_path / "outside"))

    runs = workspace_client.get("/api/runs").json()

    assert {run["name"] for run in runs["items"]} == {"first", "second", "outside"}
    assert [run["name"] for run in runs["unavailable"]] == ["damaged"]
    for run in runs["items"]:
        assert (run["photo_count"], run["finding_count"], run["open_count"]) == (7, 5, 5)
        assert workspace_client.get(f"/api/runs/{run['id']}").json()["name"] == run["name"]


@pytest.mark.parametrize("workspace_name", ["workspace", "elsewhere"])
def test_decisions_reach_the_register_of_the_runs_workspace(
    run_copy, tmp_path, monkeypatch, workspace_name
):
    monkeypatch.setattr(automatic_jobs, "_DEBOUNCE_SECONDS", -1)
    register = Register(tmp_path / workspace_name)
    register.add_runs(run_copy)
    api = RunClient(run_copy)
    scheduler, jobs = automatic_jobs.RegisterScheduler(api.context), api.context.jobs

    for job_id, number in enumerate(("P4-1", "P5-1"), start=1):
        api.change_findings(number, state="confirmed")
        scheduler.submit_jobs()
        jobs.finish_job(job_id, "succeeded", from_states=["queued"])
        scheduler.submit_jobs()
        assert [(job.id, job.kind) for job in jobs.list_jobs()] == [(job_id, "register")]
    api.change_findings("P6-1", state="confirmed")
    scheduler.flush_decisions()

    assert register.count_defects(confirmed=True) == 3
    assert api.http.get("/api/jobs").json() == []


def test_matching_runs_again_only_for_a_new_candidate(api):
    scheduler, jobs = automatic_jobs.MatchScheduler(api.context), api.context.jobs

    def run_scheduler():
        scheduler.submit_jobs()
        [job] = jobs.list_jobs()
        jobs.cancel_job(job.id)
        return job.id

    api.get_json()
    assert run_scheduler() == 1
    api.change_findings("P1-1", state="confirmed")
    assert run_scheduler() == 1
    api.post_decision("draw", photo=2, label="broken", box=[5, 5, 60, 60])
    assert run_scheduler() == 2


def test_match_job_suggests_two_views_of_one_defect(flight_directory, tmp_path):
    (flight := tmp_path / "tower").mkdir()
    with Image.open(flight_directory / "tower-1/RENDER_0001.jpg") as image:
        for offset in (0, 40):
            image.crop((offset, offset, *image.size)).save(flight / f"{offset}.jpg", quality=95)
    linepatrol.inspect(flight, tmp_path / "run")
    MatchJob().run_job(tmp_path / "run", ignore_progress)
    [suggestion] = RunClient(tmp_path / "run").get_json("/merge-suggestions")
    assert sorted(suggestion["numbers"]) == ["P1-1", "P2-1"]
