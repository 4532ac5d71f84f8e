import unicodedata

from linepatrol.data.loader import open_dataset, read_dataset
from support.label_writers import (
    BOX,
    NEST_LABELS,
    read_labels_by_stem,
    replace_in_file,
    write_labelme,
    write_photos,
    write_text_file,
    write_voc,
)


def test_renamed_label_file_matches_by_stored_windows_path(tmp_path):
    write_voc(tmp_path, NEST_LABELS)
    replace_in_file(tmp_path / "Annotations/a.xml", "old name.jpg", "D:\\巡检\\A.JPG")
    (tmp_path / "Annotations/a.xml").rename(tmp_path / "Annotations/0001.xml")
    assert read_labels_by_stem(tmp_path) == NEST_LABELS


def test_nfd_file_name_matches(tmp_path):
    write_voc(tmp_path, {"pylône": [("nest", BOX)]})
    photo = tmp_path / "JPEGImages/pylône.jpg"
    photo.rename(photo.with_name(unicodedata.normalize("NFD", "pylône.JPG")))
    assert [*read_labels_by_stem(tmp_path).values()] == [[("nest", BOX)]]


def test_same_file_name_in_many_directories(tmp_path):
    for line in range(4):
        for tower in range(4):
            write_photos(tmp_path / f"images/{line}/{tower}", ["DJI_0001"])
            write_text_file(
                tmp_path / f"labels/{line}/{tower}/DJI_0001.txt", f"{4 * line + tower} .5 .5 .1 .1"
            )
    write_text_file(
        tmp_path / "classes.txt", "\n".join(f"{a}/{b}" for a in range(4) for b in range(4))
    )
    photos = open_dataset(tmp_path).photos
    assert len(photos) == 16
    assert ["/".join(p.path.parts[-3:-1]) for p in photos] == [
        p.ground_truth.labels[0] for p in photos
    ]


def test_orphan_label_file_matches_no_other_photo(tmp_path):
    write_voc(tmp_path / "t1", {"a": [], "b": [], "lost": [("nest", BOX)], "stale": []})
    write_photos(tmp_path / "t2/JPEGImages", ["lost"])
    replace_in_file(tmp_path / "t1/Annotations/stale.xml", "old name", "b")
    for stem in ("lost", "stale"):
        (tmp_path / f"t1/JPEGImages/{stem}.jpg").unlink()
    assert [(p.file.name, p.kind) for p in read_dataset(tmp_path).issues] == [
        ("lost.xml", "missing_photo"),
        ("stale.xml", "missing_photo"),
        ("lost.jpg", "unlabelled_photo"),
    ]


def test_masks_and_same_stem_photos_cause_no_issue(tmp_path):
    write_voc(tmp_path / "t1", NEST_LABELS)
    write_photos(tmp_path / "t1/SegmentationClass", ["a"])
    write_labelme(tmp_path / "t2", NEST_LABELS)
    dataset = read_dataset(tmp_path)
    assert ([p.path.parent.name for p in dataset.photos], dataset.issues) == (
        ["JPEGImages", "images"],
        [],
    )
