"""`FindingChange`, and its effect on a finding and on the other sightings of its defect."""

from collections.abc import Collection, Mapping, Sequence
from typing import Annotated, Any

from pydantic import ConfigDict, Field, ValidationError

from linepatrol.inspection.findings import attach_components
from linepatrol.reviewing.defects import cap_grade
from linepatrol.storage.records import GRADES, Finding, Grade, ReviewState
from linepatrol.storage.run_store import RunStore
from linepatrol.structures.box_ops import Box, round_box
from linepatrol.structures.class_metadata import ClassMetadata
from linepatrol.structures.detections import Detections
from linepatrol.utils.coded_errors import CodedError
from linepatrol.utils.config import StrictModel, format_validation_error
from linepatrol.utils.errors import RefusedError

type ChangedFields = dict[str, Any]

_ShortText = Annotated[str, Field(max_length=80)]


class FindingChange(StrictModel):
    """A partial update of a finding. A field that is None keeps its value."""

    model_config = ConfigDict(defer_build=False)  # FastAPI warns about a deferred body model.

    state: ReviewState | None = None
    label: str | None = None
    grade: Grade | None = None
    box: Box | None = None
    phase: _ShortText | None = None
    side: _ShortText | None = None
    note: Annotated[str, Field(max_length=2000)] | None = None


def validate_changes(changes: Mapping[str, Any]) -> ChangedFields:
    try:
        return FindingChange(**changes).model_dump(exclude_none=True)
    except ValidationError as error:
        raise RefusedError(
            f"Invalid change, {format_validation_error(error)}. Correct the value."
        ) from error


class FindingEditor:
    """Applies `fields`, except for `grade`, to findings of `store`. It saves nothing."""

    def __init__(self, store: RunStore, fields: ChangedFields) -> None:
        self._store = store
        self._fields = fields
        self._classes = store.config.get_run_config().classes

    def edit_defect(self, sightings: Sequence[Finding], numbers: Collection[str]) -> list[Finding]:
        """Edit the `sightings` in `numbers`, and keep the defect's other sightings consistent."""
        return [
            self._edit_finding(f, self._fields if f.number in numbers else self._get_shared(f))
            for f in sightings
        ]

    def create_placeholder(self, photo_number: int) -> Finding:
        """Return a withdrawn finding with the photo's next mark, which an edit reinstates."""
        label = self._fields["label"]
        return Finding(
            photo_number=photo_number,
            mark=len(self._store.findings.list_image_findings(photo_number)) + 1,
            label=label,
            box=self._fields["box"],
            is_withdrawn=True,
            is_component=not self._require_class(label).is_finding,
        )

    def _get_shared(self, sighting: Finding) -> ChangedFields:
        """Return the fields that `sighting` needs for its defect to be reported with them."""
        return {
            name: value
            for name, value in self._fields.items()
            if name in ("state", "label") or (name in ("phase", "side") and getattr(sighting, name))
        }

    def _edit_finding(self, finding: Finding, fields: ChangedFields) -> Finding:
        """A new class discards a grade that was only accepted."""
        if "box" in fields and finding.merged_into:
            raise CodedError(
                "box_of_merged_sighting",
                f"Finding {finding.number} is merged into {finding.merged_into}, so no report "
                "would show its box. Separate it first.",
                number=finding.number,
                lead=finding.merged_into,
            )
        is_grade_valid = finding.is_regraded or fields.get("label", finding.label) == finding.label
        grade = finding.grade if is_grade_valid else None
        finding = finding.model_copy(update=fields | {"is_withdrawn": False, "grade": grade})
        if "label" not in fields and "box" not in fields:
            return finding
        if self._require_class(finding.label).is_finding == finding.is_component:
            choices = (n for n, c in self._classes.items() if c.is_finding != finding.is_component)
            raise CodedError(
                "class_role_differs",
                f"Label '{finding.label}' is not a "
                f"{'component' if finding.is_component else 'finding'} class. "
                f"Use one of {', '.join(choices)}.",
                label=finding.label,
            )
        clipped = finding.model_copy(update={"box": self._clip_box(finding)})
        detections = self._store.images.get_detections(finding.photo_number)
        return attach_components([clipped], detections, self._classes)[0]

    def _require_class(self, label: str) -> ClassMetadata:
        if label not in self._classes:
            raise CodedError(
                "class_unknown",
                f"Label '{label}' is not a class of the run. "
                f"Add it, or use one of {', '.join(self._classes)}.",
                label=label,
            )
        return self._classes[label]

    def _clip_box(self, finding: Finding) -> Box:
        width, height = self._store.images.get_image(finding.photo_number).size_wh
        detections = Detections.from_lists([finding.label], [finding.box])
        clipped = list(detections.clip_to_image((width, height)))
        box = round_box(clipped[0].box) if clipped else (0, 0, 0, 0)
        if min(box[2] - box[0], box[3] - box[1]) < 1:
            raise CodedError(
                "box_invalid",
                f"Box {finding.box} is empty or outside the {width}x{height} photo. Draw it again.",
            )
        return box


def choose_grade(
    sightings: Sequence[Finding],
    numbers: Collection[str],
    grade: Grade,
    suggested_grades: Mapping[str, Grade],
) -> list[Finding]:
    """Give a defect's `sightings` in `numbers` the `grade`. Cap the others if that lowers it."""
    grades = {f.number: f.grade or suggested_grades[f.number] for f in sightings}
    is_lowered = max(map(GRADES.index, grades.values())) > GRADES.index(grade)

    def regrade_sighting(sighting: Finding) -> Finding:
        if sighting.number in numbers:
            return sighting.model_copy(update={"grade": grade, "is_regraded": True})
        return cap_grade(sighting, grades[sighting.number], grade) if is_lowered else sighting

    return [regrade_sighting(sighting) for sighting in sightings]
