import pytest
from PIL import ExifTags, Image, ImageOps

from support.label_writers import (
    BOX,
    NEST_LABELS,
    make_test_image,
    read_issue_kinds,
    read_labels_by_stem,
    write_coco,
    write_text_file,
    write_voc,
    write_yolo,
)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("writer", [write_voc, write_yolo])
def test_labels_ignore_exif_orients_boxes(tmp_path, writer, orientation):
    writer(tmp_path, NEST_LABELS)
    stored = Image.new("L", (200, 100))
    stored.paste(255, BOX)
    stored.getexif()[ExifTags.Base.Orientation] = orientation
    stored.save(next(tmp_path.rglob("a.jpg")), "PNG", exif=stored.getexif())
    is_detectable = writer is write_voc and orientation > 4
    assert read_issue_kinds(tmp_path) == (["wrong_orientation"] if is_detectable else [])

    write_text_file(tmp_path / "dataset.toml", "labels_ignore_exif = true")
    assert read_labels_by_stem(tmp_path) == {
        "a": [("nest", ImageOps.exif_transpose(stored).getbbox())]
    }


@pytest.mark.parametrize(
    ("box", "kinds"), [((5, 5, 90, 190), []), ((5, 5, 190, 90), ["wrong_orientation"])]
)
def test_orientation_is_inferred_from_boxes_without_size(tmp_path, box, kinds):
    write_coco(tmp_path, {"a": [("nest", box)]})
    image = make_test_image("a")
    image.getexif()[ExifTags.Base.Orientation] = 6
    image.save(tmp_path / "images/a.jpg", exif=image.getexif())
    assert read_issue_kinds(tmp_path) == kinds
