"""The rules in grades.toml: suggested grades, due dates and remedies."""

import logging
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from itertools import count, filterfalse
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from pydantic import BeforeValidator, Field, PositiveInt

from linepatrol.structures.class_metadata import build_class_name_lookup, normalize_class_name
from linepatrol.structures.grades import CHINESE_GRADE_NAMES, GRADES, Grade
from linepatrol.utils.config import StrictModel
from linepatrol.utils.filesystem import write_bytes_atomically

if TYPE_CHECKING:  # Listing a register should not wait for the import of NumPy and OpenCV.
    from linepatrol.storage.records import Finding
    from linepatrol.storage.run_store import RunStore

RULES_FILENAME = "grades.toml"

_DEFAULT_RULES_PATH = Path(__file__).parents[1] / "bundled" / RULES_FILENAME
_GRADES_BY_CHINESE_NAME = {name: grade for grade, name in CHINESE_GRADE_NAMES.items()}
_MAX_DUE_DAYS = 36_500

log = logging.getLogger(__name__)


def _normalize_grade_name(grade: object) -> str:
    name = normalize_class_name(str(grade))
    return _GRADES_BY_CHINESE_NAME.get(name, name)


_NormalizedGrade = Annotated[Grade, BeforeValidator(_normalize_grade_name)]
_MinCountByGrade = Annotated[
    dict[_NormalizedGrade, PositiveInt],
    BeforeValidator(lambda rule: {rule: 1} if isinstance(rule, str) else rule),
]
_TextByLanguage = Annotated[
    dict[str, str], BeforeValidator(lambda text: {"en": text} if isinstance(text, str) else text)
]


class GradingRules(StrictModel):
    default: _NormalizedGrade = "general"
    classes: dict[Annotated[str, BeforeValidator(normalize_class_name)], _MinCountByGrade] = {}
    due_days: dict[_NormalizedGrade, Annotated[int, Field(ge=0, le=_MAX_DUE_DAYS)]] = {}
    # By class or grade. None, as in a file without the table, selects the default remedies.
    remedies: (
        dict[Annotated[str, BeforeValidator(_normalize_grade_name)], _TextByLanguage] | None
    ) = None

    def get_due_days(self) -> dict[Grade, int]:
        """Return the days allowed for a repair, with the default for each grade that has none."""
        return _load_default_rules().due_days | self.due_days

    def get_remedy(self, label: str, grade: Grade, language: str = "en") -> str:
        """Return the remedy of the class and that of the grade, in `language` if available."""
        remedies = _load_default_rules().remedies if self.remedies is None else self.remedies
        entries = ((remedies or {}).get(key) for key in (normalize_class_name(label), grade))
        texts = (entry.get(language, next(iter(entry.values()))) for entry in entries if entry)
        return ("" if language == "zh" else " ").join(texts)

    def suggest_grades(self, findings: Iterable[Finding]) -> dict[str, Grade]:
        """Return a grade by finding number.

        `findings` must be complete for each photo, because defects are counted per component.
        """
        findings = [finding for finding in findings if not finding.is_withdrawn]
        # Several boxes that are merged into one defect count once.
        defects = {
            (f.photo_number, f.label, f.component, f.merged_into or f.number)
            for f in findings
            if f.component and f.state != "rejected"
        }
        counts: Counter[object] = Counter(defect[:3] for defect in defects)
        return {
            f.number: self._select_grade(f.label, counts[f.photo_number, f.label, f.component] or 1)
            for f in findings
        }

    def _select_grade(self, label: str, count_on_component: int) -> Grade:
        min_counts = self.classes.get(normalize_class_name(label), {})
        reached = (grade for grade, minimum in min_counts.items() if count_on_component >= minimum)
        return max(reached, key=GRADES.index, default=self.default)


@cache
def _load_default_rules() -> GradingRules:
    return GradingRules.from_toml(_DEFAULT_RULES_PATH)


def load_grading_rules(store: RunStore) -> GradingRules:
    """Return the run's rules."""
    return read_rules(
        store.directory, build_class_name_lookup(store.config.get_run_config().classes)
    )


