"""No decision is lost or lands on the wrong finding."""

import re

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


def load_states(run_directory):
    return {number: f.state for number, f in sorted(load_findings(run_directory).items())}


def test_two_clients_see_each_other_and_overwrite_nothing_unasked(
    review_page, server, open_page, run_directory
):
    first, second = review_page, open_page(server.url)
    second.get_by_label("Note").fill("from the second")
    first.keyboard.type("nfrom the first\nc")
    expect(second.get_by_test_id("state")).to_have_text("Confirmed")

    second.keyboard.press("Enter")
    expect(second.get_by_test_id("unsaved-edit")).to_contain_text("from the first")
    expect(second.get_by_label("Note")).to_have_value("from the second")
    second.keyboard.type("xx")
    expect(second.get_by_role("dialog")).to_contain_text("a set it to “Confirmed”")
    second.keyboard.press("Escape")
    finding = load_findings(run_directory)["P1-1"]
    assert (finding.state, finding.note) == ("confirmed", "from the first")

    second.get_by_role("button", name="Save mine").click()
    select_finding(first, "P1-1")
    expect(first.get_by_label("Note")).to_have_value("from the second")


def test_decision_on_a_stale_version_is_refused(review_page, run_directory):
    review_page.route("**/findings?since=*", lambda route: route.abort())
    Review(run_directory, "b").change("P1-1", state="confirmed")
    review_page.keyboard.press("x")
    expect(review_page.get_by_test_id("unsaved")).to_contain_text("P1-1 was changed elsewhere")
    review_page.get_by_role("link", name="Show P1-1").click()
    expect(review_page.get_by_test_id("state")).to_have_text("Confirmed")
    assert load_states(run_directory)["P1-1"] == "confirmed"


def test_finding_merged_while_on_screen_is_not_rejected_unasked(review_page, run_directory):
    select_finding(review_page, "P3-1")
    Review(run_directory, "b").merge("P1-1", ["P3-1"])
    expect_current(review_page, "P1-1")
    review_page.keyboard.press("x")
    expect(review_page.get_by_role("dialog")).to_contain_text("b set it to “Confirmed”")
    assert load_states(run_directory)["P1-1"] == "confirmed"


def test_two_clients_continue_after_a_server_restart(review_page, server, open_page, run_directory):
    first, second = review_page, open_page(server.url)
    first.keyboard.press("c")
    expect_progress(second, "1 of 5 reviewed")
    select_finding(second, "P5-1")

    server.stop()
    for page, keys, number in ((first, "ntyped offline\n3c", "P3-1"), (second, "x", "P5-1")):
        expect(page.get_by_text("Reconnecting")).to_be_visible()
        page.keyboard.type(keys)
        expect(page.get_by_test_id("unsaved-edit")).to_be_visible()
        expect_current(page, number)
        expect(page.get_by_test_id("state")).to_have_text("Open")

    server.start()
    for page in (first, second):
        expect_progress(page, "3 of 5 reviewed")
        expect(page.get_by_role("alert")).to_have_count(0)
    findings = load_findings(run_directory)
    assert (findings["P3-1"].note, findings["P3-1"].grade) == ("typed offline", "critical")
    assert (findings["P3-1"].state, findings["P5-1"].state) == ("confirmed", "rejected")


def test_double_click_and_held_key_decide_one_finding(review_page, run_directory):
    review_page.get_by_role("button", name="Confirm", exact=True).dblclick()
    expect_current(review_page, "P3-1")
    for _ in range(3):
        review_page.keyboard.down("x")
    wait_until_saved(review_page)
    assert [*load_states(run_directory).values()] == ["confirmed", "rejected", *["open"] * 3]


def test_repeated_rejects_skip_decided_findings_and_end(review_page, run_directory):
    for number in ("P3-1", "P6-1"):
        Review(run_directory, "b").change(number, state="confirmed", grade="critical")
    expect(review_page.get_by_role("img", name="Confirmed")).to_have_count(2)
    review_page.keyboard.type("x" * 8)
    expect(review_page.get_by_role("heading", name="All findings are reviewed")).to_be_visible()
    expect_progress(review_page, "5 of 5 reviewed")
    confirmed = [n for n, state in load_states(run_directory).items() if state == "confirmed"]
    assert confirmed == ["P3-1", "P6-1"]


