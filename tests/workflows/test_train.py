"""The `train` workflow: starting, stopping, resuming and exporting."""

import json
import shutil
import subprocess
import sys
import time

import numpy as np
import pytest
import torch
from PIL import Image
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import linepatrol
import scenes
from linepatrol import RefusedError
from linepatrol.inference.backends.onnxruntime import OnnxRuntimeBackend
from linepatrol.inference.detector import load_model
from linepatrol.inference.predictor import preprocess_photo
from linepatrol.media.image_io import read_photo
from linepatrol.model_io.model_card import ParityMetrics
from linepatrol.model_io.weights import load_weights
from linepatrol.modeling.export_wrapper import ExportWrapper
from linepatrol.training import train_step, trainer, training_run
from linepatrol.training.checkpoint import load_checkpoint
from linepatrol.training.recipe import Recipe
from support.label_writers import (
    make_numbered_labels,
    make_test_image,
    write_photos,
    write_text_file,
    write_voc,
)

TINY_RECIPE = Recipe(
    pretrained=False, input_size=128, mosaic_wh=(96, 96), finish_wh=(128, 96), batch_size=4
)
TRAINING_SCRIPT = """
import sys, linepatrol
from linepatrol.training import recipe, trainer
trainer._CHECKPOINT_INTERVAL_SECONDS = 0
tiny_recipe = recipe.Recipe.model_validate_json(sys.argv[3])
def print_progress(stage, *_):
    if stage != "Checking":
        print(flush=True)
linepatrol.train(*sys.argv[1:3], epochs=8, recipe=tiny_recipe, progress=print_progress)
"""


@pytest.fixture(scope="module")
def fine_tuned(run_cli, rendered_dataset, flight_directory, tmp_path_factory):
    """Fine-tune the bundled model on a dataset that renames `nest` to an unknown class."""
    directory = tmp_path_factory.mktemp("fine-tuned")
    shutil.copytree(rendered_dataset, directory / "set")
    for path in directory.glob("set/annotations/*"):
        write_text_file(path, path.read_text().replace("nest", "鸟巢"))
    write_text_file(directory / "classes.toml", '[classes."鸟巢"]\nrole = "hazard"')
    write_photos(directory / "fields", ["a"])
    (directory / "fields/val").mkdir()
    # It shows a nest, which only the retained network detects under that name.
    shutil.copy(flight_directory / "tower-2/RENDER_0004.jpg", directory / "fields/val/b.jpg")
    write_text_file(directory / "recipe.toml", "batch_size = 6\n[augmentation]\nmirror = 0")
    options = "--recipe recipe.toml --from hardware --classes classes.toml --background fields"
    scenes.write_dataset(directory / "other-grid", 3, size_wh=(640, 480), first_seed=2000)
    options += " --unseen other-grid"
    result = run_cli(
        "train", "set", "--out", "run", "--epochs", 10, *options.split(), cwd=directory
    )
    assert result.returncode == 0, result.stderr
    return directory / "run"


@pytest.fixture
def train(monkeypatch, rendered_dataset):
    """Return a function that trains a tiny run and skips the export, which takes far longer."""
    monkeypatch.setattr(training_run, "export_model", lambda *_: None)

    def run_training(out, data=rendered_dataset, recipe=TINY_RECIPE, **options):
        linepatrol.train(data, out, recipe=recipe, **options)
        return load_checkpoint(out)

    return run_training


def test_fine_tuning_inherits_metadata_and_detects_objects(
    fine_tuned, flight_directory, hardware_detector
):
    detector = linepatrol.load(fine_tuned)

    class_metadata = {entry.name: entry.meaning for entry in detector.card.classes}
    assert set(class_metadata) == {*hardware_detector.thresholds, "鸟巢"}
    assert (class_metadata["broken"].parent, class_metadata["鸟巢"].role) == ("insulator", "hazard")
    assert {"set", "fields", "defects"} <= {attribution.name for attribution in detector.card.data}
    assert all(entry.standard.threshold_is_default for entry in detector.card.classes[:6])
    assert "insulator" in detector(flight_directory / "tower-1/RENDER_0001.jpg").labels


def test_card_reflects_recipe_and_validation_backgrounds(fine_tuned):
    card = linepatrol.load(fine_tuned).card
    assert not card.learnt_mirrored
    assert card.get_image_level_metrics("thorough").false_on_backgrounds.photos == 1
    [fields] = [attribution for attribution in card.data if attribution.name == "fields"]
    assert (fields.background, fields.training_photos) == (True, 1)


def test_false_findings_on_the_card_include_retained_classes(fine_tuned):
    detector = linepatrol.load(fine_tuned)
    labels = detector.detect_path(fine_tuned.parent / "fields/val/b.jpg").labels.tolist()
    findings = [label for label in labels if detector.card.class_metadata[label].is_finding]
    assert "nest" in findings
    assert detector.card.acceptance["standard"].false_on_backgrounds.count == len(findings)


