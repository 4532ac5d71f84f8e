import csv
import io
import shutil
import tomllib

import pytest

from linepatrol.reviewing.decisions import Review
from linepatrol.server.context import ApplicationContext, PageOptions
from linepatrol.server.watchers import watch_register
from linepatrol.server.workspace import Workspace, encode_path_id
from support.application_client import create_client
from support.in_process_jobs import take_over_jobs

URL = "/api/register"


@pytest.fixture
def context(flights, tmp_path):
    """D0000001 is broken, D0000002 flashover, D0000003 nest and D0000004 missing_disc."""
    directory = shutil.copytree(flights / "two-flights", tmp_path / "workspace")
    return ApplicationContext.from_workspace(Workspace(directory, [tmp_path]), PageOptions())


@pytest.fixture
def client(context):
    return create_client(context)


def post_json(client, url, expected_status=200, /, **body):
    response = client.post(URL + url, json=body)
    assert response.status_code == expected_status, response.text
    return response.json()


def list_ids(client, **parameters):
    page = client.get(f"{URL}/defects", params={"order": "id"} | parameters).json()
    return page["total"], [int(defect["id"][1:]) for defect in page["items"]]


def get_defect(client, defect_id):
    return client.get(f"{URL}/defects/{defect_id}").json()["history"]["defect"]


def change_defect(client, defect_id, **change):
    version = get_defect(client, defect_id)["version"]
    return post_json(client, f"/defects/{defect_id}", reviewer="a", version=version, change=change)


def import_file(client, name, content, expected_status=200):
    upload_id = client.post("/api/uploads", json={}).json()["id"]
    path = client.put(
        f"/api/uploads/{upload_id}/files",
        params={"name": name},
        content=content,
        headers={"Content-Type": "application/octet-stream"},
    ).json()["path"]
    return post_json(client, "/work-orders/import", expected_status, reviewer="a", path=path)


def test_defects_are_filtered_and_paged(client):
    change_defect(client, "D1", state="rejected")
    assert list_ids(client, offset=1, limit=1) == (3, [3])
    assert list_ids(client, status="rejected") == (1, [1])
    assert list_ids(client, status="not_photographed") == (1, [4])
    assert list_ids(client, line="East", search="a-3") == (1, [4])
    assert list_ids(client, line="") == (0, [])
    assert client.get(f"{URL}/towers/99").json()["code"] == "register_record_not_found"


def test_stale_change_is_refused(client):
    version = get_defect(client, "D1")["version"]
    change_defect(client, "D1", note="first")
    body = {"reviewer": "b", "version": version, "change": {"note": "second"}}
    assert post_json(client, "/defects/D1", 409, **body)["code"] == "version_conflict"
    [entry] = client.get(f"{URL}/audit", params={"limit": 1}).json()["items"]
    assert (entry["actor"], entry["new_value"]) == ("a", "first")


def test_undone_link_cannot_be_accepted_from_a_stale_page(client):
    [link] = client.get(f"{URL}/defects/D2").json()["links"]
    body = {"reviewer": "a", "expected_state": "suggested"}
    post_json(client, f"/links/{link['id']}", state="undone", **body)
    post_json(client, f"/links/{link['id']}", 409, state="accepted", **body)
    assert list_ids(client, label="flashover") == (2, [2, 5])
    assert post_json(client, "/links", reviewer="a", defect_ids=["d5", "D2"]) == "D0000002"


def test_due_days_keep_the_other_rules_and_notify_pages(client, context):
    path = context.directory / "grades.toml"
    original = path.read_text(encoding="utf-8").replace("general = 180", '"一般" = 180')
    path.write_text(original, encoding="utf-8")
    signature = [*watch_register(context)]
    body = {"expected_due_days": client.get(URL).json()["due_days"], "due_days": {"general": 10}}
    post_json(client, "/due-days", **body)
    assert get_defect(client, "D3")["due_date"] == "2026-06-11"
    assert [*watch_register(context)] != signature
    saved = path.read_text(encoding="utf-8")
    assert saved.splitlines()[0] == original.splitlines()[0]
    due_days = {"general": 10, "serious": 30, "critical": 1}
    assert tomllib.loads(saved) == tomllib.loads(original) | {"due_days": due_days}
    assert post_json(client, "/due-days", 409, **body)["code"] == "rules_conflict"


def test_work_order_import_names_unknown_ids_and_conflicts(client):
    body = {"selection": {}, "format": "csv", "language": "en"}
    text = client.post(f"{URL}/work-orders/export", json=body).content.decode("utf-8-sig")
    rows = sorted(csv.DictReader(io.StringIO(text)), key=lambda row: row["id"])
    change_defect(client, "D2", work_order="W-9")
    rows[0]["work_order"] = rows[1]["work_order"] = "W-1"
    rows[2]["id"] = "D0000099"
    file = io.StringIO()
    csv.writer(file).writerows([rows[0].keys(), *(row.values() for row in rows)])
    result = import_file(client, "orders.csv", file.getvalue().encode())
    assert result["changed_ids"] == ["D0000001"]
    problems = [(problem["defect_id"], problem["kind"]) for problem in result["problems"]]
    assert problems == [("D0000002", "conflict"), ("D0000099", "unknown_id")]
    assert "台账中没有缺陷编号" in result["problems"][1]["message"]["zh"]
    refusal = import_file(client, "other.csv", b"a,b\n", 409)
    assert refusal["code"] == "work_orders_invalid"
    assert refusal["localized_detail"]["zh"].startswith("other.csv: 未找到")


def test_added_run_shows_findings_rejected_before(flights, workspace_context, tmp_path):
    client = create_client(workspace_context)
    refusal = post_json(client, "/runs", 409, path=encode_path_id(tmp_path / "root"))
    assert refusal["code"] == "run_directory_invalid"
    for name in ("june", "september"):
        directory = shutil.copytree(flights / name, tmp_path / "root" / name)
        if name == "june":
            Review(directory, "a").change("P3-1", state="rejected")
        post_json(client, "/runs", path=encode_path_id(directory))
        with take_over_jobs(workspace_context.jobs) as run_job:
            run_job("register")
    run_id = client.get(URL).json()["flights"][1]["run_id"]
    assert client.get(f"{URL}/runs/{run_id}/rejected-before").json() == ["P2-1"]


def test_only_report_files_are_served(client, context):
    directory = context.directory / "reports/2026-09-02"
    directory.mkdir(parents=True)
    (directory / "report.html").write_text("<p>report")
    (directory / "link.html").symlink_to(context.directory / "grades.toml")
    [report] = client.get(f"{URL}/reports").json()
    [file] = report["files"]
    response = client.get(file["open_url"])
    assert response.text == "<p>report"
    assert response.headers["content-security-policy"].startswith("sandbox")
    assert client.get(f"{URL}/reports/2026-09-02/link.html").status_code == 404
