import json

import numpy as np
import pytest

import linepatrol
from linepatrol.media.annotators import draw_labels
from linepatrol.structures.detections import Detections
from support.label_writers import (
    BOX,
    make_numbered_labels,
    replace_in_file,
    write_photos,
    write_text_file,
    write_voc,
)

EXPECTED_KIND_BY_FILE = {
    "cut.jpg": "unreadable_photo",
    "nothing.jpg": "unreadable_photo",
    "garbled.xml": "unreadable_labels",
    "stray.xml": "missing_photo",
    "twice.xml": "labelled_twice",
    "shrunk.xml": "wrong_size",
    "flat.xml": "empty_box",
    "inverted.xml": "inverted_box",
    "outside.xml": "outside_box",
    "overhang.xml": "overhanging_box",
    "repeated.xml": "repeated_box",
    "case.xml": "class_spelling",
    "spacing.xml": "class_spelling",
    "underscore.xml": "class_spelling",
    "unlabelled.jpg": "unlabelled_photo",
}


@pytest.fixture
def invalid_dataset(tmp_path):
    directory = tmp_path / "dataset"
    valid_objects = [("bird nest", BOX)]
    photos = dict.fromkeys(
        ("good", "cut", "nothing", "garbled", "stray", "shrunk", "twice"), valid_objects
    ) | {
        "flat": [("bird nest", (5, 5, 5, 9)), *valid_objects],
        "inverted": [("bird nest", (60, 20, 10, 90))],
        "outside": [("bird nest", (210, 20, 250, 90))],
        "overhang": [("bird nest", (150, 20, 230, 90))],
        "rounded": [("bird nest", (150, 20, 201, 101))],
        "repeated": valid_objects * 2,
        "case": [("Bird Nest", BOX)],
        "spacing": [("bird nest ", BOX)],
        "underscore": [("bird_nest", BOX)],
        "background": [],
    }
    write_voc(directory, photos)
    labels, images = directory / "Annotations", directory / "JPEGImages"
    (images / "cut.jpg").write_bytes((images / "cut.jpg").read_bytes()[:-200])
    (images / "nothing.jpg").write_bytes(b"")
    (images / "stray.jpg").unlink()
    write_photos(images, ["unlabelled"])
    write_text_file(images / "._good.jpg", "resource fork")
    write_text_file(labels / "garbled.xml", "<annotation>")
    write_text_file(directory / "Old/twice.xml", "<annotation/>")
    replace_in_file(labels / "shrunk.xml", ">200<", ">400<")
    return directory


def test_all_issues_are_reported_by_file(invalid_dataset, run_cli, tmp_path):
    result = run_cli("data", "check", invalid_dataset, "--json", cwd=tmp_path)

    report = json.loads(result.stdout)
    actual = [(p["file"].rsplit("/")[-1], p["kind"]) for p in report["problems"]]
    assert sorted(actual) == sorted(EXPECTED_KIND_BY_FILE.items())
    assert (result.returncode, report["images"], report["boxes"]) == (1, 15, 13)
    assert report["classes"] == {"bird nest": 12, "bird_nest": 1}
    for name in ("data-check.html", "data-problems.csv"):
        text = (tmp_path / "linepatrol-check" / name).read_text(encoding="utf-8")
        assert all(file_name in text for file_name in EXPECTED_KIND_BY_FILE)


def test_conversion_excludes_invalid_photos(invalid_dataset, run_cli, tmp_path):
    result = run_cli("data", "convert", invalid_dataset, "--to", "yolo", "--out", tmp_path / "new")

    written_stems = {path.stem for path in (tmp_path / "new/images/train").iterdir()}
    assert written_stems == {
        "good",
        "overhang",
        "rounded",
        "repeated",
        "case",
        "spacing",
        "underscore",
        "background",
    }
    assert (result.returncode, result.stderr.count("Left out: ")) == (1, 9)
    assert linepatrol.check_data(tmp_path / "new", out=None).errors == 0


def test_box_sizes_relative_to_photo_and_component(tmp_path, run_cli):
    objects = [
        ("绝缘子", (0, 0, 100, 100)),
        ("<b>自爆", (10, 10, 30, 20)),
        ("kite", (150, 0, 152, 50)),
    ]
    write_voc(tmp_path / "dataset", {"a": [(n.replace("<", "&lt;"), box) for n, box in objects]})

    result = run_cli("data", "check", tmp_path / "dataset", "--out", tmp_path / "dataset/page")
    report = json.loads(linepatrol.check_data(tmp_path / "dataset", out=None).to_json())

    assert (result.returncode, report["problems"]) == (0, [])
    assert "2% of 绝缘子" in result.stdout
    assert report["sizes"]["<b>自爆"] == pytest.approx(
        {"share_of_photo": 0.01, "component": "绝缘子", "share_of_component": 0.02, "tiny": 0}
    )
    assert (report["sizes"]["kite"]["component"], report["sizes"]["kite"]["tiny"]) == (None, 1)
    assert report["anchors"] == [[6.4, 160], [64, 32], [320, 320]]
    page = (tmp_path / "dataset/page/data-check.html").read_text(encoding="utf-8")
    assert "&lt;b&gt;自爆" in page
    assert "<b>自爆" not in page


def test_declared_parent_overrides_inferred_component(tmp_path):
    photos = make_numbered_labels("p", 3, "chip") | {
        "q": [("chip", BOX), ("String", (0, 0, 100, 100))]
    }
    write_voc(tmp_path / "dataset", photos)
    write_text_file(
        tmp_path / "classes.toml", '[classes]\nChip = { role = "defect", parent = "string" }'
    )
    result = linepatrol.check_data(tmp_path / "dataset", None, classes=tmp_path / "classes.toml")
    assert result.classes["Chip"].component_area_fractions == pytest.approx([0.35])


def test_chinese_labels_render_distinct_glyphs():
    def render_label(name):
        pixels = np.zeros((100, 200, 3), np.uint8)
        draw_labels(
            pixels, (200, 100), Detections.from_lists([name], [BOX]), {name: (255, 255, 255)}
        )
        return pixels.tobytes()

    # A font without these glyphs would draw each name like the last, as placeholder boxes.
    assert len({render_label(name) for name in ("鸟巢", "锈蚀", "鏽蝕", "\ue000\ue001")}) == 4
