"""Fixtures that tests of several packages share."""

import json
import os
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest
from hypothesis import settings
from PIL import Image, ImageOps
from playwright.sync_api import sync_playwright

import linepatrol
import scenes
from support.camera_site import create_site
from support.register_flights import inspect_flights

REPOSITORY_ROOT = Path(__file__).parents[1]

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")
os.environ["HF_HUB_OFFLINE"] = "1"
if "PYTEST_XDIST_WORKER" in os.environ:  # Extra torch threads would compete with the other worker.
    os.environ["OMP_NUM_THREADS"] = "1"


@pytest.fixture(scope="session", autouse=True)
def _isolated_cache_directory(tmp_path_factory):
    os.environ["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("cache"))
    os.environ["XDG_STATE_HOME"] = str(tmp_path_factory.mktemp("state"))


@pytest.fixture(scope="session")
def flight_directory():
    return REPOSITORY_ROOT / "examples" / "flight"


@pytest.fixture(scope="session")
def shared_directory():
    directory = REPOSITORY_ROOT.parent / "shared"
    if not (directory / "data").is_dir():
        pytest.skip("needs the real photos in ../shared")
    return directory


@pytest.fixture(scope="session")
def hardware_detector():
    return linepatrol.load("hardware")


@pytest.fixture(scope="session")
def rendered_dataset(tmp_path_factory):
    directory = tmp_path_factory.mktemp("rendered")
    # The bundled model was trained on the first seeds, and would recognize those scenes.
    scenes.write_dataset(directory, 20, size_wh=(640, 480), first_seed=1000)
    return directory


@pytest.fixture(scope="session")
def _inspected_directory(tmp_path_factory, flight_directory):
    directory = tmp_path_factory.mktemp("inspected")
    shutil.copytree(flight_directory, directory / "flight")
    image = Image.open(flight_directory / "tower-1/RENDER_0001.jpg")
    ImageOps.mirror(image).save(directory / "flight/tower-1/second shot.jpg", exif=image.getexif())
    linepatrol.inspect(directory / "flight", directory / "run")
    return directory


@pytest.fixture(scope="session")
def flights(tmp_path_factory, flight_directory):
    """The runs of `inspect_flights`, and the workspaces after one and after both. Read-only."""
    directory = tmp_path_factory.mktemp("flights")
    inspect_flights(flight_directory, directory)
    linepatrol.Register(directory / "one-flight").add_runs(directory / "june")
    shutil.copytree(directory / "one-flight", directory / "two-flights")
    linepatrol.Register(directory / "two-flights").add_runs(directory / "september")
    return directory


@pytest.fixture
def run_directory(_inspected_directory, tmp_path):
    """A run of the example flight, which is in `../flight` with a second photo of its broken disc.

    The findings are P1-1 and P3-1 broken, P4-1 flashover, P5-1 nest and P6-1 missing_disc.
    """
    shutil.copytree(_inspected_directory, tmp_path, dirs_exist_ok=True)
    linepatrol.inspect(tmp_path / "flight", tmp_path / "run")
    return tmp_path / "run"


@pytest.fixture(scope="session")
def run_cli():
    def run_command(*arguments, **options):
        command = [sys.executable, "-m", "linepatrol", *map(str, arguments)]
        return subprocess.run(command, capture_output=True, text=True, check=False, **options)

    return run_command


@pytest.fixture
def site(tmp_path, monkeypatch):
    return create_site(tmp_path, monkeypatch)


@pytest.fixture(scope="module")
def browser():
    if not (executable := shutil.which("chromium")):
        pytest.skip("needs chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable)


@pytest.fixture
def page(browser):
    page, errors = browser.new_page(viewport={"width": 1400, "height": 900}), []
    page.on("pageerror", lambda error: errors.append(error))
    yield page
    page.close()
    assert errors == []


@pytest.fixture
def inspect_two_broken_discs(shared_directory, tmp_path):
    """Return a function that inspects a real photo with the four boxes of an earlier model."""
    path = shared_directory / "data/defects/val/images/idd-170518.jpg"
    rows = [
        ("insulator", 0.71, (751, 0, 1017, 1187)),
        ("broken", 0.4, (821, 753, 931, 820)),
        ("broken", 0.19, (786, 821, 833, 877)),
        ("broken", 0.15, (778, 788, 895, 875)),
        ("broken", 0.13, (806, 763, 917, 839)),
    ]
    detections = [dict(zip(("label", "score", "box"), row, strict=True)) for row in rows]
    predictions = tmp_path / "predictions.jsonl"
    predictions.write_text(json.dumps({"image": str(path), "detections": detections}))
    classes = REPOSITORY_ROOT / "models/hardware/classes.toml"
    return partial(linepatrol.inspect, path, predictions=predictions, classes=classes)
