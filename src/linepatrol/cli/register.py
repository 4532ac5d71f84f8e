"""The register commands: add, list, report, export and import."""

import sys
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option, Typer

import linepatrol
from linepatrol import cli
from linepatrol.cli.options import EXIT_INCOMPLETE

if TYPE_CHECKING:
    from linepatrol.register.queries import FlightChanges
    from linepatrol.storage.register.records import DefectFilter, DefectRecord

app = Typer(help="Track defects across flights.")

WorkspaceArgument = Annotated[
    Path, Argument(metavar="WORKSPACE", help="The directory that holds the register.")
]
FileArgument = Annotated[Path, Argument(metavar="FILE", help="An XLSX or CSV file.")]
LineOption = Annotated[str | None, Option(metavar="NAME", help="Only this line.")]
TowerOption = Annotated[str | None, Option(metavar="NAME", help="Only this tower.")]
LabelOption = Annotated[str | None, Option(metavar="CLASS", help="Only this class.")]
GradeOption = Annotated[list[str] | None, Option(metavar="G", help="Only this grade; repeatable.")]
StatusOption = Annotated[
    list[str] | None,
    Option(metavar="S", help="Only this status, or `open` for all but repaired; repeatable."),
]
OverdueOption = Annotated[bool, Option("--overdue", help="Only defects past their due date.")]
ConfirmedOption = Annotated[bool, Option("--confirmed", help="Only confirmed defects.")]

_TABLE_ROW_LIMIT = 200


@app.command("add")
def add_runs(
    workspace: WorkspaceArgument,
    runs: Annotated[list[Path], Argument(metavar="RUN...", help="The --out of inspections.")],
    date: Annotated[
        datetime | None,
        Option(
            formats=["%Y-%m-%d"],
            metavar="YYYY-MM-DD",
            help="The date of the flight, if its photos have none or a wrong one.",
        ),
    ] = None,
) -> None:
    """Add runs to a register, or update them after review."""
    with cli.progress.display_progress() as progress:
        results = linepatrol.Register(workspace).add_runs(
            runs, flown_on=date and date.date(), progress=progress
        )
    for changes in results:
        _print_flight_changes(changes)


@app.command("list")
def list_defects(
    workspace: WorkspaceArgument,
    line: LineOption = None,
    tower: TowerOption = None,
    label: LabelOption = None,
    grade: GradeOption = None,
    status: StatusOption = None,
    overdue: OverdueOption = False,
    confirmed: ConfirmedOption = False,
    as_json: Annotated[bool, Option("--json", help="Print each defect as a line of JSON.")] = False,
) -> None:
    """List the defects, the most urgent first."""
    register = linepatrol.Register(workspace)
    defect_filter = _build_filter(line, tower, label, grade, status, overdue, confirmed)
    if as_json:
        lines = register.list_json_lines(**defect_filter)
        sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
        sys.stdout.writelines(f"{json_line}\n" for json_line in lines)
        return
    defects = register.list_defects(order="urgency", limit=_TABLE_ROW_LIMIT, **defect_filter)
    _print_defects(defects)
    if (count := register.count_defects(**defect_filter)) > len(defects):
        print(f"Defects: {count}, of which {len(defects)} are shown. Filter them, or pass --json.")
    else:
        print(f"Defects: {count}.")


@app.command("report")
def write_report(
    workspace: WorkspaceArgument,
    out: Annotated[
        Path | None,
        Option(metavar="DIR", help="A new or empty directory (default WORKSPACE/reports/DATE)."),
    ] = None,
    formats: Annotated[
        list[str] | None, Option("--format", metavar="F", help="Only html, docx or xlsx.")
    ] = None,
    lang: Annotated[str, Option(metavar="L", help="Language, en or zh.")] = "en",
    flight: Annotated[
        int | None,
        Option(metavar="ID", help="Show this flight's changes (default: each line's latest)."),
    ] = None,
    line: LineOption = None,
    tower: TowerOption = None,
) -> None:
    """Report the open defects, the changes and each tower's history."""
    with cli.progress.display_progress() as progress:
        first_path, *other_paths = linepatrol.Register(workspace).write_report(
            out,
            formats=formats or (),
            lang=lang,
            flight=flight,
            line=line,
            tower=tower,
            progress=progress,
        )
    other_names = ", ".join(path.name for path in other_paths)
    print(f"Report: {first_path}" + (other_names and f", with {other_names}"))


