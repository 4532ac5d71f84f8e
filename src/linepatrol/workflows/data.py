"""The `data` workflows, which check, split, convert and corrupt a dataset."""

import logging
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import get_args

from linepatrol.data.annotations import LabeledPhoto, Split
from linepatrol.data.config import DEFAULT_CORRUPTION_SEVERITY, DEFAULT_SPLIT_RATIO
from linepatrol.data.dataset_check import DatasetValidationResult, validate_datasets
from linepatrol.data.leakage_groups import group_related_photos
from linepatrol.data.loader import read_datasets
from linepatrol.data.splits import PhotoList, split_groups
from linepatrol.data.transforms.corruptions import CORRUPTIONS, apply_corruption, create_photo_rng
from linepatrol.data.writer import WrittenDataset, open_dataset_writer
from linepatrol.geo.config import DEFAULT_TOWER_GAP_M
from linepatrol.media.annotators import assign_class_colors, draw_labels, render_image_grid
from linepatrol.media.discovery import create_output_directory
from linepatrol.media.image_io import encode_jpeg, read_photo, resize_image, scale_size_to_long_side
from linepatrol.reports.data_check import write_data_check
from linepatrol.structures.class_metadata import read_class_metadata, resolve_class_metadata
from linepatrol.utils.concurrency import get_core_count, map_in_order
from linepatrol.utils.errors import RefusedError
from linepatrol.utils.filesystem import PathLike, to_path_list, validate_output_directory
from linepatrol.utils.progress import ProgressCallback, ignore_progress
from linepatrol.workflows.output_directories import DEFAULT_CHECK_DIRECTORY

CONTACT_SHEET_PATH = Path("preview", "contact-sheet.jpg")

_JPEG_QUALITY = 95  # Stronger compression would smooth out the noise.
_THUMBNAIL_LONG_SIDE_PX = 480
_CONTACT_SHEET_COLUMN_COUNT = 4

log = logging.getLogger(__name__)


def check_data(
    data: PathLike | Iterable[PathLike],
    out: PathLike | None = DEFAULT_CHECK_DIRECTORY,
    *,
    classes: PathLike | None = None,
    rename: Mapping[str, str] | None = None,
    progress: ProgressCallback = ignore_progress,
) -> DatasetValidationResult:
    """Validate every photo and label in `data`. Write a report to `out` unless it is None."""
    if out is not None:
        validate_output_directory(Path(out))
    paths = to_path_list(data)
    declared_metadata = read_class_metadata(classes)
    class_names = [
        *declared_metadata,
        *(metadata.parent for metadata in declared_metadata.values() if metadata.parent),
    ]
    parent_by_class = {
        name: metadata.parent
        for name, metadata in resolve_class_metadata(class_names, declared_metadata).items()
    }
    result = validate_datasets(read_datasets(paths, rename, class_names), parent_by_class, progress)
    if out is not None:
        write_data_check(result, ", ".join(map(str, paths)), Path(out))
    return result


def split_data(
    data: PathLike,
    out: PathLike,
    *,
    ratio: str = DEFAULT_SPLIT_RATIO,
    to: str | None = None,
    seed: int = 0,
    tower_gap: float = DEFAULT_TOWER_GAP_M,
    ungrouped: bool = False,
    rename: Mapping[str, str] | None = None,
    progress: ProgressCallback = ignore_progress,
) -> WrittenDataset:
    """Copy the valid photos to `out` as train, val and test splits, ignoring existing splits."""
    fractions = _parse_split_fractions(ratio)
    if seed < 0 or not 0 <= tower_gap < math.inf:
        raise RefusedError(
            f"Options --seed ({seed}) and --tower-gap ({tower_gap}) must be finite and cannot be "
            "negative. Pass 0 or more."
        )
    writer = open_dataset_writer(Path(data), Path(out), to, rename, progress, not ungrouped)
    photos = sorted(writer.photos, key=lambda photo: photo.path.parts)
    groups = [[photo] for photo in photos]
    if not ungrouped:
        groups = group_related_photos(
            photos, writer.scan_result.fingerprints, tower_gap, writer.scan_result.keypoints
        )
        log.info("Splitting %d photos in %d groups.", len(photos), len(groups))

    photos_by_split = dict(
        zip(fractions, split_groups(groups, [*fractions.values()], seed), strict=True)
    )
    if not all(photos_by_split.values()):
        raise RefusedError(_format_split_failure(data, groups, [*photos_by_split]))
    return writer.copy_photos(
        [
            replace(photo, split=split)
            for split in photos_by_split
            for photo in photos_by_split[split]
        ],
        Path(out),
    )


def convert_data(
    data: PathLike,
    out: PathLike,
    to: str,
    *,
    rename: Mapping[str, str] | None = None,
    progress: ProgressCallback = ignore_progress,
) -> WrittenDataset:
    """Copy the valid photos to `out`, keeping their splits, with labels in format `to`."""
    writer = open_dataset_writer(Path(data), Path(out), to, rename, progress)
    return writer.copy_photos(writer.photos, Path(out))


