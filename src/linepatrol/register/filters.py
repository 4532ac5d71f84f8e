"""The validation of defect filters, and the names that users type for statuses and grades."""

import re
import unicodedata
from collections.abc import Collection, Mapping

from linepatrol.storage.register.records import STATUSES, DefectFilter
from linepatrol.structures.class_metadata import normalize_class_name
from linepatrol.structures.grades import CHINESE_GRADE_NAMES
from linepatrol.utils.errors import RefusedError

# The names of each value besides its own. The first is the Chinese one that exports use.
GRADE_NAMES = {str(grade): (name, f"{name}缺陷") for grade, name in CHINESE_GRADE_NAMES.items()}
STATUS_NAMES = {
    "new": ("新增",),
    "persisting": ("持续存在",),
    "worse": ("加重",),
    "not_seen": ("未再发现",),
    "not_photographed": ("未拍摄",),
    "repaired": (
        *("已消缺", "已修复", "已消除", "已处理", "已完成", "已维修"),
        *("fixed", "done", "completed"),
    ),
    "open": ("未消缺", "未修复", "未处理", "待处理", "reopened", "not repaired"),
}


def build_name_key(text: str) -> str:
    """Return a key that ignores letter case, character width, spaces and punctuation."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", text).casefold())


def parse_choice(text: str, names_by_value: Mapping[str, Collection[str]], field: str) -> str:
    key = build_name_key(text)
    for value, names in names_by_value.items():
        if key in map(build_name_key, (value, *names)):
            return value
    raise RefusedError(f"Unknown {field} {text[:40]!r}. Use one of: {', '.join(names_by_value)}.")


def normalize_filter(
    defect_filter: DefectFilter, labels_by_name: Mapping[str, str]
) -> DefectFilter:
    """Return the filter with stored values. An unknown grade or status raises `RefusedError`."""
    for name in defect_filter.keys() - DefectFilter.__optional_keys__:
        raise TypeError(
            f"Got an unexpected keyword argument '{name}'. "
            f"The filters are: {', '.join(DefectFilter.__annotations__)}."
        )

    def parse_choices(
        texts: str | Collection[str] | None, names: Mapping[str, Collection[str]], field: str
    ) -> set[str]:
        texts = [texts] if isinstance(texts, str) else texts or ()
        return {parse_choice(text, names, field) for text in texts}

    statuses = parse_choices(defect_filter.get("status"), STATUS_NAMES, "status")
    if "open" in statuses:
        statuses |= {*STATUSES} - {"repaired"}
    label = defect_filter.get("label")
    return {
        **defect_filter,
        "status": statuses or None,
        "grade": parse_choices(defect_filter.get("grade"), GRADE_NAMES, "grade") or None,
        "label": label and labels_by_name.get(normalize_class_name(label), label),
    }
