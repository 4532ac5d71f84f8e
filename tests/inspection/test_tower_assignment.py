"""Assignment of photos to towers and to inferred sites."""

from pathlib import Path, PurePath

import pytest

import linepatrol
from linepatrol.geo.geodesy import GeoPosition
from linepatrol.geo.tower import Tower
from linepatrol.inspection.tower_assignment import assign_photos_to_towers
from linepatrol.media.exif import CaptureMetadata
from linepatrol.storage.records import FileLocation, PhotoRecord
from support.label_writers import write_text_file
from support.run_helpers import read_csv_rows, read_html_text
from support.tower_positions import DEGREES_PER_METER, TOWER_POSITIONS


def make_photo_records(*photos):
    """Build a record from each (directory, `CaptureMetadata` fields) pair."""
    return [
        PhotoRecord(
            "",
            None,
            FileLocation(Path(), Path(), Path(), PurePath(directory)),
            "",
            (1, 1),
            CaptureMetadata(**fields),
            (),
            True,
            number,
        )
        for number, (directory, fields) in enumerate(photos, start=1)
    ]


def get_tower_names(assignments):
    return [
        str(assignments[n].tower) if assignments[n].tower else None for n in sorted(assignments)
    ]


def test_laser_target_decides_unless_out_of_reach():
    def get_position(north_m):
        return GeoPosition(39 + north_m * DEGREES_PER_METER, 117)

    towers = [Tower("", "near", get_position(0)), Tower("", "far", get_position(400))]
    photos = make_photo_records(
        *(
            ("card", {"position": get_position(10), "laser_target": get_position(m)})
            for m in (395, 900)
        )
    )
    assignments = assign_photos_to_towers(photos, towers, 150)
    assert get_tower_names(assignments) == ["far", "near"]
    assert assignments[1].distance_m == pytest.approx(390, abs=1)


def test_assignment_uses_distance_and_heading_within_reach():
    towers = [
        Tower("", name, GeoPosition(39 + m * DEGREES_PER_METER, 117))
        for name, m in (("S", 0), ("N", 200))
    ]
    between_towers, out_of_reach = (
        GeoPosition(39 + 80 * DEGREES_PER_METER, 117),
        GeoPosition(39 + 400 * DEGREES_PER_METER, 117),
    )
    metadata_fields = [
        {"position": between_towers},
        {"position": between_towers, "yaw_degrees": 10, "pitch_degrees": -30},
        {"position": between_towers, "yaw_degrees": 10, "pitch_degrees": -90},
        {"position": GeoPosition(39 + 5 * DEGREES_PER_METER, 117), "yaw_degrees": 0},
        {"position": out_of_reach, "yaw_degrees": 180},
        {},
    ]
    assignments = assign_photos_to_towers(
        make_photo_records(*(("card", fields) for fields in metadata_fields)), towers, 150
    )
    assert get_tower_names(assignments) == ["S", "N", "S", "S", None, None]
    assert assignments[5].distance_m == pytest.approx(200, abs=0.1)


@pytest.mark.parametrize(
    ("directory", "name"),
    [
        ("东线/012号塔/左相", "东线 #12"),
        ("220kV 西线/Tower 12", "西线 12"),
        ("西线#12", "西线 12"),
        ("flight/12", "东线 #1"),  # Two lines have a tower 12, so the position decides.
        ("flight/tower-7", "东线 N7"),
        ("东线/12号塔/1", "东线 #12"),
        ("东线西线巡检/西线/#12_20260501", "西线 12"),
        ("110kV西线012号塔大号侧", "西线 12"),
        ("2026/西线/012", "西线 12"),
        ("西线/N012", "西线 12"),
        ("南线/7号塔", "东线 #1"),
        ("东线/#7-#12", "东线 #1"),
        ("东线/7号机", "东线 #1"),
        ("flight/1-2", "东线 #1"),
        ("东线/2026/05/12", "东线 #1"),
    ],
)
def test_directory_name_overrides_position(directory, name):
    names = ("东线", "#1"), ("东线", "#12"), ("西线", "12"), ("东线", "N7")
    towers = [
        Tower(*pair, position) for pair, position in zip(names, TOWER_POSITIONS, strict=False)
    ]
    assert get_tower_names(
        assign_photos_to_towers(
            make_photo_records((directory, {"position": TOWER_POSITIONS[0]})), towers, 150
        )
    ) == [name]


def test_sites_without_tower_list_use_position_then_directory():
    near_first_tower = GeoPosition(
        TOWER_POSITIONS[0].latitude + 30 * DEGREES_PER_METER, TOWER_POSITIONS[0].longitude
    )
    photos = [
        ("card", TOWER_POSITIONS[0]),
        ("card", TOWER_POSITIONS[1]),
        ("card", near_first_tower),
        ("t9", TOWER_POSITIONS[2]),
        ("t9", None),
        ("x", None),
    ]
    assignments = assign_photos_to_towers(
        make_photo_records(
            *((directory, {"position": position}) for directory, position in photos)
        ),
        [],
        150,
    )
    assert get_tower_names(assignments) == ["S1", "S2", "S1", "t9", "t9", "x"]


def test_tower_list_locates_findings_and_reports_missing_towers(run_directory, run_cli):
    positions = [(34.5 + (10 + 6 * n) / 3600, 114.25 + (10 + 11 * n) / 3600) for n in range(4)]
    rows = "".join(
        f"东线,A{n}7,{latitude},{longitude}\n"
        for n, (latitude, longitude) in enumerate(positions)
        if n != 2
    )
    write_text_file(run_directory / "towers.csv", f"线路,杆塔号,纬度,经度\n{rows}")

    result = run_cli(
        "report", run_directory, "--towers", run_directory / "towers.csv", "--format", "csv"
    )
    linepatrol.inspect(run_directory.parent / "flight", run_directory)

    assert "Towers without photos: 1 (东线 A37)" in result.stdout
    findings = read_csv_rows(run_directory / "findings.csv")
    assert [(row["line"], row["tower"], row["position_of"]) for row in findings] == [
        *[("东线", "A07", "tower")] * 2,
        *[("东线", "A17", "tower")] * 2,
        ("", "", "camera"),
    ]
    assert "Photos without a tower 2" in read_html_text(run_directory / "report.html")
