"""`Register`: the Python API of a workspace.

Matching and spreadsheets are imported when they are used, so that a list loads no NumPy.
"""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self, Unpack

from pydantic import ValidationError

from linepatrol.register import edits, queries
from linepatrol.register.defect_writer import DefectWriter
from linepatrol.register.edits import DefectChange, UnknownRecordError, VersionConflictError
from linepatrol.register.filters import normalize_filter
from linepatrol.register.history import HistoryBuilder
from linepatrol.register.run_link import link_run
from linepatrol.reviewing.grading import (
    RULES_FILENAME,
    GradingRules,
    install_grading_rules,
    read_rules,
)
from linepatrol.storage.register.defect_list import DefectList
from linepatrol.storage.register.records import (
    AuditEntry,
    ClassRecord,
    DefectCounts,
    DefectFilter,
    DefectOrder,
    DefectRecord,
    FlightRecord,
    LinkState,
    TowerRecord,
)
from linepatrol.storage.register.store import RegisterStore, open_register
from linepatrol.structures.class_metadata import normalize_class_name
from linepatrol.utils.config import format_validation_error
from linepatrol.utils.errors import RefusedError
from linepatrol.utils.filesystem import PathLike, to_path_list, validate_output_directory
from linepatrol.utils.login import get_login_name
from linepatrol.utils.progress import ProgressCallback, ignore_progress
from linepatrol.utils.text import sanitize_text

if TYPE_CHECKING:
    from linepatrol.register.work_orders.merge import ImportResult


