"""The bodies of the files, flights and jobs routers."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field

from linepatrol.inference.config import Effort
from linepatrol.jobs.records import JobState
from linepatrol.server.schemas.base import DisplayText, RequestModel, ResponseModel
from linepatrol.server.schemas.errors import ErrorView
from linepatrol.server.schemas.messages import LocalizedMessage

type PathId = Annotated[str, Field(description="An opaque `path` from a listing or an upload.")]


class PathView(ResponseModel):
    path: PathId
    name: DisplayText


class DirectoryListing(ResponseModel):
    """Without a `path`, `directories` are the roots."""

    ancestors: list[PathView] = Field(description="From the root down to the directory itself.")
    directories: list[PathView]
    tower_lists: list[PathView]
    media_count: int = Field(description="Photos and videos, without those in subdirectories.")


class UploadView(ResponseModel):
    id: str
    path: PathId


class ModelView(ResponseModel):
    id: DisplayText
    name: DisplayText
    is_bundled: bool
    is_default: bool
    is_teachable: bool
    classes: dict[str, dict[str, str]] = Field(description="Display names by class and language.")


class FlightRequest(RequestModel):
    sources: list[PathId] = Field(min_length=1)
    name: str | None = Field(None, description="Default: the name of the first source.")
    run_id: str | None = Field(None, description="Add the files to this run, not to a new one.")
    towers: PathId | None = None
    datum: Literal["wgs84", "gcj02", "bd09"] | None = None
    model: str | None = Field(None, description="The `id` of a listed model.")
    effort: Effort = "standard"
    language: Literal["en", "zh"] | None = Field(None, description="That of the reports.")


class TowerListRequest(RequestModel):
    towers: PathId
    datum: Literal["wgs84", "gcj02", "bd09"] | None = None


class JobView(ResponseModel):
    id: int
    kind: str = Field(description="For example inspect, report or register.")
    name: DisplayText
    run_id: str | None = Field(description="Null until an inspection has created its run.")
    state: JobState
    stage: DisplayText = Field(description="For example Inspecting, Drawing or Writing reports.")
    done: float
    total: float
    created: datetime
    started: datetime | None
    finished: datetime | None
    warnings: list[LocalizedMessage]
    error: ErrorView | None
