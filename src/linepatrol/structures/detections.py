"""`Detections`: the boxes, scores and class labels of one photo.

A box is `[x0, y0, x1, y1]` in pixels, with the origin at the top left corner of the image.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, NamedTuple, Self, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from linepatrol.structures.box_ops import Box, FloatArray, compute_box_area, compute_box_ioa
from linepatrol.structures.class_metadata import ClassMetadata, canonicalize_class_names

if TYPE_CHECKING:
    import pandas
    import supervision
    from PIL import Image

DEFAULT_PLOT_SIDE_PX = 1280

_MIN_COMPONENT_IOA = 0.3
_BOX_COLUMNS = ["x0", "y0", "x1", "y1"]
_MAX_REPR_CLASS_COUNT = 5


class Detection(NamedTuple):
    label: str
    score: float
    box: Box


@dataclass(frozen=True, eq=False, repr=False)
class Detections:
    """The predicted or annotated objects in one photo. Iteration yields `Detection` tuples."""

    xyxy: FloatArray  # (N, 4)
    scores: FloatArray  # (N,), 1 for an annotation
    labels: NDArray[np.str_]  # (N,), class names
    # From defect index to component index. Indexing and concatenation drop these links.
    component_indices: Mapping[int, int] = field(default_factory=dict, kw_only=True)
    # The detector's classes, which define `class_ids`, and its input, on which `plot` draws.
    class_names: tuple[str, ...] = field(default=(), kw_only=True)
    source: Any = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        count = len(self.labels)
        if (self.xyxy.shape, self.scores.shape) != ((count, 4), (count,)):
            raise ValueError(
                f"Expected xyxy of shape ({count}, 4) and scores of shape ({count},) for "
                f"{count} labels, got {self.xyxy.shape} and {self.scores.shape}."
            )

    @classmethod
    def from_lists(
        cls, labels: Sequence[str] = (), xyxy: ArrayLike = (), scores: ArrayLike | None = None
    ) -> Self:
        """Build detections from sequences. Without `scores`, every score is 1."""
        return cls(
            np.asarray(xyxy, dtype=np.float32).reshape(-1, 4),
            np.asarray(np.ones(len(labels)) if scores is None else scores, dtype=np.float32),
            np.asarray(labels, dtype=np.str_),
        )

    @classmethod
    def from_records(cls, records: Sequence[Mapping[str, Any]]) -> Self:
        """Build detections from the result of `to_records`."""
        columns = ([record[key] for record in records] for key in ("label", "box", "score"))
        links = {index: r["component"] for index, r in enumerate(records) if "component" in r}
        return replace(cls.from_lists(*columns), component_indices=links)

    @classmethod
    def from_pandas(cls, frame: pandas.DataFrame) -> Self:
        """Build detections from the columns `label`, `x0`, `y0`, `x1`, `y1` and `score`."""
        xyxy = np.column_stack([frame[column] for column in _BOX_COLUMNS])
        return cls.from_lists([*frame["label"]], xyxy, frame.get("score"))

    @classmethod
    def from_supervision(
        cls, detections: supervision.Detections, class_names: Sequence[str] | Mapping[int, str] = ()
    ) -> Self:
        """Take the labels from `class_names` by class ID, or else from `data["class_name"]`."""
        if len(class_names) and detections.class_id is not None:
            labels = [class_names[class_id] for class_id in detections.class_id.tolist()]
        elif len(labels := [*detections.data.get("class_name", ())]) != len(detections.xyxy):
            raise ValueError(
                'The detections have no data["class_name"]. Pass class_names for their class_id.'
            )
        names = class_names.values() if isinstance(class_names, Mapping) else class_names
        converted = cls.from_lists(labels, detections.xyxy, detections.confidence)
        return replace(converted, class_names=tuple(names))

    @classmethod
    def concatenate(cls, detection_sets: Sequence[Detections]) -> Self:
        # The empty instance supplies the shapes and dtypes if `detection_sets` is empty.
        parts = [Detections.from_lists(), *detection_sets]
        columns = zip(*((part.xyxy, part.scores, part.labels) for part in parts), strict=True)
        class_names = dict.fromkeys(name for part in parts for name in part.class_names)
        return cls(*map(np.concatenate, columns), class_names=tuple(class_names))

    @property
    def class_ids(self) -> NDArray[np.intp]:
        """The index of each label in `list_class_names()`, shape (N,)."""
        return np.array([*map(self.list_class_names().index, self.labels.tolist())], np.intp)

    def list_class_names(self) -> list[str]:
        """Return `class_names`, followed by any other labels in alphabetical order."""
        return [*dict.fromkeys([*self.class_names, *sorted(self.labels.tolist())])]

    def __repr__(self) -> str:
        counts = [f"{label}: {n}" for label, n in Counter(self.labels.tolist()).most_common()]
        if len(counts) > _MAX_REPR_CLASS_COUNT:
            counts[_MAX_REPR_CLASS_COUNT:] = ["..."]
        return f"Detections({', '.join(counts) or 'empty'})"

    def __len__(self) -> int:
        return len(self.labels)

    def __iter__(self) -> Iterator[Detection]:
        boxes = map(tuple, self.xyxy.tolist())
        return map(Detection, self.labels.tolist(), self.scores.tolist(), boxes, strict=False)

    @overload
    def __getitem__(self, indices: int | np.integer[Any]) -> Detection: ...
    @overload
    def __getitem__(self, indices: slice | Sequence[int] | NDArray[Any]) -> Self: ...
    def __getitem__(self, indices: Any) -> Detection | Self:
        """Return one `Detection` for an integer, and a subset for a slice, a mask or a list."""
        if isinstance(indices, int | np.integer):
            return next(iter(self[[int(indices)]]))
        columns = self.xyxy[indices], self.scores[indices], self.labels[indices]
        return type(self)(*columns, class_names=self.class_names, source=self.source)

    def plot(self, image: Any = None, *, max_side: int = DEFAULT_PLOT_SIDE_PX) -> Image.Image:
        """Return a copy of `image`, by default the detector's input, with the boxes drawn on it."""
        from linepatrol.media.plotting import plot_detections

        if image is None and self.source is None:
            raise ValueError("These detections have no source image. Call plot(image).")
        return plot_detections(self, self.source if image is None else image, max_side)

    def to_pandas(self) -> pandas.DataFrame:
        import pandas

        columns = {"label": self.labels, "class_id": self.class_ids, "score": self.scores}
        return pandas.DataFrame(columns | dict(zip(_BOX_COLUMNS, self.xyxy.T, strict=True)))

    def to_supervision(self) -> supervision.Detections:
        import supervision

        return supervision.Detections(
            self.xyxy.copy(),
            confidence=self.scores.copy(),
            class_id=self.class_ids,
            data={"class_name": self.labels.copy()},
        )

    def to_records(self) -> list[dict[str, object]]:
        """Return the rounded JSON objects of the detections format."""
        records: list[dict[str, object]] = [
            {"label": label, "score": round(score, 4), "box": [round(value, 1) for value in box]}
            for label, score, box in self
        ]
        for defect_index, component_index in self.component_indices.items():
            records[defect_index]["component"] = component_index
        return records

    def link_components(self, class_metadata: Mapping[str, ClassMetadata]) -> Self:
        """Return the detections with each defect linked to the component on which it lies."""
        return replace(self, component_indices=self.match_components(self, class_metadata))

    def match_components(
        self, candidates: Detections, class_metadata: Mapping[str, ClassMetadata]
    ) -> dict[int, int]:
        """Map each defect's index to that of the candidate parent that contains most of its box.

        A defect that lies on no component of its parent class has no entry.
        """
        parents = np.array([class_metadata[label].parent or "" for label in self.labels], np.str_)
        ioa = compute_box_ioa(self.xyxy, candidates.xyxy) * (parents[:, None] == candidates.labels)
        defect_indices = np.flatnonzero((ioa >= _MIN_COMPONENT_IOA).any(axis=1)).tolist()
        # Rounding makes near ties go to the first component, which has the highest score.
        return {index: int(ioa[index].round(1).argmax()) for index in defect_indices}

    def scale_boxes(self, scale_x: float, scale_y: float) -> Self:
        return replace(self, xyxy=self.xyxy * np.array([scale_x, scale_y] * 2, np.float32))

    def translate_boxes(self, offset_x: float, offset_y: float) -> Self:
        return replace(self, xyxy=self.xyxy + np.array([offset_x, offset_y] * 2, np.float32))

    def flip_horizontally(self, image_width: int) -> Self:
        """Return the detections on the horizontally flipped image."""
        xyxy = self.xyxy.copy()
        xyxy[:, [0, 2]] = image_width - self.xyxy[:, [2, 0]]
        return replace(self, xyxy=xyxy)

    def filter_by_score(self, thresholds: Mapping[str, float]) -> Self:
        """Return the detections whose score is at least the threshold of their class."""
        return self[self.scores >= np.array([thresholds[name] for name in self.labels], np.float32)]

    def canonicalize_labels(self, canonical_names: Iterable[str]) -> Self:
        """Respell the labels that differ from `canonical_names` only in case or whitespace."""
        labels = canonicalize_class_names(self.labels.tolist(), canonical_names)
        return replace(self, labels=np.array(labels, np.str_))

    def sort_by_score(self) -> Self:
        """Return the detections by descending score. The sort is stable."""
        return self[np.argsort(-self.scores, kind="stable")]

    def clip_to_image(self, size_wh: tuple[int, int]) -> Self:
        """Clip the boxes to an image of `size_wh`, and drop those that are left without area."""
        xyxy = self.xyxy.clip(0, np.array(size_wh * 2, np.float32))
        return replace(self, xyxy=xyxy)[compute_box_area(xyxy) > 0]
