"""The defects, changes and histories of a register as tables and cards."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from itertools import groupby

from linepatrol.register.filters import STATUS_NAMES
from linepatrol.register.history import Observation
from linepatrol.register.queries import DefectHistory, FlightChange, FlightChanges
from linepatrol.reports.content import (
    Card,
    CardGroup,
    CardImage,
    CellValue,
    Highlight,
    TableData,
    Tone,
    drop_empty_fields,
    format_cell,
    highlight_count,
)
from linepatrol.reports.formatting import (
    format_attributes,
    format_date_range,
    format_experimental_warning,
    format_names,
    mark_experimental,
)
from linepatrol.reports.i18n import Translator
from linepatrol.reviewing.grading import GradingRules
from linepatrol.storage.register.records import (
    DefectRecord,
    FlightRecord,
    Status,
    TowerRecord,
)
from linepatrol.storage.register.store import RegisterStore
from linepatrol.utils.grouping import group_by

# In the order in which changes are reported.
STATUS_TONES: dict[Status, Tone] = {
    "worse": "critical",
    "new": "serious",
    "not_seen": "unknown",
    "repaired": "good",
    "persisting": "general",
    "not_photographed": "unknown",
}


class RegisterTables:
    """Formats the records of `store`, which must stay open until the images have been read."""

    def __init__(self, store: RegisterStore, rules: GradingRules, translate: Translator) -> None:
        self.translate = translate
        self._rules = rules
        self._images = store.images
        self._classes = {entry.id: entry for entry in store.classes.list_rows()}

    def _is_experimental(self, defect: DefectRecord) -> bool:
        entry = self._classes.get(defect.label)
        return entry is not None and entry.is_experimental and not defect.confirmed

    def _get_class_name(self, label: str) -> str:
        entry = self._classes.get(label)
        return entry.display_names.get(self.translate.language, label) if entry else label

    def format_class_name(self, defect: DefectRecord) -> str:
        name = self._get_class_name(defect.label)
        return mark_experimental(name, self._is_experimental(defect), self.translate)

    def format_tower_name(self, line: str, name: str) -> str:
        return f"{line} {name}".strip() or self.translate("Unassigned")

    def format_status(self, status: Status) -> str:
        is_chinese = self.translate.language == "zh"
        return STATUS_NAMES[status][0] if is_chinese else status.replace("_", " ")

    def highlight_status(self, state: Observation | DefectRecord) -> Highlight:
        if state.reopened and state.status != "repaired":
            text = self.translate("{} (reopened)", self.format_status(state.status))
            return Highlight(text, "critical")
        return Highlight(self.format_status(state.status), STATUS_TONES[state.status])

    def highlight_grade(self, state: Observation | DefectRecord) -> Highlight:
        return Highlight(self.translate(state.grade), state.grade)

    def format_due_date(self, defect: DefectRecord) -> CellValue:
        if defect.status == "repaired":
            return ""
        due_date = str(defect.due_date)
        return Highlight(due_date, "overdue") if defect.overdue else due_date

    def format_flight_dates(self, flight: FlightRecord) -> str:
        return format_date_range([flight.started.date(), flight.ended.date()], self.translate)

    def get_remedy(self, defect: DefectRecord) -> str:
        if defect.status == "repaired":
            return ""
        return self._rules.get_remedy(defect.label, defect.grade, self.translate.language)

    def format_model_warning(self, changes: FlightChanges) -> str:
        """Return "" if the flight is compared only with flights of the same model and options."""
        translate = self.translate

        def format_flight(flight: FlightRecord) -> str:
            model = translate.translate_terms(flight.model)
            return translate("{} with {}", self.format_flight_dates(flight), model)

        if not changes.other_model_flights:
            return ""
        return translate(
            "The model or its options differed between the flight of {} and that of {}. Some "
            "changes may come from the model and not from the line.",
            format_flight(changes.flight),
            format_names(map(format_flight, changes.other_model_flights), translate),
        )

    def format_experimental_warning(self, defects: Iterable[DefectRecord]) -> str:
        names = [self._get_class_name(d.label) for d in defects if self._is_experimental(d)]
        return format_experimental_warning(names, self.translate)

    def build_overdue_table(self, defects: Iterable[DefectRecord]) -> TableData:
        translate = self.translate
        return TableData(
            translate("Overdue defects"),
            "",
            [
                *self._list_defect_headers(),
                *(translate("Grade"), translate("Due"), translate("Work order")),
                translate("Remedy"),
            ],
            [
                [
                    *self._list_defect_cells(defect),
                    *(self.highlight_grade(defect), self.format_due_date(defect)),
                    *(defect.work_order, self.get_remedy(defect)),
                ]
                for defect in defects
                if defect.overdue
            ],
        )

    def build_change_table(self, changes: Iterable[FlightChange]) -> TableData:
        translate = self.translate
        return TableData(
            translate("Changes"),
            self.describe_change_counts(changes := [*changes]),
            [
                *self._list_defect_headers(),
                *(translate("Status"), translate("Previous grade"), translate("Grade")),
                translate("Due"),
            ],
            [
                [
                    *self._list_defect_cells(change.defect),
                    self.highlight_status(change.current),
                    self.highlight_grade(change.previous) if change.previous else "",
                    *(self.highlight_grade(change.current), self.format_due_date(change.defect)),
                ]
                for change in changes
            ],
        )

    def describe_change_counts(self, changes: Iterable[FlightChange]) -> str:
        counts = Counter(change.current.status for change in changes)
        totals = {
            self.format_status(status).capitalize(): str(counts[status] or "")
            for status in STATUS_TONES
        }
        return format_attributes(totals, self.translate)

    def build_change_groups(self, changes: Iterable[FlightChange]) -> list[CardGroup]:
        """Return one group per status, with old and new close-ups side by side."""
        translate = self.translate
        descriptions: dict[Status, str] = {
            "not_seen": translate(
                "The position was photographed, but the model found no defect. This is not proof "
                "of a repair."
            ),
            "not_photographed": translate("No photo of this flight shows the position."),
        }
        return [
            CardGroup(
                translate("{} ({})", self.format_status(status).capitalize(), len(members)),
                descriptions.get(status, ""),
                [*map(self._build_change_card, members)],
            )
            for status, members in group_by(changes, lambda c: c.current.status).items()
        ]

    def build_change_images(self, change: FlightChange) -> list[CardImage]:
        translate, previous, current = self.translate, change.previous, change.current
        before = translate("Before: {}", previous.observed_on if previous else translate("none"))
        return [
            self._build_image(before, previous.close_up_id if previous else None),
            self._build_image(translate("Now: {}", current.observed_on), current.close_up_id),
        ]

    def build_tower_sheet(
        self,
        tower: TowerRecord,
        histories: Sequence[DefectHistory],
        flights: Iterable[FlightRecord],
        photographed_tower_ids: Mapping[int, set[int]],
    ) -> CardGroup:
        """`photographed_tower_ids` is by flight ID."""
        translate = self.translate
        counts = Counter((o.flight_id, o.status) for h in histories for o in h.observations)
        rows: list[list[CellValue]] = [
            [
                self.format_flight_dates(flight),
                translate("yes") if is_photographed else translate("no"),
                *(highlight_count(counts[flight.id, s], tone) for s, tone in STATUS_TONES.items()),
            ]
            for flight in flights
            if (is_photographed := tower.id in photographed_tower_ids[flight.id])
            or (tower.line in flight.lines and tower.kind != "camera")
        ]
        headers = [translate("Flight"), translate("Photos")]
        headers += [self.format_status(status).capitalize() for status in STATUS_TONES]
        has_position = tower.latitude is not None
        position = f"{tower.latitude:.6f}, {tower.longitude:.6f}" if has_position else ""
        descriptions = position, format_attributes(tower.attributes, translate)
        return CardGroup(
            self.format_tower_name(tower.line, tower.name),
            " · ".join(filter(None, descriptions)),
            [*map(self._build_history_card, histories)],
            TableData("", "", headers, rows),
        )

    def build_history_table(self, histories: Iterable[DefectHistory]) -> TableData:
        translate = self.translate
        return TableData(
            translate("History"),
            "",
            [
                *self._list_defect_headers(),
                *(translate("Date"), translate("Status"), translate("Grade")),
                translate("Model differed"),
            ],
            [
                [
                    *self._list_defect_cells(history.defect),
                    *(str(o.observed_on), self.highlight_status(o), self.highlight_grade(o)),
                    translate("yes") if o.model_changed else "",
                ]
                for history in histories
                for o in history.observations
            ],
        )

    def build_defect_fields(self, defect: DefectRecord) -> dict[str, str]:
        """Return the same headings for every defect, with "" for an empty field."""
        translate = self.translate
        return {
            translate("Due"): format_cell(self.format_due_date(defect)),
            translate("Repaired on"): str(defect.repaired_on or ""),
            translate("Work order"): defect.work_order,
            translate("Remedy"): self.get_remedy(defect),
            translate("Phase"): translate.translate_terms(defect.phase),
            translate("Side"): translate.translate_terms(defect.side),
            translate("Note"): "\n".join(filter(None, (defect.note, defect.review_note))),
        }

    def _list_defect_headers(self) -> list[str]:
        return [self.translate("Defect"), self.translate("Tower"), self.translate("Class")]

    def _list_defect_cells(self, defect: DefectRecord) -> list[str]:
        tower_name = self.format_tower_name(defect.line, defect.tower)
        return [defect.id, tower_name, self.format_class_name(defect)]

    def _build_image(self, caption: str, close_up_id: int | None) -> CardImage:
        return CardImage(caption, partial(self._read_image, close_up_id) if close_up_id else None)

    def _read_image(self, close_up_id: int) -> bytes:
        return self._images.find_image(close_up_id) or b""

    def _build_change_card(self, change: FlightChange) -> Card:
        translate, defect, previous = self.translate, change.defect, change.previous
        is_regraded = previous and previous.grade != change.current.grade
        fields = {
            translate("Tower"): self.format_tower_name(defect.line, defect.tower),
            translate("Previous grade"): translate(previous.grade)
            if previous and is_regraded
            else "",
        }
        return self._build_card(defect, change.current, fields, self.build_change_images(change))

    def _build_history_card(self, history: DefectHistory) -> Card:
        translate, steps = self.translate, []
        for _, group in groupby(history.observations, lambda o: (o.status, o.grade, o.reopened)):
            first, *others = group
            dates = format_date_range([o.observed_on for o in (first, *others)], translate)
            status = self.highlight_status(first).value
            steps.append(f"{dates} " + translate("{} ({})", status, translate(first.grade)))
        imaged = [o for o in history.observations if o.close_up_id]
        images = [
            self._build_image(f"{o.observed_on} {self.format_status(o.status)}", o.close_up_id)
            for o in (*imaged[:1], *imaged[1:][-1:])
        ]
        fields = {translate("History"): " → ".join(steps)}
        return self._build_card(history.defect, history.defect, fields, images)

    def _build_card(
        self,
        defect: DefectRecord,
        state: Observation | DefectRecord,
        fields: dict[str, str],
        images: list[CardImage],
    ) -> Card:
        translate = self.translate
        flags = {
            Highlight(translate("overdue"), "overdue"): defect.overdue,
            Highlight(translate("unconfirmed"), "unknown"): not defect.confirmed,
            Highlight(translate("rejected before"), "unknown"): defect.rejected_before,
            Highlight(translate("model differed"), "unknown"): state.model_changed,
        }
        return Card(
            f"{defect.id} {self.format_class_name(defect)}",
            [
                *(self.highlight_grade(state), self.highlight_status(state)),
                *(badge for badge, is_set in flags.items() if is_set),
            ],
            drop_empty_fields(fields | self.build_defect_fields(defect)),
            images,
        )


def sort_changes(changes: Iterable[FlightChange]) -> list[FlightChange]:
    """Order `changes` by status, and keep their order of urgency within a status."""
    statuses = [*STATUS_TONES]
    return sorted(changes, key=lambda c: (statuses.index(c.current.status), not c.current.reopened))
