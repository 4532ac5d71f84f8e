import pytest
from hypothesis import given
from hypothesis import strategies as st

from linepatrol.geo.geodesy import parse_angle


@given(st.integers(0, 179), st.integers(0, 59), st.integers(0, 5999), st.sampled_from("EW"))
def test_parse_dms_formats(degrees, minutes, hundredths, hemisphere):
    expected = (degrees + minutes / 60 + hundredths / 360_000) * (1 if hemisphere == "E" else -1)
    for pattern in ("{}°{}'{}\"{}", "{3} {0} {1} {2}", "{}:{}:{} {}"):
        angle = parse_angle(pattern.format(degrees, minutes, hundredths / 100, hemisphere))
        assert angle == (pytest.approx(expected), "longitude")
