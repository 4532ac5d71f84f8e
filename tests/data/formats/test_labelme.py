import json

from support.label_writers import BOX, read_labels_by_stem, write_photos, write_text_file


def test_shapes_become_boxes(tmp_path):
    write_photos(tmp_path, ["a"])
    shapes = [
        {"label": "nest", "points": [[10, 20], [30, 25], [20, 40]], "group_id": 0},
        {"label": "ring", "points": [[50, 50], [53, 54]], "shape_type": "circle"},
        {"label": "nest", "points": [[50, 80], [60, 90], [40, 85]], "group_id": 0},
        {"label": "wire", "points": [[0, 0], [99, 99]], "shape_type": "line"},
    ]
    write_text_file(tmp_path / "a.json", json.dumps({"shapes": shapes, "imageHeight": None}))
    assert read_labels_by_stem(tmp_path) == {"a": [("nest", BOX), ("ring", (45, 45, 55, 55))]}
