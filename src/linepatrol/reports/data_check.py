"""data-check.html and data-problems.csv: a dataset's statistics, contact sheets and issues."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from linepatrol.data.annotations import LabeledPhoto
from linepatrol.data.dataset_check import (
    REFERENCE_INPUT_SIZE,
    TINY_BOX_SIDE_PX,
    DatasetValidationResult,
    compute_median,
)
from linepatrol.data.validation import IssueKind
from linepatrol.media.annotators import (
    Color,
    assign_class_colors,
    compute_close_up_decode_side,
    draw_labels,
    render_close_up,
)
from linepatrol.media.image_io import read_photo, resize_image, scale_size_to_long_side
from linepatrol.reports.templating import encode_data_uri, write_page
from linepatrol.reports.writers.csv_writer import write_csv_rows
from linepatrol.structures.box_ops import Box, FloatArray
from linepatrol.utils.concurrency import map_in_order
from linepatrol.utils.errors import PhotoError

CHECK_PAGE_FILENAME = "data-check.html"
PROBLEMS_FILENAME = "data-problems.csv"

_PHOTO_SIDE_PX = 360
_CROP_SIDE_PX = 140
_MAX_SAMPLE_PHOTOS = 24
_MAX_INVALID_PHOTOS = 12
_MAX_DUPLICATE_PAIRS = 8
_MAX_CROPS_PER_CLASS = 8
_MAX_CROP_CLASSES = 30
_MAX_PLOTTED_BOXES = 1500
_AREA_FRACTION_BIN_EDGES = np.logspace(-5, 0, 21)


class _ThumbnailRequest(NamedTuple):
    photo: LabeledPhoto
    box: Box | None = None  # The region of a close-up, or None for the whole photo.


def write_data_check(
    data_check: DatasetValidationResult, caption: str, output_directory: Path
) -> None:
    output_directory.mkdir(parents=True, exist_ok=True)
    photos, classes, issues = data_check.photos, data_check.classes, data_check.problems
    write_csv_rows(
        output_directory / PROBLEMS_FILENAME,
        ("file", "severity", "kind", "message", "photo"),
        ((i.file, i.severity, i.kind, i.message, i.photo or "") for i in issues),
    )

    # Reversed, so that each photo keeps its first issue.
    issue_kinds_by_path = {
        issue.photo: issue.kind
        for issue in reversed(issues)
        if issue.kind != IssueKind.COPY_ACROSS_PARTS
    }
    sheets = {
        "sample": _select_photo_thumbnails(photos, _MAX_SAMPLE_PHOTOS),
        "invalid": _select_photo_thumbnails(
            [photo for photo in photos if photo.path in issue_kinds_by_path], _MAX_INVALID_PHOTOS
        ),
        "rotated": _select_photo_thumbnails(
            [p for p in photos if p.has_ambiguous_orientation and len(p.ground_truth)],
            _MAX_INVALID_PHOTOS,
        ),
        "duplicates": [
            _ThumbnailRequest(photo)
            for pair in _sample_evenly(data_check.copies, _MAX_DUPLICATE_PAIRS)
            for photo in pair[:2]
        ],
    }
    close_ups = {
        label: _select_crop_thumbnails(photos, label) for label in list(classes)[:_MAX_CROP_CLASSES]
    }
    requests = {request for sheet in (*sheets.values(), *close_ups.values()) for request in sheet}
    colors = assign_class_colors(list(classes))
    data_uris = map_in_order(partial(_render_thumbnail, colors), requests)
    write_page(
        output_directory / CHECK_PAGE_FILENAME,
        data_check=data_check,
        caption=caption,
        issue_counts=Counter(issue.kind for issue in issues),
        issue_kinds_by_path=issue_kinds_by_path,
        sheets=sheets,
        close_ups=close_ups,
        data_uris=dict(zip(requests, data_uris, strict=True)),
        colors=colors,
        plotted_sizes={
            label: _sample_evenly(sizes.sizes_wh.tolist(), _MAX_PLOTTED_BOXES // len(classes))
            for label, sizes in classes.items()
        },
        to_plot_coordinates=_to_plot_coordinates,
        compute_histogram=_compute_histogram,
        compute_median=compute_median,
        format_percent=format_percent,
        input_size=REFERENCE_INPUT_SIZE,
        tiny_box_side_px=TINY_BOX_SIDE_PX,
        problems_filename=PROBLEMS_FILENAME,
    )


def format_percent(fraction: float | None) -> str:
    return "-" if fraction is None else f"{100 * fraction:.{2 if fraction < 0.1 else 3}g}%"


def _sample_evenly[ItemT](items: Sequence[ItemT], max_count: int) -> list[ItemT]:
    """Return at most `max_count` of `items`, at evenly spaced indices."""
    count = min(max_count, len(items))
    return [items[index * len(items) // count] for index in range(count)]


def _select_photo_thumbnails(
    photos: Sequence[LabeledPhoto], max_count: int
) -> list[_ThumbnailRequest]:
    return [_ThumbnailRequest(photo) for photo in _sample_evenly(photos, max_count)]


def _select_crop_thumbnails(photos: Sequence[LabeledPhoto], label: str) -> list[_ThumbnailRequest]:
    candidates = [photo for photo in photos if label in photo.ground_truth.labels.tolist()]
    return [
        _ThumbnailRequest(photo, next(d.box for d in photo.ground_truth if d.label == label))
        for photo in _sample_evenly(candidates, _MAX_CROPS_PER_CLASS)
    ]


def _render_thumbnail(colors: Mapping[str, Color], request: _ThumbnailRequest) -> str:
    """Return the thumbnail as a data URI, or "" if its photo is unreadable."""
    photo, box = request
    decode_side = (
        compute_close_up_decode_side(box, photo.size_wh, _CROP_SIDE_PX) if box else _PHOTO_SIDE_PX
    )
    try:
        decoded = read_photo(photo.path, decode_side)
    except PhotoError:
        return ""
    if box:
        return encode_data_uri(render_close_up(decoded, box, _CROP_SIDE_PX))
    pixels = resize_image(decoded.pixels, scale_size_to_long_side(photo.size_wh, _PHOTO_SIDE_PX))
    draw_labels(pixels, photo.size_wh, photo.ground_truth, colors)
    return encode_data_uri(pixels)


def _compute_histogram(area_fractions: FloatArray) -> list[float]:
    """Return bar heights from 0 to 1, for logarithmic bins from 0.001% to 100%."""
    clipped = area_fractions.clip(*_AREA_FRACTION_BIN_EDGES[[0, -1]]).astype(float)
    counts = np.histogram(clipped, _AREA_FRACTION_BIN_EDGES)[0].tolist()
    return [round(count / max(1, *counts), 3) for count in counts]


def _to_plot_coordinates(sizes_wh: Sequence[Sequence[float]]) -> list[list[float]]:
    """Return SVG coordinates from 0 to 100, on logarithmic axes from 1 pixel to the input size."""
    log_sizes = np.log(np.reshape(sizes_wh, (-1, 2)).clip(1, REFERENCE_INPUT_SIZE))
    coordinates = 100 * log_sizes / np.log(REFERENCE_INPUT_SIZE)
    return [[round(x, 1), round(100 - y, 1)] for x, y in coordinates.tolist()]
