"""The review views, with the keyboard, the mouse and touch."""

import re

import pytest
from playwright.sync_api import expect

from linepatrol import Review
from support.application_server import (
    drag_mouse,
    expect_current,
    expect_progress,
    open_tab,
    select_finding,
    wait_until_saved,
)
from support.run_helpers import load_findings


def test_rapid_keys_apply_to_consecutive_findings(review_page, run_directory):
    review_page.keyboard.type("cx3cl")
    expect_current(review_page, "P5-1")
    expect_progress(review_page, "3 of 5 reviewed")
    review_page.keyboard.type("uu")
    expect_current(review_page, "P4-1")
    expect_progress(review_page, "2 of 5 reviewed")
    review_page.keyboard.type("n<b>cx</b>\nk")
    expect_current(review_page, "P3-1")
    wait_until_saved(review_page)

    first, second, third, fourth = map(
        load_findings(run_directory).get, ("P1-1", "P3-1", "P4-1", "P5-1")
    )
    assert [f.state for f in (first, second, third)] == ["confirmed", "rejected", "open"]
    assert (third.grade, third.note, fourth.reviewed) == ("critical", "<b>cx</b>", None)


def test_adjust_merge_regrade_and_separate(review_page, run_directory):
    x0, y0, x1, y1 = load_findings(run_directory)["P1-1"].box
    scale = review_page.get_by_test_id("stage").bounding_box()["width"] / 1600
    handle = review_page.locator('[data-sides="2,3"]').bounding_box()
    drag_mouse(review_page, (handle["x"] + 8, handle["y"] + 8), (30, 0))
    review_page.get_by_role("button", name="P3-1", exact=True).click()
    review_page.keyboard.press("m")
    expect(review_page.locator("[data-finding]")).to_have_count(4)
    findings = load_findings(run_directory)
    assert findings["P1-1"].box == pytest.approx((x0, y0, x1 + 30 / scale, y1), abs=1)
    assert findings["P3-1"].merged_into == "P1-1"

    Review(run_directory, "b").change("P3-1", grade="critical", note="cracked")
    expect(review_page.get_by_role("button", name="Critical", pressed=True)).to_be_visible()
    expect(review_page.get_by_label("Also seen as")).to_contain_text("cracked")
    # The grade also changes the version of the merged sighting, and is still being saved.
    pending_routes = []
    review_page.route("**/decisions/change", lambda route: pending_routes.append(route))
    with review_page.expect_request("**/decisions/change"):
        review_page.keyboard.press("2")
    review_page.get_by_role("button", name="Separate").click()
    pending_routes[0].continue_()
    expect_current(review_page, "P3-1")
    assert load_findings(run_directory)["P1-1"].grade == "serious"


def test_keyboard_draws_a_new_class_and_assigns_a_tower(review_page, run_directory):
    for key in ("d", "ArrowRight", "Shift+ArrowDown", "Enter"):
        review_page.keyboard.press(key)
    review_page.keyboard.type("kite\n")
    expect_current(review_page, "P1-2")
    expect(review_page.get_by_role("dialog")).to_have_count(0)
    review_page.keyboard.type("ttower-3\n")
    expect(review_page.get_by_test_id("tower").last).to_have_text("tower-31 / 3")
    drawn = load_findings(run_directory)["P1-2"]
    x0, y0, x1, y1 = drawn.box
    assert (drawn.label, drawn.state) == ("kite", "confirmed")
    assert y1 - y0 > x1 - x0


def test_tower_ends_and_leads_to_the_next(review_page):
    review_page.get_by_role("combobox", name="Tower").select_option(label="tower-1")
    review_page.keyboard.type("cx")
    expect(review_page.get_by_role("heading", name="tower-1 is reviewed")).to_be_visible()
    review_page.get_by_role("link", name="Next tower").click()
    expect_current(review_page, "P4-1")
    review_page.keyboard.press("j")
    review_page.reload()
    expect_current(review_page, "P5-1")
    expect(review_page.get_by_test_id("tower")).to_have_text(["tower-20 / 2"])


def test_bulk_decision_follows_the_score_filter_and_is_one_undo_step(review_page, run_directory):
    select_finding(review_page, "P4-1")
    review_page.keyboard.press("c")
    open_tab(review_page, "Grid")
    review_page.get_by_label("Highest score").fill("0.75")
    review_page.get_by_role("button", name="Select all").click()
    review_page.keyboard.press("x")
    expect_progress(review_page, "3 of 5 reviewed")
    findings = load_findings(run_directory)
    assert {n for n, f in findings.items() if f.state == "rejected"} == {"P5-1", "P6-1"}
    review_page.keyboard.press("u")
    expect_progress(review_page, "1 of 5 reviewed")


def test_suggested_merge_is_offered_first(server, open_page, run_directory):
    page = open_page(server.url)
    suggestion = {"numbers": ["P1-1", "P3-1"], "tower_id": "", "label": "broken"}
    page.route("**/merge-suggestions", lambda route: route.fulfill(json=[suggestion]))
    page.reload()
    page.get_by_role("link", name="Start with 1 suggested merge").click()
    page.get_by_role("button", name="Merge selected").click()
    expect_progress(page, "1 of 4 reviewed")
    assert load_findings(run_directory)["P3-1"].merged_into == "P1-1"


def test_chinese_tablet_page_keeps_user_text_and_translates_errors(
    server, open_page, run_directory
):
    Review(run_directory, "<img src=x>").change("P1-1", note="</textarea>")
    page = open_page(server.url, viewport={"width": 820, "height": 1180}, has_touch=True)
    page.get_by_title("Switch to Chinese").tap()
    expect(page.get_by_label("备注")).to_have_value("</textarea>")
    expect(page.get_by_role("complementary")).to_contain_text("<img src=x>")
    page.get_by_role("button", name="撤销").tap()
    expect(page.get_by_role("alert")).to_contain_text("没有可撤销的操作")
    page.get_by_role("button", name="确认", exact=True).tap()
    expect(page).to_have_url(re.compile("finding=P3-1"))
    expect_progress(page, "已复核 1 / 5")
