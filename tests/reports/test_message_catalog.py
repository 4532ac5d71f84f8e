"""Every refusal and warning that the application can show has a Chinese translation."""

import ast
import re
import tomllib
from fnmatch import fnmatch
from pathlib import Path

import pytest

import linepatrol
from linepatrol.geo.tower_import.table import MISSING_HEADER_ERROR
from linepatrol.reports.i18n import Translator

PACKAGE_DIRECTORY = Path(linepatrol.__file__).parent
CHINESE = Translator("zh")

# The index of the message among the arguments. The page translates a `CodedError` by its code.
MESSAGE_INDEX_BY_CALLEE = {
    **dict.fromkeys(("RefusedError", "UnknownRecordError", "VersionConflictError"), 0),
    **dict.fromkeys(("_ConflictError", "log.warning"), 0),
    "FileError": 1,
}
COMMAND_LINE_MODULES = (
    *("cli/*", "data/*", "evaluation/*", "experiments/*", "exporting/*", "training/*"),
    *("modeling/backbones.py", "modeling/detectors/*", "modeling/devices.py"),
    *("modeling/pretrained.py", "inspection/ray_cluster.py", "inspection/recorded_detector.py"),
    *("media/annotators.py", "monitoring/metrics.py", "reports/work_orders.py"),
    *("reviewing/dataset_export.py", "server/listener.py", "server/workspace.py"),
    *(
        f"workflows/{name}.py"
        for name in ("compare", "data", "evaluate", "explain", "export", "prelabel", "train")
    ),
    "workflows/search_scales.py",
)
MODULES_THAT_LOG_OUTSIDE_JOBS = ("monitoring/*", "server/*", "workflows/watch.py")
COMMAND_LINE_MESSAGES = ("Machine '", "Not copied:", "Skipped videos", "This flight shares no")


def render_message(node):
    """Return the literal text of `node` with sample values, or else an empty string."""
    match node:
        case ast.Constant(str() as text):
            return re.sub(r"%[.\d]*[sdrgf]", "7", text)
        case ast.JoinedStr(values):
            return "".join(map(render_message, values))
        case ast.FormattedValue(value):
            return "" if ast.unparse(value) == "fix" else "7"
    return ""


def list_messages():
    for path in PACKAGE_DIRECTORY.rglob("*.py"):
        module, source = path.relative_to(PACKAGE_DIRECTORY).as_posix(), path.read_text("utf-8")
        callees = {name for name in MESSAGE_INDEX_BY_CALLEE if f"{name}(" in source}
        if any(fnmatch(module, pattern) for pattern in MODULES_THAT_LOG_OUTSIDE_JOBS):
            callees.discard("log.warning")
        if not callees or any(fnmatch(module, pattern) for pattern in COMMAND_LINE_MODULES):
            continue
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.Call) and (callee := ast.unparse(node.func)) in callees:
                yield render_message(node.args[MESSAGE_INDEX_BY_CALLEE[callee]])


def is_about_the_command_line(message):
    return "--" in message.partition(". ")[0] or message.startswith(COMMAND_LINE_MESSAGES)


def test_every_message_has_a_translation():
    messages = {MISSING_HEADER_ERROR, *list_messages()}
    untranslated = [
        message
        for message in sorted(messages)
        if re.search("[A-Za-z]{2} [a-z]{2}", CHINESE.translate_message(message))
        and not is_about_the_command_line(message)
    ]

    assert len(messages) > 150
    assert untranslated == [], "Add these messages to reports/locales/zh_messages.toml."


@pytest.mark.parametrize("language", ["en", "zh"])
def test_translations_use_only_the_placeholders_of_their_keys(language):
    path = PACKAGE_DIRECTORY / f"reports/locales/{language}_messages.toml"
    for key, text in tomllib.loads(path.read_text("utf-8"))["messages"].items():
        assert {*re.findall(r"\{\w*\}", text)} <= {*re.findall(r"\{\w*\}", key)}, key


@pytest.mark.parametrize(
    ("message", "expected_parts"),
    [
        (
            "C:\\a: b.xlsx: Latitude 114.2 and longitude 34.5 in 台账, row 3 are swapped. "
            "Exchange them.",
            ["C:\\a: b.xlsx", "工作表“台账”第 3 行的纬度 114.2 和经度 34.5 写反了"],
        ),
        (
            "Not inspected: {a}.jpg: The file is empty. Copy it from the camera again.",
            ["未检查", "{a}.jpg", "文件为空"],
        ),
        (
            "Invalid setting in 'c.toml': quota_mb: Input should be greater than 0. Correct it.",
            ["c.toml", "quota_mb: 须大于 0"],
        ),
        (str(PermissionError(13, "Permission denied", "a.csv")), ["a.csv", "没有访问权限"]),
        ("Another tool's text: {0}", ["Another tool's text: {0}"]),
        (": " * 5000, [": " * 5000]),
    ],
    ids=["location", "cause", "validation", "errno", "unknown", "long"],
)
def test_nested_messages_are_translated_and_keep_their_values(message, expected_parts):
    translation = CHINESE.translate_message(message)

    assert [part for part in expected_parts if part not in translation] == []


def test_english_page_names_no_command_line_option():
    message = "t.csv: Header names the datum gcj02, but --datum is bd09. Remove --datum."

    assert "--datum" not in Translator("en").translate_message(message)
