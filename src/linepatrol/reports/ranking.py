"""Towers ranked by urgency, and the totals by grade."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from linepatrol.reports.content import CellValue, Highlight, TableData, highlight_count
from linepatrol.reports.i18n import Translator
from linepatrol.structures.grades import GRADES, Grade

_GRADES_WORST_FIRST = GRADES[::-1]


@dataclass
class TowerUrgency:
    name: str
    grade_counts: Counter[Grade] = field(default_factory=Counter)
    class_counts: Counter[str] = field(default_factory=Counter)  # By display name.
    overdue_count: int = 0
    unrecognized_count: int = 0  # Of its photos in which no component was recognised.
    is_assessed: bool = True  # False if it has no other photos.

    def add_defect(self, grade: Grade, class_name: str, is_overdue: bool = False) -> None:
        self.grade_counts[grade] += 1
        self.class_counts[class_name] += 1
        self.overdue_count += is_overdue

    @property
    def sort_key(self) -> tuple[int, ...]:
        critical, serious, general = (self.grade_counts[grade] for grade in _GRADES_WORST_FIRST)
        unknown = (self.is_assessed, -self.unrecognized_count)
        return -critical, -serious, -self.overdue_count, -general, *unknown


def build_grade_totals(
    towers: Sequence[TowerUrgency], has_due_dates: bool, translate: Translator
) -> dict[str, Highlight]:
    totals = {
        translate(grade).capitalize(): Highlight(sum(t.grade_counts[grade] for t in towers), grade)
        for grade in _GRADES_WORST_FIRST
    }
    if has_due_dates:
        totals[translate("Overdue")] = Highlight(sum(t.overdue_count for t in towers), "overdue")
    return totals


def build_ranking_table(
    towers: Iterable[TowerUrgency], has_due_dates: bool, translate: Translator
) -> TableData:
    def build_row(tower: TowerUrgency) -> list[CellValue]:
        classes = (
            name if count == 1 else f"{name}\N{NO-BREAK SPACE}\N{MULTIPLICATION SIGN}{count}"
            for name, count in tower.class_counts.most_common()
        )
        remark = translate("photos with no component recognised: {}", tower.unrecognized_count)
        return [
            *(tower.name, _format_result(tower, translate)),
            *(highlight_count(tower.grade_counts[grade], grade) for grade in _GRADES_WORST_FIRST),
            *([highlight_count(tower.overdue_count, "overdue")] if has_due_dates else []),
            translate.join_names([*classes, remark] if tower.unrecognized_count else classes),
        ]

    return TableData(
        translate("Towers by urgency"),
        "",
        [
            *(translate("Tower"), translate("Result")),
            *build_grade_totals([], has_due_dates, translate),
            translate("Classes"),
        ],
        [*map(build_row, sorted(towers, key=lambda tower: tower.sort_key))],
    )


def _format_result(tower: TowerUrgency, translate: Translator) -> CellValue:
    if grade := max(tower.grade_counts, key=GRADES.index, default=None):
        return Highlight(translate(grade), grade)
    if not tower.is_assessed:
        return Highlight(translate("not assessed"), "unknown")
    if tower.unrecognized_count:
        return Highlight(translate("partly assessed"), "unknown")
    return translate("no findings")
