from linepatrol.data.loader import open_dataset
from support.label_writers import BOX, NEST_LABELS, read_labels_by_stem, replace_in_file, write_coco


def test_polygon_without_bbox(tmp_path):
    write_coco(tmp_path, NEST_LABELS)
    polygons = '"bbox": [], "segmentation": [[10, 20, 30, 25, 20, 40], [50, 80, 60, 90, 40, 85]]'
    replace_in_file(tmp_path / "labels.json", '"bbox": [10, 20, 50, 70]', polygons)
    assert read_labels_by_stem(tmp_path) == NEST_LABELS


def test_float_ids_and_nonstandard_values(tmp_path):
    write_coco(tmp_path, {"a": [("nest", BOX)]})
    replace_in_file(
        tmp_path / "labels.json", '"image_id": 0', '"area": -1, "attributes": [], "image_id": 0.0'
    )
    [photo] = open_dataset(tmp_path).photos
    assert (photo.ground_truth.labels.tolist(), photo.areas.tolist()) == (["nest"], [50 * 70])
