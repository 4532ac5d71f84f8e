"""Matching of annotations to photo files, with validation of each match."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path
from statistics import median_high

from linepatrol.data.annotations import ImageAnnotation, LabeledPhoto, ObjectAnnotation
from linepatrol.data.file_index import (
    DatasetFileIndex,
    PhotoLookupResult,
    normalize_stem,
    split_path_components,
)
from linepatrol.data.validation import (
    MAX_BOXES_PER_PHOTO,
    DatasetIssue,
    IssueKind,
    find_dropped_content,
    find_duplicate_boxes,
    validate_box,
    validate_image_size,
)
from linepatrol.media.image_io import ImageHeader, read_header
from linepatrol.structures.detections import Detections
from linepatrol.utils.errors import FileError, PhotoError


@dataclass
class AnnotationMatcher:
    """Resolves annotations to photos and collects the issues found.

    If `require_photos` is false, an annotation that states its image size needs no photo file.
    """

    file_index: DatasetFileIndex
    require_photos: bool
    labels_ignore_exif: bool
    issues: list[DatasetIssue] = field(default_factory=list)
    # Includes unreadable photos.
    label_file_by_photo: dict[Path, Path] = field(default_factory=dict)

    def match_annotations(
        self, annotations: Sequence[ImageAnnotation]
    ) -> list[tuple[LabeledPhoto, ImageAnnotation]]:
        """Return each matched photo, with its valid boxes only, and its annotation."""
        paths = self._resolve_photo_paths(annotations)
        return [
            (photo, annotation)
            for annotation, path in zip(annotations, paths, strict=True)
            if path and (photo := self._build_labeled_photo(path, annotation))
        ]

    def _resolve_photo_paths(self, annotations: Sequence[ImageAnnotation]) -> list[Path | None]:
        """Return the photo path of each annotation, or None where there is no match.

        The label file's own name takes precedence. The name stored inside the file may be stale, so
        it only matches a photo that no other file has claimed.
        """
        primary_matches = [
            self._find_photo(annotation.photo_names[0], annotation) for annotation in annotations
        ]
        primary_matches = _reject_distant_matches(annotations, primary_matches)
        claimed_paths = {*primary_matches}
        return [
            match
            if isinstance(match, Path)
            else self._resolve_fallback_path(annotation, match, claimed_paths)
            for annotation, match in zip(annotations, primary_matches, strict=True)
        ]

    def _find_photo(self, name: str, annotation: ImageAnnotation) -> PhotoLookupResult:
        return self.file_index.try_find_photo(name, annotation.label_file, annotation.split)

    def _resolve_fallback_path(
        self,
        annotation: ImageAnnotation,
        ambiguity_error: FileError | None,
        claimed_paths: set[PhotoLookupResult],
    ) -> Path | None:
        primary_name, *fallback_names = annotation.photo_names
        for name in fallback_names:
            if (
                (ambiguity_error or normalize_stem(name) != normalize_stem(primary_name))
                and isinstance(path := self._find_photo(name, annotation), Path)
                and path not in claimed_paths
            ):
                return path
        if not self.require_photos and annotation.has_size:
            photo_name = next(filter(None, fallback_names), primary_name)
            return self.file_index.root / split_path_components(photo_name)[-1]
        stem = Path(split_path_components(primary_name)[-1]).stem
        message = f"Photo '{stem}' is missing. Add the photo or remove its labels."
        self.issues.append(
            DatasetIssue(
                annotation.label_file,
                IssueKind.MISSING_PHOTO,
                ambiguity_error.cause if ambiguity_error else message,
            )
        )
        return None

    def _build_labeled_photo(self, path: Path, annotation: ImageAnnotation) -> LabeledPhoto | None:
        if path in self.label_file_by_photo:
            message = (
                f"Photo '{path}' is also labelled in '{self.label_file_by_photo[path]}'. Keep one "
                "version of its labels."
            )
            self.issues.append(
                DatasetIssue(annotation.label_file, IssueKind.LABELLED_TWICE, message, path)
            )
            return None
        self.label_file_by_photo[path] = annotation.label_file
        if (header := self._read_header(path, annotation)) is None:
            return None

        objects = annotation.objects
        issues = [
            *validate_image_size(annotation, path.name, header, self._get_annotated_size(header))
        ]
        if len(objects) > MAX_BOXES_PER_PHOTO:
            message = (
                f"Photo '{path.name}' has {len(objects)} boxes, over the limit of "
                f"{MAX_BOXES_PER_PHOTO} boxes. Split it into tiles."
            )
            objects, issues = [], [(IssueKind.UNREADABLE_LABELS, message)]
        objects = [self._to_upright_pixels(obj, annotation, header) for obj in objects]
        box_issues = [validate_box(obj, path.name, header.size_wh) for obj in objects]
        valid_objects = [
            obj
            for obj, issue in zip(objects, box_issues, strict=True)
            if not issue or not issue[0].is_blocking
        ]
        photo = LabeledPhoto(
            path,
            header.size_wh,
            Detections.from_lists(),
            label_file=annotation.label_file,
            coco_id=annotation.coco_id,
            has_ambiguous_orientation=header.has_orientation_transform
            and not (header.is_transposed and annotation.has_size),
        ).replace_objects(valid_objects)
        # If the coordinate frame is wrong, per-box issues are only its symptoms.
        issues = issues or [
            *filter(None, box_issues),
            *find_duplicate_boxes(photo),
            *find_dropped_content(annotation, path.name),
        ]
        self.issues += (
            DatasetIssue(annotation.label_file, kind, message, path) for kind, message in issues
        )
        return photo

    def _get_annotated_size(self, header: ImageHeader) -> tuple[int, int]:
        return header.stored_wh if self.labels_ignore_exif else header.size_wh

    def _to_upright_pixels(
        self, object_annotation: ObjectAnnotation, annotation: ImageAnnotation, header: ImageHeader
    ) -> ObjectAnnotation:
        box = object_annotation.box
        if annotation.is_normalized:
            width, height = self._get_annotated_size(header)
            box = box[0] * width, box[1] * height, box[2] * width, box[3] * height
        return object_annotation._replace(
            box=header.orient_box(box) if self.labels_ignore_exif else box
        )

    def _read_header(self, path: Path, annotation: ImageAnnotation) -> ImageHeader | None:
        try:
            return read_header(path)
        except PhotoError as error:
            if annotation.has_size:  # The error recurs when the pixels are decoded.
                return ImageHeader((round(annotation.size_wh[0]), round(annotation.size_wh[1])))
            self.issues.append(DatasetIssue(path, IssueKind.UNREADABLE_PHOTO, error.cause, path))
            return None


def _reject_distant_matches(
    annotations: Sequence[ImageAnnotation], matches: list[PhotoLookupResult]
) -> list[PhotoLookupResult]:
    """Replace with None each match that is further from its label file than its siblings' are.

    This stops a label file whose DJI_0001 is missing from matching another tower's DJI_0001.
    Distance is measured by the depth of the common parent directory.
    """
    depths_by_directory: dict[tuple[str, ...], dict[int, int]] = defaultdict(dict)
    for index, (annotation, photo) in enumerate(zip(annotations, matches, strict=True)):
        label_file = annotation.label_file
        if isinstance(photo, Path) and annotation.photo_names[0] == label_file.name:
            is_common = (
                a == b for a, b in zip(label_file.parts[:-1], photo.parts[:-1], strict=False)
            )
            depths_by_directory[label_file.parts[:-1]][index] = sum(takewhile(bool, is_common))
    distant_indices: set[int] = set()
    for depths in depths_by_directory.values():
        median_depth = median_high(depths.values())
        distant_indices.update(index for index, depth in depths.items() if depth < median_depth)
    return [None if index in distant_indices else photo for index, photo in enumerate(matches)]