def test_failed_edit_can_be_retried_and_is_saved_by_the_next_confirm(review_page, run_directory):
    def fail_next_write():
        error = {"code": "disk_full", "params": {}, "detail": ""}
        review_page.route(
            "**/decisions/change", lambda route: route.fulfill(status=507, json=error), times=1
        )

    notice = review_page.get_by_test_id("unsaved-edit")
    fail_next_write()
    review_page.keyboard.press("3")
    expect(notice).to_contain_text("The disk is full")
    notice.get_by_role("button", name="Retry").click()
    wait_until_saved(review_page)

    fail_next_write()
    review_page.keyboard.type("ncracked\n")
    expect(notice).to_be_visible()
    review_page.keyboard.press("c")
    wait_until_saved(review_page)
    finding = load_findings(run_directory)["P1-1"]
    assert (finding.grade, finding.note, finding.state) == ("critical", "cracked", "confirmed")


def test_half_typed_note_survives_a_reload(review_page, run_directory):
    review_page.keyboard.type("nhalf")
    review_page.reload()
    expect(review_page.get_by_label("Note")).to_have_value("half")
    wait_until_saved(review_page)
    assert load_findings(run_directory)["P1-1"].note == "half"


def test_typing_in_a_drop_down_triggers_no_shortcut(review_page, run_directory):
    review_page.get_by_role("combobox", name="State").focus()
    review_page.keyboard.type("cx3")
    expect(review_page).to_have_url(re.compile("state=confirmed"))
    assert not any(finding.reviewed for finding in load_findings(run_directory).values())


def test_new_tab_signs_with_the_entered_name(review_page, server, run_directory):
    review_page.get_by_title("Reviewer: a").click()
    review_page.keyboard.type("Li Na\n")
    new_tab = review_page.context.new_page()
    new_tab.goto(server.url)
    expect_current(new_tab, "P1-1")
    new_tab.keyboard.press("c")
    for page in (review_page, new_tab):  # The tabs share one event stream.
        expect_progress(page, "1 of 5 reviewed")
    assert load_findings(run_directory)["P1-1"].reviewer == "Li Na"


def test_next_finding_on_the_same_photo_resets_a_wheel_zoom(review_page, run_directory):
    Review(run_directory, "b").draw(1, "nest", (20, 20, 90, 90))
    stage, selected_box = (
        review_page.get_by_test_id("stage"),
        "[data-annotation][data-selected=true]",
    )
    expect(stage.locator("[data-annotation]")).to_have_count(2)
    stage.locator('[data-annotation="P1-1"] span').hover()
    review_page.mouse.wheel(0, -1200)
    expect(stage.locator('[data-annotation="P1-2"]')).not_to_be_in_viewport()
    select_finding(review_page, "P1-2")
    expect(stage.locator(selected_box)).to_be_in_viewport(ratio=1)


def test_map_click_opens_only_that_tower_without_old_filters(review_page, run_directory):
    review_page.get_by_role("combobox", name="State").select_option("rejected")
    open_tab(review_page, "Map")
    review_page.get_by_role("button", name="tower-3", exact=True).click()
    expect_current(review_page, "P6-1")
    expect(review_page.get_by_role("combobox", name="State")).to_have_value("")
    expect(review_page.get_by_test_id("tower")).to_have_text(["tower-30 / 1"])


def test_drawing_under_photos_asks_for_the_class_and_keeps_the_position(review_page, run_directory):
    open_tab(review_page, "Photos")
    review_page.get_by_label("Photos to show").select_option("bare")
    expect_current(review_page, "P2")
    review_page.keyboard.press("d")
    drag_mouse(review_page, (700, 400), (-60, 50))
    expect(review_page.get_by_role("dialog")).to_contain_text("What is in this box?")
    review_page.keyboard.press("Enter")  # No class is preselected.
    assert "P2-1" not in load_findings(run_directory)

    review_page.keyboard.type("bird\n")
    expect_progress(review_page, "1 of 6 reviewed")
    expect_current(review_page, "P2")
    review_page.keyboard.press("j")
    expect_current(review_page, "P7")
    assert load_findings(run_directory)["P2-1"].label == "nest"
