"""`evaluate` omits the photos that the model was trained or calibrated on."""

import json
import shutil

import onnx
import pytest
from PIL import Image, ImageOps

import linepatrol
from linepatrol import RefusedError
from linepatrol.data.merged_dataset import build_dataset_splits
from linepatrol.evaluation.photo_hashes import build_photo_history
from linepatrol.exporting.onnx_export import serialize_model
from linepatrol.model_io.model_card import DatasetAttribution, PhotoHistory
from linepatrol.model_io.registry import resolve_model_path
from support.label_writers import BOX, make_gps_exif, make_numbered_labels, write_voc


def write_model(path, card, **card_changes):
    graph = onnx.load(resolve_model_path("hardware"))
    path.write_bytes(serialize_model(graph, card.model_copy(update=card_changes)))
    return path


def evaluate_to_dict(dataset_directory, model_path, **options):
    evaluation = linepatrol.evaluate(dataset_directory, model_path, effort="fast", **options)
    return json.loads(evaluation.to_json())


def get_scored_names(dataset_directory, model_path):
    selection = linepatrol.evaluate(dataset_directory, model_path, effort="fast").scope.selection
    return sorted(photo.path.name for photo in selection.photos)


def get_validation_names(splits):
    return sorted(photo.path.name for photo in splits.validation_split)


@pytest.fixture
def dataset_directory(tmp_path):
    write_voc(tmp_path / "survey", make_numbered_labels("p", 20, "nest"))
    return tmp_path / "survey"


@pytest.fixture
def splits(dataset_directory):
    return build_dataset_splits([dataset_directory])


@pytest.fixture
def model_path(hardware_detector, splits, tmp_path):
    history = build_photo_history(splits, PhotoHistory())
    return write_model(
        tmp_path / "model.onnx", hardware_detector.card, format=2, photo_history=history
    )


@pytest.fixture
def format_1_model_path(hardware_detector, splits, tmp_path):
    """Return a model whose card has the dataset's name, training size and validation box count."""
    classes = [entry.model_dump() for entry in hardware_detector.card.classes]
    for entry in classes:
        box_count = len(splits.validation_split) if entry["name"] == "nest" else 0
        entry["standard"]["validation"]["boxes"] = box_count
    attribution = DatasetAttribution(
        name="survey", source="", terms="", synthetic=False, training_photos=len(splits.train_split)
    )
    card = hardware_detector.card.model_dump(exclude={"photo_history"})
    card = hardware_detector.card.model_validate(
        card | {"format": 1, "classes": classes, "data": [attribution]}
    )
    return write_model(tmp_path / "format-1.onnx", card)


def test_renamed_resized_geotagged_training_photos_are_omitted(
    dataset_directory, splits, model_path
):
    for path in dataset_directory.glob("JPEGImages/*"):
        image = Image.open(path).resize((150, 150)).resize((200, 100))
        image.save(path, exif=make_gps_exif(30, 120))
    for path in [*dataset_directory.glob("*/*")]:
        path.rename(path.with_name(f"new-{path.name}"))
    renamed_directory = dataset_directory.rename(dataset_directory.with_name("other"))

    expected_names = [f"new-{name}" for name in get_validation_names(splits)]
    assert get_scored_names(renamed_directory, model_path) == expected_names


def test_new_photos_are_scored_and_mirrored_copies_omitted(
    dataset_directory, splits, model_path, tmp_path
):
    write_voc(dataset_directory, {"added": [("nest", BOX)], "mirrored": [("nest", BOX)]})
    mirrored_image = ImageOps.mirror(Image.open(splits.train_split[0].path))
    mirrored_image.save(dataset_directory / "JPEGImages/mirrored.jpg")

    result = evaluate_to_dict(dataset_directory, model_path, out=tmp_path / "out")

    assert (result["split"], result["photos"], result["boxes"]) == ("held_out", 3, 3)
    assert result["training_overlap_check"] == "photo_hashes"
    reasons = sorted(entry["reason"] for entry in result["omitted"])
    assert reasons == ["calibration"] * 2 + ["duplicate"] + ["training"] * 16
    assert "16 used for training" in (tmp_path / "out/evaluation.html").read_text("utf-8")


def test_training_photos_in_validation_split_are_omitted(
    dataset_directory, splits, model_path, tmp_path
):
    shutil.copytree(dataset_directory, tmp_path / "resplit/val")
    assert get_scored_names(tmp_path / "resplit", model_path) == get_validation_names(splits)


def test_dataset_of_training_photos_is_refused_unless_included(
    dataset_directory, splits, model_path, tmp_path
):
    for photo in splits.validation_split:
        photo.path.unlink()
        photo.label_file.unlink()
    with pytest.raises(RefusedError, match=r"all 18 photos.*--include-training-photos"):
        linepatrol.evaluate(dataset_directory, model_path, out=tmp_path / "out")
    assert not (tmp_path / "out").exists()

    result = evaluate_to_dict(
        dataset_directory, model_path, include_training_photos=True, out=tmp_path / "out"
    )

    assert (result["photos"], result["training_photos_scored"]) == (18, 18)
    assert "include training photos" in (tmp_path / "out/evaluation.html").read_text("utf-8")


def test_unseen_dataset_is_scored_in_full(model_path, format_1_model_path, tmp_path):
    write_voc(tmp_path / "unseen", make_numbered_labels("p", 25, "nest"))
    for path in (model_path, format_1_model_path):
        result = evaluate_to_dict(tmp_path / "unseen", path)
        assert (result["split"], result["photos"], result["omitted"]) == ("all", 25, [])


@pytest.mark.parametrize("name", ["survey", "renamed"])
def test_format_1_card_reproduces_training_split(
    dataset_directory, splits, format_1_model_path, name
):
    dataset_directory = dataset_directory.rename(dataset_directory.with_name(name))
    assert get_scored_names(dataset_directory, format_1_model_path) == get_validation_names(splits)


def test_format_1_card_refuses_extended_dataset(dataset_directory, format_1_model_path):
    write_voc(dataset_directory, make_numbered_labels("q", 5, "nest"))
    with pytest.raises(RefusedError, match=r"16 photos of a dataset named 'survey'.* 25 photos"):
        linepatrol.evaluate(dataset_directory, format_1_model_path)
    result = evaluate_to_dict(dataset_directory, format_1_model_path, include_training_photos=True)
    assert result["training_photos_scored"] == 25


def test_bundled_model_refuses_its_training_directory(shared_directory):
    with pytest.raises(RefusedError, match="--include-training-photos"):
        linepatrol.evaluate(shared_directory / "data/defects/train")


def test_bundled_model_scores_unrelated_dataset_with_same_name(tmp_path):
    write_voc(tmp_path / "pasted", make_numbered_labels("p", 51, "nest"))
    result = evaluate_to_dict(tmp_path / "pasted", "hardware")
    assert (result["split"], result["photos"], result["omitted"]) == ("all", 51, [])


def test_bundled_model_refuses_renamed_training_photos(shared_directory, tmp_path):
    shutil.copytree(
        shared_directory / "data/pasted", tmp_path / "renamed", copy_function=shutil.copyfile
    )
    with pytest.raises(RefusedError, match="all 50 photos"):
        linepatrol.evaluate(tmp_path / "renamed", "hardware")
