from linepatrol.evaluation.photo_hashes import compute_photo_hash
from linepatrol.media.perceptual_hash import read_perceptual_hash
from support.label_writers import (
    make_test_image,
)


def test_photo_hash_is_stable_across_releases(tmp_path):
    make_test_image("reference").save(tmp_path / "reference.png")
    photo_hash = compute_photo_hash(read_perceptual_hash(tmp_path / "reference.png"))
    assert (int(photo_hash, 16) ^ 0x07F03A262DCC73D8D0D1261E6641B54F).bit_count() <= 2
