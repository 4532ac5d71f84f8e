"""Time the application on a large run in Chromium, when idle and during a job, or its reports.

python benchmarks/review.py PHOTO_OF_12_MP [--reports]

The run is synthetic, and only the photos that the browser visits exist as files. The cached images
of all findings are hard links to one annotated photo and one crop, so that the reports have a
realistic size.
"""

import argparse
import random
import shutil
import statistics
import time
from copy import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx2
from inputs import make_unique_jpeg
from markdown_table import print_header, print_row
from playwright.sync_api import sync_playwright
from timing import LINEPATROL_EXECUTABLE, measure_process, run_server

import linepatrol
from linepatrol.geo.geodesy import GeoPosition
from linepatrol.geo.tower import Tower
from linepatrol.inspection.findings import reconcile_findings
from linepatrol.inspection.source_files import DecodedStill
from linepatrol.media.exif import CaptureMetadata
from linepatrol.media.identity import compute_image_identity
from linepatrol.media.image_io import read_photo
from linepatrol.reports.image_renderer import ReportImageCache
from linepatrol.server.workspace import encode_path_id
from linepatrol.storage.records import FileRecord
from linepatrol.storage.run_store import open_run
from linepatrol.structures.detections import Detection

PHOTOS_PER_TOWER = 20
TOWERS_PER_LINE = 100
FINDING_BOX = (1500.0, 1200.0, 1700.0, 1350.0)
KEY_PRESS_COUNT = 40
KEY_PRESS_INTERVAL_MS = 250
JOB_PHOTO_COUNT = 300
# A finding is visited by J or by C, when idle or during a job, and a few more are prefetched.
VISITED_FINDING_COUNT = 5 * KEY_PRESS_COUNT
PHOTO_SELECTOR = "[data-testid=stage] img"
# A selector for each tab that matches once the tab shows its content.
TAB_SELECTORS = {
    "review": PHOTO_SELECTOR,
    "grid": "main li img",
    "photos": PHOTO_SELECTOR,
    "towers": "main td",
    "map": "button[data-status]",
}
# Returns the milliseconds until the first frame that shows both images of the next finding.
TIME_KEY_PRESS_SCRIPT = """async (key) => {
  const find = (id, child = "") => document.querySelector(`[data-testid=${id}] ${child}`);
  const [previousNumber, startTime] = [find("number").textContent, performance.now()];
  document.body.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
  while (find("number").textContent === previousNumber) {
    await new Promise((resolve) => setTimeout(resolve));
  }
  await Promise.all(["stage", "close-up"].map((id) => find(id, "img").decode()));
  await new Promise(requestAnimationFrame);
  return performance.now() - startTime;
}"""
IS_SHOWN_SCRIPT = """(selector) => {
  const element = document.querySelector(selector);
  return element && element.naturalWidth !== 0;
}"""


def make_tower(index):
    line_index, tower_index = divmod(index, TOWERS_PER_LINE)
    position = GeoPosition(30 + line_index / 50, 110 + tower_index / 300)
    return Tower(f"Line {line_index}", f"#{tower_index}", position)