def read_rules(directory: Path, labels_by_name: Mapping[str, str]) -> GradingRules:
    """Return the rules of a run or workspace, or the defaults if it has none.

    The rules may use the display names in `labels_by_name`, which are all that reviewers see.
    """

    def resolve_names[RuleT](rules_by_name: dict[str, RuleT]) -> dict[str, RuleT]:
        return rules_by_name | {
            label: rule
            for name, rule in rules_by_name.items()
            if (label := normalize_class_name(labels_by_name.get(name, name))) != name
        }

    path = directory / RULES_FILENAME
    rules = GradingRules.from_toml(path) if path.exists() else _load_default_rules()
    remedies = rules.remedies and resolve_names(rules.remedies)
    return rules.model_copy(update={"classes": resolve_names(rules.classes), "remedies": remedies})


def load_suggested_grades(store: RunStore, findings: Iterable[Finding]) -> dict[str, Grade]:
    """Return the suggested grades, by number, of all findings on the photos of `findings`.

    `findings` replace their stored versions, so they may have unsaved changes.
    """
    return load_grading_rules(store).suggest_grades(_load_photo_findings(store, findings))


def update_accepted_grades(
    store: RunStore, transitions: Sequence[tuple[Finding, Finding]]
) -> list[tuple[Finding, Finding]]:
    """Store the grades that follow from the (old, new) `transitions`, which are already stored.

    Confirming accepts the suggested grade, so that editing the rules alters no signed finding. It
    is suggested again only when a decision changes the count of its class on its photo. Returns
    the (old, new) pair of each finding whose grade changed.
    """
    recounted = {
        (finding.photo_number, finding.label)
        for old, new in transitions
        if _get_count_key(old) != _get_count_key(new)
        for finding in (old, new)
    }
    findings = _load_photo_findings(store, (new for _, new in transitions))
    suggested_grades = load_grading_rules(store).suggest_grades(findings)
    updates = []
    for finding in findings:
        is_confirmed = finding.state == "confirmed" and not finding.is_withdrawn
        is_current = finding.grade and (finding.photo_number, finding.label) not in recounted
        if finding.is_regraded or (is_confirmed and is_current):
            continue
        grade = suggested_grades[finding.number] if is_confirmed else None
        if grade != finding.grade:
            updates.append((finding, finding.model_copy(update={"grade": grade})))
    store.findings.save_findings(new for _, new in updates)
    return updates


def _load_photo_findings(store: RunStore, findings: Iterable[Finding]) -> list[Finding]:
    overrides = {finding.number: finding for finding in findings}
    photo_numbers = sorted({finding.photo_number for finding in overrides.values()})
    return [
        overrides.get(finding.number, finding)
        for number in photo_numbers
        for finding in store.findings.list_image_findings(number)
    ]


def _get_count_key(finding: Finding) -> tuple[object, ...]:
    is_excluded = finding.is_withdrawn or finding.state == "rejected"
    return finding.label, finding.component, finding.merged_into, is_excluded


def warn_about_unknown_classes(store: RunStore) -> None:
    known = {
        *build_class_name_lookup(store.config.get_run_config().classes),
        *_load_default_rules().classes,
    }
    if unknown := sorted(load_grading_rules(store).classes.keys() - known):
        log.warning(
            "Rules file '%s' has no effect for some classes: the run has no class %s.",
            store.directory / RULES_FILENAME,
            ", ".join(unknown),
        )


def install_grading_rules(run_directory: Path, source_path: Path | None) -> None:
    """Copy the rules at `source_path` into the run, and back up edited rules that they replace.

    Without `source_path`, the run keeps its rules, or gets the defaults if it has none.
    """
    path = run_directory / RULES_FILENAME
    source_path = source_path or (path if path.exists() else _DEFAULT_RULES_PATH)
    GradingRules.from_toml(source_path)
    content = source_path.read_bytes()
    if path.exists() and path.read_bytes() == content:
        return
    if path.exists() and path.read_bytes() != _DEFAULT_RULES_PATH.read_bytes():
        candidates = (path.with_stem(f"{path.stem}-earlier-{index}") for index in count(1))
        backup_path = path.rename(next(filterfalse(Path.exists, candidates)))
        log.info("The earlier rules are now in '%s'.", backup_path)
    write_bytes_atomically(path, content)
