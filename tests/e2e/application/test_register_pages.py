"""From the register's overview to a repair and a work order, with a second client watching."""

import shutil

from playwright.sync_api import expect

from linepatrol.server.context import ApplicationContext, PageOptions
from linepatrol.server.workspace import Workspace
from support.application_server import open_tab


def test_two_clients_share_the_register(start_server, open_page, flights, tmp_path):
    directory = shutil.copytree(flights / "two-flights", tmp_path / "workspace")
    server = start_server(
        lambda: ApplicationContext.from_workspace(Workspace(directory, []), PageOptions("a"))
    )
    page = open_page(f"{server.url.rstrip('/')}/register")
    page.get_by_role("link", name="East 2").click()
    nest = page.get_by_role("region", name="D0000003")
    expect(nest.locator("img")).to_have_count(2)
    expect(nest.locator("figcaption").last).to_contain_text("Not seen")

    other = open_page(f"{server.url.rstrip('/')}/register/defects/D0000003", locale="zh-CN")
    other.get_by_role("button", name="编辑").click()
    other.get_by_label("工单号").fill("W-1")
    nest.get_by_role("button", name="Mark repaired").dblclick()
    expect(other.get_by_role("button", name="撤回消缺")).to_be_attached()
    other.keyboard.press("Enter")
    expect(other.get_by_role("alert")).to_contain_text("已在别处被修改")
    other.get_by_role("button", name="保存").click()
    expect(other.get_by_role("cell", name="工单号: W-1")).to_be_visible()

    open_tab(page, "Defects")
    expect(page.get_by_text("1\N{EN DASH}3 of 3")).to_be_visible()
    page.get_by_label("Status").select_option("repaired")
    page.reload()
    expect(page.get_by_role("row", name="D0000003")).to_contain_text("W-1")
    page.get_by_role("button", name="Export work orders").click()
    page.get_by_label("Format").select_option("csv")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").click()
    edited = download.value.path().read_bytes().replace(b"W-1", b"W-2") + b"D0000099\r\n"
    page.locator("input[type=file]").set_input_files(
        {"name": "orders.csv", "mimeType": "text/csv", "buffer": edited}
    )
    expect(page.get_by_role("list", name="Skipped rows")).to_contain_text("Unknown IDD0000099")
    expect(other.get_by_role("cell", name="工单号: W-1 → W-2")).to_be_visible()
