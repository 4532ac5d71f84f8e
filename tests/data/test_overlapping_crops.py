import cv2
import numpy as np
import pytest
from PIL import Image

import linepatrol
from linepatrol.data.merged_dataset import build_dataset_splits
from support.label_writers import write_text_file


def make_scene(seed):
    rng, pixels = np.random.default_rng(seed), np.full((400, 800, 3), 128, np.uint8)
    for _ in range(500):
        corners = (rng.uniform(0, (800, 400)) + rng.normal(0, 20, (3, 2))).astype(np.int32)
        cv2.fillPoly(pixels, [corners], rng.integers(0, 255, 3).tolist())
    return Image.fromarray(pixels)


def write_images(directory, images_by_name):
    write_text_file(directory / "classes.txt", "nest")
    for name, image in images_by_name.items():
        write_text_file(directory / f"{name}.txt", "0 0.5 0.5 0.1 0.1")
        image.save(directory / f"{name}.jpg")


@pytest.mark.parametrize(
    ("window", "side", "expected"),
    [((80, 0, 480, 400), 400, 0.8), ((240, 0, 640, 400), 600, 0.4), ((50, 70, 330, 350), 280, 1)],
)
def test_crops_across_splits_are_a_leak(tmp_path, window, side, expected):
    scene = make_scene(0)
    crop = scene.crop(window).resize((side, side))
    write_images(tmp_path, {"train/a": scene.crop((0, 0, 400, 400)), "val/b": crop})

    result = linepatrol.check_data(tmp_path, None)

    assert [issue.kind for issue in result.problems] == ["copy_across_parts"]
    assert result.copies[0].overlap_fraction == pytest.approx(expected, abs=0.02)


def test_shared_object_in_different_scenes_is_no_leak(tmp_path):
    first, second, logo = make_scene(0), make_scene(1), make_scene(2).crop((0, 0, 300, 200))
    first.paste(logo, (100, 100))
    second.paste(logo, (200, 120))
    write_images(tmp_path, {"train/a": first, "val/b": second})
    assert linepatrol.check_data(tmp_path, None).problems == []


def test_split_keeps_crops_together(tmp_path):
    images = {
        f"{prefix}-{'abcd'[seed]}": make_scene(seed).crop((left, 0, left + 400, 400))
        for seed in range(4)
        for prefix, left in (("left", 0), ("right", 120))
    }
    write_images(tmp_path / "source", images)
    result = linepatrol.split_data(tmp_path / "source", tmp_path / "out", ratio="1:1")
    assert len({(photo.path.stem[-1], photo.split) for photo in result.photos}) == 4


def test_training_excludes_validation_crops(tmp_path, caplog):
    scene = make_scene(0)
    left, right = (scene.crop((x, 0, x + 400, 400)) for x in (0, 120))
    write_images(tmp_path, {"train/a": left, "val/b": right, "val/c": make_scene(1)})

    splits = build_dataset_splits([tmp_path])

    assert [photo.path.stem for photo in splits.photos] == ["a", "c"]
    assert "70% overlap" in caplog.text
