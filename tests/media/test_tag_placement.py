import numpy as np
import pytest

from linepatrol.media.tag_placement import place_tags


def is_overlapping(a, b):
    return bool((np.minimum(a[2:], b[2:]) > np.maximum(a[:2], b[:2])).all())


@pytest.mark.parametrize("seed", range(20))
def test_tags_cover_no_box_and_no_tag(seed):
    rng = np.random.default_rng(seed)
    start, step = rng.uniform(0, (800, 500)), rng.uniform(5, 30, 2)
    boxes = np.array([[*(start + i * step), *(start + i * step + 30)] for i in range(5)])

    tags = place_tags(boxes, [(20, 28)] * len(boxes), (960, 720))

    for index, tag in enumerate(tags):
        assert not any(is_overlapping(tag, other) for other in (*boxes, *tags[:index]))
        assert (tag >= 0).all()
        assert (tag[2:] <= (960, 720)).all()


def test_tag_of_a_box_as_wide_as_the_image_is_outside_it():
    box = np.array([0.0, 0, 960, 100])
    [tag] = place_tags(box[None], [(20, 28)], (960, 720))
    assert tag.tolist() == [0, 100, 20, 128]
