"""Choosing or uploading a flight's files, and inspecting them as a job."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from linepatrol import Register
from linepatrol.jobs.kinds import JOB_KINDS
from linepatrol.server.workspace import encode_path_id
from linepatrol.utils.progress import ignore_progress


@pytest.fixture
def client(workspace_client):
    return workspace_client


def upload_file(client, upload, name, content):
    return client.put(
        f"/api/uploads/{upload['id']}/files",
        params={"name": name},
        content=content,
        headers={"Content-Type": "application/octet-stream"},
    )


def test_browser_and_inspection_stay_inside_the_roots(client, tmp_path, flight_directory):
    root, outside = tmp_path / "root", tmp_path / "outside"
    shutil.copytree(flight_directory / "tower-1", outside)
    gbk_directory = root / os.fsdecode("塔".encode("gbk"))
    for directory in (gbk_directory, root / ".hidden"):
        directory.mkdir()
    (gbk_directory / "towers.CSV").touch()
    (root / "link").symlink_to(outside)

    [root_entry] = client.get("/api/directories").json()["directories"]
    [entry] = client.get("/api/directories", params=root_entry).json()["directories"]
    listing = client.get("/api/directories", params=entry).json()

    assert [file["name"] for file in listing["tower_lists"]] == ["towers.CSV"]
    assert [ancestor["path"] for ancestor in listing["ancestors"]] == [
        root_entry["path"],
        entry["path"],
    ]
    for path in (outside, root / "link", root / ".." / "outside", tmp_path / "absent"):
        response = client.get("/api/directories", params={"path": encode_path_id(path)})
        assert response.json()["code"] == "path_outside_roots"
    response = client.post("/api/flights", json={"sources": [root_entry["path"]]})
    assert response.json()["code"] == "path_outside_roots"
    assert client.get("/api/jobs").json() == []


def test_upload_neither_escapes_nor_replaces_a_file(client, workspace_context):
    upload = client.post("/api/uploads").json()
    for name in ("../a.jpg", "/a.jpg", "a\\..\\b.jpg", "c:a.jpg", "a\0.jpg", "nul.jpg", ""):
        assert upload_file(client, upload, name, b"x").json()["code"] == "file_name_invalid"
    statuses = [upload_file(client, upload, "塔/a.jpg", c).status_code for c in (b"x", b"x", b"y")]

    assert statuses == [200, 200, 409]
    directory = workspace_context.workspace.uploads_directory / upload["id"]
    assert [(path.name, path.read_bytes()) for path in directory.glob("*/*")] == [("a.jpg", b"x")]


def test_upload_that_would_fill_the_disk_is_refused(client, workspace_context, monkeypatch):
    upload = client.post("/api/uploads").json()
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=500_000_005))

    assert upload_file(client, upload, "a.jpg", b"123456").json()["code"] == "disk_full"
    assert upload_file(client, upload, "b.jpg", b"12345").status_code == 200
    directory = workspace_context.workspace.uploads_directory / upload["id"]
    assert [path.name for path in directory.iterdir()] == ["b.jpg"]


def test_simultaneous_requests_queue_one_job(client, workspace_context, run_copy, tmp_path):
    (tmp_path / "root/a.jpg").write_bytes(b"x")
    [run_id] = workspace_context.runs.scan_directories()
    flight = {"sources": [encode_path_id(tmp_path / "root")]}
    requests = [("/api/flights", flight), (f"/api/runs/{run_id}/reports", {})] * 4

    with ThreadPoolExecutor(len(requests)) as pool:
        responses = [*pool.map(lambda request: client.post(request[0], json=request[1]), requests)]

    assert {response.status_code for response in responses} == {200}
    assert sorted(job.kind for job in workspace_context.jobs.list_jobs()) == ["inspect", "report"]


def test_uploaded_flight_is_inspected_and_joins_the_register(
    client, workspace_context, flight_directory
):
    upload = client.post("/api/uploads").json()
    request = {"sources": [upload["path"]], "name": "June", "effort": "fast"}

    def get_error_code(**changes):
        return client.post("/api/flights", json=request | changes).json()["code"]

    assert get_error_code() == "no_media_files"
    photo = (flight_directory / "tower-2/RENDER_0004.jpg").read_bytes()
    upload_file(client, upload, "a.jpg", photo)
    invalid_list = upload_file(client, upload, "bad.csv", b"a,b\n1,2").json()
    assert get_error_code(towers=invalid_list["path"]) == "tower_list_invalid"
    assert get_error_code(model="../model.onnx") == "model_not_found"
    towers = upload_file(client, upload, "t.csv", b"tower,lat,lon\n007,34.504444,114.255833").json()

    client.post(f"/api/jobs/{client.post('/api/flights', json=request).json()['id']}/cancel")
    job_id = client.post("/api/flights", json=request | {"towers": towers["path"]}).json()["id"]
    assert get_error_code() == "run_name_in_use"
    [job] = workspace_context.jobs.list_jobs()
    JOB_KINDS[job.kind](**job.parameters).run_job(job.directory, ignore_progress)

    run_id = client.get(f"/api/jobs/{job_id}").json()["run_id"]
    assert [tower["name"] for tower in client.get(f"/api/runs/{run_id}/towers").json()] == ["007"]
    [defect] = Register(workspace_context.directory).list_defects()
    assert defect.label == "nest"
    assert [m["id"] for m in client.get("/api/models").json() if m["is_default"]] == ["hardware"]
