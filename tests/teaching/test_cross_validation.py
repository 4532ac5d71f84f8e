"""When cross-validation has enough photos, and which photos it may score."""

import pytest
from PIL import Image

from linepatrol.media.perceptual_hash import read_perceptual_hash
from linepatrol.structures.detections import Detections
from linepatrol.teaching.cross_validation import plan_folds
from linepatrol.teaching.examples import Example
from support.label_writers import make_test_image


def plan_example_folds(directory, views, box_count, seen_count=0, known_classes=()):
    """Each character of `views` is a photo. Equal characters are copies of one view."""
    examples = []
    for index, view in enumerate(views):
        path = directory / f"{view}{view}{chr(97 + index)}.png"
        make_test_image(view).resize((160, 120), Image.Resampling.BICUBIC).save(path)
        boxes = Detections.from_lists(["kite"] * box_count, [(0, 0, 9, 9)] * box_count)
        examples.append(Example(path, (160, 120), boxes, frozenset(["kite"])))
    fingerprints = {example.path: read_perceptual_hash(example.path) for example in examples}
    return plan_folds(examples, fingerprints, [*fingerprints][:seen_count], known_classes)


@pytest.mark.parametrize(("views", "box_count"), [("abcdefghi", 1), ("aaabbb", 5)])
def test_too_few_boxes_or_locations_give_no_folds(tmp_path, views, box_count):
    assert plan_example_folds(tmp_path, views, box_count) == ([], [])


def test_copies_share_a_fold(tmp_path):
    folds = plan_example_folds(tmp_path, "aabbcc", 2)
    assert sorted("".join(p.path.name[0] for p in fold) for fold in folds.photos) == [
        "aa",
        "bb",
        "cc",
    ]


@pytest.mark.parametrize(("known_classes", "expected_count"), [(["kite"], 4), (["nest"], 6)])
def test_seen_photos_are_scored_only_for_new_classes(tmp_path, known_classes, expected_count):
    folds = plan_example_folds(tmp_path, "abcdef", 3, 2, known_classes)
    assert sum(map(len, folds.photos)) == expected_count
