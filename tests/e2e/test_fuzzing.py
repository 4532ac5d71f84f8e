"""Parsers read each seed file correctly, and either refuse a mutant or return valid values."""

import json
import math
import re
import zipfile
from datetime import datetime
from random import Random

import numpy as np
import openpyxl
import pytest
from PIL import ExifTags, Image

import linepatrol
from linepatrol import RefusedError
from linepatrol.data.loader import open_dataset
from linepatrol.evaluation.predictions import read_predictions
from linepatrol.geo.geodesy import GeoPosition
from linepatrol.geo.tower_list import read_towers
from linepatrol.media.exif import read_capture_metadata
from linepatrol.media.srt_telemetry import read_telemetry
from support.label_writers import (
    BOX,
    build_coco_content,
    make_gps_exif,
    write_photos,
    write_text_file,
)

pytestmark = pytest.mark.filterwarnings(
    "error::RuntimeWarning",  # NumPy's overflow warnings.
    "ignore::UserWarning",  # Pillow and openpyxl warn about skipped data.
)

MIN_ACCEPTED_FRACTION = 0.04  # About half of the lowest fraction that any parser accepts.

NUMBERS = [0, -1, 0.5, 90, 180, 361, -1e9, 2**63, 1e30, 1e39, 1e308, 1e-320, 10**400]
NUMBERS += [math.nan, math.inf]
TEXTS = ["", " ", ".", "..", "/", "a\nb", "\0", "\ud800", "²", "٣", "塔", "x" * 300, "9" * 5000]
VALUES = [*NUMBERS, *TEXTS, None, True, [], {}, [[]], [None], [1], {"a": 1}]
TOKENS = [*map(str, NUMBERS), *TEXTS, "1e99", "1e999", "NaN", *"\"'<>&,;:[]{}*!%#-\n\r\t"]

