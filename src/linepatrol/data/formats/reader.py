"""Reading of all label files in a dataset, with automatic format detection."""

from collections.abc import Callable
from itertools import chain
from pathlib import Path

from linepatrol.data.archives import is_archive
from linepatrol.data.file_index import DatasetFileIndex
from linepatrol.data.format_conflicts import AnnotationsByFormat, resolve_format_conflicts
from linepatrol.data.formats import coco, cvat, label_studio, labelme, voc, yolo
from linepatrol.data.validation import DatasetIssue, IssueKind
from linepatrol.utils.bounded_parsers import parse_json, parse_xml
from linepatrol.utils.errors import FileError

# A file with one of these suffixes can be passed in place of its dataset's directory.
LABEL_FILE_SUFFIXES = (".xml", ".json", *yolo.YAML_SUFFIXES)


def read_labels(file_index: DatasetFileIndex) -> tuple[AnnotationsByFormat, list[DatasetIssue]]:
    """Return the annotations by format, the primary format first, and the issues in reading them.

    Datasets often contain both original and converted labels, so each photo keeps only one format.
    """
    annotations_by_format: AnnotationsByFormat = {}
    issues: list[DatasetIssue] = []
    for suffix, read_file in _select_readers(file_index).items():
        is_primary = not annotations_by_format
        parsed: AnnotationsByFormat = {}
        secondary_issues = []
        for path in file_index.find_files_by_suffix(suffix):
            try:
                for format_name, annotations in read_file(path).items():
                    if annotations:
                        parsed.setdefault(format_name, []).extend(annotations)
            except (FileError, OSError) as error:
                if is_primary:
                    issues.append(_build_read_issue(error, path, file_index))
                elif file_index.has_matching_photo(path):
                    secondary_issues.append((path, _build_read_issue(error, path, file_index)))
        if secondary_issues:  # An unreadable copy matters only if no other format has the photo.
            labeled_photos = {
                file_index.try_find_photo(a.photo_names[0], a.label_file, a.split)
                for a in chain.from_iterable(annotations_by_format.values())
            }
            for path, issue in secondary_issues:
                if file_index.try_find_photo(path.name, path) in labeled_photos:
                    issue = issue._replace(kind=IssueKind.CONFLICTING_LABELS)
                issues.append(issue)
        annotations_by_format |= sorted(parsed.items(), key=lambda item: -len(item[1]))
    annotations_by_format, conflicts = resolve_format_conflicts(
        _remove_superseded_predictions(annotations_by_format), file_index
    )
    return annotations_by_format, [*dict.fromkeys(issues), *conflicts]


def _remove_superseded_predictions(
    annotations_by_format: AnnotationsByFormat,
) -> AnnotationsByFormat:
    """Remove Label Studio's pre-labels if the dataset also has labels that were submitted."""
    submitted = {
        name: submitted_annotations
        for name, annotations in annotations_by_format.items()
        if (submitted_annotations := [a for a in annotations if not a.is_prediction])
    }
    return submitted or annotations_by_format


def _select_readers(
    file_index: DatasetFileIndex,
) -> dict[str, Callable[[Path], AnnotationsByFormat]]:
    """Return the reader for each file suffix, in order of precedence."""
    voc_classes = voc.read_class_list(file_index.files)

    def read_xml_labels(path: Path) -> AnnotationsByFormat:
        root = parse_xml(path, is_single_photo_file=file_index.has_matching_photo(path))
        voc_annotations = voc.read_annotations(root, path, voc_classes)
        return {"voc": voc_annotations, "cvat": cvat.read_annotations(root, path)}

    def read_json_labels(path: Path) -> AnnotationsByFormat:
        if not (content := parse_json(path)):  # Only Label Studio writes a list.
            return {"label-studio": label_studio.read_annotations(path)}
        return {
            "coco": coco.read_annotations(content, path),
            "labelme": labelme.read_annotations(content, path),
        }

    read_yolo_labels = yolo.YoloLabelReader(file_index)
    readers = {
        ".xml": read_xml_labels,
        ".json": read_json_labels,
        ".txt": lambda path: {"yolo": read_yolo_labels(path)},
    }
    if file_index.selected_file is None or is_archive(file_index.selected_file):
        return readers
    suffix = file_index.selected_file.suffix.lower()
    return {".txt": readers[".txt"]} if suffix in yolo.YAML_SUFFIXES else {suffix: readers[suffix]}


def _build_read_issue(
    error: FileError | OSError, path: Path, file_index: DatasetFileIndex
) -> DatasetIssue:
    if isinstance(error, OSError):
        error = FileError(path, f"Cannot read the file: {error.strerror}. Copy it again.")
    photo = file_index.try_find_photo(path.name, path) if error.file == path else None
    return DatasetIssue(
        error.file,
        IssueKind.UNREADABLE_LABELS,
        error.cause,
        photo if isinstance(photo, Path) else None,
    )
