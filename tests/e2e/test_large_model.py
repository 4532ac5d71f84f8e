"""A model on a frozen encoder, from training to export, with a tiny encoder in a directory."""

import subprocess
import sys

import numpy as np
import onnx
import pytest
import torch
from safetensors import safe_open

import linepatrol
from linepatrol import RefusedError
from linepatrol.experiments.presets import RECIPES
from linepatrol.inference.detector import load_model
from linepatrol.model_io.onnx_file import read_model_card, read_onnx_bytes
from linepatrol.model_io.registry import resolve_model_path
from linepatrol.model_io.weights import load_weights, save_weights
from linepatrol.modeling.detectors.patrolvit import DINOV2_SMALL
from linepatrol.modeling.export_wrapper import ExportWrapper
from linepatrol.modeling.hub import ENCODER_DIRECTORY_ENV_VAR
from linepatrol.teaching.starting_model import StartingModel
from linepatrol.training import training_run
from linepatrol.training.checkpoint import load_checkpoint
from support.label_writers import write_text_file
from support.tiny_encoder import write_tiny_encoder

SMALL_SAMPLES = {"mosaic_wh": [96, 96], "finish_wh": [128, 96]}


@pytest.fixture(scope="module")
def trained(rendered_dataset, tmp_path_factory):
    directory = tmp_path_factory.mktemp("large")
    encoder, _ = write_tiny_encoder(directory)
    recipe = RECIPES["large"].apply_overrides(
        network={"encoder": encoder, "width": 16, "cnn_branch": {"width": 16}},
        pretrained=False,
        input_size=128,
        try_int8=True,
        **SMALL_SAMPLES,
    )
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setenv(ENCODER_DIRECTORY_ENV_VAR, str(directory))
        yield linepatrol.train(rendered_dataset, directory / "run", recipe=recipe, epochs=1)


def test_run_stores_no_encoder_weights(trained):
    assert (trained.card.encoder.name, trained.card.precision) == ("vit_stub_patch14", "float32")
    for file_name in ("model.safetensors", "checkpoint.safetensors"):
        with safe_open(trained.path.with_name(file_name), "pt") as file:
            assert not [key for key in file.keys() if ".vit." in key]  # noqa: SIM118
    tensors = onnx.load(trained.path, load_external_data=False).graph.initializer
    external_bytes = sum(
        int(entry.value) for t in tensors for entry in t.external_data if entry.key == "length"
    )
    encoder_path = trained.path.parents[1] / "model.safetensors"
    assert external_bytes > 0.95 * encoder_path.stat().st_size


@pytest.mark.parametrize("runtime", ["openvino", "onnxruntime"])
def test_runtime_matches_torch_at_any_size(trained, runtime):
    wrapper = ExportWrapper(load_weights(trained.path)[0])
    backend, _ = load_model(trained.path, runtime)
    for size_hw in ((32, 96), (192, 128)):
        image = np.random.default_rng(0).integers(256, size=(*size_hw, 3), dtype=np.uint8)
        boxes, scores = backend(image)
        expected_boxes, expected_scores = wrapper.run_inference(image)
        assert expected_scores.std() > 1e-5
        np.testing.assert_allclose(boxes, expected_boxes, atol=0.2)
        np.testing.assert_allclose(scores, expected_scores, rtol=0.01)


def test_inspect_imports_no_torch(trained, flight_directory, tmp_path):
    code = (
        "import sys, linepatrol; linepatrol.inspect(*sys.argv[1:3], model=sys.argv[3]);"
        "print(*sys.modules)"
    )
    command = [sys.executable, "-c", code, flight_directory, tmp_path, trained.path]
    assert not {"torch", "timm"} & {*subprocess.check_output(command, text=True).split()}
    assert (tmp_path / "report.html").is_file()


def test_fine_tuning_defaults_to_the_large_recipe(trained, rendered_dataset, tmp_path, monkeypatch):
    monkeypatch.setattr(training_run, "export_model", lambda network, *_: network)
    recipe_path = tmp_path / "recipe.toml"
    write_text_file(recipe_path, "\n".join(f"{k} = {v}" for k, v in SMALL_SAMPLES.items()))
    network = linepatrol.train(
        rendered_dataset, tmp_path / "run", start_from=trained.path, recipe=recipe_path, epochs=1
    )

    recipe = load_checkpoint(tmp_path / "run")[0].plan.recipe
    assert recipe.input_size == RECIPES["large"].input_size
    assert recipe.network.encoder == trained.card.encoder
    backbone, base_backbone = network.backbone, load_weights(trained.path)[0].backbone
    torch.testing.assert_close(
        dict(backbone.encoder.named_buffers()), dict(base_backbone.encoder.named_buffers())
    )
    assert not backbone.project_tokens[1][0].weight.equal(base_backbone.project_tokens[1][0].weight)


def test_network_that_is_taught_from_a_large_model_can_be_saved(trained, tmp_path):
    start = StartingModel.load(trained.path)
    save_weights(start.network, start.card, tmp_path / "model.onnx")
    network, _ = load_weights(tmp_path / "model.onnx")
    torch.testing.assert_close(network.state_dict(), start.network.state_dict())


def test_export_is_self_contained(trained, tmp_path, monkeypatch):
    graph = onnx.load_from_string(read_onnx_bytes(trained.path))
    monkeypatch.setattr(ExportWrapper, "to_onnx", lambda *_: graph)  # Tracing again is slow.
    files = linepatrol.export(tmp_path / "exported", trained.path)
    assert [file.is_close for file in files] == [True, True]
    monkeypatch.setenv(ENCODER_DIRECTORY_ENV_VAR, str(tmp_path))
    assert linepatrol.load(tmp_path / "exported").card.encoder is None


def test_bundled_card_is_readable_without_the_encoder(tmp_path, monkeypatch):
    monkeypatch.setenv(ENCODER_DIRECTORY_ENV_VAR, str(tmp_path))
    card = read_model_card(resolve_model_path("hardware-large"))
    assert card.encoder == DINOV2_SMALL
    assert card.class_metadata["foreign_object"].is_finding
    with pytest.raises(RefusedError, match=r"contains no model\.safetensors"):
        linepatrol.load("hardware-large")
