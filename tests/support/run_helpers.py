"""Helpers that read a run's reports and findings, and write test videos."""

import csv
import re

import av

from linepatrol.reviewing.run_summary import InspectionSummary
from linepatrol.storage.run_store import open_run


def read_csv_rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def read_html_text(path):
    return " ".join(re.sub("<[^>]*>", " ", path.read_text(encoding="utf-8")).split())


def load_findings(run_directory):
    """Return all findings by number, including the rejected and merged findings."""
    with open_run(run_directory) as store:
        inspection = InspectionSummary.from_store(store)
    entries = inspection.findings + inspection.rejected
    return {f.number: f for entry in entries for f in (entry.finding, *entry.merged)}


def write_video(path, frames, **options):
    with av.open(path, "w", options=options) as container:
        stream = container.add_stream("mpeg4", rate=4, options={"qmax": "2"})
        stream.codec_context.width, stream.codec_context.height = frames[0].size
        for frame in (*map(av.VideoFrame.from_image, frames), None):
            container.mux(stream.encode(frame))
