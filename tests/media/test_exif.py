import pytest
from PIL import ExifTags, Image

from linepatrol.media.exif import CaptureMetadata, read_capture_metadata
from support.label_writers import make_gps_exif


@pytest.mark.parametrize(
    ("position", "expected"), [((-33.5, -70.25), (-33.5, -70.25)), ((0, 0), None), ((91, 5), None)]
)
def test_gps_position_validation(tmp_path, position, expected):
    Image.new("RGB", (8, 8)).save(tmp_path / "a.jpg", exif=make_gps_exif(*position))
    assert read_capture_metadata(tmp_path / "a.jpg").position == expected


def test_real_dji_capture_metadata(shared_directory):
    time, position, *pose = read_capture_metadata(shared_directory / "files/camera/DJI_0025.JPG")
    assert (time.date().isoformat(), pose) == ("2016-06-23", [198.509, 40, -132, -89.9, None, None])
    assert position == pytest.approx((46.842774, -91.993826), abs=1e-6)


def test_nonstandard_exif_and_xmp_values(tmp_path):
    exif, gps = make_gps_exif(-30.5, 4), ExifTags.GPS
    tags = {gps.GPSLatitudeRef: "s ", gps.GPSAltitudeRef: b"\x03", gps.GPSAltitude: 9.5}
    exif[ExifTags.IFD.GPSInfo] |= tags
    xmp = b"drone-dji:GimbalYawDegree = '+12.5' drone-dji:GimbalPitchDegree='-1e3'"
    Image.new("RGB", (8, 8)).save(tmp_path / "a.jpg", exif=exif, xmp=xmp)
    assert read_capture_metadata(tmp_path / "a.jpg") == CaptureMetadata(
        None, (-30.5, 4), altitude_m=-9.5, yaw_degrees=12.5
    )


def test_zero_gimbal_is_ignored_and_xmp_supplies_position(tmp_path):
    tags = {
        "GimbalYawDegree": "+0.00",
        "GimbalPitchDegree": "0",
        "GpsLatitude": "+30.5",
        "GpsLongtitude": "-4",
    }
    xmp = " ".join(f'drone-dji:{name}="{value}"' for name, value in tags.items())
    Image.new("RGB", (8, 8)).save(tmp_path / "a.jpg", xmp=xmp.encode())
    assert read_capture_metadata(tmp_path / "a.jpg") == CaptureMetadata(position=(30.5, -4))


@pytest.mark.parametrize(
    ("offset", "suffix"), [("-03:30", "-03:30"), ("+00:00", "+00:00"), ("   :  ", "")]
)
def test_utc_offset(tmp_path, offset, suffix):
    exif, tags = Image.Exif(), ExifTags.Base
    exif[ExifTags.IFD.Exif] = {
        tags.DateTimeOriginal: "2026:05:09 06:07:27",
        tags.OffsetTimeOriginal: offset,
    }
    Image.new("RGB", (8, 8)).save(tmp_path / "a.jpg", exif=exif)
    zoned_time = read_capture_metadata(tmp_path / "a.jpg").zoned_time
    assert zoned_time.isoformat() == f"2026-05-09T06:07:27{suffix}"
