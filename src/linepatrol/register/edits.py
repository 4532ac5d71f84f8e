"""The changes that people make in a register: the fields of a defect, and links."""

import re
import unicodedata
from dataclasses import replace
from datetime import date
from typing import Annotated, Literal

from pydantic import ConfigDict, Field

from linepatrol.register.defect_writer import DefectWriter
from linepatrol.register.history import ACTIVE_STATES
from linepatrol.storage.register.records import DefectRow, LinkRow, LinkState, Repair
from linepatrol.storage.register.repositories import format_defect_id
from linepatrol.storage.register.store import RegisterStore
from linepatrol.structures.grades import Grade
from linepatrol.utils.config import StrictModel
from linepatrol.utils.errors import RefusedError
from linepatrol.utils.text import sanitize_text


class UnknownRecordError(RefusedError):
    """The register has no defect, tower, flight, link or image with the given ID."""


class VersionConflictError(RefusedError):
    """A change was made on a version of a defect or link that is no longer current."""


class DefectChange(StrictModel):
    """A partial update of a defect. A field that is None keeps its value."""

    model_config = ConfigDict(defer_build=False)  # FastAPI warns about a deferred body model.

    status: Literal["repaired", "open"] | None = None  # "open" retracts a repair.
    repaired_on: date | None = None  # Implies the status "repaired". The default is today.
    state: Literal["confirmed", "rejected"] | None = None
    grade: Grade | None = None
    due_date: date | Literal[""] | None = None  # "" restores the date that the rules give.
    work_order: Annotated[str, Field(max_length=200)] | None = None
    note: Annotated[str, Field(max_length=2000)] | None = None


def require_defect(store: RegisterStore, text: str) -> DefectRow:
    """Return the listed defect with the ID `text`, in any letter case and with any zero padding."""
    match = re.fullmatch(r"D[- ]?([0-9]{1,9})", unicodedata.normalize("NFKC", text).strip().upper())
    defect = match and store.defects.find_row(format_defect_id(int(match[1])))
    if not defect:
        raise UnknownRecordError(f"Defect ID {text[:40]!r} is not in the register. Check the ID.")
    if defect.merged_into:
        raise UnknownRecordError(
            f"Defect {defect.id} was linked to {defect.merged_into}. Use that ID instead."
        )
    if defect.state == "withdrawn":
        raise UnknownRecordError(
            f"Defect {defect.id} was withdrawn, because its run no longer reports it. Omit it."
        )
    return defect


def apply_change(writer: DefectWriter, defect: DefectRow, change: DefectChange) -> None:
    last_flight_id = max(writer.histories.flights)
    if change.work_order is not None:
        defect = replace(defect, work_order=sanitize_text(change.work_order).strip())
    if change.note is not None:
        defect = replace(defect, note=sanitize_text(change.note).strip())
    if change.due_date is not None:
        defect = replace(defect, chosen_due_date=change.due_date or None)
    if change.state and change.state != defect.state:
        defect = replace(defect, chosen_state=change.state, chosen_state_flight_id=last_flight_id)
    if change.grade and change.grade != defect.grade:
        _, observations = writer.histories.build_history(defect)
        flight_id = next(o.flight_id for o in reversed(observations) if o.sightings)
        defect = replace(defect, chosen_grade=change.grade, chosen_grade_flight_id=flight_id)

    is_repaired = defect.status == "repaired"
    earlier_repairs = defect.repairs[:-1] if is_repaired else defect.repairs
    if change.status == "open":
        defect = replace(defect, repairs=earlier_repairs)
    elif change.repaired_on or (change.status == "repaired" and not is_repaired):
        # Without a date, the repair is only known to follow the last sighting.
        cutoff = max(defect.last_seen, min(change.repaired_on or date.min, date.today()))
        repair = Repair(
            repaired_on=(change.repaired_on or date.today()).isoformat(),
            cutoff=cutoff.isoformat(),
            last_flight_id=last_flight_id,
        )
        defect = replace(defect, repairs=[*earlier_repairs, repair])
    writer.save_defect(defect)


def set_link_state(
    writer: DefectWriter,
    link_id: int,
    state: Literal["accepted", "undone"],
    expected_state: LinkState | None,
) -> None:
    store = writer.store
    if (link := store.links.find_row(link_id)) is None:
        raise UnknownRecordError(f"Link {link_id} is not in the register. Reload the links.")
    if expected_state not in (None, link.state):
        raise VersionConflictError(
            f"Link {link_id} is {link.state}, not {expected_state}. Reload the links."
        )
    if link.state == "merged":
        raise RefusedError(
            f"Link {link_id} is a merge that was made in a run's review. "
            "Separate the findings there, and add the run again."
        )
    if link.state != state:
        _save_link(writer, replace(link, state=state), link.state)


def link_defects(writer: DefectWriter, first: DefectRow, second: DefectRow) -> None:
    if first.id == second.id:
        raise RefusedError(f"Defect {first.id} was passed twice. Pass two different defects.")
    link = LinkRow(sighting_id=second.anchor_id, reference_id=first.anchor_id, state="accepted")
    _save_link(writer, link, "")


def _save_link(writer: DefectWriter, link: LinkRow, previous_state: str) -> None:
    store = writer.store
    link = store.links.save_row(link)
    sighting, reference = map(store.sightings.get_row, (link.sighting_id, link.reference_id))
    writer.record_change(str(reference.defect_id), f"link {link.id}", previous_state, link.state)
    # A recheck is no finding, so without its link it is not a defect of its own.
    is_dismissed = link.state == "undone"
    if sighting.finding is None and is_dismissed == (sighting.state in ACTIVE_STATES):
        state: Literal["withdrawn", "open"] = "withdrawn" if is_dismissed else "open"
        sighting = store.sightings.save_row(replace(sighting, state=state))
    writer.regroup_sightings([sighting, reference])
