from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from linepatrol.monitoring.sources.capture_time import parse_path_time, read_capture_time

LAYOUTS = [
    "192.168.1.64_01_%Y%m%d%H%M%S123_TIMING",
    "%Y-%m-%d/%H.%M.%S[R][0@0][0]",
    "%Y-%m-%d/001/jpg/%H/%M/%S[M][0@0][0]",
    "%Y-%m-%d/001/jpg/%H/%M.%S[M][0@0][0]",
    "%Y-%m-%d/pic_001/%H.%M.%S[M][0@0][0]",
    "%Y%m%d/%H/%H%M%S",
    "%Y%m%d/%H/%M/%H-%M-%S",
    "%Y%m%d/images/cam01_%H%M%S123",
    "%Y/%m/%d/%H/%M/%S",
    "%Y/%m/%d/%H/%Hh%Mm%Ss",
    "%Y/%m/%d/gate_00_%Y%m%d%H%M%S",
    "backup-20200101/cam12/%Y%m%d/%H%M%S",
]


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.datetimes(datetime(2015, 1, 1), datetime(2040, 1, 1)))
def test_time_is_parsed_from_directory_and_file_names(time):
    for layout in LAYOUTS:
        assert parse_path_time(time.strftime(layout).split("/")) == time.replace(microsecond=0), (
            layout
        )


@pytest.mark.parametrize(
    ("path_text", "expected"),
    [
        ("2026/06/01/07/30", datetime(2026, 6, 1, 7, 30)),
        ("2026-06-01/07/0730", datetime(2026, 6, 1, 7, 30)),
        ("2026-06-01_07/3005", datetime(2026, 6, 1, 7, 30, 5)),
        ("2026-06-01/001/snapshot", None),
        ("2026-02-30/073000", None),
    ],
)
def test_incomplete_times(path_text, expected):
    assert parse_path_time(path_text.split("/")) == expected


def test_exif_offset_counts(tmp_path):
    exif = Image.Exif()
    exif.get_ifd(0x8769).update({0x9003: "2026:05:09 06:07:27", 0x9011: "+08:00"})
    Image.new("RGB", (8, 8)).save(tmp_path / "a.jpg", exif=exif)
    expected = datetime(2026, 5, 8, 22, 7, 27, tzinfo=UTC)
    assert read_capture_time(tmp_path / "a.jpg", 0) == expected.timestamp()
