"""Reading the register: its flights, counts, defects, histories, links and audit trail."""

from typing import Annotated

from fastapi import APIRouter, Query

from linepatrol.server.context import ContextDependency, RunDependency
from linepatrol.server.register_access import RecordId, RegisterDependency
from linepatrol.server.routers.images import JpegResponse
from linepatrol.server.schemas.register import (
    AuditPage,
    AuditPageRequest,
    DefectDetails,
    DefectPage,
    DefectPageRequest,
    FlightView,
    LinkPage,
    LinkPageRequest,
    RegisterView,
    TowerCounts,
    TowerDetails,
)
from linepatrol.storage.register.records import DefectCounts
from linepatrol.workflows.register import Register

router = APIRouter(prefix="/register", tags=["register"])


@router.get("")
def get_register(context: ContextDependency, register: RegisterDependency) -> RegisterView:
    run_ids = {directory: run_id for run_id, directory in context.runs.scan_directories().items()}
    flights = [
        FlightView(
            id=flight.id,
            name=flight.directory.name,
            run_id=run_ids.get(flight.directory.resolve()),
            flown_on=flight.started.date(),
            model=flight.model,
            lines=flight.lines,
            photo_count=flight.photo_count,
            finding_count=flight.finding_count,
            reviewed_count=flight.reviewed_count,
        )
        for flight in register.list_flights()
    ]
    return RegisterView(
        flights=flights,
        classes=register.get_classes(),
        due_days=register.load_rules().get_due_days(),
        suggested_link_count=register.count_links(),
    )


@router.get("/lines")
def count_line_defects(register: RegisterDependency) -> list[DefectCounts]:
    return register.count_defects_by("line")


@router.get("/towers")
def count_tower_defects(register: RegisterDependency) -> list[TowerCounts]:
    """Return the towers that have or had a defect, the most urgent first."""
    ranked = sorted(
        register.count_defects_by("tower"),
        key=lambda counts: (-counts.critical, -counts.serious, -counts.overdue, -counts.general),
    )
    towers = {tower.id: tower for tower in register.list_towers()}
    return [TowerCounts(tower=towers[c.tower_id], counts=c) for c in ranked if c.tower_id]


@router.get("/towers/{tower_id}")
def get_tower_history(register: RegisterDependency, tower_id: RecordId) -> TowerDetails:
    history = register.get_tower_history(tower_id)
    return TowerDetails(tower=history.tower, defects=history.defects)


@router.get("/defects")
def list_defects(
    register: RegisterDependency, page: Annotated[DefectPageRequest, Query()]
) -> DefectPage:
    defect_filter = page.to_filter()
    items = register.list_defects(
        order=page.order, offset=page.offset, limit=page.limit, **defect_filter
    )
    return DefectPage(total=register.count_defects(**defect_filter), items=items)


@router.get("/defects/{defect_id}")
def get_defect(register: RegisterDependency, defect_id: str) -> DefectDetails:
    history, rules = register.get_defect_history(defect_id), register.load_rules()
    label, grade = history.defect.label, history.defect.grade
    return DefectDetails(
        history=history,
        links=register.list_defect_links(defect_id),
        remedies={language: rules.get_remedy(label, grade, language) for language in ("en", "zh")},
    )


@router.get("/links")
def list_links(register: RegisterDependency, page: Annotated[LinkPageRequest, Query()]) -> LinkPage:
    """Return the least confident links first."""
    items = register.list_links(page.state, offset=page.offset, limit=page.limit)
    return LinkPage(total=register.count_links(page.state), items=items)


@router.get("/audit")
def list_audit_entries(
    register: RegisterDependency, page: Annotated[AuditPageRequest, Query()]
) -> AuditPage:
    entries = register.list_audit_entries(page.defect_id, offset=page.offset, limit=page.limit + 1)
    return AuditPage(items=entries[: page.limit], has_more=len(entries) > page.limit)


@router.get("/close-ups/{close_up_id}", response_class=JpegResponse)
def get_register_close_up(register: RegisterDependency, close_up_id: RecordId) -> JpegResponse:
    return JpegResponse(register.read_close_up(close_up_id))


@router.get("/runs/{run_id}/rejected-before")
def list_findings_rejected_before(context: ContextDependency, run: RunDependency) -> list[str]:
    """Return the numbers of the run's open findings that were rejected in an earlier flight."""
    if not context.register_link:
        return []
    register = Register(context.register_link.workspace)
    if not register.count_defects(rejected_before=True):
        return []
    return [
        number
        for flight in register.list_flights()
        if flight.directory.resolve() == run.directory
        for number, defect in register.get_defects_by_finding(flight.id).items()
        if defect.rejected_before
    ]
