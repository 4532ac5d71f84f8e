"""The findings of a run as translated rows and fields, which all report formats share."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from linepatrol.geo.tower import Tower
from linepatrol.monitoring.health import CAMERA_FAULT_CLASSES
from linepatrol.reports.content import (
    Highlight,
    PlainValue,
    TableData,
    drop_empty_fields,
    format_cell,
)
from linepatrol.reports.formatting import (
    format_attributes,
    mark_experimental,
    name_attribute_columns,
)
from linepatrol.reports.i18n import Translator
from linepatrol.reports.run_tracking import RunTracking
from linepatrol.reviewing.grading import GradingRules
from linepatrol.reviewing.run_summary import InspectionSummary, ReportEntry
from linepatrol.storage.records import Location

FINDING_COLUMNS = (
    *("finding", "photo", "tower", "label", "name", "component", "score", "x0", "y0", "x1", "y1"),
    *("experimental", "line", "state", "grade", "graded_by", "phase", "side", "note", "reviewer"),
    *("reviewed", "sightings", "merged", "taken", "video_time", "latitude", "longitude"),
    *("position_of", "camera_altitude", "camera_heading"),
)
# Only findings.xlsx has these. All but the first need a register.
REMEDY_COLUMNS = ("remedy", "defect", "status", "due_date")


@dataclass(frozen=True)
class ReportTables:
    inspection: InspectionSummary
    translate: Translator
    rules: GradingRules = field(default_factory=GradingRules)
    tracking: RunTracking | None = None  # None unless the run is in a register.

    @cached_property
    def experimental_classes(self) -> set[str]:
        return self.inspection.flight.run_config.experimental_classes

    @cached_property
    def attribute_columns(self) -> dict[str, str]:
        """The heading of each of the tower lists' own columns, by its name in the list."""
        names = (name for tower in self.inspection.flight.towers for name in tower.attributes)
        columns = (*FINDING_COLUMNS, *REMEDY_COLUMNS)
        return name_attribute_columns(names, [*columns, *map(self.translate, columns)])

    def is_experimental(self, entry: ReportEntry) -> bool:
        return entry.finding.state == "open" and entry.finding.label in self.experimental_classes

    def format_finding_class(self, entry: ReportEntry) -> str:
        name = self.format_class_name(entry.finding.label)
        return mark_experimental(name, self.is_experimental(entry), self.translate)

    def format_class_name(self, label: str) -> str:
        metadata = self.inspection.flight.run_config.classes.get(label)
        return metadata.display.get(self.translate.language, label) if metadata else label

    def format_tower_name(self, tower: Location | None) -> str:
        return str(tower) if tower else self.translate("Unassigned")

    def describe_tower(self, tower: Location | None) -> str:
        """Return the position and the attributes that the tower list gives."""
        if not isinstance(tower, Tower):
            return ""
        position = "{:.6f}, {:.6f}".format(*tower.position) if tower.position else ""
        position = position and self.translate("{} ({})", position, self.translate("the tower's"))
        attributes = format_attributes(tower.attributes, self.translate)
        return " · ".join(filter(None, (position, attributes)))

    def highlight_grade(self, entry: ReportEntry) -> Highlight:
        grade = self.translate(entry.grade)
        text = grade if entry.finding.grade else self.translate("{} (suggested)", grade)
        return Highlight(text, entry.grade)

    def build_badges(self, entry: ReportEntry) -> list[Highlight]:
        """Return the grade, and the defect's status if the run is in a register."""
        badges = [self.highlight_grade(entry)]
        if self.tracking and (change := self.tracking.changes_by_finding.get(entry.finding.number)):
            if (grade := change.defect.grade) != entry.grade:
                text = self.translate("{} in the register", self.translate(grade))
                badges.append(Highlight(text, grade))
            badges.append(self.tracking.tables.highlight_status(change.current))
            if change.defect.overdue:
                badges.append(Highlight(self.translate("overdue"), "overdue"))
        return badges

    def build_attribute_row(self, tower: Location | None) -> dict[str, PlainValue]:
        """Return the values of `attribute_columns`, by heading."""
        attributes = tower.attributes if isinstance(tower, Tower) else {}
        return {heading: attributes.get(n, "") for n, heading in self.attribute_columns.items()}

    def build_remedy_row(self, entry: ReportEntry) -> Mapping[str, str]:
        """Return those values of `REMEDY_COLUMNS` that `entry` has, by column."""
        if entry.finding.state == "rejected":
            return {}
        if self.tracking and (change := self.tracking.changes_by_finding.get(entry.finding.number)):
            tables = self.tracking.tables
            return {
                "remedy": tables.get_remedy(change.defect),
                "defect": change.defect.id,
                "status": format_cell(tables.highlight_status(change.current)),
                "due_date": format_cell(tables.format_due_date(change.defect)),
            }
        language = self.translate.language
        return {"remedy": self.rules.get_remedy(entry.finding.label, entry.grade, language)}

    def build_finding_row(self, entry: ReportEntry) -> dict[str, PlainValue]:
        """Return the values of `FINDING_COLUMNS`, by column."""
        finding, photo, tower, translate = entry.finding, entry.photo, entry.tower, self.translate
        values: tuple[PlainValue, ...] = (
            *(finding.number, str(photo.file.display_path), tower.name if tower else ""),
            *(finding.label, self.format_class_name(finding.label)),
            finding.component.label if finding.component else "",
            finding.score and round(finding.score, 3),
            *map(round, finding.box),
            translate("yes") if self.is_experimental(entry) else "",
            *(tower.line if tower else "", translate(finding.state), translate(entry.grade)),
            translate("reviewer") if finding.grade else translate("rules"),
            *map(translate.translate_terms, (finding.phase, finding.side)),
            *(finding.note, finding.reviewer),
            finding.reviewed.date().isoformat() if finding.reviewed else "",
            *(1 + len(entry.merged), " ".join(member.number for member in entry.merged)),
            *(str(photo.capture_metadata.time or ""), photo.video_time),
            *([round(angle, 7) for angle in entry.position] if entry.position else [None, None]),
            translate(entry.position_source),
            *(photo.capture_metadata.altitude_m, photo.capture_metadata.yaw_degrees),
        )
        return dict(zip(FINDING_COLUMNS, values, strict=True))

    def format_finding_fields(self, entry: ReportEntry) -> dict[str, str]:
        """Return the non-empty fields of `entry` as display text, by heading."""
        finding, component, translate = entry.finding, entry.finding.component, self.translate
        position, remedy_row = "", self.build_remedy_row(entry)
        if entry.position:
            is_tower = entry.position_source == "tower"
            source = translate("the tower's") if is_tower else translate("the camera's")
            position = translate("{} ({})", "{:.6f}, {:.6f}".format(*entry.position), source)
        fields = {
            translate("Defect"): remedy_row.get("defect", ""),
            translate("Due"): remedy_row.get("due_date", ""),
            translate("Remedy"): remedy_row.get("remedy", ""),
            translate("State"): translate(finding.state),
            translate("Component"): self.format_class_name(component.label) if component else "",
            translate("Phase"): translate.translate_terms(finding.phase),
            translate("Side"): translate.translate_terms(finding.side),
            translate("Note"): finding.note,
            translate("Score"): (
                f"{finding.score:.2f}" if finding.score else translate("drawn by the reviewer")
            ),
            translate("Also seen as"): ", ".join(member.number for member in entry.merged),
            translate("Reviewer"): (
                f"{finding.reviewer} {finding.reviewed:%Y-%m-%d}" if finding.reviewed else ""
            ),
            translate("Photo"): entry.photo.name,
            translate("Taken"): str(entry.photo.capture_metadata.time or ""),
            translate("Position"): position,
        }
        return drop_empty_fields(fields)

    @cached_property
    def group_table(self) -> TableData:
        return TableData(
            self.translate("By tower and class"),
            self.translate(
                "One defect is often in several photos. Until a reviewer merges them, they count "
                "as sightings and not as defects."
            ),
            [
                self.translate("Tower"),
                self.translate("Class"),
                self.translate("Worst grade"),
                self.translate("Sightings"),
                self.translate("Defects merged from them"),
                self.translate("Confirmed, unmerged"),
                self.translate("Not yet reviewed"),
            ],
            [
                [
                    self.format_tower_name(group.tower),
                    self.format_finding_class(max(group.entries, key=self.is_experimental)),
                    self.highlight_grade(group.worst_entry),
                    group.sighting_count,
                    group.merged_defect_count,
                    group.count_unmerged("confirmed"),
                    group.count_unmerged("open"),
                ]
                for group in self.inspection.groups
            ],
        )

    @property
    def earlier_model_caveat(self) -> str:
        """A sentence on the finding classes that only earlier models have, or "" if none."""
        run_config = self.inspection.flight.run_config
        current_classes = {
            *run_config.card.class_metadata,
            *run_config.added_classes,
            *CAMERA_FAULT_CLASSES,
        }
        names = self.translate.join_names(
            self.format_class_name(label)
            for label, metadata in run_config.classes.items()
            if metadata.is_finding and label not in current_classes
        )
        return names and self.translate(
            "Searched for only by an earlier model, and only in the photos that it inspected: {}. "
            "Its findings are kept, but this report has no validation figures for it.",
            names,
        )