def test_evaluate_scores_only_card_validation_photos(fine_tuned):
    evaluation = linepatrol.evaluate(fine_tuned.parent / "set", fine_tuned)
    card = linepatrol.load(fine_tuned).card
    assert evaluation.photos == 2
    for entry in card.classes[:6]:  # The others have the figures of the starting model.
        assert evaluation.summary.classes[entry.name].boxes == entry.standard.validation.boxes


def test_card_has_the_metrics_that_evaluate_gives_on_an_unseen_source(fine_tuned):
    card = linepatrol.load(fine_tuned).card
    [source] = card.unseen
    expected = linepatrol.evaluate(fine_tuned.parent / "other-grid", fine_tuned).summary.classes
    assert (source.name, source.classes["insulator"].photos) == ("other-grid", 3)
    assert source.classes["insulator"].ap50 == pytest.approx(expected["insulator"].ap50, abs=1e-3)
    assert "other-grid" not in {attribution.name for attribution in card.data}


def test_unseen_source_without_usable_photos_is_refused_before_training(train, tmp_path, caplog):
    write_voc(tmp_path / "set", make_numbered_labels("a", 4, "kite"))
    write_voc(tmp_path / "other", make_numbered_labels("b", 2, "bird"))
    for name in ("set", "other"):
        with pytest.raises(RefusedError, match="has no unseen photo with a box"):
            train(tmp_path / "run", data=tmp_path / "set", unseen=tmp_path / name, epochs=1)
    assert "4 of the 4 photos of --unseen" in caplog.text
    assert not (tmp_path / "run").exists()


def test_card_has_photo_hashes_but_no_names(fine_tuned, hardware_detector):
    card = linepatrol.load(fine_tuned).card
    card_json, history = card.model_dump_json(), card.photo_history
    inherited_count = len(hardware_detector.card.photo_history.hashes["training"])
    assert (card.format, len(history.hashes["training"])) == (4, inherited_count + 17)
    assert {attribution.name for attribution in history.unhashed_data} == {"everyday", "rendered"}
    assert "scene-0" not in card_json
    assert str(fine_tuned.parent) not in card_json


def test_base_model_training_photos_are_excluded_from_validation(
    fine_tuned, train, tmp_path, caplog
):
    for split in ("train", "val"):
        shutil.copytree(fine_tuned.parent / "set", tmp_path / "set" / split)
    for path in tmp_path.glob("set/train/images/*"):
        make_test_image(path.name, (640, 480)).save(path)
    options = {"start_from": fine_tuned, "drop_classes": True, "epochs": 1}
    state, _ = train(tmp_path / "run", data=tmp_path / "set", **options)
    assert "has seen 18 of the 20 validation photos" in caplog.text
    assert state.plan.inherited_photo_history == linepatrol.load(fine_tuned).card.photo_history


def test_run_writes_curves_and_model_without_local_paths(fine_tuned):
    tags = EventAccumulator(str(fine_tuned / "tensorboard")).Reload().Tags()["scalars"]
    assert {"loss/classes", "loss/boxes", "held_out/AP50", "held_out/AP"} <= set(tags)
    assert Image.open(fine_tuned / "curves.png").width > 500
    assert b".py" not in (fine_tuned / "model.onnx").read_bytes()[:20_000]
    assert sys.prefix.encode() not in (fine_tuned / "model.onnx").read_bytes()


@pytest.mark.slow
def test_failed_int8_parity_keeps_float32(rendered_dataset, tmp_path):
    trained = linepatrol.train(rendered_dataset, tmp_path, epochs=1, recipe=TINY_RECIPE)
    assert trained.card.int8_agreement == ParityMetrics(
        boxes=0, mean_iou=0, mean_score_difference=0
    )
    assert linepatrol.load(trained.path).card.precision == "float32"
    assert b"QuantizeLinear" not in trained.path.read_bytes()


def test_fine_tuning_keeps_covered_class_without_boxes(train, tmp_path, hardware_detector):
    write_voc(tmp_path / "set", make_numbered_labels("p", 4, "insulator"))
    write_text_file(tmp_path / "set/dataset.toml", 'covers = ["Broken", "kite"]')
    options = {"data": tmp_path / "set", "start_from": "hardware", "epochs": 1}
    options["drop_classes"] = True
    state, _ = train(tmp_path / "run", **options)
    assert [*state.plan.classes] == ["broken", "insulator"]
    assert state.plan.recipe.frozen.learning_rate == 1e-4
    assert state.plan.inherited_thresholds["standard"] == hardware_detector.thresholds
    assert train(tmp_path / "run", resume=True, **options)[0].plan == state.plan


