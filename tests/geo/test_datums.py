import pytest

from linepatrol.geo.datums import from_wgs84, to_wgs84
from linepatrol.geo.geodesy import GeoPosition


def test_conversions_match_published_values():
    assert from_wgs84(GeoPosition(39.915, 116.404), "gcj02") == pytest.approx(
        (39.9164043, 116.4102445), abs=1e-6
    )
    baidu = GeoPosition(39.9213370, 116.4103695)
    assert to_wgs84(baidu, "bd09") == pytest.approx(
        to_wgs84(GeoPosition(39.915, 116.404), "gcj02"), abs=1e-6
    )


def test_position_outside_china_is_unchanged():
    assert to_wgs84(GeoPosition(90, 180), "gcj02") == (90, 180)
