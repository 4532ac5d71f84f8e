"""Histograms of hazard events by hour of the day, which show when birds visit."""

from collections.abc import Iterable
from datetime import datetime

from linepatrol.storage.camera_records import CameraEvent


def count_events_by_hour(events: Iterable[CameraEvent]) -> dict[str, dict[str, list[int]]]:
    """Return, by camera and label, how many hazards started in each of the 24 local hours."""
    histograms: dict[str, dict[str, list[int]]] = {}
    for event in events:
        if event.box is not None:
            counts = histograms.setdefault(event.camera, {}).setdefault(event.label, [0] * 24)
            counts[datetime.fromtimestamp(event.started).hour] += 1
    return dict(sorted(histograms.items()))
