import pytest

from support.label_writers import (
    BOX,
    NEST_LABELS,
    read_issue_kinds,
    read_labels_by_stem,
    read_splits_by_stem,
    write_photos,
    write_text_file,
)


@pytest.mark.parametrize(
    "shape",
    [
        '<box xtl="0" ytl="30" xbr="70" ybr="80" rotation="90.0"',
        '<polygon points="10.0,50;30,20;60,90"',
        '<ellipse cx="35" cy="55" rx="35" ry="25" rotation="270"',
        '<mask left="10" top="20" width="50" height="70" rle="1, 2"',
    ],
)
def test_shapes_become_boxes(tmp_path, shape):
    write_photos(tmp_path, ["a"])
    others = '<polyline label="wire" points="1,1;9,9"/><tag label="day"/>'
    image = f'<image name="x/a.jpg" subset="Validation">{shape} label="nest"/>{others}</image>'
    write_text_file(tmp_path / "annotations.xml", f"<annotations>{image}</annotations>")
    assert (read_labels_by_stem(tmp_path), read_splits_by_stem(tmp_path)) == (
        NEST_LABELS,
        {"a": "val"},
    )
    assert read_issue_kinds(tmp_path) == ["not_a_box"]


def test_outside_shape_does_not_label_its_frame(tmp_path):
    write_photos(tmp_path / "images", ["frame_000007", "frame_000008"])
    box = 'xtl="10" ytl="20" xbr="60" ybr="90"'
    shapes = f'<box frame="7" outside="0" {box}/><box frame="8" outside="1" {box}/>'
    write_text_file(
        tmp_path / "a.xml", f'<annotations><track label="bird">{shapes}</track></annotations>'
    )
    assert read_labels_by_stem(tmp_path) == {"frame_000007": [("bird", BOX)]}
