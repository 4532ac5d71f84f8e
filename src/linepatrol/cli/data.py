"""The `data` commands: check, split, convert, corrupt and prelabel."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option, Typer

import linepatrol
from linepatrol import cli
from linepatrol.cli.options import (
    EXIT_INCOMPLETE,
    ClassesOption,
    DatasetArgument,
    DatasetsArgument,
    RenameOption,
    expand_detector_options,
    parse_renames,
)
from linepatrol.data.config import DEFAULT_CORRUPTION_SEVERITY, DEFAULT_SPLIT_RATIO
from linepatrol.geo.config import DEFAULT_TOWER_GAP_M
from linepatrol.inference.config import DEFAULT_MODEL, DetectorOptions
from linepatrol.workflows.output_directories import DEFAULT_CHECK_DIRECTORY

app = Typer(help="Check, split, convert, corrupt or pre-label a dataset.", rich_markup_mode=None)

_FORMATS_HELP = "Output format: voc, yolo, coco, cvat or label-studio."
_IMPORT_STEPS = {
    "cvat": "Next: create a CVAT task from the photos in images, with cvat-labels.json as its Raw "
    "labels, and upload annotations.xml as CVAT 1.1.",
    "label-studio": "Next: start Label Studio with LABEL_STUDIO_LOCAL_FILES_SERVING_ENABLED=true "
    "and LABEL_STUDIO_LOCAL_FILES_DOCUMENT_ROOT={out}. Create a project with labeling-config.xml, "
    "add images as local storage without syncing it, and import tasks.json.",
}

OutputDatasetOption = Annotated[Path, Option(metavar="DIR", help="New or empty output directory.")]
ReportDirectoryOption = Annotated[Path, Option(metavar="DIR", help="Directory for the report.")]
OutputFormatOption = Annotated[
    str | None,
    Option(metavar="F", help=f"{_FORMATS_HELP} Default: the input format."),
]


@app.command("check")
def check_dataset(
    data: DatasetsArgument,
    out: ReportDirectoryOption = Path(DEFAULT_CHECK_DIRECTORY),
    classes: ClassesOption = None,
    rename: RenameOption = None,
    as_json: Annotated[bool, Option("--json", help="Print the result as JSON.")] = False,
) -> None:
    """Report class counts and box sizes, and list every problem by file."""
    with cli.progress.display_progress() as progress:
        result = linepatrol.check_data(
            data, out, classes=classes, rename=parse_renames(rename), progress=progress
        )
    if as_json:
        print(result.to_json())
    else:
        cli.tables.print_data_check(result, out)
    raise Exit(EXIT_INCOMPLETE if result.errors else 0)


@app.command("split")
def split_dataset(
    data: DatasetArgument,
    out: OutputDatasetOption,
    ratio: Annotated[
        str, Option(metavar="R", help="Split ratio, as train:val or train:val:test.")
    ] = DEFAULT_SPLIT_RATIO,
    to: OutputFormatOption = None,
    seed: Annotated[int, Option(metavar="N", help="Random seed of the split.")] = 0,
    tower_gap: Annotated[
        float,
        Option(
            metavar="METRES", help="Group photos within this distance as one tower; 0 ignores GPS."
        ),
    ] = DEFAULT_TOWER_GAP_M,
    ungrouped: Annotated[
        bool, Option("--ungrouped", help="Allow a tower, video or duplicate to span splits.")
    ] = False,
    rename: RenameOption = None,
) -> None:
    """Split a dataset, keeping duplicates, towers and videos together."""
    workflow = partial(
        linepatrol.split_data,
        data,
        out,
        ratio=ratio,
        to=to,
        seed=seed,
        tower_gap=tower_gap,
        ungrouped=ungrouped,
    )
    raise Exit(_write_dataset(workflow, rename))


@app.command("convert")
def convert_dataset(
    data: DatasetArgument,
    out: OutputDatasetOption,
    to: Annotated[str, Option(metavar="F", help=_FORMATS_HELP)],
    rename: RenameOption = None,
) -> None:
    """Convert a dataset to another label format."""
    raise Exit(_write_dataset(partial(linepatrol.convert_data, data, out, to), rename))


@app.command("corrupt")
def corrupt_dataset(
    data: DatasetArgument,
    out: OutputDatasetOption,
    only: Annotated[
        list[str] | None, Option(metavar="NAME", help="Apply only this corruption; repeatable.")
    ] = None,
    severity: Annotated[
        float, Option(metavar="S", help="Corruption severity, from 0.01 to 1.")
    ] = DEFAULT_CORRUPTION_SEVERITY,
    to: OutputFormatOption = None,
    rename: RenameOption = None,
) -> None:
    """Copy a dataset with eleven kinds of simulated noise, lighting and weather."""
    from linepatrol.workflows.data import CONTACT_SHEET_PATH

    workflow = partial(
        linepatrol.corrupt_data, data, out, only=only or (), severity=severity, to=to
    )
    exit_code = _write_dataset(workflow, rename)
    print(f"Contact sheet: {out / CONTACT_SHEET_PATH}")
    raise Exit(exit_code)


@app.command("prelabel")
@expand_detector_options()
def prelabel_photos(
    paths: Annotated[
        list[Path], Argument(metavar="PHOTOS...|RUN", help="Photos, directories or one run.")
    ],
    out: OutputDatasetOption,
    label_format: Annotated[str, Option("--format", metavar="F", help=_FORMATS_HELP)],
    model: Annotated[
        str | None,
        Option(metavar="M", help=f"The model (default {DEFAULT_MODEL}, or a run's own results)."),
    ] = None,
    *,
    detector_options: DetectorOptions,
) -> None:
    """Write detections as pre-labels, to correct in a labelling tool."""
    with cli.progress.display_progress() as progress:
        result = linepatrol.prelabel(
            paths, out, model, format=label_format, progress=progress, **detector_options
        )
    cli.tables.print_written_dataset(result)
    if steps := _IMPORT_STEPS.get(result.format):
        print(steps.format(out=out.absolute()))
    raise Exit(EXIT_INCOMPLETE if result.left_out else 0)


def _write_dataset(workflow: partial[Any], rename: list[str] | None) -> int:
    """Run a `workflow` that writes a dataset, print its summary, and return the exit code."""
    with cli.progress.display_progress() as progress:
        result = workflow(rename=parse_renames(rename), progress=progress)
    cli.tables.print_written_dataset(result)
    return EXIT_INCOMPLETE if result.left_out else 0
