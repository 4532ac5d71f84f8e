"""Recognition of the two legacy encodings that are read. Any other is refused, never guessed.

Statistical detectors are not used, because they misjudge text as short as a class name.
"""

import re

# Symbols of angles, and Latin words with only the letters that all Latin code pages encode alike.
_WESTERN_TEXT_PATTERN = re.compile(
    (
        r"(?:[\0-\x7f°\x92\x94]++|(?<=\d)[º\xb4]"
        r"|(?<=[A-Za-z])[ÄÉÓÖÜßäéóöü]|[ÄÉÓÖÜßäéóöü](?=[a-z]))*+"
    ).encode("cp1252")
)
# A few Chinese words are also valid UTF-8, but as symbols that form no word: 缺失 is ȱʧ.
_GBK_AND_UTF8_PATTERN = re.compile(rb"(?:[\0-\x7f]++|[\xc2-\xd7][\xa1-\xbf])*+")
_ISOLATED_SYMBOL_PATTERN = re.compile(
    r"(?<![A-Za-z\d])[\u0180-\u0385\u03cf-\u03ff\u0460-\u048f\u0500-\u052f](?![a-z])"
)
_CHARACTER_PATTERN = re.compile(rb"[\x80-\xff].?", re.DOTALL)
# The punctuation and the 3,755 common characters of GB 2312.
_COMMON_CHARACTER_PATTERN = re.compile(rb"[\xa1-\xa3\xb0-\xd7][\xa1-\xfe]")
# In Korean, the lead bytes up to C8 are Hangul, and in Russian, the bytes C0 to DF are capitals.
_LAST_HANGUL_LEAD_BYTE = 0xC8
_CYRILLIC_CAPITALS_PATTERN = re.compile(rb"[\0-\x7f\xc0-\xdf]*+")
# Frequent in the names of classes and lines, and improbable as Korean or Russian.
_CHINESE_MARKERS = "°线鸟车机杆裂螺口破缺横蜂球导地间棒串玻璃断工安泉宁凤湖北甲丙号路回江桥岭峰门"


def identify_legacy_encoding(content: bytes) -> str | None:
    """Return the encoding of unambiguous GBK or Windows-1252 text, or else None."""
    if content.isascii() or _is_utf8(content):
        return None
    if _WESTERN_TEXT_PATTERN.fullmatch(content):
        return "cp1252"
    return "gb18030" if _is_chinese(content) else None


def _is_utf8(content: bytes) -> bool:
    try:
        text = content.decode()
    except UnicodeDecodeError:
        return False
    return not (_GBK_AND_UTF8_PATTERN.fullmatch(content) and _ISOLATED_SYMBOL_PATTERN.search(text))


def _is_chinese(content: bytes) -> bool:
    """Most legacy text is valid GBK, but as rare characters or from only a part of the table."""
    characters = {match[0] for match in _CHARACTER_PATTERN.finditer(content)}
    common_characters = {*filter(_COMMON_CHARACTER_PATTERN.fullmatch, characters)}
    if 2 * len(common_characters) <= len(characters):
        return False
    return any(marker.encode("gbk") in common_characters for marker in _CHINESE_MARKERS) or (
        max(common_characters)[0] > _LAST_HANGUL_LEAD_BYTE
        and not _CYRILLIC_CAPITALS_PATTERN.fullmatch(content)
    )