@app.command("export")
def export_work_orders(
    workspace: WorkspaceArgument,
    file: FileArgument,
    line: LineOption = None,
    tower: TowerOption = None,
    label: LabelOption = None,
    grade: GradeOption = None,
    status: StatusOption = None,
    overdue: OverdueOption = False,
    confirmed: ConfirmedOption = False,
    lang: Annotated[str, Option(metavar="L", help="Language, en or zh.")] = "en",
) -> None:
    """Write the defects as work orders, to edit in a spreadsheet."""
    defect_filter = _build_filter(line, tower, label, grade, status, overdue, confirmed)
    count = linepatrol.Register(workspace).export_work_orders(file, lang=lang, **defect_filter)
    print(f"Defects exported: {count}. File: {file}")


@app.command("import")
def import_work_orders(workspace: WorkspaceArgument, file: FileArgument) -> None:
    """Apply the edits in a work-order file."""
    result = linepatrol.Register(workspace).import_work_orders(file)
    for problem in result.problems:
        print(f"Not imported: {file}, {problem.location}: {problem.message}", file=sys.stderr)
    print(
        f"Defects changed: {len(result.changed_ids)}. Rows unchanged: {result.unchanged_count}. "
        f"Rows not imported: {len(result.problems)}."
    )
    raise Exit(EXIT_INCOMPLETE if result.problems else 0)


def print_run_changes(workspace: Path, run_id: str) -> None:
    register = linepatrol.Register(workspace)
    for flight in register.list_flights():
        if flight.run_id == run_id:
            _print_flight_changes(register.get_flight_changes(flight.id))


def _print_flight_changes(changes: FlightChanges) -> None:
    from linepatrol.storage.register.records import STATUSES

    flight, counts = changes.flight, changes.status_counts
    totals = {status: counts[status] for status in STATUSES} | {
        "reopened": sum(change.current.reopened for change in changes.changes),
        "rejected before": sum(change.defect.rejected_before for change in changes.changes),
    }
    summary = ", ".join(f"{count} {name}" for name, count in totals.items() if count)
    name = f"Flight {flight.id} ({flight.directory.name}, {flight.started.date()})"
    print(f"{name}: {summary or 'no defects'}.")
    if flight.date_source == "added":
        print("Its photos have no date. Set one with `linepatrol register add --date`.")
    for other in changes.other_model_flights:
        print(
            f"The model or its options differed: {flight.model} here, and {other.model} in flight "
            f"{other.id}. Some changes may come from the model."
        )


def _build_filter(
    line: str | None,
    tower: str | None,
    label: str | None,
    grade: list[str] | None,
    status: list[str] | None,
    overdue: bool,
    confirmed: bool,
) -> DefectFilter:
    return {
        "line": line,
        "tower": tower,
        "label": label,
        "grade": grade,
        "status": status,
        "overdue": overdue or None,
        "confirmed": confirmed or None,
    }


def _print_defects(defects: list[DefectRecord]) -> None:
    from rich.cells import cell_len

    rows = [("ID", "Tower", "Class", "Grade", "Status", "Last seen", "Due", "Work order", "")]
    for defect in defects:
        flags = {
            "overdue": defect.overdue,
            "unconfirmed": not defect.confirmed,
            "reopened": defect.reopened,
            "rejected before": defect.rejected_before,
            "model differed": defect.model_changed,
        }
        rows.append(
            (
                defect.id,
                f"{defect.line} {defect.tower}".strip() or "Unassigned",
                *(defect.label, defect.grade, defect.status),
                *(str(defect.last_seen), str(defect.due_date)),
                " ".join(defect.work_order.split()),
                ", ".join(name for name, is_set in flags.items() if is_set),
            )
        )
    # One line per defect at any terminal width, so that the output can be searched.
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    for row in rows if defects else ():
        cells = (
            text + " " * (width - cell_len(text)) for text, width in zip(row, widths, strict=True)
        )
        print("  ".join(cells).rstrip())
