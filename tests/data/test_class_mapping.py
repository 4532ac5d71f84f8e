import pytest

from linepatrol import RefusedError
from linepatrol.data.loader import read_dataset
from linepatrol.structures.class_metadata import ClassesFile, ClassMetadata, resolve_class_metadata
from support.label_writers import BOX, read_labels_by_stem, write_text_file, write_voc, write_yolo


def test_class_metadata_resolves_by_name(tmp_path):
    text = '[classes]\n"绝缘子".role = "Component"\nChip = {role = "defect", parent = "绝缘子"}'
    write_text_file(tmp_path / "classes.toml", text, "gbk")
    declared = ClassesFile.from_toml(tmp_path / "classes.toml").classes

    metadata_by_class = resolve_class_metadata(["绝缘子", "chip", "kite"], declared)

    assert metadata_by_class["chip"] == ClassMetadata(role="defect", parent="绝缘子")
    assert [name for name, metadata in metadata_by_class.items() if metadata.is_finding] == [
        "chip",
        "kite",
    ]
    assert resolve_class_metadata(["chip"], declared)["chip"].parent == "绝缘子"
    renamed = resolve_class_metadata(
        ["绝缘子"], declared, {"绝缘子": ClassMetadata(display={"en": "String"})}
    )
    assert renamed["绝缘子"] == ClassMetadata(role="component", display={"en": "String"})


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('a.rol = "defect"', "classes.a.rol: unknown key"),
        ('a.role = "fault"', "'component', 'defect' or 'hazard'"),
        ('a.parent = "b"', "has a parent, but its role"),
        ("a = ", "not valid TOML"),
    ],
)
def test_invalid_classes_file_is_rejected(tmp_path, line, cause):
    write_text_file(tmp_path / "classes.toml", f"[classes]\n{line}")
    with pytest.raises(RefusedError, match=cause):
        ClassesFile.from_toml(tmp_path / "classes.toml")


def test_gbk_name_that_is_valid_utf8(tmp_path):
    write_voc(tmp_path, {"a": [("缺失", BOX)]}, "gbk")
    write_voc(tmp_path, {"b": [("șir", BOX), ("скол", BOX)]})
    assert read_dataset(tmp_path).classes == ["șir", "скол", "缺失"]


def test_full_width_space_is_normalized(tmp_path):
    write_voc(tmp_path, {"a": [("鸟\u3000巢", BOX)]})
    assert read_labels_by_stem(tmp_path) == {"a": [("鸟 巢", BOX)]}


def test_rename_merges_and_drops_classes(tmp_path):
    other = (1, 2, 3, 4)
    write_yolo(tmp_path, {"a": [("鸟巢", BOX), ("Nest2", BOX), ("nest2", other), ("sky", other)]})
    write_text_file(tmp_path / "dataset.toml", 'rename = { "鸟巢" = "nest" }')
    merged = read_labels_by_stem(tmp_path, rename={"NEST2": "nest", "sky": ""})
    assert merged == {"a": [("nest", BOX), ("nest", other)]}


def test_unicode_forms_are_one_class(tmp_path):
    names = ["cassé", "cassé", "casse\u0301", "\uff43assé"]
    write_voc(tmp_path, {stem: [(name, BOX)] for stem, name in zip("abcd", names, strict=True)})
    assert read_dataset(tmp_path).classes == ["cassé"]
