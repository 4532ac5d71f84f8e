"""Writing a run's reports together with what its register knows."""

import logging
from collections.abc import Collection
from pathlib import Path

from linepatrol.register.run_link import list_candidate_workspaces
from linepatrol.reports.generation import write_reports
from linepatrol.reports.run_tracking import RunTracking
from linepatrol.reviewing.run_summary import InspectionSummary
from linepatrol.storage.register.store import open_register
from linepatrol.storage.run_store import RunStore
from linepatrol.utils.errors import RefusedError
from linepatrol.utils.progress import ProgressCallback
from linepatrol.workflows.register import Register

log = logging.getLogger(__name__)


def write_run_reports(
    store: RunStore,
    formats: Collection[str],
    progress: ProgressCallback,
    register: Register | None = None,
) -> InspectionSummary:
    """Update the run in `register`, or else in the one that holds it, and write `formats`.

    The reports are written even if the update fails. The error is raised only if `register` was
    passed. The caller must hold the run's lock.
    """
    run_config, is_required = store.config.get_run_config(), register is not None
    try:
        register = register or _find_register(store.directory, run_config.id)
        if register and store.images.list_images():
            [changes] = register.add_runs(store.directory, progress=progress)
            rules = register.load_rules()
        else:
            register = None
    except RefusedError as error:
        if is_required:
            write_reports(store, formats, progress)
            raise
        log.warning("The reports lack changes and overdue defects. %s", error)
        register = None
    if register is None:
        return write_reports(store, formats, progress)
    with open_register(register.workspace) as register_store:
        tracking = RunTracking.from_store(register_store, rules, changes, run_config.language)
        return write_reports(store, formats, progress, tracking)


def _find_register(run_directory: Path, run_id: str) -> Register | None:
    """The directory must match too, or a copy of a run would overwrite the original's decisions."""
    for register in map(Register, list_candidate_workspaces(run_directory)):
        flights = (flight for flight in register.list_flights() if flight.run_id == run_id)
        if any(flight.directory.resolve() == run_directory.resolve() for flight in flights):
            return register
    return None
