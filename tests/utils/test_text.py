import pytest

from linepatrol.utils.errors import FileError
from linepatrol.utils.text import read_text, sanitize_file_name


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gbk"])
@pytest.mark.parametrize("text", ["", "tower,lat,lon", "杆塔号,纬度,经度\n东线,39°30'"])
def test_read_text_decodes_documented_encodings(tmp_path, text, encoding):
    (tmp_path / "a.txt").write_bytes(text.encode(encoding))
    assert read_text(tmp_path / "a.txt", max_size_mb=1) == text


@pytest.mark.parametrize("text", ["Feë Tôvé-Biçrövö", "line,tower,lat,lon\nскол,1,39.5,17"])  # noqa: RUF001
def test_read_text_prefers_utf8_to_gbk(tmp_path, text):
    (tmp_path / "a.txt").write_bytes(text.encode())
    assert read_text(tmp_path / "a.txt", max_size_mb=1) == text


@pytest.mark.parametrize(
    ("content", "message"),
    [(b"\xff" * 9, "not UTF-8"), (b"a" * 1_500_000, "1.5 MB exceeds the limit of 1 MB")],
    ids=["undecodable", "oversized"],
)
def test_read_text_rejects_invalid_file(tmp_path, content, message):
    (tmp_path / "a.txt").write_bytes(content)
    with pytest.raises(FileError, match=message):
        read_text(tmp_path / "a.txt", max_size_mb=1)


@pytest.mark.parametrize(
    ("text", "expected"),
    [("../a:b", "_a_b"), ("NUL.txt", "_NUL.txt"), ("..", "_"), ("塔 1", "塔 1")],
)
def test_sanitize_file_name(text, expected):
    assert sanitize_file_name(text) == expected


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("缺失", "gbk"),
        ("平山,1", "gbk"),
        ("鸟", "gbk"),
        ("吊车", "gbk"),
        ("line,tower\n太平,1", "gbk"),
        ("line,tower\n鄱阳一期,1", "gbk"),
        ("39°10\u203224\u2033", "gbk"),
        ("39°10\u02b924\u02ba", "utf-8"),
        ("38°57'50\"N,39.5°N", "cp1252"),
        ("Südring,Öl,Größe,réparé", "cp1252"),
        ("Südring 39°", "utf-8"),
    ],
)
def test_read_text_resolves_overlapping_encodings(tmp_path, text, encoding):
    (tmp_path / "a.txt").write_bytes(text.encode(encoding))
    assert read_text(tmp_path / "a.txt", max_size_mb=1) == text


@pytest.mark.parametrize(
    ("names", "encoding"),
    [
        ("애자 까치집 균열 파손 댐퍼 송전탑 플라스틱 소켓 애자없음", "cp949"),
        ("絕緣子 鳥巢 台北 鐵塔 高雄", "big5"),
        ("碍子 がいし 鳥の巣", "cp932"),
        ("скол Скол СКОЛ ВЛ гнездо", "cp1251"),
        ("Señal ISOLAÇÃO Pylône", "cp1252"),
    ],
)
def test_read_text_rejects_other_legacy_encodings(tmp_path, names, encoding):
    for text in names, *names.split():
        (tmp_path / "classes.txt").write_bytes(f"nest\n{text}\n".encode(encoding))
        with pytest.raises(FileError, match="Save it as UTF-8"):
            read_text(tmp_path / "classes.txt", max_size_mb=1)


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_read_text_decodes_utf16_without_byte_order_mark(tmp_path, encoding):
    (tmp_path / "a.txt").write_bytes("tower\n东线".encode(encoding))
    assert read_text(tmp_path / "a.txt", max_size_mb=1) == "tower\n东线"
