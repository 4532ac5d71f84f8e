"""Time the application's register API on 50 flights and 100,000 defects, without a socket.

python benchmarks/register_api.py [--workspace DIRECTORY]
"""

import argparse
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from fastapi.testclient import TestClient
from markdown_table import print_header, print_row
from register_scale import generate_workspace

from linepatrol.server.application import create_application
from linepatrol.server.context import ApplicationContext, PageOptions
from linepatrol.server.listener import build_url_and_access_policy
from linepatrol.server.workspace import Workspace

PATHS = (
    *("", "/lines", "/towers", "/towers/1", "/defects/D1", "/links", "/audit"),
    "/defects?status=open",
    "/defects?status=open&offset=90000",
    "/defects?grade=critical&overdue=true",
    "/defects?search=123",
)


def print_timings(directory):
    context = ApplicationContext.from_workspace(Workspace(directory, []), PageOptions())
    url, policy = build_url_and_access_policy("127.0.0.1", 8765)
    client = TestClient(create_application(context, policy), base_url=url)
    client.get("/api/register/defects?limit=1")  # FastAPI builds its routes on the first request.
    print_header("Request", "Seconds", "CPU seconds")
    for path in PATHS:
        start_cpu_time = time.process_time()
        response = client.get(f"/api/register{path}").raise_for_status()
        seconds = response.elapsed.total_seconds(), time.process_time() - start_cpu_time
        print_row(f"`/api/register{path}`", *(f"{value:.2f}" for value in seconds))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workspace", type=Path, help="Keep the generated workspace here.")
    with TemporaryDirectory() as name:
        directory = parser.parse_args().workspace or Path(name, "workspace")
        if not directory.exists():
            generate_workspace(directory)
        print_timings(directory)


if __name__ == "__main__":
    main()
