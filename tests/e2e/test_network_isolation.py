"""No command attempts a connection. Kernel counters also cover native code and subprocesses."""

import json
import shutil
from pathlib import Path

import pytest
from huggingface_hub import try_to_load_from_cache
from PIL import Image
from typer.main import get_command

from conftest import REPOSITORY_ROOT
from linepatrol.cli.app import app
from linepatrol.model_io.onnx_file import read_model_card
from linepatrol.model_io.registry import resolve_model_path
from linepatrol.modeling.hub import ENCODER_DIRECTORY_ENV_VAR, WEIGHTS_FILE_NAME
from support.label_writers import write_text_file
from support.namespaces import run_in_namespace
from support.run_helpers import write_video

FAST_COMMANDS = [
    "--version",
    "models",
    "detect flight",
    "detect flight --runtime onnxruntime",
    "inspect flight a.mp4 --out run",
    "review run --no-browser",
    "report run --photos marked",
    "register add workspace run",
    "register list workspace",
    "register export workspace orders.xlsx",
    "register import workspace orders.xlsx",
    "register report workspace --out changes",
    "app workspace --no-browser",
    "serve",
    "watch a.mp4 --out events --save-video",
    "evaluate dataset --out scores",
    "data check dataset --out check",
    "data convert dataset --to coco --out converted",
    "data split dataset --ungrouped --out split",
    "data prelabel flight --format cvat --out prelabels",
    "data corrupt dataset --only rain --out corrupted",
    "train dataset --from hardware --drop-classes --recipe tiny.toml --epochs 1 --out trained",
    "explain flight/tower-1/RENDER_0001.jpg --out maps",
]
SLOW_COMMANDS = [
    "export --precision int8 --photos flight --out exported",
    "compare dataset --recipe random.toml --seeds 1 --epochs 1 --out compared",
    "search-scales dataset --classes classes.toml --recipe scaled.toml --epochs 1 --largest 0 "
    "--input-size 128 --out scales",
]
TEACH_COMMAND = "teach dataset --only insulator --minutes 0.1 --out taught"
TINY_RECIPE = "input_size = 128\nmosaic_wh = [96, 96]\nfinish_wh = [96, 96]\n"


@pytest.mark.parametrize(
    "commands", [FAST_COMMANDS, pytest.param(SLOW_COMMANDS, marks=pytest.mark.slow)]
)
def test_no_command_attempts_a_connection(commands, flight_directory, rendered_dataset, tmp_path):
    shutil.copytree(flight_directory, tmp_path / "flight")
    shutil.copytree(rendered_dataset, tmp_path / "dataset")
    shutil.copy(REPOSITORY_ROOT / "models/hardware/classes.toml", tmp_path)
    write_video(
        tmp_path / "a.mp4", [Image.open(next(flight_directory.glob("*/*"))).resize((640, 480))] * 4
    )
    write_text_file(tmp_path / "tiny.toml", TINY_RECIPE)
    write_text_file(tmp_path / "random.toml", f"{TINY_RECIPE}pretrained = false")
    write_text_file(tmp_path / "scaled.toml", 'base = "efficientdet-ca"\npretrained = false')

    attempts = json.loads(run_in_namespace("count_connections", tmp_path, *commands))

    assert attempts["commands"] == dict.fromkeys(commands, 0)
    assert attempts["control"] > 0


@pytest.mark.slow
def test_teach_attempts_no_connection_once_it_has_the_encoder(
    rendered_dataset, tmp_path, monkeypatch
):
    encoder = read_model_card(resolve_model_path("hardware-large")).encoder
    if not isinstance(path := try_to_load_from_cache(encoder.repository, WEIGHTS_FILE_NAME), str):
        pytest.skip("needs the encoder in Hugging Face's cache")
    monkeypatch.setenv(ENCODER_DIRECTORY_ENV_VAR, str(Path(path).parent))
    shutil.copytree(rendered_dataset, tmp_path / "dataset")
    attempts = json.loads(run_in_namespace("count_connections", tmp_path, TEACH_COMMAND))
    assert attempts["commands"] == {TEACH_COMMAND: 0}


def test_every_command_is_covered():
    commands = get_command(app).commands
    groups = {"data", "register"}
    names = [
        *commands.keys() - groups,
        *(f"{group} {name}" for group in groups for name in commands[group].commands),
    ]
    assert [
        n
        for n in names
        if not any(line.startswith(n) for line in (*FAST_COMMANDS, *SLOW_COMMANDS, TEACH_COMMAND))
    ] == []
