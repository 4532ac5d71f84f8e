import numpy as np

from linepatrol.data.transforms.corruptions import CORRUPTIONS, apply_corruption, create_photo_rng
from linepatrol.media.discovery import find_photos
from linepatrol.media.image_io import read_photo
from support.label_writers import BOX, read_labels_by_stem, read_splits_by_stem, write_voc


def test_output_matches_training_corruptions_and_keeps_labels(tmp_path, run_cli):
    write_voc(tmp_path / "dataset/val", {"a": [("鸟巢", BOX)]})

    source = tmp_path / "dataset/val/JPEGImages/a.jpg"

    result = run_cli("data", "corrupt", tmp_path / "dataset", "--out", tmp_path / "new")

    assert result.returncode == 0
    assert read_labels_by_stem(tmp_path / "new") == {
        f"a-{name}": [("鸟巢", BOX)] for name in CORRUPTIONS
    }
    assert {*read_splits_by_stem(tmp_path / "new").values()} == {"val"}
    expected = apply_corruption(read_photo(source).pixels, "fog", create_photo_rng(source))
    written = read_photo(tmp_path / "new/JPEGImages/a-fog.jpg").pixels
    assert np.abs(written - expected.astype(float)).mean() < 2
    assert read_photo(tmp_path / "new/preview/contact-sheet.jpg").size_wh == (4 * 486, 3 * 270)
    assert len(find_photos(tmp_path / "new")) == 11
