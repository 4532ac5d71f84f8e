"""The columns of a work order, their headings, and a defect's cells."""

import hashlib
import re
from collections.abc import Mapping

from linepatrol.register.filters import GRADE_NAMES, STATUS_NAMES, build_name_key
from linepatrol.storage.register.records import DefectRecord

# Each column's headings besides its own name. The first is the Chinese one that exports use.
HEADINGS = {
    "id": ("缺陷编号", "defect id", "defect no", "缺陷ID"),
    "line": ("线路",),
    "tower": ("杆塔",),
    "label": ("缺陷类型",),
    "grade": ("等级", "缺陷等级", "severity"),
    "status": ("状态", "缺陷状态", "消缺状态"),
    "work_order": (
        *("工单号", "工单", "工单编号"),
        *("work order number", "work order no", "work order id", "wo"),
    ),
    "due_date": ("消缺期限", "期限", "截止日期", "到期日期", "due", "deadline"),
    "repaired_on": ("消缺日期", "修复日期", "完成日期", "repair date", "date repaired"),
    "note": ("备注", "notes", "comment", "comments", "remarks"),
    "confirmed": ("已确认",),
    "remedy": ("处理措施",),
    "phase": ("相别",),
    "side": ("侧别",),
    "review_note": ("审核备注",),
    "first_seen": ("首次发现",),
    "last_seen": ("最近发现",),
    "latitude": ("纬度",),
    "longitude": ("经度",),
    "revision": ("导出版本",),
}
EDITABLE_COLUMNS = ("grade", "status", "work_order", "due_date", "repaired_on", "note", "confirmed")
DATE_COLUMNS = ("due_date", "repaired_on", "first_seen", "last_seen")
CHOICES: dict[str, Mapping[str, tuple[str, ...]]] = {
    "grade": GRADE_NAMES,
    "status": STATUS_NAMES,
    "confirmed": {
        "yes": ("是", "y", "true", "1", "已确认", "confirmed"),
        "no": ("否", "n", "false", "0", "未确认"),
        "rejected": ("误报", "已驳回"),
    },
}

_COLUMNS_BY_KEY = {
    build_name_key(heading): column
    for column, headings in HEADINGS.items()
    for heading in (column, *headings)
}


def find_column(heading: str) -> str | None:
    """Return the column that `heading` names, with or without a remark in parentheses."""
    bare_heading = re.sub(r"[(\uff08][^(\uff08]*[)\uff09]\s*$", "", heading[:200])
    return _COLUMNS_BY_KEY.get(build_name_key(bare_heading))


def is_exported_heading(heading: str, column: str) -> bool:
    return build_name_key(heading) in map(build_name_key, (column, HEADINGS[column][0]))


def build_cells(defect: DefectRecord) -> dict[str, str]:
    """Return the cells that an import compares, in English and with ISO dates."""
    cells = {name: str(getattr(defect, name) or "") for name in (*EDITABLE_COLUMNS, *DATE_COLUMNS)}
    confirmed = "rejected" if defect.rejected else "yes" if defect.confirmed else "no"
    return cells | {"confirmed": confirmed}


def compute_revision(register_id: str, defect: DefectRecord) -> str:
    """Return text that identifies this state of the defect in this register."""
    content = f"{register_id} {defect.id} {defect.version} {defect.due_date}"
    return f"r{hashlib.sha256(content.encode()).hexdigest()[:8]}"
