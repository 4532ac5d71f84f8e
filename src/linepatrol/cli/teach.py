"""The teach command."""

import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

import linepatrol
from linepatrol import cli
from linepatrol.cli.options import ClassesOption, RenameOption, parse_renames
from linepatrol.inference.config import DEFAULT_MODEL
from linepatrol.teaching.config import DEFAULT_MINUTES
from linepatrol.utils.errors import require_extra

if TYPE_CHECKING:
    from linepatrol.teaching.result import TaughtClass, TeachingResult

app = Typer()


@app.command()
def teach(
    data: Annotated[
        list[Path], Argument(metavar="DATA|RUN...", help="Labelled datasets or reviewed runs.")
    ],
    out: Annotated[Path, Option(metavar="DIR", help="New or empty directory for the model.")],
    start_from: Annotated[
        str, Option("--from", metavar="M", help="The model to extend; it is not changed.")
    ] = DEFAULT_MODEL,
    minutes: Annotated[
        float, Option(metavar="N", help="Time limit of the whole command.")
    ] = DEFAULT_MINUTES,
    only: Annotated[
        list[str] | None, Option(metavar="CLASS", help="Teach this class only; repeatable.")
    ] = None,
    classes: ClassesOption = None,
    rename: RenameOption = None,
    unlabelled: Annotated[
        list[Path] | None,
        Option(metavar="PATH", help="Photos from which to propose the next ones to label."),
    ] = None,
) -> None:
    """Add classes to a model, or adapt it to your grid, from a few photos."""
    start_time = time.monotonic()  # The import of torch counts towards the time limit.
    with require_extra("train"), cli.progress.display_progress() as progress:
        result = linepatrol.teach(
            data,
            out,
            start_from=start_from,
            minutes=minutes,
            only=only or (),
            classes=classes,
            rename=parse_renames(rename),
            unlabelled=unlabelled or (),
            progress=progress,
            start_time=start_time,
        )
    _print_result(result)


def _print_result(result: TeachingResult) -> None:
    from linepatrol.model_io.model_card import MIN_CONCLUSIVE_BOX_COUNT
    from linepatrol.teaching.cross_validation import FOLD_COUNT

    print(f"Model: {result.path}, taught in {result.seconds:.0f} s. Figures are cross-validated.")
    headers = (
        "class",
        "photos",
        "boxes",
        "rejected",
        "threshold",
        "before",
        "AP50",
        "found",
        "false",
    )
    cli.tables.print_table(headers, map(_format_class_row, result.classes))
    if names := [taught.name for taught in result.classes if not taught.cross_validation]:
        print(
            f"Too few photos for a figure: {', '.join(names)}. A figure needs "
            f"{MIN_CONCLUSIVE_BOX_COUNT} boxes at {FOLD_COUNT} locations, on photos that the "
            "starting model has not learned the class from."
        )
    if names := [taught.name for taught in result.classes if taught.is_new and not taught.role]:
        print(f"No role in --classes, so reported as findings: {', '.join(names)}.")
    if result.proposals:
        print("Label these photos next:", *(p.path for p in result.proposals), sep="\n  ")


def _format_class_row(taught: TaughtClass) -> list[str]:
    metrics, format_metric = taught.cross_validation, cli.tables.format_metric
    return [
        f"{taught.name} (new)" if taught.is_new else taught.name,
        *map(str, (taught.training_photos, taught.training_boxes, taught.rejected_boxes)),
        f"{taught.threshold:.2f}",
        format_metric(taught.before.ap50 if taught.before else None),
        format_metric(metrics.ap50) if metrics else "too few",
        f"{metrics.found} of {metrics.boxes}" if metrics else "-",
        str(metrics.false_alarms) if metrics else "-",
    ]
