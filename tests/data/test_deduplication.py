import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageEnhance, ImageOps

import linepatrol
from linepatrol import RefusedError
from linepatrol.data.merged_dataset import build_dataset_splits
from linepatrol.media.perceptual_hash import compare_perceptual_hashes, compute_perceptual_hash
from support.label_writers import (
    BOX,
    make_numbered_labels,
    make_test_image,
    replace_in_file,
    write_voc,
)

BILINEAR = Image.Resampling.BILINEAR


def replace_photo(directory, stem, image):
    image.save(directory / f"JPEGImages/{stem}.jpg")
    replace_in_file(directory / f"Annotations/{stem}.xml", "<width>200", "<width>0")


@pytest.fixture
def two_split_dataset(tmp_path):
    write_voc(tmp_path / "train", make_numbered_labels("t", 4, "nest"))
    write_voc(tmp_path / "val", make_numbered_labels("v", 3, "nest"))
    return tmp_path


@given(st.integers(0, 99), st.floats(0, 360), st.booleans(), st.booleans())
def test_perceptual_hash_detects_rotation_and_mirroring(seed, angle, expand, is_mirrored):
    image = make_test_image(str(seed), (240, 160))
    copy = (ImageOps.mirror(image) if is_mirrored else image).rotate(angle, BILINEAR, expand)
    original, *others = (
        compute_perceptual_hash(np.asarray(i))
        for i in (image, copy, make_test_image(f"other {seed}"))
    )

    copy_similarity, unrelated_similarity = compare_perceptual_hashes(original, others)

    assert copy_similarity.correlation > 0.9 > 0.5 > unrelated_similarity.correlation
    assert copy_similarity.is_mirrored == is_mirrored
    assert is_mirrored or copy_similarity.rotation_degrees == pytest.approx(
        min(angle, 360 - angle), abs=2
    )


@pytest.mark.parametrize(
    ("transform", "expected_description"),
    [
        (lambda image: ImageOps.mirror(image).resize((130, 130)), "a mirrored copy"),
        (lambda image: image.rotate(90, expand=True), "a rotated copy"),
        (lambda image: image.rotate(-15, BILINEAR), "a rotated copy"),
        (lambda image: ImageEnhance.Brightness(image.convert("L")).enhance(0.5), "copy"),
    ],
)
def test_duplicate_is_reported_and_excluded_from_validation(
    two_split_dataset, caplog, transform, expected_description
):
    original = two_split_dataset / "train/JPEGImages/t002.jpg"
    replace_photo(two_split_dataset / "val", "v001", transform(Image.open(original)))

    [issue] = linepatrol.check_data(two_split_dataset, out=None).problems
    validation = build_dataset_splits([two_split_dataset]).validation_split

    assert (issue.file.name, issue.severity) == ("v001.jpg", "error")
    assert f"{expected_description} of {original}" in issue.message
    assert [photo.path.stem for photo in validation] == ["v000", "v002"]
    assert "1 of 3 validation photos are copies" in caplog.text


def test_fixed_camera_frames_and_blank_photos_are_not_duplicates(tmp_path):
    for split, box in (("train", BOX), ("val", (120, 20, 170, 90))):
        write_voc(tmp_path / split, {"still": [("bird", box)], "blank": []})
        view = make_test_image("camera")
        view.paste("white", (box[0] + 20, 50, box[0] + 26, 56))
        replace_photo(tmp_path / split, "still", view)
        replace_photo(tmp_path / split, "blank", Image.new("RGB", (200, 100), "grey"))
    assert linepatrol.check_data(tmp_path, out=None).problems == []


def test_sparse_images_are_not_rotated_duplicates():
    skies = [Image.new("RGB", (200, 200), "skyblue") for _ in range(2)]
    skies[0].paste("black", (140, 90, 160, 110))
    skies[1].paste("black", (88, 42, 112, 60))
    first, second = (compute_perceptual_hash(np.asarray(sky)) for sky in skies)
    other, same = compare_perceptual_hashes(first, [second, first])
    assert (other.correlation > 0.8, other.is_duplicate, same.is_duplicate) == (True, False, True)


def test_truncated_photo_is_rejected_before_training(two_split_dataset):
    photo = two_split_dataset / "val/JPEGImages/v001.jpg"
    photo.write_bytes(photo.read_bytes()[:-100])
    with pytest.raises(RefusedError, match=r"v001\.jpg: Image is corrupt"):
        build_dataset_splits([two_split_dataset])