def test_keeping_classes_at_another_input_size_is_refused(train, tmp_path):
    write_voc(tmp_path / "set", make_numbered_labels("p", 4, "Insulator"))
    with pytest.raises(RefusedError, match=r"is 128, .*640 to keep broken, .*--drop-classes"):
        train(tmp_path / "run", data=tmp_path / "set", start_from="hardware", epochs=1)
    assert not (tmp_path / "run").exists()


def test_fine_tuning_keeps_the_outputs_of_classes_that_the_data_lacks(fine_tuned):
    image = np.random.default_rng(0).integers(256, size=(96, 160, 3), dtype=np.uint8)
    (old_backend, old_card), (backend, card) = (
        load_model(model, "onnxruntime") for model in ("hardware", fine_tuned)
    )
    (old_boxes, old_scores), (boxes, scores) = old_backend(image), backend(image)
    count, old_names, names = len(old_boxes), [*old_card.class_metadata], [*card.class_metadata]
    np.testing.assert_array_equal(boxes[count:], old_boxes)
    old_index, index = old_names.index("nest"), names.index("nest")
    np.testing.assert_array_equal(scores[count:, index], old_scores[:, old_index])
    assert not scores[:count, index].any()
    assert not scores[count:, names.index("insulator")].any()
    assert card.classes[index] == old_card.classes[old_index]
    assert ExportWrapper(load_weights(fine_tuned / "model.onnx")[0]).run_inference(image)[
        1
    ].shape == (2 * count, len(names))


def test_learning_rate_that_unlearns_classes_is_refused(train, hardware_detector, tmp_path, caplog):
    write_voc(tmp_path / "set", make_numbered_labels("p", 4, "insulator"))
    write_text_file(
        tmp_path / "set/dataset.toml", f"covers = {json.dumps([*hardware_detector.thresholds])}"
    )
    options = {"data": tmp_path / "set", "start_from": "hardware", "epochs": 1}
    with pytest.raises(RefusedError, match=r"box of broken, .*learning_rate of 0\.01\."):
        train(tmp_path / "run", recipe=TINY_RECIPE.apply_overrides(learning_rate=0.01), **options)

    state, _ = train(tmp_path / "run", **options)

    assert [*state.plan.classes] == [*hardware_detector.thresholds]
    assert "No validation photo has a box of broken" in caplog.text


def test_killed_run_resumes_to_identical_weights(train, rendered_dataset, tmp_path):
    killed_directory = tmp_path / "killed"
    command = [
        sys.executable,
        "-c",
        TRAINING_SCRIPT,
        rendered_dataset,
        killed_directory,
        TINY_RECIPE.model_dump_json(),
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        for _ in range(5):
            process.stdout.readline()
        process.kill()
    assert 5 <= load_checkpoint(killed_directory)[0].step < 32

    state, resumed = train(killed_directory, resume=True)
    _, uninterrupted = train(tmp_path / "unbroken", epochs=8)

    assert state.step == 32
    torch.testing.assert_close(resumed, uninterrupted, rtol=0, atol=0)


def test_time_budget_completes_schedule(train, tmp_path, monkeypatch):
    seconds = iter(range(10**6))
    monkeypatch.setattr(time, "monotonic", lambda: next(seconds))
    monkeypatch.setattr(trainer, "_CHECKPOINT_INTERVAL_SECONDS", 10**6)
    state, _ = train(tmp_path, minutes=3)
    assert 120 <= state.seconds < 180
    assert state.curves["learning_rate"][-1][1] < 0.05 * TINY_RECIPE.learning_rate


def test_non_finite_loss_stops_run_and_keeps_checkpoint(train, tmp_path):
    with pytest.raises(
        RefusedError, match=r"step \d+ on a non-finite loss: the outputs overflowed"
    ):
        train(tmp_path, recipe=TINY_RECIPE.model_copy(update={"learning_rate": 1e30}))
    assert all(tensor.isfinite().all() for tensor in load_checkpoint(tmp_path)[1].values())


def test_fine_tuning_with_backgrounds_resumes(train, tmp_path):
    write_photos(tmp_path / "fields", ["a"])
    options = {"start_from": "hardware", "drop_classes": True, "background": tmp_path / "fields"}
    first, _ = train(tmp_path / "run", epochs=1, **options)
    assert train(tmp_path / "run", epochs=2, resume=True, **options)[0].step > first.step


def test_existing_run_requires_resume_and_same_data(train, rendered_dataset, tmp_path):
    train(tmp_path / "run", epochs=1)
    with pytest.raises(RefusedError, match="add --resume"):
        train(tmp_path / "run", epochs=1)

    moved_dataset = shutil.copytree(rendered_dataset, tmp_path / "moved")
    assert train(tmp_path / "run", data=moved_dataset, resume=True, epochs=2)[0].step == 8
    (moved_dataset / "annotations/scene-000.xml").unlink()
    with pytest.raises(RefusedError, match="other photos or labels"):
        train(tmp_path / "run", data=moved_dataset, resume=True)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"minutes": 1, "epochs": 1}, "only one"),
        ({"minutes": 0}, "above 0"),
        ({"device": "tpu"}, "Unknown device 'tpu'"),
        ({"start_from": "nothing"}, "no such model"),
        ({"recipe": "nothing.toml"}, "neither a file nor a preset"),
        ({"classes": "nothing.toml"}, "no such file"),
    ],
)
def test_refused_run_creates_no_directory(train, tmp_path, options, cause):
    with pytest.raises(RefusedError, match=cause):
        train(tmp_path / "run", **options)
    assert not (tmp_path / "run").exists()


