"""From an empty workspace to a downloaded report, without a terminal."""

import re

from playwright.sync_api import expect

from linepatrol.server.context import ApplicationContext, PageOptions
from linepatrol.server.workspace import Workspace
from support.application_server import expect_progress, open_tab

JOB_TIMEOUT_MS = 120_000
TOWER_LIST = b"line,tower,latitude,longitude\nWest,tower-1,30,110\nWest,tower-9,30.01,110\n"


def test_flight_is_imported_reviewed_and_reported(
    start_server, open_page, flight_directory, tmp_path
):
    server = start_server(
        lambda: ApplicationContext.from_workspace(
            Workspace(tmp_path / "workspace", [flight_directory]), PageOptions("a")
        )
    )
    page = open_page(server.url)
    page.get_by_role("link", name="New flight").click()
    for name in ("Choose a directory", re.compile("flight$"), "tower-1", "Choose this directory"):
        page.get_by_role("button", name=name, exact=True).click()
    for name, files in (
        ("Upload a file", {"name": "towers.csv", "mimeType": "text/csv", "buffer": TOWER_LIST}),
        ("Upload files", flight_directory / "tower-2/RENDER_0004.jpg"),
    ):
        with page.expect_file_chooser() as chooser:
            page.get_by_role("button", name=name).click()
        chooser.value.set_files(files)
    expect(page.get_by_text("towers.csv")).to_be_visible()
    page.get_by_label("Name").fill("Spring")
    page.get_by_role("button", name="Start the inspection").click()

    job = page.get_by_role("article", name="Spring")
    job.get_by_role("button", name="Cancel").click()
    job.get_by_role("button", name="Resume").click()
    expect(job.get_by_role("button", name="Cancel")).to_be_visible()
    server.stop()
    server.start()
    job.get_by_role("link", name="Review").click(timeout=JOB_TIMEOUT_MS)
    expect(page.locator("[data-finding]")).to_have_count(2, timeout=JOB_TIMEOUT_MS)
    page.keyboard.type("cx")
    expect_progress(page, "2 of 2 reviewed")

    open_tab(page, "Map")
    expect(page.get_by_role("link", name="West tower-9")).to_contain_text("To fly again")
    open_tab(page, "Reports")
    page.get_by_role("button", name="Write reports").click()
    expect(page.get_by_role("article", name="Write reports")).to_contain_text(
        "Finished", timeout=JOB_TIMEOUT_MS
    )
    with page.expect_download() as download:
        page.get_by_role("row", name="findings.csv").get_by_role("link", name="Download").click()
    [_, row] = download.value.path().read_text("utf-8-sig").splitlines()
    assert "confirmed" in row
    with page.expect_popup() as popup:
        page.get_by_role("row", name="report.html").get_by_role("link", name="Open").click()
    expect(popup.value.locator("body")).to_contain_text("Inspection report")