VOC = """<annotation><filename>a.jpg</filename><size><width>200</width><height>100</height></size>
<object><name>nest</name><difficult>1</difficult>
<bndbox><xmin>10</xmin><ymin>20</ymin><xmax>60</xmax><ymax>90</ymax></bndbox></object>
</annotation>"""
CVAT = """<annotations><meta><task><labels><label><name>nest</name></label></labels>
<original_size><width>200</width><height>100</height></original_size></task></meta>
<image name="a.jpg" subset="val" width="200" height="100">
<box label="nest" xtl="10" ytl="20" xbr="60" ybr="70" rotation="5"/>
<polygon label="nest" points="1,2;30,4;5,60"/><points label="nest" points="1,2"/>
<ellipse label="nest" cx="150" cy="50" rx="9" ry="8"/>
<mask label="nest" left="90" top="2" width="30" height="40"/></image>
<track label="nest"><box frame="1" outside="0" xtl="1" ytl="2" xbr="30" ybr="40"/></track>
</annotations>"""
COCO = {
    "images": [{"id": 1, "file_name": "a.jpg", "width": 200, "height": 100}],
    "categories": [{"id": 1, "name": "nest"}],
    "annotations": [
        {"image_id": 1, "category_id": 1, "bbox": [10, 20, 50, 70], "area": 900, "iscrowd": 0},
        {"image_id": 1, "category_id": 1, "segmentation": [[1, 2, 30, 4, 5, 60]], "attributes": {}},
    ],
}
LABELME = {
    "imagePath": "a.jpg",
    "imageWidth": 200,
    "imageHeight": 100,
    "shapes": [
        {"label": "nest", "points": [[1, 2], [30, 4], [5, 60]], "group_id": 1},
        {"label": "nest", "points": [[50, 50], [55, 58]], "shape_type": "circle"},
    ],
}
YOLO = {
    "a.txt": "0 0.5 0.5 0.2 0.4\n1 0.1 0.1 0.3 0.1 0.2 0.6\n",
    "data.yaml": "train: [photos]\nval: val.txt\nnames:\n  0: nest\n  1: bird\n",
    "val.txt": "photos/a.jpg\n",
}
# The first file of each dataset is the one to mutate.
DATASETS = {
    "voc": {"a.xml": VOC},
    "cvat": {"annotations.xml": CVAT},
    "coco": {"labels.json": json.dumps(COCO)},
    "labelme": {"a.json": json.dumps(LABELME)},
    **{f"yolo {name}": {name: text} | YOLO for name, text in YOLO.items()},
}
POLYGON_BOX = (1, 2, 30, 60)
EXPECTED_LABELS = {
    "voc": [("nest", BOX)],
    "cvat": [
        ("nest", (7.916, 17.916, 62.084, 72.084)),  # 50 pixels square, rotated by 5 degrees.
        ("nest", POLYGON_BOX),
        ("nest", (141, 42, 159, 58)),
        ("nest", (90, 2, 120, 42)),
        ("nest", (1, 2, 30, 40)),
    ],
    "coco": [("nest", BOX), ("nest", POLYGON_BOX)],
    "labelme": [("nest", POLYGON_BOX), ("nest", (40.566, 40.566, 59.434, 59.434))],
    "yolo": [("nest", (80, 30, 120, 70)), ("bird", (20, 10, 60, 60))],
}
PREDICTIONS = {
    "lines": {"image": "a.jpg", "detections": [{"label": "nest", "score": 0.5, "box": BOX}]},
    "coco": [{"image_id": 0, "category_id": 0, "score": 0.5, "bbox": [10, 20, 50, 70]}],
}
TOWERS = {
    "towers.csv": "line,tower,lat,lon\n东线,1,39.5,117.25\n,#2,39°30'18\"N,117 15 0\n",
    "towers.kml": """<kml xmlns="http://www.opengis.net/kml/2.2"><Folder><name>A</name><Placemark>
<name>1</name><ExtendedData><Data name="line"><value>B</value></Data></ExtendedData>
<Point><coordinates>117.25,39.5,0</coordinates></Point></Placemark></Folder></kml>""",
    "towers.geojson": """{"features": [{"id": 1, "properties": {"line": "A", "tower": 1},
"geometry": {"type": "Point", "coordinates": [117.25, 39.5]}}]}""",
}
EXPECTED_TOWERS = {
    "towers.csv": [("东线", "1", (39.5, 117.25)), ("东线", "#2", (39.505, 117.25))],
    "towers.kml": [("B", "1", (39.5, 117.25))],
    "towers.geojson": [("A", "1", (39.5, 117.25))],
    "towers.xlsx": [("", "1", (39.5, 117.25)), ("", "#2", (39.505, 117.25))],
}
SUBTITLES = """1\n00:00:00,000 --> 00:00:01,000\n2022-08-07 13:40:40,774
[latitude: 41.4] [longitude: 2.2] [rel_alt: 1.5 abs_alt: 74.7] [gb_yaw: 5 gb_pitch: -9]\n
2\n00:00:01,000 --> 00:00:02,000\nGPS (8.2, 47.4, 18), H 45.6m, G.PRY (-24.4°, 0.0°, 110.4°)\n"""
XMP = """<rdf:Description drone-dji:GpsLatitude="+30.5" drone-dji:GpsLongitude="-4.5"
drone-dji:AbsoluteAltitude="+198.5" drone-dji:RelativeAltitude="+40.0"
drone-dji:GimbalYawDegree="-132.0" drone-dji:GimbalPitchDegree="-20.5"/>"""


def mutate_bytes(data, rng):
    start = rng.randrange(len(data) + 1)
    end = start + rng.choice([0, 1, 1, 1, 4, 20, len(data)])
    replacement = rng.choice([b"", data[start:end] * 2, rng.randbytes(len(data[start:end]) or 1)])
    return data[:start] + replacement + data[end:]


def mutate_token(data, rng):
    pattern = rng.choice([rb"[\d.]+", rb"[\w.]+|\W", rb"<[^>]*>|.+", rb'(?<=[">])[^"<>]+'])
    start, end = rng.choice([match.span() for match in re.finditer(pattern, data)] or [(0, 0)])
    return data[:start] + rng.choice(TOKENS).encode(errors="surrogatepass") + data[end:]


def mutate_json_value(value, rng):
    if not value or not isinstance(value, list | dict) or rng.random() < 0.1:
        return rng.choice(VALUES)
    mutant = value.copy()
    key = rng.choice([*mutant] if isinstance(mutant, dict) else range(len(mutant)))
    mutant[key] = mutate_json_value(mutant[key], rng)
    if rng.random() < 0.05:
        del mutant[key]
    return mutant


def mutate_text(text, rng):
    if text.startswith(("{", "[")) and rng.random() < 0.7:
        return json.dumps(mutate_json_value(json.loads(text), rng)).encode()
    data = text.encode()
    for _ in range(rng.choice([1, 1, 2, 3])):
        data = rng.choice([mutate_bytes, mutate_token, mutate_token])(data, rng)
    return data


