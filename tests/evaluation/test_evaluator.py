import numpy as np
import pytest

import linepatrol
from linepatrol.data.transforms.corruptions import CORRUPTIONS, apply_corruption
from linepatrol.media.image_io import read_photo
from support.label_writers import write_voc


def test_truncated_photo_counts_as_missed(tmp_path):
    write_voc(tmp_path, {"a": [("nest", (10, 10, 50, 50))]})
    path = tmp_path / "JPEGImages/a.jpg"
    path.write_bytes(path.read_bytes()[:-100])
    evaluation = linepatrol.evaluate(tmp_path, out=tmp_path / "out")
    assert (evaluation.without_result, evaluation.summary.overall.recall) == ([path], 0)


@pytest.mark.parametrize("name", CORRUPTIONS)
def test_corruption_is_deterministic_and_increases_with_severity(flight_directory, name):
    clean = read_photo(flight_directory / "tower-1/RENDER_0001.jpg", 400).pixels
    mild, repeated, severe = (
        apply_corruption(clean, name, np.random.default_rng(0), severity)
        for severity in (0.3, 0.3, 1)
    )
    assert (mild == repeated).all()
    assert 0.5 < np.abs(mild - clean.astype(int)).mean() < np.abs(severe - clean.astype(int)).mean()
