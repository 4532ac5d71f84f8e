import shutil

import huggingface_hub
import pytest

from linepatrol.jobs.model_records import TeachingRound
from linepatrol.model_io.registry import resolve_model_path
from linepatrol.modeling.hub import ENCODER_DIRECTORY_ENV_VAR
from linepatrol.reviewing.decisions import Review
from linepatrol.reviewing.teaching_examples import read_run_examples
from linepatrol.server import teaching_requirements
from linepatrol.server.workspace import encode_path_id
from linepatrol.structures.detections import Detection
from linepatrol.teaching.result import Proposal, TeachingResult
from support.run_helpers import load_findings

URL = "/api/teaching"
NEW_BOX = Detection("nest", 0.4, (10, 10, 60, 60))


@pytest.fixture
def client(run_copy, workspace_client):
    return workspace_client


@pytest.fixture
def model_directory(run_copy, client):
    """A model that proposes, on P1, a new object twice and the object of the finding P1-1."""
    directory = run_copy.parents[1] / "models/mine"
    directory.mkdir(parents=True)
    path = shutil.copy(resolve_model_path("hardware"), directory / "model.onnx")
    finding = load_findings(run_copy)["P1-1"]
    boxes = [NEW_BOX, Detection(finding.label, 0.3, tuple(side + 1 for side in finding.box))]
    boxes.append(NEW_BOX._replace(score=0.35, box=(12, 12, 62, 62)))
    proposal = Proposal(path="1.jpg", photo_number=1, uncertainty=1, detections=boxes)
    TeachingResult(path=path, classes=[], proposals=[proposal], seconds=1).write_result(directory)
    run_id = client.get("/api/runs").json()["items"][0]["id"]
    TeachingRound(start_model="hardware", proposal_run_ids=[run_id]).write_record(directory)
    return directory


def decide_proposal(client, box_index, state, expected_state="open"):
    body = {"reviewer": "a", "proposal_index": 0, "box_index": box_index}
    body |= {"state": state, "expected_state": expected_state}
    return client.post(f"{URL}/models/mine/proposals", json=body)


def list_proposal_states(client):
    [proposal] = client.get(f"{URL}/models/mine/proposals").json()
    return [box["state"] for box in proposal["boxes"]]


def test_rejected_proposal_is_a_negative_example(client, model_directory, run_copy):
    assert decide_proposal(client, 0, "rejected").is_success
    assert decide_proposal(client, 0, "confirmed").json()["code"] == "version_conflict"
    [example] = read_run_examples(run_copy).examples
    assert [(box.label, box.box) for box in example.rejected] == [("nest", NEW_BOX.box)]
    [counts] = client.get(f"{URL}/examples").json()
    assert (counts["name"], counts["box_count"], counts["rejected_count"]) == ("nest", 0, 1)
    Review(run_copy, "a").undo()
    assert list_proposal_states(client) == ["open", "open"]


def test_proposal_of_an_existing_finding_decides_that_finding(client, model_directory, run_copy):
    numbers = load_findings(run_copy).keys()
    assert decide_proposal(client, 1, "confirmed").is_success
    findings = load_findings(run_copy)
    assert (findings.keys(), findings["P1-1"].state) == (numbers, "confirmed")
    assert list_proposal_states(client) == ["open", "confirmed"]


def test_active_model_is_the_default_of_new_flights(
    client, model_directory, workspace_context, flight_directory, tmp_path
):
    body = {"model": "models/mine", "expected_model": "hardware"}
    assert client.post(f"{URL}/active-model", json=body).is_success
    assert client.post(f"{URL}/active-model", json=body).json()["code"] == "active_model_conflict"
    assert client.get(f"{URL}/models").json()["previous_model"] == "hardware"
    shutil.copy(next(flight_directory.rglob("*.jpg")), tmp_path / "root")
    job = client.post("/api/flights", json={"sources": [encode_path_id(tmp_path / "root")]}).json()
    parameters = workspace_context.jobs.get_job(job["id"]).parameters
    assert parameters["model"] == str(model_directory)
    shutil.rmtree(model_directory)
    assert client.get(f"{URL}/models").json()["active_model"] == "hardware"


def test_teaching_starts_only_with_its_requirements(client, run_copy, monkeypatch):
    def start_teaching(**changes):
        body = {"name": "mine", "start_model": "hardware", "classes": ["nest"]} | changes
        return client.post(URL, json=body).json()

    monkeypatch.delenv(ENCODER_DIRECTORY_ENV_VAR, raising=False)
    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", lambda *_: None)
    assert start_teaching()["code"] == "download_not_allowed"
    assert start_teaching(is_download_allowed=True)["code"] == "class_without_examples"
    Review(run_copy, "a").draw(1, "nest", NEW_BOX.box)
    assert start_teaching(is_download_allowed=True)["state"] == "queued"
    assert start_teaching(is_download_allowed=True)["code"] == "model_name_in_use"
    monkeypatch.setattr(teaching_requirements.metadata, "distributions", lambda **_: [])
    assert "torch" in client.get(f"{URL}/requirements").json()["missing_packages"]
    assert "linepatrol[train]" in start_teaching()["params"]["command"]