class Register:
    """The defect register in the directory `workspace`.

    `actor` signs changes in the audit trail, and defaults to the login name. Each method is one
    transaction on its own connection, so threads and processes can share a workspace.
    """

    def __init__(self, workspace: PathLike, actor: str | None = None) -> None:
        self.workspace = Path(workspace)
        validate_output_directory(self.workspace)
        self.actor = sanitize_text(actor or get_login_name()).strip()

    @classmethod
    def create(cls, workspace: PathLike, actor: str | None = None) -> Self:
        """Open the register in `workspace`, and create an empty one if there is none."""
        register = cls(workspace, actor)
        register.workspace.mkdir(parents=True, exist_ok=True)
        with open_register(register.workspace, create=True):
            install_grading_rules(register.workspace, None)
        return register

    def add_runs(
        self,
        runs: PathLike | Iterable[PathLike],
        *,
        flown_on: date | None = None,
        progress: ProgressCallback = ignore_progress,
    ) -> list[queries.FlightChanges]:
        """Add or update `runs`, oldest first and each atomically, and return their changes.

        `flown_on` replaces the dates of the photos, for a camera that recorded none or wrong ones.
        """
        from linepatrol.register.flight_import import add_runs

        directories = to_path_list(runs)
        flight_ids = add_runs(self.workspace, directories, self.actor, flown_on, progress)
        for directory in directories:
            link_run(directory, self.workspace)
        return [*map(self.get_flight_changes, flight_ids)]

    def list_defects(
        self,
        *,
        order: DefectOrder = "id",
        offset: int = 0,
        limit: int | None = None,
        **defect_filter: Unpack[DefectFilter],
    ) -> list[DefectRecord]:
        with self._begin_read() as store:
            return _select_defects(store, defect_filter).list_records(order, offset, limit)

    def list_json_lines(self, **defect_filter: Unpack[DefectFilter]) -> list[str]:
        """Return each `DefectRecord` as a JSON object, in order of ID."""
        with self._begin_read() as store:
            return _select_defects(store, defect_filter).list_json_lines()

    def count_defects(self, **defect_filter: Unpack[DefectFilter]) -> int:
        with self._begin_read() as store:
            return _select_defects(store, defect_filter).count_records()

    def count_defects_by(
        self, group: Literal["line", "tower"], **defect_filter: Unpack[DefectFilter]
    ) -> list[DefectCounts]:
        """Return the counts of each line or tower that has a matching defect."""
        with self._begin_read() as store:
            return _select_defects(store, defect_filter).count_by_group(group == "tower")

    def get_defect_history(self, defect_id: str) -> queries.DefectHistory:
        with self._begin_read() as store:
            defect = _get_defect(store, defect_id)
            return queries.list_histories(store, HistoryBuilder(store), [defect])[0]

    def change_defect(
        self, defect_id: str, *, expected_version: int | None = None, **changes: Any
    ) -> DefectRecord:
        """Update a defect with the fields of `DefectChange`.

        Raises `VersionConflictError` if `expected_version` is given and is not its `version`.
        """
        try:
            change = DefectChange(**changes)
        except ValidationError as error:
            raise RefusedError(
                f"Invalid change, {format_validation_error(error)}. Correct the value."
            ) from error
        with self._begin_write("edit") as writer:
            defect = edits.require_defect(writer.store, defect_id)
            if expected_version not in (None, defect.version):
                raise VersionConflictError(
                    f"Defect {defect.id} has version {defect.version}, but the change was made "
                    f"on version {expected_version}. Reload it and repeat the change."
                )
            edits.apply_change(writer, defect, change)
            return _get_defect(writer.store, defect.id)

    def list_towers(self) -> list[TowerRecord]:
        with self._begin_read() as store:
            return store.towers.list_rows()

    def get_tower_history(self, tower_id: int) -> queries.TowerHistory:
        with self._begin_read() as store:
            tower = _require_record(store.towers.find_row(tower_id), "Tower", tower_id)
            defects = _select_defects(store, {"tower_id": tower_id})
            return queries.build_tower_history(store, tower, defects)

    def list_flights(self) -> list[FlightRecord]:
        """Return the flights, oldest first."""
        with self._begin_read() as store:
            flights = sorted(store.flights.list_rows(), key=lambda flight: flight.sort_key)
        return [*map(self._resolve_directory, flights)]

    def get_flight_changes(self, flight_id: int) -> queries.FlightChanges:
        with self._begin_read() as store:
            flight = _require_record(store.flights.find_row(flight_id), "Flight", flight_id)
            defects = _select_defects(store, {})
            return queries.build_flight_changes(store, self._resolve_directory(flight), defects)

    def get_defects_by_finding(self, flight_id: int) -> dict[str, DefectRecord]:
        """Return the defect of each finding of a flight, by its number, such as "P12-3"."""
        with self._begin_read() as store:
            defects = _select_defects(store, {"rejected": None})
            return {
                sighting.finding: defect
                for sighting in store.sightings.list_sightings(flight_id=flight_id)
                if sighting.finding and (defect := defects.find_record(str(sighting.defect_id)))
            }

    def list_links(
        self,
        state: LinkState = "suggested",
        *,
        flight_id: int | None = None,
        offset: int = 0,
        limit: int | None = None,
    ) -> list[queries.Link]:
        """Return the links in `state`, the least confident first."""
        with self._begin_read() as store:
            links = store.links.list_links(state, flight_id, offset, limit)
            return [queries.build_link(store, link) for link in links]

    def count_links(self, state: LinkState = "suggested", *, flight_id: int | None = None) -> int:
        with self._begin_read() as store:
            return store.links.count_links(state, flight_id)

    def list_defect_links(self, defect_id: str) -> list[queries.Link]:
        with self._begin_read() as store:
            links = store.links.list_defect_links(edits.require_defect(store, defect_id).id)
            return [queries.build_link(store, link) for link in links]

    def accept_link(self, link_id: int, *, expected_state: LinkState | None = None) -> None:
        """Accept a suggested link, or restore one that was undone."""
        with self._begin_write("link") as writer:
            edits.set_link_state(writer, link_id, "accepted", expected_state)

    def undo_link(self, link_id: int, *, expected_state: LinkState | None = None) -> None:
        """Split a defect at a link. The part without the first sighting gets another ID."""
        with self._begin_write("link") as writer:
            edits.set_link_state(writer, link_id, "undone", expected_state)

    def link_defects(self, defect_id: str, other_id: str) -> None:
        """Declare two defects to be one, which keeps the lower ID."""
        with self._begin_write("link") as writer:
            defects = (edits.require_defect(writer.store, text) for text in (defect_id, other_id))
            edits.link_defects(writer, *sorted(defects, key=lambda defect: defect.id))

    def list_audit_entries(
        self, defect_id: str | None = None, *, offset: int = 0, limit: int | None = None
    ) -> list[AuditEntry]:
        """Return the audit trail of one defect or of all, the newest entry first."""
        with self._begin_read() as store:
            return store.audit.list_entries(defect_id, offset, limit)

    def read_close_up(self, close_up_id: int) -> bytes:
        """Return a JPEG file. The content of an ID never changes."""
        with self._begin_read() as store:
            return _require_record(store.images.find_image(close_up_id), "Close-up", close_up_id)

    def get_classes(self) -> dict[str, ClassRecord]:
        """Return the display names and the experimental mark of each label."""
        with self._begin_read() as store:
            return {entry.id: entry for entry in store.classes.list_rows()}

    def load_rules(self) -> GradingRules:
        """Return the workspace's rules, which have `get_remedy` and `get_due_days`."""
        with self._begin_read() as store:
            return _load_rules(store)

    def find_initial_rules(self, run_directory: Path) -> Path | None:
        """Return the workspace's rules file, if there is one and the run has none yet."""
        path = self.workspace / RULES_FILENAME
        return path if path.exists() and not (run_directory / RULES_FILENAME).exists() else None

    def get_revision(self) -> int:
        """Return a counter that increases with every change to the register."""
        with self._begin_read() as store:
            return store.get_revision()

    def export_work_orders(
        self, path: PathLike, *, lang: str = "en", **defect_filter: Unpack[DefectFilter]
    ) -> int:
        """Write the matching defects to an XLSX or CSV file, and return their count."""
        from linepatrol.reports.work_orders import export_work_orders

        with open_register(self.workspace) as store:
            normalized = normalize_filter(defect_filter, _map_names_to_labels(store))
            return export_work_orders(store, _load_rules(store), normalized, Path(path), lang)

    def import_work_orders(self, path: PathLike) -> ImportResult:
        """Apply the edits in an XLSX or CSV file, except those of the rows that have a problem."""
        from linepatrol.register.work_orders.merge import merge_work_orders
        from linepatrol.register.work_orders.reader import read_work_orders

        rows = read_work_orders(Path(path))
        with self._begin_write(f"import {sanitize_text(Path(path).name)}") as writer:
            defects = _select_defects(writer.store, {"rejected": None})
            return merge_work_orders(writer, defects, rows)

    def write_report(
        self,
        out: PathLike | None = None,
        *,
        formats: Collection[str] = (),
        lang: str = "en",
        flight: int | None = None,
        line: str | None = None,
        tower: str | None = None,
        progress: ProgressCallback = ignore_progress,
    ) -> list[Path]:
        """Write the open defects, the changes and a sheet per tower, and return the files.

        `out` must be new or empty, and defaults to a dated directory in the workspace. The changes
        are those of the flight with the ID `flight`, or else of each line's latest flight.
        """
        from linepatrol.reports import register_report
        from linepatrol.reports.generation import parse_report_formats
        from linepatrol.reports.i18n import Translator
        from linepatrol.reports.register_summary import RegisterSummary

        names = parse_report_formats(formats, register_report.REGISTER_REPORT_FORMATS)
        directory = Path(out or register_report.choose_output_directory(self.workspace))
        with open_register(self.workspace) as store:
            summary = RegisterSummary.from_store(
                store, _load_rules(store), Translator(lang), flight, line, tower
            )
            return register_report.write_register_report(summary, names, directory, progress)

    @contextmanager
    def _begin_read(self) -> Iterator[RegisterStore]:
        with open_register(self.workspace) as store, store.begin_read():
            yield store

    @contextmanager
    def _begin_write(self, source: str) -> Iterator[DefectWriter]:
        with open_register(self.workspace) as store, store.begin_write():
            yield DefectWriter(store, self.actor, source)

    def _resolve_directory(self, flight: FlightRecord) -> FlightRecord:
        """A run inside the workspace is stored by its relative path, so that both can move."""
        return replace(flight, directory=self.workspace.absolute() / flight.directory)


def _map_names_to_labels(store: RegisterStore) -> dict[str, str]:
    return {
        normalize_class_name(name): entry.id
        for entry in store.classes.list_rows()
        for name in (*entry.display_names.values(), entry.id)
    }


def _load_rules(store: RegisterStore) -> GradingRules:
    return read_rules(store.directory, _map_names_to_labels(store))


def _select_defects(store: RegisterStore, defect_filter: DefectFilter) -> DefectList:
    normalized = normalize_filter(defect_filter, _map_names_to_labels(store))
    return store.select_defects(_load_rules(store).get_due_days(), normalized)


def _get_defect(store: RegisterStore, defect_id: str) -> DefectRecord:
    defects = _select_defects(store, {"rejected": None})
    record = defects.find_record(edits.require_defect(store, defect_id).id)
    return _require_record(record, "Defect", defect_id)


def _require_record[RecordT](record: RecordT | None, kind: str, record_id: object) -> RecordT:
    if record is None:
        raise UnknownRecordError(f"{kind} {record_id} is not in the register. Check the ID.")
    return record
