import pytest

import linepatrol
from linepatrol import RefusedError
from support.label_writers import make_numbered_labels, read_splits_by_stem, write_yolo


@pytest.mark.parametrize("seed", range(3))
def test_split_is_class_stratified(tmp_path, seed):
    write_yolo(
        tmp_path / "dataset",
        make_numbered_labels("a", 190, "common") | make_numbered_labels("b", 10, "rare"),
    )
    written = linepatrol.split_data(tmp_path / "dataset", tmp_path / "new", seed=seed)
    splits = read_splits_by_stem(tmp_path / "new")
    assert (written.format, len(splits)) == ("yolo", 200)
    for split in ("val", "test"):
        stems = [stem[0] for stem in splits if splits[stem] == split]
        assert (stems.count("a"), stems.count("b")) == (pytest.approx(19, abs=1), 1)


@pytest.mark.parametrize("ratio", ["8", "0:1", "1:0:0", "8:1:1:1", "a:b", "-1:2", "nan:1"])
def test_invalid_ratio_is_rejected(tmp_path, ratio):
    with pytest.raises(RefusedError, match="--ratio"):
        linepatrol.split_data(tmp_path, tmp_path / "new", ratio=ratio)
