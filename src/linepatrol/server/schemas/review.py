"""The bodies of the findings, photos, towers and decisions routers."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field

from linepatrol.reviewing.finding_changes import FindingChange
from linepatrol.server.schemas.base import DisplayText, RequestModel, ResponseModel
from linepatrol.storage.records import Grade, ReviewState
from linepatrol.structures.box_ops import Box

UNASSIGNED_TOWER_ID = "unassigned"

type PhotoNumber = Annotated[int, Field(ge=1, le=10**9)]
type FindingVersions = Annotated[
    dict[str, int],
    Field(min_length=1, description="The version that the reviewer saw, by finding number."),
]


class Position(ResponseModel):
    """WGS 84 degrees."""

    latitude: float
    longitude: float


class FindingView(ResponseModel):
    """A sighting. The lead of a merged defect has the defect's grade, phase and side."""

    number: str
    version: int
    photo: int
    photo_name: DisplayText
    photo_size_wh: tuple[int, int]
    tower_id: str
    mark: int
    label: str
    box: Box = Field(description="x0, y0, x1, y1, in pixels of the upright, full-size photo.")
    score: float | None = Field(description="Null if a reviewer drew the box.")
    state: ReviewState
    grade: Grade = Field(description="The grade that reports show.")
    grade_source: Literal["suggested", "accepted", "chosen"]
    phase: str
    side: str
    note: str
    merged_into: str | None
    merged: list[str] = Field(description="The other sightings of the defect that this one leads.")
    distinct_from: list[str] = Field(description="Declared to be other defects.")
    is_component: bool = Field(description="A drawn component: a training label, never reported.")
    is_withdrawn: bool = Field(description="True only in updates: the client removes the finding.")
    reviewer: str
    reviewed: datetime | None


class FindingFilter(RequestModel):
    tower_id: str | None = None
    photo: PhotoNumber | None = None
    label: list[str] = []
    state: list[ReviewState] = []
    grade: list[Grade] = []
    min_score: float | None = Field(None, description="A drawn box counts as score 1.")
    max_score: float | None = None
    leads_only: bool = Field(False, description="Omit merged sightings and drawn components.")
    since: int | None = Field(
        None, description="Only findings that changed after this `revision`, even if withdrawn."
    )
    offset: int = Field(0, ge=0)
    limit: int | None = Field(None, ge=0)


class FindingList(ResponseModel):
    """Findings by tower, then by descending grade and score."""

    revision: int
    flight_revision: str
    total: int
    items: list[FindingView]


class PhotoView(ResponseModel):
    number: int
    version: int
    name: DisplayText
    size_wh: tuple[int, int]
    tower_id: str
    is_tower_chosen: bool = Field(description="A reviewer assigned the photo to its tower.")
    quality_issues: list[str]
    lacks_components: bool = Field(description="The model recognised no component in it.")
    is_checked: bool
    finding_count: int = Field(description="Sightings that are not rejected.")
    open_count: int


class ComponentView(ResponseModel):
    label: str
    box: Box


class PhotoDetails(PhotoView):
    path: DisplayText
    capture_time: datetime | None
    position: Position | None
    components: list[ComponentView] = Field(description="The components that the model detected.")
    findings: list[FindingView]


class PhotoFilter(RequestModel):
    tower_id: str | None = None
    is_checked: bool | None = None
    has_quality_issues: bool | None = None
    has_findings: bool | None = None
    around: PhotoNumber | None = Field(
        None, description="Return the page of `limit` photos that holds this one, not `offset`."
    )
    offset: int = Field(0, ge=0)
    limit: int = Field(200, ge=1)


class PhotoList(ResponseModel):
    """Photos by tower, then by number."""

    total: int
    offset: int
    items: list[PhotoView]


class GradeCounts(ResponseModel):
    general: int = 0
    serious: int = 0
    critical: int = 0


class ReviewCounts(ResponseModel):
    """A merged defect counts once."""

    photos: int
    checked_photos: int
    open: int
    confirmed: int
    rejected: int
    grades: GradeCounts = Field(description="Of the findings that are not rejected.")


class TowerView(ResponseModel):
    id: str
    kind: Literal["tower", "site", "camera", "unassigned"]
    line: DisplayText
    name: DisplayText
    position: Position | None
    counts: ReviewCounts
    worst_grade: Grade | None
    retake: Literal["no_photos", "poor_photos", "no_components"] | None = Field(
        description="Why the tower must be flown again."
    )


class UnassignedFinding(ResponseModel):
    number: str
    label: str
    grade: Grade
    state: ReviewState
    position: Position | None = Field(description="That of the camera.")


class BaseMapView(ResponseModel):
    tile_url: str = Field(description="A template with {z}, {x} and {y}, in XYZ order.")
    min_zoom: int
    max_zoom: int
    attribution: DisplayText = Field(description="Plain text, not HTML.")


class MapView(ResponseModel):
    towers: list[TowerView]
    unassigned_findings: list[UnassignedFinding]
    base_map: BaseMapView | None


class MergeSuggestion(ResponseModel):
    """Sightings that probably show one defect. The first is the proposed lead."""

    numbers: list[str]
    tower_id: str
    label: str


class ReviewUpdate(ResponseModel):
    """The current state of everything that a decision changed, or that a refused one named."""

    subject: str | None = Field(description="The number of the finding that was decided or drawn.")
    findings: list[FindingView]
    photos: list[PhotoView]


class DecisionRequest(RequestModel):
    reviewer: str


class ChangeRequest(DecisionRequest):
    versions: FindingVersions
    change: FindingChange


class MergeRequest(DecisionRequest):
    lead: str
    versions: FindingVersions


class SightingsRequest(DecisionRequest):
    versions: FindingVersions


class SeparateRequest(DecisionRequest):
    number: str
    version: int


class DrawRequest(DecisionRequest):
    photo: PhotoNumber
    label: str
    box: Box


class PhotosRequest(DecisionRequest):
    versions: dict[PhotoNumber, int] = Field(
        min_length=1, description="The version that the reviewer saw, by photo number."
    )


class CheckRequest(PhotosRequest):
    is_checked: bool


class AssignRequest(PhotosRequest):
    """With neither `tower_id` nor `new_tower_name`, the automatic assignment applies again."""

    tower_id: str | None = None
    new_tower_name: str | None = Field(None, max_length=80, pattern=r"\S")
