"""The bodies of the runs and reports routers."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from linepatrol.server.schemas.base import DisplayText, RequestModel, ResponseModel
from linepatrol.server.schemas.errors import ErrorView
from linepatrol.server.schemas.review import ReviewCounts

type ClassRole = Literal["component", "defect", "hazard"]


class ApplicationView(ResponseModel):
    mode: Literal["workspace", "run"]
    name: DisplayText = Field(description="The name of the workspace's or the run's directory.")
    run_id: str | None = Field(description="The only run, in mode `run`.")
    default_reviewer: DisplayText
    is_reviewer_given: bool = Field(description="`default_reviewer` is --reviewer, not the login.")
    language: str | None = Field(description="From --lang, or else that of the only run.")
    version: str


class RunListItem(ResponseModel):
    id: str
    name: DisplayText
    kind: Literal["flight", "watch"]
    model: DisplayText
    effort: str
    modified: datetime
    first_capture: datetime | None
    last_capture: datetime | None
    photo_count: int
    finding_count: int = Field(description="Sightings, including the rejected ones.")
    open_count: int


class UnavailableRun(ResponseModel):
    name: DisplayText
    error: ErrorView


class RunList(ResponseModel):
    items: list[RunListItem] = Field(description="The most recently modified run comes first.")
    unavailable: list[UnavailableRun]


class ClassView(ResponseModel):
    name: str
    role: ClassRole
    parent: str | None
    display: dict[str, str] = Field(description="Display names by language code.")
    is_experimental: bool
    is_detected: bool = Field(description="The run's latest model detects the class.")


class NewClassRequest(RequestModel):
    name: str = Field(max_length=80)
    role: ClassRole
    parent: str | None = None


class UnreadFileView(ResponseModel):
    path: DisplayText
    cause: DisplayText


class RunDetails(ResponseModel):
    id: str
    name: DisplayText
    kind: Literal["flight", "watch"]
    model: DisplayText
    effort: str
    language: str
    revision: int = Field(description="Increases with each change to a finding or a photo.")
    flight_revision: str = Field(description="When it changes, cached findings are invalid.")
    classes: list[ClassView]
    counts: ReviewCounts
    unread_count: int


class ReportView(ResponseModel):
    name: str
    format: str
    size_bytes: int
    modified: datetime
    open_url: str | None = Field(description="Set for the formats that a browser displays.")
    download_url: str


class ReportRequest(RequestModel):
    formats: list[str] = Field([], description="Empty for all formats.")
    language: Literal["en", "zh"] | None = None