def test_non_empty_output_directory_is_refused(train, tmp_path):
    write_text_file(tmp_path / "model.onnx", "user data")
    with pytest.raises(RefusedError, match="Choose another --out"):
        train(tmp_path, resume=True)


def test_added_loss_term_is_optimized_and_logged_by_name(train, tmp_path, monkeypatch):
    compute_losses = train_step.compute_detection_losses

    def add_feature_loss(predictions, *arguments):
        feature_loss = predictions.features.neck[0].float().square().mean()
        return compute_losses(predictions, *arguments) | {"features": feature_loss}

    _, baseline_tensors = train(tmp_path / "baseline", epochs=1)
    monkeypatch.setattr(train_step, "compute_detection_losses", add_feature_loss)
    state, tensors = train(tmp_path / "run", epochs=1)

    assert {"loss/classes", "loss/boxes", "loss/features"} <= state.curves.keys()
    key = "network/neck.enter_8.0.weight"
    assert not tensors[key].equal(baseline_tensors[key])


@pytest.mark.slow
def test_timm_backbone_trains_resumes_exports_and_fine_tunes(
    rendered_dataset, flight_directory, tmp_path, request
):
    recipe = TINY_RECIPE.apply_overrides(network={"backbone": "resnet10t"}, try_int8=False)
    trained = linepatrol.train(rendered_dataset, tmp_path / "run", epochs=1, recipe=recipe)
    image = preprocess_photo(read_photo(flight_directory / "tower-1/RENDER_0001.jpg"), 128)
    _, expected_scores = ExportWrapper(load_weights(trained.path)[0]).run_inference(image)
    _, scores = OnnxRuntimeBackend(trained.path.read_bytes())(image)
    np.testing.assert_allclose(scores, expected_scores, rtol=0.05, atol=1e-4)

    train = request.getfixturevalue("train")  # Only now, because it disables the export.
    assert train(tmp_path / "run", epochs=2, resume=True)[0].step == 8
    state, _ = train(tmp_path / "tuned", start_from=trained.path, epochs=1)
    assert (state.plan.recipe.network.backbone, state.plan.freeze_stem) == ("resnet10t", True)


def test_distillation_credits_the_teacher_and_resumes_without_it(
    train, hardware_detector, rendered_dataset, tmp_path
):
    write_photos(tmp_path / "streets", ["a", "b"])
    write_text_file(tmp_path / "streets/dataset.toml", "unlabelled = true")
    data = [rendered_dataset, tmp_path / "streets"]
    recipe = TINY_RECIPE.apply_overrides(augmentation={"permute_channels": 0.5, "greyscale": 0.5})
    state, tensors = train(tmp_path / "run", data, recipe, teacher="hardware", epochs=1)

    card = hardware_detector.card
    assert "distilled from the model hardware" in state.plan.start
    assert {*card.data} == {*state.plan.inherited_data}
    assert state.plan.inherited_photo_history.hashes == card.get_photo_history().hashes
    assert state.plan.classes["broken"].parent == "insulator"
    assert {"loss/teacher_features", "loss/teacher_classes", "loss/teacher_boxes"} < {*state.curves}

    _, resumed_tensors = train(tmp_path / "run", data, resume=True, epochs=2)
    assert not resumed_tensors["adapters/0.weight"].equal(tensors["adapters/0.weight"])


def test_keep_best_exports_the_weights_of_the_best_evaluation(train, tmp_path, monkeypatch):
    recipe, exported = TINY_RECIPE.apply_overrides(keep_best=True, batch_size=16), []
    monkeypatch.setattr(training_run, "export_model", lambda network, *_: exported.append(network))
    for epochs, ap in enumerate([0.2, 0.6, 0.4], start=1):
        monkeypatch.setattr(trainer, "compute_average_precision", lambda _, ap=ap: np.full(10, ap))
        train(tmp_path / "run", recipe=recipe, epochs=epochs, resume=True)
    first, best, last = (network.head.levels[0].classes.weight for network in exported)
    assert (best.equal(first), best.equal(last)) == (False, True)
