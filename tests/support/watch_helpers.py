"""Camera images for `watch`, and readers of its event log."""

import json
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image

import linepatrol
from support.label_writers import write_text_file

NEST_DEFAULTS = '[defaults]\nclasses = ["nest"]\n'

_NEST_PHOTO_PATH = Path(__file__).parents[2] / "examples/flight/tower-2/RENDER_0004.jpg"


@cache
def load_views():
    """Return one camera's images by code: "N" nest, "-" no nest, "B" black, "T" turned."""
    with_nest = Image.open(_NEST_PHOTO_PATH).resize((640, 480))
    detections = linepatrol.load("hardware")(np.asarray(with_nest))
    [nest_box] = [tuple(map(round, box)) for label, _, box in detections if label == "nest"]
    without_nest = with_nest.copy()
    without_nest.paste("gray", nest_box)
    return {
        "N": with_nest,
        "-": without_nest,
        "B": Image.new("RGB", with_nest.size),
        "T": with_nest.rotate(180),
    }


def write_hourly_images(directory, view_codes, start_hour=0, date="2026-06-01"):
    """Write one image per code. The JPEG quality varies, so that the camera is not frozen."""
    (directory / date).mkdir(parents=True, exist_ok=True)
    for hour, code in enumerate(view_codes, start_hour):
        load_views()[code].save(directory / date / f"{hour:02}0000.jpg", quality=80 + hour % 10)


def watch_once(root, settings=NEST_DEFAULTS, **options):
    """Process the cameras in `root`/ftp into `root`/run."""
    write_text_file(root / "cameras.toml", f'discover = "ftp/{{camera}}"\n{settings}')
    return linepatrol.watch(root / "cameras.toml", root / "run", "hardware", once=True, **options)


def read_events(run_directory):
    path = run_directory / "events.jsonl"
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []
