"""Adding runs to a register."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from datetime import date, datetime
from pathlib import Path

from linepatrol.register.flight_matching import FlightMatcher
from linepatrol.register.flight_update import FlightUpdate, commit_flight_update
from linepatrol.register.run_reader import FlightConverter, RunContents
from linepatrol.reviewing.grading import (
    RULES_FILENAME,
    GradingRules,
    install_grading_rules,
    read_rules,
)
from linepatrol.storage.register.records import FlightRecord
from linepatrol.storage.register.store import RegisterStore, open_register
from linepatrol.storage.run_store import lock_run
from linepatrol.utils.errors import RefusedError
from linepatrol.utils.progress import ProgressCallback

log = logging.getLogger(__name__)


def add_runs(
    workspace: Path,
    run_directories: Sequence[Path],
    actor: str,
    flown_on: date | None,
    progress: ProgressCallback,
) -> list[int]:
    """Add the runs in order of capture time, and return the IDs of their flights."""
    # All runs are read first, so that a mistyped path changes nothing.
    runs = [*map(RunContents.from_directory, run_directories)]
    runs.sort(key=lambda run: next(iter(run.capture_times), datetime.max))
    workspace.mkdir(parents=True, exist_ok=True)
    with lock_run(workspace, lock_name="register"), open_register(workspace, create=True) as store:
        if runs and not (workspace / RULES_FILENAME).exists():
            rules_path = runs[-1].directory / RULES_FILENAME
            install_grading_rules(workspace, rules_path if rules_path.exists() else None)
        flight_ids = []
        for run in runs:
            _warn_about_unused_rules(workspace, run.directory)
            update = _add_run(store, run, actor, flown_on, progress)
            flight_ids.append(update.flight.id)
            for flight in _list_later_flights(store, update.flight) if update.unmatched_ids else ():
                _search_later_flight(store, flight, actor, progress)
        return [*dict.fromkeys(flight_ids)]


def _warn_about_unused_rules(workspace: Path, run_directory: Path) -> None:
    """Warn if the run's rules have due days that are neither the workspace's nor the defaults."""
    run_due_days = read_rules(run_directory, {}).get_due_days()
    if run_due_days not in (
        read_rules(workspace, {}).get_due_days(),
        GradingRules().get_due_days(),
    ):
        log.warning(
            "The due_days of run '%s' have no effect. Set them in '%s'.",
            run_directory,
            workspace / RULES_FILENAME,
        )


def _add_run(
    store: RegisterStore,
    run: RunContents,
    actor: str,
    flown_on: date | None,
    progress: ProgressCallback,
) -> FlightUpdate:
    with store.begin_read():
        converter = FlightConverter(store, run, flown_on)
    converter.convert_findings(progress)
    with store.begin_read():
        matcher = FlightMatcher(store, converter)
    matcher.match_flight(progress)
    commit_flight_update(store, converter.update, actor)
    if errors := converter.reader.errors:
        log.warning(
            "%d photos of run '%s' are unreadable, so only their copies in its report, if any, "
            "are matched. %s",
            len(errors),
            run.directory,
            errors[min(errors)],
        )
    return converter.update


def _list_later_flights(store: RegisterStore, flight: FlightRecord) -> list[FlightRecord]:
    later = (
        other
        for other in store.flights.list_rows()
        if other.sort_key > flight.sort_key and not set(other.lines).isdisjoint(flight.lines)
    )
    return sorted(later, key=lambda other: other.sort_key)


def _search_later_flight(
    store: RegisterStore, flight: FlightRecord, actor: str, progress: ProgressCallback
) -> None:
    """Search a flight for the defects of an older one. It needs the flight's run."""
    run = None
    with suppress(RefusedError):
        run = RunContents.from_directory(store.directory / flight.directory)
    if run and run.summary.run_config.id == flight.run_id:
        _add_run(store, run, actor, None, progress)
