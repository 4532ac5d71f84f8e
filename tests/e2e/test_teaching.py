"""Teaching a bundled model a new class, and using the result, with a tiny encoder."""

import numpy as np
import onnx
import pytest
from typer.testing import CliRunner

import linepatrol
from linepatrol import RefusedError
from linepatrol.cli.app import app
from linepatrol.inference.detector import load_model
from linepatrol.media.image_io import read_photo
from linepatrol.model_io.onnx_file import read_model_card
from linepatrol.model_io.weights import load_weights
from linepatrol.modeling.detectors.taught import FeatureExtractor
from linepatrol.modeling.export_wrapper import ExportWrapper
from linepatrol.structures.box_ops import compute_box_iou
from linepatrol.structures.class_metadata import ClassMetadata
from linepatrol.teaching import branch_export, branch_fitting
from linepatrol.teaching.result import TeachingResult
from support.run_helpers import load_findings
from support.teaching_helpers import use_tiny_head_source, write_square_dataset, write_square_photo

IMAGE = np.random.default_rng(0).integers(256, size=(96, 160, 3), dtype=np.uint8)


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("teaching")
    with pytest.MonkeyPatch.context() as monkeypatch:
        use_tiny_head_source(monkeypatch, directory)
        yield directory


@pytest.fixture(scope="module")
def taught(directory):
    dataset = write_square_dataset(directory / "data", range(6))
    write_square_photo(dataset / "unlabelled.png", 10)
    classes = {"Kite": ClassMetadata(role="hazard")}
    return linepatrol.teach(dataset, directory / "model", classes=classes, minutes=30)


def test_result_has_cross_validated_figure_and_proposal(taught, directory):
    [kite] = taught.classes
    assert (kite.name, kite.is_new, kite.role) == ("Kite", True, "hazard")
    assert (kite.training_photos, kite.training_boxes) == (6, 12)
    assert (kite.cross_validation.photos, kite.cross_validation.boxes) == (6, 12)
    assert [proposal.path.name for proposal in taught.proposals] == ["unlabelled.png"]
    stored = (directory / "model" / "teaching.json").read_text()
    assert TeachingResult.model_validate_json(stored) == taught


def test_new_class_yields_findings_on_another_photo(taught, tmp_path):
    boxes = write_square_photo(tmp_path / "flight" / "photo.png", 20)
    linepatrol.inspect(tmp_path / "flight", tmp_path / "run", model=taught.path, effort="fast")
    kites = [f.box for f in load_findings(tmp_path / "run").values() if f.label == "Kite"]
    assert (compute_box_iou(np.array(boxes), np.array(kites)).max(axis=1) > 0.5).all()


def test_old_classes_keep_their_outputs_and_card_entries(taught):
    old_backend, old_card = load_model("hardware", "onnxruntime")
    backend, card = load_model(taught.path, "onnxruntime")
    (old_boxes, old_scores), (boxes, scores) = old_backend(IMAGE), backend(IMAGE)
    count = len(old_boxes)
    np.testing.assert_array_equal(boxes[:count], old_boxes)
    np.testing.assert_array_equal(scores[:count, :-1], old_scores)
    assert not scores[count:, :-1].any()
    assert card.classes[:-1] == old_card.classes


def test_old_classes_keep_their_detections_at_standard_effort(taught, flight_directory):
    pixels = read_photo(flight_directory / "tower-1/RENDER_0001.jpg").pixels.copy()
    for x in range(100, 1300, 200):
        pixels[100:170, x : x + 70] = (230, 20, 20)
    before, after = (
        linepatrol.load(model, runtime="onnxruntime", min_score=0.02)(pixels)
        for model in ("hardware", taught.path)
    )
    is_old = after.labels != "Kite"
    assert 0 < len(before) < len(after)
    np.testing.assert_allclose(after.scores[is_old], before.scores, rtol=1e-5)
    np.testing.assert_allclose(after.xyxy[is_old], before.xyxy, rtol=1e-5)


