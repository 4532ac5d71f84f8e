"""The `explain` workflow: plots of a model's feature maps and attention weights for one photo."""

import logging
from pathlib import Path

from linepatrol.inference.config import DEFAULT_MODEL
from linepatrol.inference.predictor import preprocess_photo
from linepatrol.media.discovery import create_output_directory
from linepatrol.media.image_io import read_photo
from linepatrol.model_io.registry import resolve_model_path
from linepatrol.model_io.weights import load_weights
from linepatrol.modeling.feature_hooks import capture_activations
from linepatrol.reports.explanation import draw_attention, draw_channel_sum, draw_feature_maps
from linepatrol.utils.errors import RefusedError
from linepatrol.utils.filesystem import PathLike
from linepatrol.workflows.output_directories import DEFAULT_EXPLANATION_DIRECTORY

log = logging.getLogger(__name__)


def explain(
    photo: PathLike,
    out: PathLike = DEFAULT_EXPLANATION_DIRECTORY,
    model: PathLike = DEFAULT_MODEL,
    *,
    branch: int = 1,
) -> list[Path]:
    """Write the PNG files to the directory `out`, and return their paths.

    `branch` counts the detection branches from 1, the finest.
    """
    network, card = load_weights(resolve_model_path(model))
    image = preprocess_photo(read_photo(Path(photo), card.input_size), card.input_size)
    feature_maps, attention = capture_activations(network, image)
    if not 1 <= branch <= len(feature_maps):
        raise RefusedError(
            f"Option --branch is {branch}. Pass a number from 1 (finest) to {len(feature_maps)}."
        )

    figures = {
        f"branch-{branch}-maps": draw_feature_maps(feature_maps[branch - 1]),
        f"branch-{branch}-sum": draw_channel_sum(feature_maps[branch - 1], image),
    }
    if attention:
        figures["attention"] = draw_attention(attention, image)
    else:
        log.info("Model '%s' has no attention layers, so no attention weights are plotted.", model)
    create_output_directory(Path(out))
    paths = [Path(out, f"{Path(photo).stem}-{name}.png") for name in figures]
    for path, figure in zip(paths, figures.values(), strict=True):
        figure.savefig(path, dpi=110)
    return paths