def run_fuzzer(check_mutant, path, mutant_count, min_accepted_fraction=MIN_ACCEPTED_FRACTION):
    """`check_mutant(rng)` parses one mutant, and returns whether that yielded any data.

    It may instead raise a `RefusedError` of one line that contains `path`.
    """
    accepted_count, messages = 0, {}
    for seed in range(mutant_count):
        try:
            accepted_count += bool(check_mutant(Random(seed)))
        except RefusedError as error:
            messages[seed] = str(error)
        except Exception as error:
            error.add_note(f"The mutant's seed is {seed}.")
            raise
    for seed, message in messages.items():
        assert str(path) in message, seed
        assert "\n" not in message, seed
    assert accepted_count >= min_accepted_fraction * mutant_count


def assert_valid_position(position):
    latitude, longitude = position or (0, 0)
    assert abs(latitude) <= 90
    assert abs(longitude) <= 180


def assert_valid_metadata(metadata):
    assert_valid_position(metadata.position)
    assert abs(metadata.yaw_degrees or 0) <= 360
    assert abs(metadata.pitch_degrees or 0) <= 180
    assert abs(metadata.altitude_m or 0) <= 20_000
    assert abs(metadata.relative_altitude_m or 0) <= 20_000


def assert_metadata_equal(metadata, time, position, altitude, height, yaw, pitch):
    assert (metadata.time, metadata.position) == (time, pytest.approx(position))
    assert (metadata.altitude_m, metadata.relative_altitude_m) == (altitude, height)
    assert (metadata.yaw_degrees, metadata.pitch_degrees) == (yaw, pitch)


def assert_finite_detections(detections):
    sizes_wh = detections.xyxy[:, 2:] - detections.xyxy[:, :2]
    assert np.isfinite(sizes_wh.prod(axis=1)).all()
    assert np.isfinite(detections.scores).all()


@pytest.mark.parametrize("name", DATASETS)
def test_label_parsers(tmp_path, name):
    write_photos(tmp_path / "photos", ["a", "frame_000001"])
    for file_name, text in DATASETS[name].items():
        write_text_file(tmp_path / file_name, text)
    photos = open_dataset(tmp_path).photos
    assert [(label, box) for photo in photos for label, _, box in photo.ground_truth] == [
        (label, pytest.approx(box, abs=0.01)) for label, box in EXPECTED_LABELS[name.split()[0]]
    ]
    file_name, text = next(iter(DATASETS[name].items()))

    def check_loaded_mutant(rng):
        (tmp_path / file_name).write_bytes(mutate_text(text, rng))
        photos = open_dataset(tmp_path, require_photos=rng.random() < 0.7).photos
        for photo in photos:
            assert_finite_detections(photo.ground_truth)
            assert len(photo.ground_truth.clip_to_image(photo.size_wh)) == len(photo.ground_truth)
            assert ((photo.areas > 0) & (photo.areas < np.inf)).all()
        return any(len(photo.ground_truth) for photo in photos)

    def check_validated_mutant(rng):
        (tmp_path / file_name).write_bytes(mutate_text(text, rng))
        report = linepatrol.check_data(tmp_path, None).to_json()
        return json.loads(report, parse_constant=pytest.fail)["boxes"]

    run_fuzzer(check_loaded_mutant, tmp_path, 100)
    run_fuzzer(check_validated_mutant, tmp_path, 20)


@pytest.mark.parametrize("name", PREDICTIONS)
def test_prediction_parsers(tmp_path, name):
    write_photos(tmp_path / "photos", ["a"])
    write_text_file(
        tmp_path / "labels.json", json.dumps(build_coco_content({"a": [("nest", BOX)]}))
    )
    photos = open_dataset(tmp_path / "labels.json").photos
    path, text = tmp_path / "predictions.jsonl", json.dumps(PREDICTIONS[name])
    write_text_file(path, text)
    assert [list(detections) for detections in read_predictions(path, photos)] == [
        [("nest", 0.5, BOX)]
    ]

    def check_mutant(rng):
        path.write_bytes(mutate_text(text, rng))
        predictions = list(filter(None, read_predictions(path, photos)))
        for detections in predictions:
            assert_finite_detections(detections)
        return predictions

    run_fuzzer(check_mutant, tmp_path, 150)


def assert_expected_towers(path):
    towers = read_towers(path, None, [])
    assert [(tower.line, tower.name, tower.position) for tower in towers] == [
        (line, name, pytest.approx(position)) for line, name, position in EXPECTED_TOWERS[path.name]
    ]


