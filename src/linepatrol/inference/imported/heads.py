"""The decoding of an imported graph's outputs to the boxes and scores of `InferenceBackend`."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from linepatrol.inference.backends.base import GraphBackend
from linepatrol.media.image_io import ImageArray
from linepatrol.model_io.imported.layout import GraphLayout
from linepatrol.structures.box_ops import FloatArray
from linepatrol.utils.errors import RefusedError

_MIN_SCORE = 0.005  # No stage uses lower scores, and most anchors have them.
_MAX_SCORE = 1.01  # Quantization can round a probability up.


@dataclass(frozen=True)
class DecodingBackend:
    graph: GraphBackend
    layout: GraphLayout
    column_by_class_id: dict[int, int]

    def __call__(self, image: ImageArray) -> tuple[FloatArray, FloatArray]:
        outputs = [output.astype(np.float32, copy=False) for output in self.graph.run_graph(image)]
        xyxy, scores, class_ids = self._decode_outputs(*outputs)
        if not (np.abs(scores) <= _MAX_SCORE).all():
            raise RefusedError(
                f"The imported model gave the score {np.abs(scores).max():g}, expected 0 to 1. "
                "Export it again, and keep the metadata of the export."
            )
        columns = np.array(
            [self.column_by_class_id.get(class_id, -1) for class_id in class_ids.tolist()], np.intp
        )
        # Only RF-DETR has unused IDs. Elsewhere, dropping the box would lose a detection.
        if self.layout.head_format != "queries" and (columns < 0).any():
            raise RefusedError(
                f"The imported model detected class ID {class_ids[columns < 0][0]}, which has no "
                "name. Add that class to the --classes file."
            )
        column_count = max(self.column_by_class_id.values()) + 1
        return xyxy, scores[:, None] * (columns[:, None] == np.arange(column_count))

    def _decode_outputs(
        self, *outputs: FloatArray
    ) -> tuple[FloatArray, FloatArray, NDArray[np.intp]]:
        """Return xyxy boxes (N, 4) in input pixels, scores (N,) and class IDs (N,).

        The comparisons keep NaN scores, which the caller refuses.
        """
        match self.layout.head_format:
            case "anchors":  # An anchor has only its best class.
                class_scores = outputs[0][4 : 4 + (self.layout.class_id_count or 0)]
                kept = np.flatnonzero(~(class_scores.max(axis=0) < _MIN_SCORE))
                class_ids = class_scores[:, kept].argmax(axis=0)
                xyxy = _convert_to_xyxy(outputs[0][:4, kept].T)
                return xyxy, class_scores[class_ids, kept], class_ids
            case "rows":
                rows = outputs[0][~(outputs[0][:, 4] < _MIN_SCORE)]
                return rows[:, :4], rows[:, 4], rows[:, 5].round().astype(np.intp)
            case "queries":  # A query can have several classes.
                scores = 1 / (1 + np.exp(-outputs[1].clip(-30, 30)))
                kept, class_ids = np.nonzero(~(scores < _MIN_SCORE))
                boxes = outputs[0][kept] * np.array(self.layout.input_wh * 2, np.float32)
                return _convert_to_xyxy(boxes), scores[kept, class_ids], class_ids


def _convert_to_xyxy(cxcywh: FloatArray) -> FloatArray:
    centers, half_sizes = cxcywh[:, :2], cxcywh[:, 2:] / 2
    return np.hstack([centers - half_sizes, centers + half_sizes])