def test_weights_file_matches_the_graph(taught):
    boxes, scores = load_model(taught.path, "onnxruntime")[0](IMAGE)
    wrapper = ExportWrapper(load_weights(taught.path)[0])
    expected_boxes, expected_scores = wrapper.run_inference(IMAGE)
    count = len(boxes) // 2  # The base network's half is INT8.
    np.testing.assert_allclose(boxes[count:], expected_boxes[count:], rtol=0.02, atol=0.5)
    np.testing.assert_allclose(scores[count:], expected_scores[count:], rtol=0.05, atol=1e-5)


def test_second_round_reuses_features_and_graph(taught, directory, tmp_path, monkeypatch):
    monkeypatch.delattr(FeatureExtractor, "forward")
    monkeypatch.delattr(branch_export, "export_to_onnx")
    arguments = ["teach", directory / "data", "--from", directory / "model", "--out", tmp_path]
    result = CliRunner().invoke(app, [*map(str, arguments)], catch_exceptions=False)

    assert "Too few photos for a figure: Kite." in result.stdout  # It has seen them all.
    assert "unlabelled.png" in result.stdout
    assert read_model_card(tmp_path / "model.onnx").classes == read_model_card(taught.path).classes
    first, second = (
        onnx.load(path, load_external_data=False).graph
        for path in (taught.path, tmp_path / "model.onnx")
    )
    assert second.node == first.node
    assert second.initializer != first.initializer


def test_large_class_gets_a_half_scale_head_that_later_rounds_keep(directory, tmp_path):
    dataset = write_square_dataset(tmp_path / "data", range(2))
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(branch_fitting, "_MIN_HALF_SCALE_AREA_PX", 31**2)
        linepatrol.teach(dataset, tmp_path / "first", minutes=30)
    path = linepatrol.teach(dataset, tmp_path / "second", start_from=tmp_path / "first").path

    network, _ = load_weights(path)
    assert network.spec.half_scale_classes == ["kite"]
    boxes, _ = load_model(path, "onnxruntime")[0](IMAGE)
    expected_boxes, _ = ExportWrapper(network).run_inference(IMAGE)
    count = 8 * 12 + 4 * 6 + 2 * 3  # The pooled token grid of 3 x 5 is padded to 4 x 6.
    np.testing.assert_allclose(boxes[-count:], expected_boxes[-count:], rtol=0.02, atol=1)


def test_weights_of_format_3_have_full_scale_heads(taught):
    spec = load_weights(taught.path)[0].spec
    stored = spec.model_dump_json(exclude={"half_scale_classes"})
    assert type(spec).model_validate_json(stored) == spec


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"minutes": 0}, "--minutes is 0"),
        ({"only": "balloon"}, "--only names 'balloon'.*: kite"),
        ({"start_from": "missing"}, "no such model"),
        ({"rename": {"kite": ""}}, "no box and no review decision"),
    ],
)
def test_invalid_request_writes_nothing(tmp_path, options, message):
    dataset = write_square_dataset(tmp_path / "data", [0])
    with pytest.raises(RefusedError, match=message):
        linepatrol.teach(dataset, tmp_path / "model", **options)
    assert [path.name for path in tmp_path.iterdir()] == ["data"]


@pytest.mark.slow
def test_export_agrees_with_torch(taught, tmp_path):
    assert [file.is_close for file in linepatrol.export(tmp_path, taught.path)] == [True, True]
    assert "Kite" in linepatrol.load(tmp_path).thresholds


@pytest.mark.slow
def test_rejection_removes_a_finding_and_keeps_the_taught_class(taught, run_directory, tmp_path):
    linepatrol.Review(run_directory, "reviewer").change("P5-1", state="rejected")
    result = linepatrol.teach(run_directory, tmp_path / "model", start_from=taught.path)
    assert [(c.name, c.rejected_boxes) for c in result.classes] == [("nest", 1)]
    assert {proposal.photo_number for proposal in result.proposals} <= {1, 2, 3, 4, 6, 7}

    linepatrol.inspect(tmp_path / "flight", tmp_path / "again", model=result.path)
    labels = {finding.label for finding in load_findings(tmp_path / "again").values()}
    assert "nest" not in labels
    assert "broken" in labels
    old_scores, scores = (load_model(r.path, "onnxruntime")[0](IMAGE)[1] for r in (taught, result))
    np.testing.assert_allclose(scores[:, -1], old_scores[:, -1], atol=1e-3)