def read_valid_towers(path, rng):
    datum = rng.choice([None, "gcj02", "bd09"])
    towers = read_towers(path, datum, rng.choice([[], [GeoPosition(39.5, 117.25)]]))
    for tower in towers:
        assert tower.name
        assert_valid_position(tower.position)
    return towers


@pytest.mark.parametrize("name", TOWERS)
def test_tower_list_parsers(tmp_path, name):
    path = tmp_path / name
    write_text_file(path, TOWERS[name])
    assert_expected_towers(path)

    def check_mutant(rng):
        path.write_bytes(mutate_text(TOWERS[name], rng))
        return read_valid_towers(path, rng)

    run_fuzzer(check_mutant, path, 200)


def test_tower_workbook_parser(tmp_path):
    path, workbook = tmp_path / "towers.xlsx", openpyxl.Workbook()
    for row in (["tower", "lat", "lon"], [1, 39.5, 117.25], ["#2", "39 30 18", 117.25]):
        workbook.active.append(row)
    workbook.save(path)
    assert_expected_towers(path)
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if not name.startswith(("doc", "xl/theme"))]
        members = {name: archive.read(name).decode() for name in names}

    def check_mutant(rng):
        mutated_name = rng.choice([*members, *["xl/worksheets/sheet1.xml", None] * 3])
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, text in members.items():
                # A `ZipInfo` has a fixed timestamp, which keeps the archive's bytes reproducible.
                content = mutate_text(text, rng) if name == mutated_name else text
                archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
        if mutated_name is None:
            path.write_bytes(mutate_bytes(path.read_bytes(), rng))
        return read_valid_towers(path, rng)

    run_fuzzer(check_mutant, path, 200)


def test_subtitle_parser(tmp_path):
    path = tmp_path / "a.srt"
    write_text_file(path, SUBTITLES)
    telemetry, time = read_telemetry(path), datetime(2022, 8, 7, 13, 40, 40)
    assert_metadata_equal(telemetry.get_capture_metadata(0.5), time, (41.4, 2.2), 74.7, 1.5, 5, -9)
    assert_metadata_equal(
        telemetry.get_capture_metadata(1.5), None, (47.4, 8.2), None, 45.6, 110.4, -24.4
    )

    def check_mutant(rng):
        path.write_bytes(mutate_text(SUBTITLES, rng))
        telemetry = read_telemetry(path)
        for metadata in (telemetry.get_capture_metadata(0.5), *telemetry.sample_capture_metadata()):
            assert_valid_metadata(metadata)
        return telemetry.get_capture_metadata(0.5).position

    run_fuzzer(check_mutant, path, 200, min_accepted_fraction=0.5)


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".webp"])
def test_image_metadata_parser(tmp_path, suffix):
    path, image, exif = (
        tmp_path / f"a{suffix}",
        Image.new("RGB", (8, 8)),
        make_gps_exif(39.5, -117.25),
    )
    exif[ExifTags.IFD.GPSInfo] |= {ExifTags.GPS.GPSAltitude: 9.5, ExifTags.GPS.GPSImgDirection: 7.5}
    exif[ExifTags.IFD.Exif] = {ExifTags.Base.DateTimeOriginal: "2024:05:06 07:08:09"}
    image.save(path, exif=exif.tobytes(), xmp=XMP.encode())
    # Pillow writes no XMP to a PNG, so its yaw is that of the EXIF data.
    height_yaw_pitch = (None, 7.5, None) if suffix == ".png" else (40, -132, -20.5)
    time = datetime(2024, 5, 6, 7, 8, 9)
    assert_metadata_equal(
        read_capture_metadata(path), time, (39.5, -117.25), 9.5, *height_yaw_pitch
    )

    def check_mutant(rng):
        exif_bytes = bytearray(exif.tobytes())
        for _ in range(rng.randrange(4)):  # In place, because EXIF entries contain offsets.
            exif_bytes[rng.randrange(6, len(exif_bytes))] = rng.choice([*range(13), 127, 255])
        if rng.random() < 0.2:
            exif_bytes = mutate_bytes(exif_bytes, rng)
        image.save(path, exif=bytes(exif_bytes), xmp=mutate_text(XMP, rng))
        metadata = read_capture_metadata(path)
        assert_valid_metadata(metadata)
        return metadata.position

    run_fuzzer(check_mutant, path, 150, min_accepted_fraction=0.25)
