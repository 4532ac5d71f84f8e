"""Totals of a run that SQLite computes without loading its records."""

from datetime import datetime
from typing import NamedTuple

from linepatrol.storage.repositories.base import Repository

_COUNT_FINDINGS = """
    SELECT count(*),
        count(*) FILTER (WHERE coalesce(json_extract(json, '$.state'), 'open') = 'open')
    FROM findings JOIN current_images ON current_images.number = image_number
    WHERE NOT is_withdrawn AND NOT is_component
"""


class RunStatistics(NamedTuple):
    photo_count: int
    first_capture: datetime | None
    last_capture: datetime | None
    finding_count: int
    open_count: int


class StatisticsRepository(Repository):
    def compute_statistics(self) -> RunStatistics:
        [(photo_count, *times)] = self._execute_sql(
            "SELECT count(*), min(capture_time), max(capture_time) FROM current_images"
        )
        first_capture, last_capture = (datetime.fromisoformat(t) if t else None for t in times)
        [(finding_count, open_count)] = self._execute_sql(_COUNT_FINDINGS)
        return RunStatistics(photo_count, first_capture, last_capture, finding_count, open_count)
