"""Manifest keys for training: unlabelled photos, coverage and inheritance."""

from linepatrol.data.loader import open_dataset
from support.label_writers import write_photos, write_text_file


def test_unlabelled_photos_cover_only_the_declared_classes(tmp_path):
    write_photos(tmp_path / "set/train", ["a", "b"])
    write_photos(tmp_path / "set/val", ["c"])
    write_text_file(
        tmp_path / "set/dataset.toml",
        'unlabelled = true\nterms = "MIT"\nweight = 1\ncovers = ["nest"]\n'
        'covers_in_training = ["kite"]\ndoes_not_cover = { "b.*" = ["nest"] }',
    )
    write_text_file(tmp_path / "mine.toml", 'path = "set"\ninherit = true\nweight = 3')

    dataset = open_dataset(tmp_path / "mine.toml")

    assert (dataset.name, dataset.manifest.terms, dataset.manifest.weight) == ("mine", "MIT", 3)
    assert {photo.path.stem: photo.annotated_classes for photo in dataset.photos} == {
        "a": {"nest", "kite"},
        "b": {"kite"},
        "c": {"nest"},
    }
