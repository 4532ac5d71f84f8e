import pytest

from linepatrol.data.file_index import DatasetFileIndex


@pytest.mark.parametrize(
    ("label_stem", "photo_stem", "is_match"),
    [
        ("%E7%BB%9D%E7%BC%98%E5%AD%90%201", "绝缘子 1", True),
        ("0a1b2c3d-tower_1", "Tower 1", True),
        ("9f8e7d6c__0a1b2c3d-a", "a", True),
        ("9f8e7d6c__0a1b2c3d-a", "0a1b2c3d-a", True),
        ("a", "0a1b2c3d-a", True),
        ("9f8e7d6c-a", "0a1b2c3d-a", False),
        ("20260509-a", "a", False),
    ],
)
def test_names_from_label_studio_match_their_photos(tmp_path, label_stem, photo_stem, is_match):
    (photo_path := tmp_path / f"{photo_stem}.jpg").touch()
    label_path = tmp_path / f"{label_stem}.txt"
    actual = DatasetFileIndex(tmp_path).find_photo(label_path.name, label_path)
    assert actual == (photo_path if is_match else None)
