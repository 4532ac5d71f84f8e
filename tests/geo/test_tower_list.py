import numpy as np
import pytest

from linepatrol import RefusedError
from linepatrol.geo.datums import from_wgs84
from linepatrol.geo.geodesy import GeoPosition
from linepatrol.geo.tower_list import read_towers
from support.label_writers import write_text_file
from support.tower_positions import DEGREES_PER_METER, TOWER_POSITIONS


def write_tower_csv(directory, positions):
    rows = "".join(
        f"{n},{latitude},{longitude}\n"
        for n, (latitude, longitude) in enumerate(positions, start=1)
    )
    write_text_file(directory / "towers.csv", f"tower,lat,lon\n{rows}")
    return directory / "towers.csv"


@pytest.mark.parametrize("datum", ["gcj02", "bd09"])
def test_chinese_datum_must_be_explicit(tmp_path, datum):
    path = write_tower_csv(tmp_path, [from_wgs84(position, datum) for position in TOWER_POSITIONS])
    camera_positions = [
        GeoPosition(latitude + 20 * DEGREES_PER_METER, longitude)
        for latitude, longitude in TOWER_POSITIONS
    ]
    with pytest.raises(RefusedError, match=f"Pass --datum {datum}"):
        read_towers(path, None, camera_positions)
    converted = [tower.position for tower in read_towers(path, datum.upper(), camera_positions)]
    np.testing.assert_allclose(converted, TOWER_POSITIONS, rtol=0, atol=DEGREES_PER_METER / 10)
    unconverted = read_towers(path, "wgs84", camera_positions)
    assert len(unconverted) == len(
        read_towers(write_tower_csv(tmp_path, TOWER_POSITIONS), None, camera_positions)
    )


def test_incorrect_datum_is_rejected(tmp_path):
    with pytest.raises(RefusedError, match="Remove --datum"):
        read_towers(write_tower_csv(tmp_path, TOWER_POSITIONS), "gcj02", TOWER_POSITIONS)


def test_offset_swap_and_outlier_are_detected(tmp_path, caplog):
    camera_positions = [
        GeoPosition(latitude + 10, longitude - 110) for latitude, longitude in TOWER_POSITIONS
    ]
    with pytest.raises(RefusedError, match="offset by about 2"):
        read_towers(
            write_tower_csv(
                tmp_path,
                [(latitude, longitude + 0.003) for latitude, longitude in camera_positions],
            ),
            None,
            camera_positions,
        )
    with pytest.raises(RefusedError, match="swapped"):
        read_towers(
            write_tower_csv(tmp_path, [position[::-1] for position in camera_positions]),
            None,
            camera_positions,
        )
    read_towers(
        write_tower_csv(tmp_path, [*camera_positions[:3], (48, 7), *camera_positions[3:]]),
        None,
        camera_positions,
    )
    assert "Check the position of 4" in caplog.text
