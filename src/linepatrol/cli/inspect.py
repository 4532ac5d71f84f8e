"""The flight inspection commands: inspect and report."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option, Typer

import linepatrol
from linepatrol import cli
from linepatrol.cli.options import EXIT_INCOMPLETE, ModelOption, expand_detector_options
from linepatrol.cli.register import print_run_changes
from linepatrol.geo.config import DEFAULT_MAX_TOWER_DISTANCE_M
from linepatrol.inference.config import DEFAULT_MODEL, InspectOptions
from linepatrol.workflows.output_directories import DEFAULT_REPORT_DIRECTORY

if TYPE_CHECKING:
    from linepatrol.reviewing.run_summary import InspectionSummary

app = Typer()

RunDirectoryArgument = Annotated[Path, Argument(metavar="DIR", help="The --out of an inspection.")]
TowersOption = Annotated[
    Path | None, Option(metavar="FILE", help="The tower list: CSV, XLSX, KML or GeoJSON.")
]
DatumOption = Annotated[
    str | None, Option(metavar="D", help="Datum of the tower list: wgs84, gcj02 or bd09.")
]
TowerReachOption = Annotated[
    float | None,
    Option(
        metavar="METRES",
        help=f"Maximum photo-to-tower distance (default {DEFAULT_MAX_TOWER_DISTANCE_M}).",
    ),
]
RulesOption = Annotated[Path | None, Option(metavar="FILE", help="TOML file of grading rules.")]
LanguageOption = Annotated[
    str | None, Option(metavar="L", help="Report language, en or zh; saved in the run.")
]


@app.command()
@expand_detector_options()
def inspect(
    paths: Annotated[
        list[Path], Argument(metavar="PATH...", help="Photos, videos or directories.")
    ],
    out: Annotated[
        Path | None,
        Option(
            metavar="DIR",
            help=f"A new or existing run (default {DEFAULT_REPORT_DIRECTORY}, one per flight).",
        ),
    ] = None,
    model: ModelOption = DEFAULT_MODEL,
    *,
    detector_options: InspectOptions,
    predictions: Annotated[
        Path | None,
        Option(metavar="FILE", help="Use detect output, or COCO or Ultralytics results, instead."),
    ] = None,
    coco: Annotated[
        Path | None, Option(metavar="FILE", help="The COCO file whose IDs --predictions uses.")
    ] = None,
    min_score: Annotated[
        float | None,
        Option(metavar="S", help="Ignore the boxes of --predictions below this score."),
    ] = None,
    towers: TowersOption = None,
    datum: DatumOption = None,
    tower_reach: TowerReachOption = None,
    rules: RulesOption = None,
    lang: LanguageOption = None,
    ray: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run detection on this Ray cluster, or `auto`.")
    ] = None,
    workspace: Annotated[
        Path | None, Option(metavar="DIR", help="Also add the run to this defect register.")
    ] = None,
) -> None:
    """Turn a flight's photos into a defect report."""
    with cli.progress.display_progress() as progress:
        inspection = linepatrol.inspect(
            paths,
            out,
            model,
            predictions=predictions,
            coco=coco,
            min_score=min_score,
            towers=towers,
            datum=datum,
            tower_reach=tower_reach,
            rules=rules,
            lang=lang,
            ray=ray,
            workspace=workspace,
            progress=progress,
            **detector_options,
        )
    _print_inspection_summary(inspection)
    if workspace and inspection.flight.photos:
        print_run_changes(workspace, inspection.flight.run_config.id)
    if inspection.unreviewed_count:
        print(f"Next: linepatrol review {inspection.directory}")
    raise Exit(EXIT_INCOMPLETE if inspection.unread else 0)


@app.command()
def report(
    folder: RunDirectoryArgument,
    formats: Annotated[
        list[str] | None,
        Option("--format", metavar="F", help="Only html, csv, jsonl, xlsx, docx, geojson or kml."),
    ] = None,
    lang: LanguageOption = None,
    photos: Annotated[
        Path | None, Option(metavar="DIR", help="Write annotated photos here, by line and tower.")
    ] = None,
    labels: Annotated[
        Path | None, Option(metavar="DIR", help="Export the fully reviewed photos as a dataset.")
    ] = None,
    towers: TowersOption = None,
    datum: DatumOption = None,
    tower_reach: TowerReachOption = None,
    rules: RulesOption = None,
) -> None:
    """Regenerate a run's reports after review."""
    with cli.progress.display_progress() as progress:
        result = linepatrol.report(
            folder,
            formats=formats or (),
            lang=lang,
            towers=towers,
            datum=datum,
            tower_reach=tower_reach,
            rules=rules,
            photos=photos,
            labels=labels,
            progress=progress,
        )
    _print_inspection_summary(result.inspection)
    if result.labels:
        cli.tables.print_written_dataset(result.labels)
    raise Exit(EXIT_INCOMPLETE if result.missing or result.inspection.unread else 0)


def _print_inspection_summary(inspection: InspectionSummary) -> None:
    print(
        f"Photos inspected: {inspection.inspected_count}. Not inspected: {len(inspection.unread)}. "
        f"Findings: {len(inspection.findings)}, "
        f"of which not yet reviewed: {inspection.unreviewed_count}."
    )
    names_by_title = {
        "Towers without photos": [*map(str, inspection.unvisited_towers)],
        "Photos without a tower": [photo.name for photo in inspection.unassigned_photos],
        "Far from their directory's tower": [
            photo.name for photo in inspection.position_mismatches
        ],
        "No component recognised, so not counted as clean": [
            photo.name for photo in inspection.photos_without_components
        ],
        "Towers with only such photos": [
            *map(str, filter(None, inspection.flight.unassessed_towers))
        ],
        "Photos to retake": [photo.name for photo in inspection.low_quality_photos],
        "Removed or replaced, with unreviewed findings": [
            photo.name for photo, _ in inspection.removed_photos
        ],
    }
    for title, names in names_by_title.items():
        if names:
            print(f"{title}: {len(names)} ({', '.join(names[:3])}{', ...' if names[3:] else ''})")
    if inspection.flight.has_many_photos_without_components:
        print("The model may not know this hardware or camera. Adapt it with `linepatrol teach`.")
    other_reports = ", ".join(path.name for path in inspection.reports[1:])
    print(f"Report: {inspection.reports[0]}" + (other_reports and f", with {other_reports}"))
