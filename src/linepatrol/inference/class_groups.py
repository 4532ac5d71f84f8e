"""The split of a taught model into one predictor for its old classes and one for its added ones."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import partial
from hashlib import sha256

from linepatrol.inference.predictor import Predictor
from linepatrol.media.image_io import ImageArray
from linepatrol.structures.box_ops import FloatArray


def iter_group_predictors(predictor: Predictor) -> Iterator[tuple[list[str], Predictor]]:
    """Yield the classes of each group, and a predictor for them and their parents.

    The predictors share their network outputs, so they are meant for one photo.
    """
    metadata, output_cache = predictor.class_metadata, {}

    def run_network(classes: Collection[str], image: ImageArray) -> tuple[FloatArray, FloatArray]:
        if (cache_key := (image.shape, sha256(image.data).digest())) not in output_cache:
            output_cache[cache_key] = predictor.backend(image)
        xyxy, scores = output_cache[cache_key]
        return xyxy, scores[:, [name in classes for name in metadata]]

    old_classes = [name for name in metadata if name not in predictor.added_classes]
    for group in old_classes, [*predictor.added_classes]:
        parents = {metadata[name].parent for name in group}
        selected = {name: metadata[name] for name in metadata if name in group or name in parents}
        backend = partial(run_network, selected)
        yield group, replace(predictor, backend=backend, class_metadata=selected)
