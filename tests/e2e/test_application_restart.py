"""`linepatrol app` is killed during an inspection, and finishes it after a restart."""

import json
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import httpx2
import pytest

from linepatrol import Register
from linepatrol.server.workspace import encode_path_id

_TIMEOUT_SECONDS = 240


@contextmanager
def start_application(workspace, root):
    command = [sys.executable, "-m", "linepatrol", "app", workspace, "--root", root]
    with subprocess.Popen(
        [*command, "--port=0", "--no-browser"], stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            url = server.stdout.readline().split()[-1]
            with httpx2.Client(base_url=url, trust_env=False, timeout=_TIMEOUT_SECONDS) as client:
                yield server, client
        finally:
            server.kill()


def wait_for_json(client, path, condition):
    """Request `path` after each event until its response meets `condition`, as a page does."""
    deadline = time.monotonic() + _TIMEOUT_SECONDS
    with client.stream("GET", "/api/events") as events:
        for line in events.iter_lines():
            assert time.monotonic() < deadline
            if line.startswith("data:"):
                assert json.loads(line.removeprefix("data:"))["topic"]
                if condition(body := client.get(path).json()):
                    return body
    raise AssertionError("The event stream ended.")


@pytest.mark.slow
def test_job_resumes_after_kill_and_decisions_reach_the_register(tmp_path, flight_directory):
    workspace = tmp_path / "workspace"
    with start_application(workspace, flight_directory) as (_, client):
        client.post("/api/flights", json={"sources": [encode_path_id(flight_directory)]})
        assert wait_for_json(client, "/api/jobs/1", lambda job: job["run_id"])["state"] == "running"

    with start_application(workspace, flight_directory) as (server, client):
        job = wait_for_json(client, "/api/jobs/1", lambda job: job["finished"])
        assert job["state"] == "succeeded", job
        run_url = f"/api/runs/{job['run_id']}"
        first, second, *others = client.get(f"{run_url}/findings").json()["items"]
        assert Register(workspace).count_defects() == 2 + len(others) == 4

        def confirm_finding(finding):
            versions = {finding["number"]: finding["version"]}
            body = {"reviewer": "a", "versions": versions, "change": {"state": "confirmed"}}
            client.post(f"{run_url}/decisions/change", json=body).raise_for_status()

        confirm_finding(first)
        wait_for_json(client, run_url, lambda _: Register(workspace).count_defects(confirmed=True))
        confirm_finding(second)
        server.send_signal(signal.SIGINT)
        assert server.wait(_TIMEOUT_SECONDS) == 0
    assert Register(workspace).count_defects(confirmed=True) == 2
