"""The camera console, beside a running `watch`."""

import pytest
from playwright.sync_api import expect

from linepatrol.server.context import ApplicationContext, PageOptions
from linepatrol.server.workspace import Workspace
from support.application_server import drag_mouse, open_tab
from support.stub_cameras import Hazard, write_still

WATCH_START_TIMEOUT_MS = 120_000
DETECT_TONES_SCRIPT = """() => {
    OscillatorNode.prototype.start = () => { window.hasSounded = true };
    OscillatorNode.prototype.stop = () => {};
}"""


@pytest.fixture
def console_url(site, start_server):
    site.upload(age_seconds=60)
    with site.watch_live():
        yield start_server(lambda: ApplicationContext.from_run(site.run, PageOptions("a"))).url


def get_button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def locate_point(page, x, y):
    box = page.get_by_test_id("zone-stage").bounding_box()
    return box["x"] + x * box["width"], box["y"] + y * box["height"]


def press_keys(page, keys):
    for key in keys.split():
        page.keyboard.press(key)


def list_polygons(site):
    return [zone.points for zone in site.console.list_zones(1) if zone.points]


def test_live_alarm_sounds_and_is_acknowledged_and_rejected(site, console_url, open_page):
    page = open_page(console_url)
    expect(page.get_by_role("link", name="gate, Fine")).to_be_visible()
    expect(page.get_by_test_id("watch-status")).to_have_text("Watching")
    get_button(page, "Sound off").click()
    page.evaluate(DETECT_TONES_SCRIPT)

    site.upload(Hazard("machinery", 20), Hazard("smoke", 200))
    expect(page.get_by_role("link", name="gate, In alarm")).to_be_visible()
    expect(get_button(page, "Acknowledge")).to_have_count(2)
    page.wait_for_function("() => window.hasSounded")
    get_button(page, "Acknowledge").first.dblclick(delay=150)
    expect(get_button(page, "Acknowledge")).to_have_count(1)

    page.get_by_role("complementary", name="Alarms").get_by_role("link").click()
    expect(get_button(page, "Before")).to_be_enabled()
    get_button(page, "Reject").click()
    expect(get_button(page, "Reopen")).to_be_visible()
    open_tab(page, "Counts")
    expect(page.get_by_role("table").locator("tbody tr")).to_have_count(1)


def test_two_operators_edit_zones(site, console_url, open_page):
    first, second = open_page(console_url), open_page(console_url, has_touch=True)
    for page in (first, second):
        page.get_by_role("link", name="gate, Fine").click()
        get_button(page, "Add zone").click()
    for x, y in ((0.1, 0.1), (0.4, 0.1), (0.4, 0.4)):
        second.touchscreen.tap(*locate_point(second, x, y))
    press_keys(first, "Space Space Shift+ArrowRight Space Shift+ArrowRight Space Enter")
    expect(first.get_by_role("alert")).to_contain_text("lie on a line")
    expect(get_button(first, "Save")).to_be_enabled()
    press_keys(first, "Backspace Shift+ArrowDown Space Enter")
    expect(second.get_by_role("listitem", name="Zone 1")).to_be_visible()
    get_button(second, "Save").tap()
    expect(first.get_by_role("listitem", name="Zone 2")).to_be_visible()
    assert list_polygons(site)[0] == [(0.5, 0.5), (0.6, 0.5), (0.7, 0.6)]

    get_button(second, "Zone 1").tap()
    press_keys(second, "Shift+ArrowUp")
    drag_mouse(first, locate_point(first, 0.7, 0.6), (0, 80))
    get_button(first, "Save").click()
    get_button(second, "Save mine as new").tap()
    expect(first.get_by_role("listitem", name="Zone 3")).to_be_visible()
    polygons = list_polygons(site)
    assert polygons[0][2][1] > 0.7
    assert polygons[2] == [(0.5, 0.4), (0.6, 0.4), (0.7, 0.5)]

    first.mouse.dblclick(*locate_point(first, 0.35, 0.15))
    get_button(first, "Delete Zone 2").dblclick()
    expect(first.get_by_role("dialog")).to_be_visible()
    assert list_polygons(site) == polygons
    get_button(first, "Delete").press("Enter")
    get_button(second, "Restore").dblclick(delay=150)
    expect(get_button(second, "Delete Zone 2")).to_be_visible()
    assert list_polygons(site) == polygons

    for _ in range(2):
        site.upload(scene=1)
    expect(second.locator('polygon[data-suspended="true"]')).to_have_count(3)


@pytest.mark.slow
def test_first_camera_is_added_and_watched_across_a_restart(start_server, open_page, tmp_path):
    write_still(tmp_path / "ftp")
    server = start_server(
        lambda: ApplicationContext.from_workspace(
            Workspace(tmp_path / "workspace", [tmp_path / "ftp"]), PageOptions("a")
        )
    )
    page = open_page(server.url)
    open_tab(page, "Cameras")
    page.get_by_role("link", name="Add camera").click()
    page.get_by_label("Name", exact=True).fill("gate")
    get_button(page, "Directory of images").click()
    page.get_by_role("textbox", name="Directory").fill(str(tmp_path / "ftp"))
    get_button(page, "Save").click()
    get_button(page, "Start watching").click()
    tile, status = page.get_by_role("link", name="gate, "), page.get_by_test_id("watch-status")
    expect(tile).to_be_visible(timeout=WATCH_START_TIMEOUT_MS)

    server.stop()
    expect(status).to_have_text("No connection")
    server.start()
    page.reload()
    expect(status).to_have_text("Watching", timeout=WATCH_START_TIMEOUT_MS)
    get_button(page, "Stop watching").click()
    get_button(page.get_by_role("dialog"), "Stop watching").press("Enter")
    expect(status).to_have_text("Not watching")
