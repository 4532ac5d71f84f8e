"""The generators of synthetic datasets."""

import cv2
import numpy as np
import pytest
from PIL import Image

from linepatrol.data.annotations import LabeledPhoto
from linepatrol.data.loader import open_dataset
from linepatrol.data.merged_dataset import build_dataset_splits
from linepatrol.media.image_io import read_photo
from linepatrol.structures.detections import Detections
from synthetic.datasets import DATASETS
from synthetic.scene import load_scene
from synthetic.sources import SourcePhotos


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    """Return one sky-blue photo per dataset, with a string of discs or an orange object."""
    directory = tmp_path_factory.mktemp("sources")

    def write_photo(label):
        pixels, boxes = np.full((200, 320, 3), (130, 160, 200), np.uint8), []
        if label == "insulator":
            for x in range(50, 280, 22):
                cv2.ellipse(pixels, ((x, 100), (14, 44), 0), (70, 30, 20), cv2.FILLED)
            boxes = [[40, 77, 280, 123]]
        elif label:
            cv2.ellipse(pixels, ((160, 100), (90, 80), 0), (250, 140, 20), cv2.FILLED)
            boxes = [[110, 55, 210, 145]]
        path = directory / f"photo-{label}.png"
        Image.fromarray(pixels).save(path)
        labels = [label] * len(boxes)
        return [
            LabeledPhoto(path, (320, 200), Detections.from_lists(labels, boxes), frozenset(labels))
        ]

    labels = dict.fromkeys(["defects", "fittings", "towers", "poles"], "insulator")
    labels |= dict.fromkeys(["skies", "streets", "birds", "wild-birds"], "")
    labels |= {"cranes": "crane", "flames": "flame", "machinery": "machinery", "smoke": "smoke"}
    return SourcePhotos({name: write_photo(label) for name, label in labels.items()})


@pytest.mark.parametrize(
    ("name", "expected_classes"),
    {
        "synthetic-insulators": {"insulator", "broken", "flashover", "missing_disc"},
        "synthetic-string-defects": {"broken", "missing_disc"},
        "synthetic-foreign-objects": {"foreign_object"},
        "synthetic-hazards": {"crane", "flame", "machinery", "smoke"},
        "plumes": {"smoke"},
    }.items(),
)
def test_scene_is_reproducible_and_its_new_boxes_show_changes(sources, name, expected_classes):
    file, repeated_file = (DATASETS[name].generate_scene(sources, 1) for _ in range(2))
    scene = file.scene
    np.testing.assert_array_equal(scene.pixels, repeated_file.scene.pixels)

    [photo] = sources.photos_by_dataset[file.name_prefix]
    original = load_scene(photo, scene.pixels.shape[1])
    old_count = len(original.boxes) if {*original.labels} <= scene.annotated_classes else 0
    assert {*scene.labels[old_count:]} <= expected_classes & scene.annotated_classes
    assert scene.boxes[old_count:]
    for box in scene.boxes[old_count:]:
        x0, y0, x1, y1 = box.clip(0).astype(int)
        assert np.abs(scene.pixels - original.pixels)[y0:y1, x0:x1].max() > 0.05


def test_night_scenes_are_dark_with_saturated_lights_and_label_only_flames(sources):
    dataset = DATASETS["synthetic-nights"]
    scenes = [dataset.generate_scene(sources, index).scene for index in range(6)]
    assert {label for scene in scenes for label in scene.labels} == {"flame"}
    assert not all(scene.boxes for scene in scenes)
    assert np.mean([np.median(scene.pixels) for scene in scenes]) < 0.3
    assert all(scene.pixels.max() > 0.9 for scene in scenes)


def test_written_dataset_declares_terms_and_coverage_of_each_photo(sources, tmp_path):
    generator = DATASETS["synthetic-foreign-objects"]
    generator.generate_files(sources, 4, tmp_path / "out")

    dataset = open_dataset(tmp_path / "out")
    assert dataset.manifest.synthetic
    assert "towers: MIT and CC BY 4.0" in dataset.manifest.terms
    assert {"insulator" in photo.annotated_classes for photo in dataset.photos} == {False, True}
    for photo in dataset.photos:
        scene = generator.generate_scene(sources, int(photo.path.stem[-5:])).scene
        assert photo.annotated_classes == scene.annotated_classes
        assert np.abs(read_photo(photo.path).pixels / 255 - scene.pixels).mean() < 0.02
        assert photo.ground_truth.labels.tolist() == scene.labels


def test_sources_exclude_calibration_and_validation_photos(rendered_dataset):
    sources = SourcePhotos.load(rendered_dataset.parent, [rendered_dataset.name])
    splits = build_dataset_splits([rendered_dataset])
    [photos] = sources.photos_by_dataset.values()
    assert [photo.path for photo in photos] == [photo.path for photo in splits.train_split]
    assert len(photos) < len(splits.photos)
