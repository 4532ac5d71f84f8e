"""Training under torchrun, and inspecting on a Ray cluster."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from PIL import Image
from safetensors.torch import load_file

import linepatrol
from linepatrol.data.merged_dataset import build_dataset_splits
from linepatrol.training.checkpoint import load_checkpoint
from linepatrol.training.dataloader import BatchRequest, load_batches
from linepatrol.training.recipe import Recipe
from support.mock_cameras import find_free_port
from support.namespaces import run_in_namespace

RECIPE = Recipe(
    input_size=128,
    mosaic_wh=(96, 96),
    finish_wh=(128, 96),
    batch_size=4,
    epochs=2,
    frozen={"epochs": 2, "batch_size": 4, "learning_rate": 0.001},
)
# Rank 1 gets no boxes. The export is stubbed, because it takes far longer than the steps.
RANK_SCRIPT = """
import os, sys, linepatrol
from safetensors.torch import save_file
from linepatrol.training import training_run
from linepatrol.training.recipe import Recipe
from linepatrol.training.train_step import TrainStep

data, out, recipe_json = sys.argv[1:]
rank, train_on_batch = os.environ["RANK"], TrainStep.train_on_batch

def train_and_save_weights(self, batch, step, schedule_state):
    if rank == "1":
        batch = [s._replace(xyxy=s.xyxy[:0], class_ids=s.class_ids[:0]) for s in batch]
    losses = train_on_batch(self, batch, step, schedule_state)
    weights = {name: p.detach().contiguous() for name, p in self.network.named_parameters()}
    save_file(weights | {"pixels": batch[0].pixels}, f"{out}-{rank}-{step}")
    return losses

TrainStep.train_on_batch = train_and_save_weights
training_run.export_model = lambda *_: "the model"
recipe = Recipe.model_validate_json(recipe_json)
model = linepatrol.train(data, out, start_from="hardware", drop_classes=True, recipe=recipe)
assert model == "the model"
"""


@pytest.mark.slow
def test_ranks_keep_equal_weights_when_one_has_no_boxes(rendered_dataset, tmp_path):
    (tmp_path / "rank.py").write_text(RANK_SCRIPT)
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    options = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    arguments = [tmp_path / "rank.py", rendered_dataset, tmp_path / "run", RECIPE.model_dump_json()]
    subprocess.run([*torchrun, *options, *arguments], check=True, timeout=240)

    state, _ = load_checkpoint(tmp_path / "run")
    assert (state.step, state.samples) == (16, 64)
    initial, rank_0, rank_1 = (load_file(tmp_path / f"run-{n}") for n in ("0-0", "0-14", "1-14"))
    assert not torch.equal(rank_0.pop("pixels"), rank_1.pop("pixels"))
    torch.testing.assert_close(rank_0, rank_1, rtol=0, atol=0)
    unfrozen_names = [name for name in rank_0 if name.startswith("backbone.stages")]
    assert not any(torch.equal(initial[name], rank_0[name]) for name in unfrozen_names[::10])


def test_only_train_runs_under_torchrun(rendered_dataset, tmp_path, monkeypatch):
    for name, value in {"WORLD_SIZE": "2", "RANK": "0", "LOCAL_RANK": "0"}.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(linepatrol.RefusedError, match="Only `train`"):
        linepatrol.compare(rendered_dataset, tmp_path, ["default"], epochs=1)


@pytest.mark.filterwarnings("ignore:This DataLoader will create")
def test_worker_processes_and_threads_load_equal_batches(rendered_dataset):
    splits = build_dataset_splits([rendered_dataset])
    requests = [BatchRequest(step, 2, step > 2) for step in range(5)]
    by_threads, by_processes = (
        [
            sample[:4]
            for batch in load_batches(splits, RECIPE, iter(requests), n)
            for sample in batch
        ]
        for n in (0, 2)
    )
    assert len(by_threads) == 10
    torch.testing.assert_close(by_processes, by_threads, rtol=0, atol=0)


@pytest.mark.slow
def test_cluster_matches_local_result_after_a_worker_is_killed(
    flight_directory, tmp_path, monkeypatch
):
    for copy_index in range(8):
        for photo in shutil.copytree(flight_directory, tmp_path / f"flight/{copy_index}").glob(
            "*/*.jpg"
        ):
            with Image.open(photo) as image:  # Re-encoding gives each copy its own image data.
                image.save(photo, quality=88 + copy_index, exif=image.getexif())
    (tmp_path / "flight/empty.jpg").touch()
    monkeypatch.chdir(tmp_path)
    assert len(linepatrol.inspect("flight", "local").findings) == 32

    assert run_in_namespace("kill_ray_worker", tmp_path / "flight", "cluster").split() == ["1"]

    for name in ("findings.csv", "detections.jsonl", "not-inspected.csv"):
        assert Path("cluster", name).read_bytes() == Path("local", name).read_bytes()
    local, cluster = (
        {path.name: path.read_bytes() for path in Path(run).glob("report-pictures/*.jpg")}
        for run in ("local", "cluster")
    )
    assert cluster == local


def test_local_and_unreachable_cluster_addresses_are_refused(flight_directory, tmp_path):
    for address, cause in {
        "local": "running cluster",
        f"127.0.0.1:{find_free_port()}": "no Ray",
    }.items():
        with pytest.raises(linepatrol.RefusedError, match=cause):
            linepatrol.inspect(flight_directory, tmp_path, ray=address)
