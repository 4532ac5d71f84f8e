"""Reports are self-contained: each file shows and prints its images without any other file."""

import re
import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from itertools import chain
from pathlib import Path

import pytest

import linepatrol
from linepatrol import Review
from linepatrol.reports.writers import html_writer
from support.run_helpers import read_html_text

FINDING_NUMBERS = ["P1-1", "P3-1", "P4-1", "P5-1", "P6-1"]
EXTERNAL_URL = re.compile(r'(?:src|href)="(?!#|data:)([^"]*)"')


@pytest.fixture
def copy_directory(tmp_path):
    """An empty directory, into which a test copies one file."""
    directory = tmp_path / "copy_directory"
    directory.mkdir()
    return directory


@pytest.fixture
def copy_url(copy_directory):
    handler = partial(SimpleHTTPRequestHandler, directory=copy_directory)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def write_reports(run):
    return linepatrol.report(run, formats=["html"]).inspection.reports


def read_finding_numbers(path):
    return re.findall('<figure id="(.*?)"', path.read_text(encoding="utf-8"))


def test_copied_report_shows_and_prints_all_images(
    run_directory, browser, copy_directory, copy_url
):
    shutil.copy(run_directory / "report.html", copy_directory)
    expected_count = 2 * len(FINDING_NUMBERS)

    for base_url in (copy_directory.as_uri(), copy_url):
        with browser.new_context(java_script_enabled=False) as context:
            page, requested_urls = context.new_page(), []
            page.on("request", lambda request, urls=requested_urls: urls.append(request.url))
            page.goto(f"{base_url}/report.html")
            widths = page.evaluate("[...document.images].map((image) => image.naturalWidth)")
            pdf = page.pdf()

        assert requested_urls == [f"{base_url}/report.html"]
        assert widths == [960, 360] * len(FINDING_NUMBERS)
        assert len(re.findall(rb"/Subtype\s*/Image", pdf)) == expected_count


def test_click_toggles_image_zoom(run_directory, page):
    page.goto((run_directory / "report.html").as_uri())
    image = page.locator(".annotated img").first
    original_width = image.bounding_box()["width"]

    image.click()
    assert image.bounding_box()["width"] > 2 * original_width
    image.click()
    assert image.bounding_box()["width"] == original_width


COUNT_BROKEN_WORDS = r"""() => {
  let count = 0;
  for (const cell of document.querySelectorAll(".rows td span, .rows th")) {
    for (const node of [...cell.childNodes].filter((node) => node.data)) {
      for (const match of node.data.matchAll(/[A-Za-z0-9]+/g)) {
        const range = new Range();
        range.setStart(node, match.index);
        range.setEnd(node, match.index + match[0].length);
        count += range.getClientRects().length > 1 && match[0].length < 28;
      }
    }
  }
  return count;
}"""


def test_tables_fit_a_phone_and_a4_without_broken_words(run_directory, page):
    page.goto((run_directory / "report.html").as_uri())
    for width, media in ((360, "screen"), (703, "print")):
        page.set_viewport_size({"width": width, "height": 800})
        page.emulate_media(media=media)
        assert page.evaluate("document.documentElement.scrollWidth") == width
        assert page.evaluate(COUNT_BROKEN_WORDS) == 0
    # Only a table's header repeats on each printed page.
    assert page.locator("#findings thead h3").count() == 3


def test_photo_with_several_findings_is_embedded_once(run_directory):
    Review(run_directory, "a").draw(1, "nest", (10, 10, 90, 90))
    [path] = write_reports(run_directory)

    data_uris = re.findall('"(data:.*?)"', path.read_text(encoding="utf-8"))
    assert len(data_uris) == len(set(data_uris)) == 2 * len(FINDING_NUMBERS) + 1


def test_classes_of_an_earlier_model_are_listed_as_searched(run_directory):
    assert "earlier model" not in read_html_text(run_directory / "report.html")

    linepatrol.inspect(
        run_directory.parent / "flight", run_directory, model="corridor", effort="fast"
    )

    markup = (run_directory / "report.html").read_text(encoding="utf-8")
    header, section = markup.split('<section id="searched">')
    for text in (header, section):
        [names] = re.findall(r"only by an earlier model, .*?: (.*?)\.", text)
        assert "broken" in names.lower()
        assert "smoke" not in names.lower()


def test_large_report_is_split_into_linked_parts(run_directory, monkeypatch):
    monkeypatch.setattr(html_writer, "_MAX_FINDING_COUNT", 2)

    paths = write_reports(run_directory)

    filenames = ["report.html", "report-part-2.html", "report-part-3.html"]
    assert paths == [run_directory / filename for filename in filenames]
    assert list(chain.from_iterable(map(read_finding_numbers, paths))) == FINDING_NUMBERS
    for number, path in enumerate(paths, start=1):
        markup, finding_count = path.read_text(encoding="utf-8"), len(read_finding_numbers(path))
        assert f"<h1>Inspection report, part {number} of 3</h1>" in markup
        assert f"This part shows {finding_count} of its 5 findings." in markup
        assert markup.count('<img src="data:image/jpeg') == 2 * finding_count
        linked_files = {url.partition("#")[0] for url in EXTERNAL_URL.findall(markup)}
        assert linked_files == set(filenames[1:] if number == 1 else filenames[:1])
        for filename, element_id in re.findall('href="([^"]*)#(.*?)"', markup):
            target = run_directory / (filename or path.name)
            assert f'id="{element_id}"' in target.read_text(encoding="utf-8")


def test_links_skip_an_edited_part_and_stale_parts_are_removed(run_directory, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(html_writer, "_MAX_FINDING_COUNT", 2)
        edited_path = write_reports(run_directory)[1]
        edited_path.write_text("signed")
        first_path, second_path, _ = write_reports(run_directory)

    assert second_path.name == "report-part-2-2.html"
    urls = EXTERNAL_URL.findall(first_path.read_text(encoding="utf-8"))
    assert {url.partition("#")[0] for url in urls} == {second_path.name, "report-part-3.html"}

    assert write_reports(run_directory) == [first_path]
    assert set(run_directory.glob("*.html")) == {first_path, edited_path}
    assert edited_path.read_text() == "signed"
    assert "part 1" not in read_html_text(first_path)


def test_templates_have_no_lazy_loading_or_external_links():
    templates = Path(linepatrol.__file__).with_name("reports") / "templates"
    sources = {path.name: path.read_text(encoding="utf-8") for path in templates.glob("*.*")}

    pattern = r"loading=|<script|<link|@import|\burl\("
    assert [name for name, source in sources.items() if re.search(pattern, source)] == []
    # The report links only to its own parts.
    linking_names = {name for name, text in sources.items() if re.search('href="[^#]', text)}
    assert linking_names - {"evaluation.html"} == {
        "report.html",
        "register-report.html",
        "macros.html",
    }


def test_collapsed_details_are_printed(page):
    templates = Path(linepatrol.__file__).with_name("reports") / "templates"
    page.set_content("<details><summary>Errors</summary><p>Hidden on screen</p></details>")
    page.add_style_tag(path=templates / "page.css")
    is_visible = "document.querySelector('p').checkVisibility()"

    assert not page.evaluate(is_visible)
    page.emulate_media(media="print")
    assert page.evaluate(is_visible)
