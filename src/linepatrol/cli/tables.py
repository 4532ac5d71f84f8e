"""Terminal tables of datasets, model cards and evaluations."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, get_args

from rich.console import Console
from rich.table import Column, Table

from linepatrol.data.annotations import Split, collect_class_names
from linepatrol.data.dataset_check import DatasetValidationResult, compute_median
from linepatrol.data.writer import WrittenDataset
from linepatrol.inference.config import DEFAULT_EFFORT
from linepatrol.model_io.model_card import ModelCard
from linepatrol.reports.acceptance import build_acceptance_rows
from linepatrol.reports.data_check import CHECK_PAGE_FILENAME, format_percent

if TYPE_CHECKING:  # The other commands should not wait for the import of the inference code.
    from linepatrol.workflows.evaluate import Evaluation

_MAX_PROBLEMS_PER_KIND = 5


def print_data_check(result: DatasetValidationResult, output_directory: Path) -> None:
    split_sizes = ", ".join(f"{count} {split}" for split, count in result.parts.items())
    print(
        f"Photos: {len(result.photos)} ({split_sizes}), {result.backgrounds} without a box. "
        f"Boxes: {result.boxes}. Format: {', '.join(result.formats)}.\n"
    )
    rows = [
        (
            name,
            *(str(sizes.box_count_by_split[split]) for split in result.parts),
            format_percent(compute_median(sizes.photo_area_fractions)),
            f"{format_percent(compute_median(sizes.component_area_fractions))} of {sizes.component}"
            if sizes.component
            else "",
        )
        for name, sizes in result.classes.items()
    ]
    print_table(("class", *result.parts, "area of photo", "of component"), rows)
    for kind, group in groupby(result.problems, key=lambda problem: problem.kind):
        problems = [*group]
        print(
            f"\n{problems[0].severity.capitalize()}, {kind.display_name}: {len(problems)}",
            *problems[:_MAX_PROBLEMS_PER_KIND],
            sep="\n  ",
        )
    print(
        f"\nErrors: {result.errors}. Warnings: {len(result.problems) - result.errors}.\n"
        f"Page: {output_directory / CHECK_PAGE_FILENAME}"
    )


def print_written_dataset(dataset: WrittenDataset) -> None:
    photo_counts = Counter(photo.split for photo in dataset.photos)
    box_counts = Counter(
        (photo.split, label) for photo in dataset.photos for label in photo.ground_truth.labels
    )
    splits = [split for split in get_args(Split) if photo_counts[split]]
    class_rows = [
        (name, *(str(box_counts[split, name]) for split in splits))
        for name in sorted(collect_class_names(dataset.photos))
    ]
    print_table(("", *splits), [("photos", *(str(photo_counts[s]) for s in splits)), *class_rows])
    skipped = f" Photos skipped for errors: {len(dataset.left_out)}." if dataset.left_out else ""
    print(f"Written as {dataset.format} to {dataset.folder}.{skipped}")


def print_model_card(name: str, card: ModelCard) -> None:
    if card.is_imported:
        _print_imported_card(name, card)
        return
    print(f"Model: {name} ({card.precision}, {card.input_size} pixels), on validation photos")
    rows = []
    for entry in card.classes:
        calibration = entry.get_calibration(DEFAULT_EFFORT)
        metrics = calibration.validation
        rows.append(
            (
                f"{entry.name} (experimental)" if entry.experimental else entry.name,
                f"{calibration.threshold:.2f}",
                format_metric(metrics.ap50),
                format_metric(metrics.ap),
                f"{metrics.found} of {metrics.boxes}",
                f"{metrics.false_alarms}/{metrics.photos}",
            )
        )
    print_table(("class", "threshold", "AP50", "AP", "found", "false/photos"), rows)
    for heading, text in build_acceptance_rows(card, DEFAULT_EFFORT):
        print(f"{heading}: {text}")
    for source in card.unseen:
        figures = (
            f"{label} {format_metric(metrics.ap50)} ({metrics.boxes} labelled)"
            for label, metrics in source.classes.items()
        )
        print(f"AP50 on the unseen source '{source.name}': {', '.join(figures)}")
    if card.encoder:
        print(f"Needs the encoder {card.encoder.repository} from huggingface.co.")
    for credit in card.data:
        kind = "background " if credit.background else "synthetic " if credit.synthetic else ""
        details = (
            f"{credit.training_photos} {kind}photos",
            credit.source,
            credit.terms and f"Terms: {credit.terms}",
        )
        print(f"Trained on {credit.name}: {'. '.join(filter(None, details))}")
    print()


def _print_imported_card(name: str, card: ModelCard) -> None:
    print(f"Model: {name} (imported from {card.start}, {card.input_size} pixels)")
    rows = [
        (c.name, f"{c.standard.threshold:.2f}", c.meaning.role or "-", c.meaning.parent or "-")
        for c in card.classes
    ]
    print_table(("class", "threshold", "role", "parent"), rows)
    print("A class without a role is reported as a finding. Pass --classes to give the roles.")
    print("The file has no metrics or training data. Measure it with `linepatrol evaluate`.\n")


def print_evaluation(evaluation: Evaluation) -> None:
    print(*(f"{heading}: {text}\n" for heading, text in evaluation.scope.format_rows()), sep="")
    summary, thresholds = evaluation.summary, evaluation.scope.thresholds
    rows = [
        (
            name,
            "-" if thresholds.get(name) is None else f"{thresholds[name]:g}",
            format_metric(metrics.ap50),
            " to ".join(map(format_metric, metrics.ap50_interval or ())),
            format_metric(metrics.ap),
            f"{metrics.found} of {metrics.boxes}",
            str(metrics.false_alarms),
            format_metric(metrics.f1),
        )
        for name, metrics in (*summary.classes.items(), ("all", summary.overall))
    ]
    print_table(
        ("class", "threshold", "AP50", "95% range", "AP", "found", "false alarms", "F1"), rows
    )
    if evaluation.ap50_by_corruption:
        print_table(
            ("corruption", "AP50"),
            [(name, format_metric(ap50)) for name, ap50 in evaluation.ap50_by_corruption.items()],
        )


def format_metric(fraction: float | None) -> str:
    return "-" if fraction is None else f"{100 * fraction:.1f}"


def print_table(headers: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    table = Table(headers[0], *(Column(text, justify="right") for text in headers[1:]), box=None)
    for row in rows:
        table.add_row(*row)
    Console(markup=False, emoji=False).print(table)