def corrupt_data(
    data: PathLike,
    out: PathLike,
    *,
    only: Iterable[str] = (),
    severity: float = DEFAULT_CORRUPTION_SEVERITY,
    to: str | None = None,
    rename: Mapping[str, str] | None = None,
    progress: ProgressCallback = ignore_progress,
) -> WrittenDataset:
    """Write a copy of each valid photo to `out` for each corruption, or for those in `only`."""
    output_directory = Path(out)
    corruption_names = _select_corruptions(only)
    if not 0.01 <= severity <= 1:
        raise RefusedError(f"Option --severity is {severity}. Pass a number from 0.01 to 1.")
    writer = open_dataset_writer(Path(data), output_directory, to, rename, progress)
    jobs = [*product(writer.photos, corruption_names)]
    output_photos = writer.assign_output_paths(
        [photo for photo, _ in jobs], [f"{photo.path.stem}-{name}.jpg" for photo, name in jobs]
    )
    output_paths = {
        job: output_photo.path for job, output_photo in zip(jobs, output_photos, strict=True)
    }

    with writer.stage_dataset(output_directory, output_photos, synthetic=True) as staging_directory:

        def write_corrupted_copies(photo: LabeledPhoto) -> None:
            pixels = read_photo(photo.path).pixels
            for name in corruption_names:
                corrupted = apply_corruption(pixels, name, create_photo_rng(photo.path), severity)
                (staging_directory / output_paths[photo, name]).write_bytes(
                    encode_jpeg(corrupted, _JPEG_QUALITY)
                )

        with closing(
            map_in_order(write_corrupted_copies, writer.photos, get_core_count())
        ) as results:
            for completed_count, _ in enumerate(results, start=1):
                progress("Corrupting", completed_count, len(writer.photos))
        preview_photo = max(
            writer.photos, key=lambda photo: len({*photo.ground_truth.labels.tolist()})
        )
        paths_by_caption = {"original": preview_photo.path} | {
            name: staging_directory / output_paths[preview_photo, name] for name in corruption_names
        }
        _write_contact_sheet(
            preview_photo, paths_by_caption, staging_directory / CONTACT_SHEET_PATH
        )
    return writer.build_result(output_directory, output_photos)


def _parse_split_fractions(ratio: str) -> dict[Split, float]:
    fields = re.split(r"\s*[:：,/]\s*|\s+", ratio.strip())  # noqa: RUF001 (a Chinese colon)
    weights = [float(field) for field in fields if re.fullmatch(r"\d{1,9}(\.\d+)?|\.\d+", field)]
    if not (len(weights) == len(fields) in (2, 3) and weights[0] and any(weights[1:])):
        raise RefusedError(
            f"Option --ratio is {ratio!r}. Pass train:val or train:val:test, such as 8:1:1."
        )
    return {
        split: weight / sum(weights)
        for split, weight in zip(get_args(Split), weights, strict=False)
        if weight
    }


def _format_split_failure(
    data: PathLike, groups: Sequence[PhotoList], splits: Sequence[Split]
) -> str:
    largest_group = max(groups, key=len)
    cause = f"Cannot split '{data}' into {', '.join(splits)} with every class in train"
    if len(largest_group) == 1:
        return f"{cause}. Add more photos."
    return (
        f"{cause}, because {len(largest_group)} of its {sum(map(len, groups))} photos show one "
        f"tower, video or view, such as '{largest_group[0].path.name}' and "
        f"'{largest_group[-1].path.name}'. Add photos from other locations, lower --tower-gap, or "
        "pass --ungrouped and accept inflated metrics."
    )


def _select_corruptions(only: Iterable[str]) -> Sequence[str]:
    requested = {name.strip().lower().replace("-", "_").replace(" ", "_") for name in only}
    if unknown := sorted(requested - CORRUPTIONS.keys()):
        raise RefusedError(
            f"Unknown corruption '{unknown[0]}'. Pass one of: {', '.join(CORRUPTIONS)}."
        )
    return [name for name in CORRUPTIONS if name in requested or not requested]


def _write_contact_sheet(
    photo: LabeledPhoto, paths_by_caption: Mapping[str, Path], output_path: Path
) -> None:
    size_wh = scale_size_to_long_side(photo.size_wh, _THUMBNAIL_LONG_SIDE_PX)
    thumbnails = {
        name: resize_image(read_photo(path).pixels, size_wh)
        for name, path in paths_by_caption.items()
    }
    colors = assign_class_colors(sorted(photo.annotated_classes))
    for thumbnail in thumbnails.values():
        draw_labels(thumbnail, photo.size_wh, photo.ground_truth, colors)
    create_output_directory(output_path.parent)
    output_path.write_bytes(
        encode_jpeg(
            render_image_grid(thumbnails, min(len(thumbnails), _CONTACT_SHEET_COLUMN_COUNT))
        )
    )
