"""A fine-tuned network joined with the model that it started from."""

import numpy as np

from linepatrol.exporting.composition import read_graph
from linepatrol.exporting.onnx_export import serialize_model
from linepatrol.inference.detector import load_model
from linepatrol.model_io.registry import resolve_model_path
from linepatrol.model_io.weights import load_weights, save_weights
from linepatrol.training.retained_model import attach_retained_model, store_retained_model
from linepatrol.training.run_config import BaseModelSource


def write_union(start_path, directory):
    """Write a model as if fine-tuning the model at `start_path` had given `corridor`."""
    directory.mkdir()
    store_retained_model(start_path, directory)
    tuned_path, path = resolve_model_path("corridor"), directory / "model.onnx"
    network, card = load_weights(tuned_path)
    network, graph, card = attach_retained_model(network, read_graph(tuned_path), card, directory)
    save_weights(network, card, path)
    path.write_bytes(serialize_model(graph, card))
    return path


def test_repeated_fine_tuning_keeps_old_scores_without_growing(tmp_path):
    first_path = write_union(resolve_model_path("hardware"), tmp_path / "first")
    second_path = write_union(first_path, tmp_path / "second")

    image = np.random.default_rng(0).integers(256, size=(96, 160, 3), dtype=np.uint8)
    (old_backend, old_card), (backend, card) = (
        load_model(model, "onnxruntime") for model in ("hardware", second_path)
    )
    old_scores, scores = old_backend(image)[1], backend(image)[1]
    assert len(scores) == 2 * len(old_scores)
    np.testing.assert_array_equal(
        scores[len(old_scores) :, [*card.class_metadata].index("nest")],
        old_scores[:, [*old_card.class_metadata].index("nest")],
    )
    tuned_classes = [*load_model("corridor")[1].class_metadata]
    assert BaseModelSource.load(second_path).network_classes == tuned_classes