def make_run(photo_path, run_directory, photo_count, finding_count):
    """Inspect one photo, then store `photo_count` copies. `finding_count` of them get a finding."""
    linepatrol.inspect(photo_path, run_directory)
    rng = random.Random(0)
    towers = tuple(map(make_tower, range(photo_count // PHOTOS_PER_TOWER)))
    # The rank of each photo that has a finding. The review goes by tower, and so by index.
    finding_indices = sorted(rng.sample(range(photo_count), finding_count))
    ranks = {index: rank for rank, index in enumerate(finding_indices)}
    image_cache, file_records = ReportImageCache(run_directory), []
    with open_run(run_directory) as store, store.begin_write():
        [template] = store.images.list_photos()
        detections = store.images.get_detections(template.number)
        sightings = [Detection("broken", 1, FINDING_BOX)]
        still = DecodedStill(photo_path.read_bytes(), read_photo(photo_path))
        image_cache.prerender_images(template, sightings, still)
        cached_images = [("close", FINDING_BOX), ("photo", {1: FINDING_BOX})]
        store.towers.set_default_list(replace(store.towers.get_default_list(), towers=towers))
        for index in range(photo_count):
            path, digest = run_directory.parent / f"DJI_{index:05}.JPG", f"{index:016}"
            if index < PHOTOS_PER_TOWER or ranks.get(index, finding_count) < VISITED_FINDING_COUNT:
                path.write_bytes(make_unique_jpeg(photo_path.read_bytes(), index))
                digest = compute_image_identity(path).digest
            position = towers[index // PHOTOS_PER_TOWER].position
            photo = replace(
                template,
                digest=digest,
                image_digest=digest,
                file=replace(template.file, display_path=path, location=path),
                capture_metadata=CaptureMetadata(position=position),
            )
            photo_number = store.images.save_image(photo, detections, ())
            file_records.append(FileRecord(path, path, "", digest, None))
            if index in ranks:
                label = rng.choice(["broken", "flashover", "nest"])
                sighting = Detection(label, 1 - ranks[index] / (finding_count + 1), FINDING_BOX)
                store.findings.save_findings(reconcile_findings(photo_number, [], [sighting]))
                for kind, annotations in cached_images:
                    template_path = image_cache.build_cache_path(template, kind, annotations)
                    image_cache.build_cache_path(photo, kind, annotations).hardlink_to(
                        template_path
                    )
        store.files.replace_files(file_records)


def print_elapsed_time(name, start_time):
    print_row(name, f"{time.perf_counter() - start_time:.2f} s")


def wait_until_shown(page, selector):
    page.wait_for_function(IS_SHOWN_SCRIPT, arg=selector)


def time_key_press(page, key):
    page.wait_for_timeout(KEY_PRESS_INTERVAL_MS)
    return page.evaluate(TIME_KEY_PRESS_SCRIPT, key)


def time_report_generation(run_directory):
    for formats in ("html,csv,jsonl", "xlsx", "docx"):
        command = LINEPATROL_EXECUTABLE, "report", run_directory, "--format", formats
        print_row(f"`report --format {formats}`", f"{measure_process(*command).seconds:.1f} s")
    sizes_mb = [path.stat().st_size / 1e6 for path in run_directory.glob("report*.html")]
    print_row("HTML files: count; largest", f"{len(sizes_mb)}; {max(sizes_mb):.1f} MB")


def start_job(client, run_id, photo_path, directory):
    """Start a job that adds photos to the run, and wait until it has saved the first."""
    directory.mkdir()
    for index in range(JOB_PHOTO_COUNT):
        content = make_unique_jpeg(photo_path.read_bytes(), 10**6 + index)
        (directory / f"{index}.jpg").write_bytes(content)
    body = {"sources": [encode_path_id(directory)], "run_id": run_id, "effort": "thorough"}
    job_url = f"/api/jobs/{client.post('/api/flights', json=body).json()['id']}"
    while not (job := client.get(job_url).json())["done"]:
        assert not job["error"], job["error"]
        time.sleep(0.5)


def time_tab(page, run_url, tab, condition):
    start_time = time.perf_counter()
    page.goto(f"{run_url}/{tab}")
    wait_until_shown(page, TAB_SELECTORS[tab])
    print_elapsed_time(f"The {tab} page opens, {condition}", start_time)


def time_review(page, run_url, condition):
    for tab in reversed(TAB_SELECTORS):
        time_tab(page, run_url, tab, condition)
    for action, key in (("Confirm and next", "c"), ("Next finding", "j")):
        latencies_ms = [time_key_press(page, key) for _ in range(KEY_PRESS_COUNT)]
        summary = f"{statistics.median(latencies_ms):.0f}, {max(latencies_ms):.0f} ms"
        print_row(f"{action}, {condition}: median, maximum", summary)


def time_application(page, workspace, photo_path):
    start_time = time.perf_counter()
    with (
        run_server("app", workspace, "--root", workspace, "--no-browser") as url,
        httpx2.Client(base_url=url, trust_env=False, timeout=120) as client,
    ):
        print_elapsed_time("`app` starts", start_time)
        run_id = client.get("/api/runs").json()["items"][0]["id"]
        run_url = f"{url}runs/{run_id}"
        time_tab(page, run_url, "review", "at start-up")
        time_review(page, run_url, "idle")
        start_job(client, run_id, photo_path, workspace / "flight")
        time_review(page, run_url, "during a job")


def time_html_report(page, run_directory):
    start_time = time.perf_counter()
    page.goto((run_directory / "report.html").as_uri())
    print_elapsed_time("report.html loads", start_time)
    start_time = time.perf_counter()
    page.click("section tr:last-child a >> nth=-1")
    wait_until_shown(page, ":target img")
    print_elapsed_time("A click shows the last tower", start_time)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photo", type=Path, help="a JPEG of 12 megapixels")
    parser.add_argument("--photos", type=int, default=20_000, metavar="COUNT")
    parser.add_argument("--findings", type=int, default=5_000, metavar="COUNT")
    parser.add_argument("--reports", action="store_true", help="time the reports instead")
    arguments = parser.parse_args()
    with TemporaryDirectory() as scratch_directory, sync_playwright() as playwright:
        run_directory = Path(scratch_directory, "runs/large")
        make_run(arguments.photo, run_directory, arguments.photos, arguments.findings)
        print_header(f"{arguments.photos} photos, {arguments.findings} findings", "Result")
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1600, "height": 900})
        if arguments.reports:
            time_report_generation(run_directory)
            time_html_report(page, run_directory)
        else:
            time_application(page, Path(scratch_directory), arguments.photo)


if __name__ == "__main__":
    main()
