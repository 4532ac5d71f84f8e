"""The benchmarks use internal modules and do not run in CI, so a refactoring can break them."""

import runpy
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from linepatrol.media.identity import compute_image_identity
from linepatrol.media.image_io import read_photo

BENCHMARKS_DIRECTORY = Path(__file__).parents[2] / "benchmarks"
# The peers need Ultralytics, which only the `bench` extra installs.
SCRIPT_NAMES = sorted(
    path.name for path in BENCHMARKS_DIRECTORY.glob("*.py") if not path.stem.endswith("peer")
)


@pytest.mark.parametrize("script_name", SCRIPT_NAMES)
def test_script_imports_resolve(script_name, monkeypatch):
    if script_name == "cluster.py":
        pytest.importorskip("resource")  # Windows has none.
    monkeypatch.syspath_prepend(BENCHMARKS_DIRECTORY)
    assert runpy.run_path(BENCHMARKS_DIRECTORY / script_name)["__doc__"]


def test_flight_copies_have_distinct_digests_and_equal_pixels(tmp_path):
    source_path = tmp_path / "source.jpg"
    Image.radial_gradient("L").convert("RGB").save(source_path)
    make_flight = runpy.run_path(BENCHMARKS_DIRECTORY / "inputs.py")["make_flight"]
    paths = list(make_flight([source_path], 12, tmp_path / "flight").rglob("*.jpg"))
    assert len({compute_image_identity(path).digest for path in paths}) == 12
    for path in paths:
        np.testing.assert_array_equal(read_photo(path).pixels, read_photo(source_path).pixels)
