import ast
import errno
import os
import re
from pathlib import Path

import pytest

import linepatrol
from linepatrol.inspection.file_registry import _INTERRUPTED_ERROR
from linepatrol.media.image_io import FILE_NOT_FOUND_MESSAGE
from linepatrol.reports.i18n import UNKNOWN_CAUSE, Translator
from linepatrol.reports.tables import FINDING_COLUMNS, REMEDY_COLUMNS
from linepatrol.structures.grades import GRADES

PACKAGE_DIRECTORY = Path(linepatrol.__file__).parent
CHINESE = Translator("zh")


def list_phrases():
    for path in (PACKAGE_DIRECTORY / "reports").rglob("*"):
        if path.suffix in (".py", ".html", ".xml"):
            text = re.sub(r'"\s*\n\s*"', "", path.read_text(encoding="utf-8"))
            yield from re.findall(r'translate\(\s*"(.*?)"', text)


def render_causes(node):
    """Yield each text that the expression `node` can produce, with sample values."""
    match node:
        case ast.Constant(str() as text):
            yield text
        case ast.IfExp():
            yield from (*render_causes(node.body), *render_causes(node.orelse))
        case ast.JoinedStr(values):
            samples = {"cause": "Image is corrupt or truncated (7)"}
            yield "".join(
                v.value if isinstance(v, ast.Constant) else samples.get(ast.unparse(v.value), "7")
                for v in values
            )
        case _:
            yield INDIRECT_CAUSES[ast.unparse(node)]  # A new kind of expression fails here.


INDIRECT_CAUSES = {
    "FILE_NOT_FOUND_MESSAGE": FILE_NOT_FOUND_MESSAGE,
    "str(error)": "Required package 'av' is not installed. Run: python -m pip install x",
    "photo.missing_file_cause": FILE_NOT_FOUND_MESSAGE,  # Logged, but never stored.
}


def test_all_phrases_have_chinese_translations():
    phrases = {*list_phrases(), *FINDING_COLUMNS, *REMEDY_COLUMNS, *GRADES, UNKNOWN_CAUSE}
    translations = CHINESE.translations
    assert phrases - translations.keys() == {"x0", "y0", "x1", "y1"}
    assert [p for p in translations if p.count("{") != translations[p].count("{")] == []


def test_every_cause_of_an_unread_file_has_a_translation():
    causes = [
        cause
        for package in ("media", "inspection")
        for path in (PACKAGE_DIRECTORY / package).rglob("*.py")
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.Call) and ast.unparse(node.func) == "PhotoError"
        for cause in render_causes(node.args[1])
    ]
    causes += [_INTERRUPTED_ERROR, f"On an earlier SD card: {_INTERRUPTED_ERROR}"]

    assert len(causes) > 15
    assert [c for c in causes if CHINESE(UNKNOWN_CAUSE) in CHINESE.translate_cause(c)] == []


@pytest.mark.parametrize(
    ("cause", "expected"),
    [
        ("empty file; copy it from the camera again", "文件为空。请从相机重新拷贝。"),
        (
            "on an earlier card: damaged or cut short (a (b)); copy it from the camera again",
            "此前的存储卡\uff1a文件已损坏或不完整。请从相机重新拷贝。",
        ),
        (
            ".dng files are not supported; export it as JPEG",
            "不支持 .dng 格式。请将照片导出为 JPEG。",
        ),
        (
            f"{os.strerror(errno.EACCES)}. Copy the file from the camera again.",
            "没有读取该文件的权限。请从相机重新拷贝。",
        ),
        ("Another tool's {message}", CHINESE(UNKNOWN_CAUSE)),
    ],
)
def test_stored_causes_are_translated(cause, expected):
    assert CHINESE.translate_cause(cause) == expected
    assert Translator("en").translate_cause(cause) == cause
