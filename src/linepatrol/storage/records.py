"""The records that a run stores. The field names of the pydantic models are stored JSON keys."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path, PurePath
from typing import ClassVar, Literal, NamedTuple, Self

from linepatrol.geo.geodesy import GeoPosition
from linepatrol.geo.tower import Site, Tower
from linepatrol.media.exif import CaptureMetadata
from linepatrol.model_io.model_card import ModelCard
from linepatrol.structures.box_ops import Box
from linepatrol.structures.class_metadata import ClassMetadata
from linepatrol.structures.detections import Detection
from linepatrol.structures.grades import GRADES as GRADES
from linepatrol.structures.grades import Grade as Grade
from linepatrol.utils.config import StrictModel

ReviewState = Literal["open", "confirmed", "rejected"]

type Location = Tower | Site | Camera  # What reports group images and findings by.


class TowerList(StrictModel):
    towers: tuple[Tower, ...]
    tower_reach: float  # The maximum distance in metres from a photo to its tower.


@dataclass(frozen=True)
class Camera:
    """A fixed camera. Reports list it beside towers, without a line or a position."""

    id: int
    name: str
    line: ClassVar[str] = ""
    position: ClassVar[None] = None

    def __str__(self) -> str:
        return self.name.strip()


class RunConfig(StrictModel):
    """The inputs, model and options of the run's latest inspection."""

    id: str
    sources: list[str]
    model: str
    defect_model: str | None
    effort: str
    search: str  # The digest of the models and inference options.
    card: ModelCard
    classes: dict[str, ClassMetadata]  # The classes of every model that the run has used.
    language: str
    retained_experimental: list[str] = []  # Experimental classes that only earlier models have.
    added_classes: list[str] = []  # The classes that reviewers added.

    @property
    def experimental_classes(self) -> set[str]:
        current = (entry.name for entry in self.card.classes if entry.experimental)
        return {*current, *self.retained_experimental}


class FileRecord(NamedTuple):
    """An input file and the outcome of reading it."""

    location: Path  # Absolute.
    display_path: Path  # As the user passed it.
    stat_signature: str
    digest: str | None
    error: str | None

    @property
    def size(self) -> str:
        return self.stat_signature.partition(" ")[0]


class FileLocation(NamedTuple):
    """The paths at which an image's file was last seen."""

    display_path: Path  # As the user passed it.
    location: Path  # Absolute.
    run_relative_path: PurePath
    relative_directory: PurePath  # From the input directory down to the file's parent.

    @property
    def source_directory(self) -> Path:
        """The directory that was passed to `inspect`, or the parent of a file that was passed."""
        return self.location.parents[max(len(self.relative_directory.parts) - 1, 0)]

    def is_related_to(self, sources: Iterable[Path]) -> bool:
        """Return whether one of the absolute `sources` contains the file or is in its source."""
        root = self.source_directory
        return any(self.location.is_relative_to(s) or s.is_relative_to(root) for s in sources)

    def get_candidate_paths(self, run_directory: Path) -> list[Path]:
        """Return the stored path, and the path that the file has if it moved with the run."""
        moved_path = Path(os.path.normpath(run_directory / self.run_relative_path))
        return list(dict.fromkeys([self.location, moved_path]))


@dataclass(frozen=True, slots=True)
class ImageRecord:
    """An image that can have findings. The subclass says what owns it."""

    digest: str  # Permanent. The keyframes of a video share it.
    video_ms: int | None
    file: FileLocation
    config_digest: str
    size_wh: tuple[int, int]
    capture_metadata: CaptureMetadata
    quality_issues: tuple[str, ...]
    has_detections: bool
    number: int = 0  # Assigned by the repository.
    is_checked: bool = False  # A reviewer has checked the whole image for missed defects.
    image_digest: str | None = None  # If None, `digest` is the SHA-256 of the whole file.
    orientation: int = 1  # The EXIF orientation of the stored boxes.

    missing_file_cause: ClassVar[str]

    @property
    def owner_id(self) -> str:
        """The identifier of the media file or event that owns the image."""
        return self.digest

    @property
    def cache_key(self) -> str:
        """The prefix of the file names of its cached renderings."""
        return self.digest[:16] + ("" if self.video_ms is None else f"-{self.video_ms}")

    @property
    def video_time(self) -> str:
        if self.video_ms is None:
            return ""
        return f"{self.video_ms // 60_000}:{self.video_ms % 60_000 / 1000:04.1f}"

    @property
    def name(self) -> str:
        return f"{self.file.display_path} {self.video_time}".rstrip()


@dataclass(frozen=True, slots=True)
class PhotoRecord(ImageRecord):
    """An image that a media file owns: a still photo, or a keyframe of a video."""

    tower_list_id: int | None = None  # None for the run's default list.

    missing_file_cause = "The file has moved or changed. Inspect its current directory again."


@dataclass(frozen=True, slots=True, kw_only=True)
class EventImage(ImageRecord):
    """The camera frame in which an event began. Events that begin in one frame have one each."""

    event_id: str
    camera: Camera

    missing_file_cause = "The quota has removed the snapshot. Raise quota_mb to keep more."

    @property
    def owner_id(self) -> str:
        return self.event_id


class HostComponent(NamedTuple):
    """The component on which a defect lies."""

    label: str
    box: Box


class Finding(StrictModel):
    """A sighting on one image, with the reviewer's decisions about it."""

    photo_number: int
    mark: int  # Its number on the annotated image.
    label: str
    box: Box
    by_model: Detection | None = None  # None if a reviewer drew it.
    component: HostComponent | None = None
    is_withdrawn: bool = False  # The model no longer reports it, or its drawing was undone.
    is_component: bool = False  # A drawn component, which is a training label and not reported.
    state: ReviewState = "open"
    grade: Grade | None = None  # If None, the grading rules suggest one.
    is_regraded: bool = False  # The reviewer chose the grade instead of accepting the suggestion.
    phase: str = ""
    side: str = ""
    note: str = ""
    merged_into: str | None = None  # The number of its defect's lead, unless it is the lead.
    distinct_from: tuple[str, ...] = ()  # Findings that a reviewer declared to be other defects.
    reviewer: str = ""
    reviewed: datetime | None = None

    @classmethod
    def from_sighting(cls, photo_number: int, mark: int, sighting: Detection) -> Self:
        """Return an unreviewed finding for a defect or hazard that the model detected."""
        return cls(
            photo_number=photo_number,
            mark=mark,
            label=sighting.label,
            box=sighting.box,
            by_model=sighting,
        )

    @property
    def number(self) -> str:
        """An identifier such as "P12-3", which spreadsheets parse as neither date nor decimal."""
        return f"P{self.photo_number}-{self.mark}"

    @property
    def score(self) -> float | None:
        return self.by_model.score if self.by_model else None


class TowerChoice(StrictModel):
    """The location that a reviewer chose for a photo, as it was listed then."""

    name: str | None  # None for no location.
    line: str = ""
    position: GeoPosition | None = None


class PhotoReview(StrictModel):
    """The tower that a reviewer chose for a photo, and the signature of its last decision."""

    photo_number: int
    tower: TowerChoice | None = None  # None for the automatic assignment.
    reviewer: str = ""
    reviewed: datetime | None = None


class UndoStep(StrictModel):
    """The states before and after one action of a reviewer."""

    before: list[Finding] = []
    after: list[Finding] = []
    checked_before: dict[int, bool] = {}  # By image number.
    photos_before: list[PhotoReview] = []
    photos_after: list[PhotoReview] = []
