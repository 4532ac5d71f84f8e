"""Time the application's API on a large run, when idle and while a job adds photos to that run.

python benchmarks/application_api.py PHOTO_OF_12_MP
"""

import argparse
import statistics
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx2
from markdown_table import print_header, print_row
from review import make_run, start_job
from timing import run_server

DECISION_COUNT = 40
DECISION_INTERVAL_SECONDS = 0.25
JOB_PHOTO_COUNT = 200
PAGE_PATHS = ("", "/findings", "/towers", "/merge-suggestions")


def time_page_requests(client, run_url, name):
    start_time = time.perf_counter()
    for path in PAGE_PATHS:
        client.get(run_url + path).raise_for_status()
    print_row(f"The review page's data, {name}", f"{time.perf_counter() - start_time:.2f} s")


def time_decisions(client, run_url, name):
    query = {"state": "open", "limit": DECISION_COUNT}
    latencies_ms = []
    for finding in client.get(f"{run_url}/findings", params=query).json()["items"]:
        time.sleep(DECISION_INTERVAL_SECONDS)
        versions = {finding["number"]: finding["version"]}
        body = {"reviewer": "a", "versions": versions, "change": {"state": "confirmed"}}
        response = client.post(f"{run_url}/decisions/change", json=body).raise_for_status()
        latencies_ms.append(response.elapsed.total_seconds() * 1000)
    summary = f"{statistics.median(latencies_ms):.0f}, {max(latencies_ms):.0f} ms"
    print_row(f"A decision is saved, {name}: median, maximum", summary)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photo", type=Path, help="a JPEG of 12 megapixels")
    parser.add_argument("--photos", type=int, default=20_000, metavar="COUNT")
    parser.add_argument("--findings", type=int, default=5_000, metavar="COUNT")
    arguments = parser.parse_args()
    with TemporaryDirectory() as scratch_directory:
        workspace = Path(scratch_directory)
        make_run(arguments.photo, workspace / "runs/large", arguments.photos, arguments.findings)
        print_header(f"{arguments.photos} photos, {arguments.findings} findings", "Result")
        with (
            run_server("app", workspace, "--root", workspace, "--no-browser") as url,
            httpx2.Client(base_url=url, trust_env=False, timeout=120) as client,
        ):
            run_id = client.get("/api/runs").json()["items"][0]["id"]
            run_url = f"/api/runs/{run_id}"
            time_page_requests(client, run_url, "at start-up")
            time_page_requests(client, run_url, "idle")
            time_decisions(client, run_url, "idle")
            start_job(client, run_id, arguments.photo, workspace / "flight")
            time_page_requests(client, run_url, "during a job")
            time_decisions(client, run_url, "during a job")


if __name__ == "__main__":
    main()
