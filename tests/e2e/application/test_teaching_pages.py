"""From drawn examples to a model that is compared, used and dropped again, with a tiny encoder."""

import pytest
from playwright.sync_api import expect

import linepatrol
from linepatrol.reviewing.decisions import Review
from linepatrol.server.context import ApplicationContext, PageOptions
from linepatrol.server.workspace import Workspace
from support.application_server import open_tab
from support.in_process_jobs import take_over_jobs
from support.run_helpers import load_findings
from support.teaching_helpers import use_tiny_head_source, write_square_photo


@pytest.mark.slow
def test_model_is_taught_compared_and_switched(start_server, open_page, tmp_path, monkeypatch):
    use_tiny_head_source(monkeypatch, tmp_path)
    boxes = [write_square_photo(tmp_path / f"photos/{seed}.png", seed) for seed in range(7)]
    run_directory = tmp_path / "workspace/runs/kites"
    linepatrol.inspect(tmp_path / "photos", run_directory, effort="fast")
    review = Review(run_directory, "a")
    review.add_class("kite", "hazard")
    for number, photo_boxes in enumerate(boxes[:6], start=1):
        for box in photo_boxes:
            review.draw(number, "kite", box)
    workspace = Workspace(tmp_path / "workspace", [])
    context = ApplicationContext.from_workspace(workspace, PageOptions("a"))

    with take_over_jobs(context.jobs) as run_job:
        url = start_server(lambda: context).url.rstrip("/")
        page = open_page(f"{url}/teaching")
        expect(page.get_by_role("row", name="kite")).to_contain_text("4 more photos advised")
        page.get_by_role("button", name="Start training").click()
        page.get_by_label("Time limit").fill("30")
        page.keyboard.press("Enter")
        expect(page.get_by_role("article", name="taught-1")).to_contain_text("Queued")
        run_job("teach")

        page.get_by_role("link", name="See the result").click()
        expect(page.get_by_role("row", name="kite")).to_contain_text("/ 12")
        open_tab(page, "Proposals")
        proposals = page.get_by_role("list", name="Proposals")
        expect(proposals.locator("[aria-current=true]")).to_contain_text("Open")
        page.keyboard.press("c")
        expect(proposals).to_contain_text("Confirmed")
        expect(proposals.locator("[aria-current=true]")).to_contain_text("Open")
        page.keyboard.press("x")
        expect(proposals).to_contain_text("Rejected")
        findings = load_findings(run_directory).values()
        states = [f.state for f in findings if (f.photo_number, f.label) == (7, "kite")]
        assert sorted(states) == ["confirmed", "rejected"]

        open_tab(page, "Comparison")
        expect(page.get_by_role("region", name="New: taught-1")).to_contain_text("kite")
        expect(page.get_by_role("region", name="Old: hardware")).not_to_contain_text("kite")
        expect(page.get_by_test_id("stage").locator("img")).to_have_count(2)
        other = open_page(f"{url}/flights?import=new")
        expect(other.get_by_label("Model")).to_have_value("hardware")
        page.get_by_role("button", name="Use for new flights").click()
        expect(other.get_by_label("Model")).to_have_value("models/taught-1")
        page.get_by_role("button", name="Switch back to hardware").press("Enter")
        expect(other.get_by_label("Model")).to_have_value("hardware")
