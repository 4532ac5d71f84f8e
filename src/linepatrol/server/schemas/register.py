"""The bodies of the register's routers. The register's own records are sent as they are."""

from datetime import date
from typing import Annotated, Literal

from pydantic import Field

from linepatrol.register.edits import DefectChange
from linepatrol.register.queries import DefectHistory, Link
from linepatrol.register.work_orders.merge import ProblemKind
from linepatrol.server.schemas.base import DisplayText, RequestModel, ResponseModel
from linepatrol.server.schemas.flights import PathId
from linepatrol.server.schemas.messages import LocalizedMessage
from linepatrol.server.schemas.runs import ReportView
from linepatrol.storage.register.records import (
    AuditEntry,
    ClassRecord,
    DefectCounts,
    DefectFilter,
    DefectOrder,
    DefectRecord,
    LinkState,
    Status,
    TowerRecord,
)
from linepatrol.structures.grades import Grade

type DueDays = dict[Grade, Annotated[int, Field(ge=0, le=36_500)]]


class FlightView(ResponseModel):
    id: int
    name: DisplayText
    run_id: str | None = Field(description="Null if the run has been moved or deleted.")
    flown_on: date
    model: DisplayText
    lines: list[str]
    photo_count: int
    finding_count: int
    reviewed_count: int


class RegisterView(ResponseModel):
    flights: list[FlightView] = Field(description="Oldest first.")
    classes: dict[str, ClassRecord]
    due_days: DueDays
    suggested_link_count: int


class TowerCounts(ResponseModel):
    tower: TowerRecord
    counts: DefectCounts


class PageRequest(RequestModel):
    offset: int = Field(0, ge=0, le=10**9)
    limit: int = Field(100, ge=1, le=1000)


class DefectSelection(RequestModel):
    line: str | None = None
    label: str | None = None
    grade: Grade | None = None
    status: Status | Literal["open", "rejected"] | None = None
    overdue: bool | None = None
    confirmed: bool | None = None
    rejected_before: bool | None = None
    search: str | None = Field(None, max_length=200)

    def to_filter(self) -> DefectFilter:
        is_rejected = self.status == "rejected"
        return DefectFilter(
            line=self.line,
            label=self.label,
            grade=self.grade,
            status=None if is_rejected else self.status,
            rejected=is_rejected,
            overdue=self.overdue,
            confirmed=self.confirmed,
            rejected_before=self.rejected_before,
            search=self.search,
        )


class DefectPageRequest(DefectSelection, PageRequest):
    order: DefectOrder = "urgency"


class DefectPage(ResponseModel):
    total: int
    items: list[DefectRecord]


class DefectDetails(ResponseModel):
    history: DefectHistory
    links: list[Link]
    remedies: dict[str, str] = Field(description="By language code.")


class TowerDetails(ResponseModel):
    tower: TowerRecord
    defects: list[DefectHistory] = Field(description="The most urgent first.")


class LinkPageRequest(PageRequest):
    state: LinkState = "suggested"


class LinkPage(ResponseModel):
    total: int
    items: list[Link]


class AuditPageRequest(PageRequest):
    defect_id: str | None = None


class AuditPage(ResponseModel):
    items: list[AuditEntry] = Field(description="Newest first.")
    has_more: bool


class SignedRequest(RequestModel):
    reviewer: str = Field(max_length=80, pattern=r"\S")


class DefectChangeRequest(SignedRequest):
    version: int
    change: DefectChange


class LinkChangeRequest(SignedRequest):
    expected_state: LinkState
    state: Literal["accepted", "undone"]


class NewLinkRequest(SignedRequest):
    defect_ids: tuple[str, str]


class DueDaysRequest(RequestModel):
    expected_due_days: DueDays
    due_days: DueDays


class AddRunRequest(RequestModel):
    """Pass either `path` or `run_id`."""

    path: PathId | None = None
    run_id: str | None = None


class WorkOrderExportRequest(RequestModel):
    selection: DefectSelection
    format: Literal["xlsx", "csv"]
    language: Literal["en", "zh"]


class WorkOrderImportRequest(SignedRequest):
    path: PathId


class SkippedRow(ResponseModel):
    location: DisplayText
    defect_id: DisplayText
    kind: ProblemKind
    message: LocalizedMessage


class WorkOrderImportView(ResponseModel):
    changed_ids: list[str]
    unchanged_count: int
    problems: list[SkippedRow] = Field(description="The skipped rows.")


class RegisterReport(ResponseModel):
    name: str = Field(description="That of its directory.")
    files: list[ReportView]


class RegisterReportRequest(RequestModel):
    language: Literal["en", "zh"]
    flight: int | None = Field(None, description="Whose changes to show. Default: the latest.")
    line: str | None = None
    tower: str | None = None
