import io
import json
import subprocess
import sys

import numpy as np
import pytest
import torch
from PIL import Image
from support.comfy import PACK
from training.material import arguments, events, losses, trained, weights

from videoanydoor_core.cli import main
from videoanydoor_core.networks.checkpoint import Checkpoint
from videoanydoor_core.training import trainer
from videoanydoor_core.training.preview import TAG
from videoanydoor_core.training.settings import ABLATIONS


@pytest.mark.parametrize(
    ("more", "changes"),
    [((), {"micro_batch": 1}), ((), {"gradient_checkpointing": True}), (("--workers", 1), {})],
    ids=["accumulation", "checkpointing", "workers"],
)
def test_ways_to_save_memory_or_time_leave_the_curve(data, plain_run, tmp_path, more, changes):
    assert losses(trained(data, tmp_path, *more, **changes)) == pytest.approx(losses(plain_run), rel=1e-4)


def test_mixed_precision_stays_near(data, plain_run, tmp_path):
    mixed = losses(trained(data, tmp_path, precision="bf16", steps=2))
    assert mixed == pytest.approx(losses(plain_run)[:2], rel=0.02)
    assert mixed[1] != losses(plain_run)[1]


def test_the_export_is_the_moving_average(data, tmp_path):
    start, after = (weights(trained(data, tmp_path / name, steps=1, ema=ema)) for name, ema in (("a", 0.1), ("b", 0)))
    # The output layer starts at 0, so one step's average is 0.9 of that step's weights.
    assert after["unet.conv_out.weight"].any()
    assert torch.allclose(start["unet.conv_out.weight"], 0.9 * after["unet.conv_out.weight"], atol=2e-6)


def test_a_run_with_a_light_stage_previews_and_fine_tunes(data, tmp_path):
    first, tuned = tmp_path / "first", tmp_path / "tuned"
    assert main(arguments(data, first, steps=2, light_cases=8)) == 0
    assert Checkpoint.open(first / "model.safetensors").parts == {"unet", "motion", "identity", "warper", "light"}
    preview = Image.open(io.BytesIO(events(first).Images(TAG)[0].encoded_image_string))
    assert (preview.n_frames, preview.size) == (2, (3 * 32, 32))

    command = ["train", "--config", "finetune", "--weights", first / "model.safetensors", "--samples", data / "samples"]
    assert main([*map(str, command), "-o", str(tuned), "--set", "steps=2", "--set", "warm_up_steps=0"]) == 0
    before, after = weights(first), weights(tuned)
    changed = {name.partition(".")[0] for name in before if not torch.equal(before[name], after[name])}
    assert changed == {"unet", "motion", "identity", "warper"}
    assert max((before[name] - after[name]).abs().max() for name in before) < 2e-3


@pytest.fixture(scope="module")
def painter(data, tmp_path_factory):
    def run(*more):
        changes = {"architecture.predicts": "picture", "architecture.paints": "pixels"}
        changes |= {"architecture.warper": {"channels": [8, 8], "heads": 1}, "timesteps": {}}
        changes |= {"mix": {"video": 1, "still": 1}, "drop_rate": 0, "frames": [2]}
        # A high rate, since key points reach the loss only once two zero convolutions have grown.
        changes |= {"steps": 5, "batch": 2, "save_every": 9, "learning_rate": 0.02, "outlier_loss": 0}
        return losses(trained(data, tmp_path_factory.mktemp("run"), *more, **changes))

    return run, run()


@pytest.mark.parametrize("name", ABLATIONS)
def test_each_ablation_trains_and_changes_the_run(painter, name):
    run, full = painter
    ablated = run("--ablate", name)
    assert np.isfinite(ablated).all() and not np.array_equal(ablated, full)


@pytest.mark.parametrize(
    ("more", "cause"),
    [
        (["--config", "large"], "neither a file nor one of the presets"),
        (["--set", "stepz=1"], "stepz"),
        (["--set", "steps"], "NAME=VALUE"),
        (["--set", "steps.more=1"], "not in a group"),
        (["--set", "learning_rate=NaN"], "learning_rate"),
        (["--set", "frames=[64]"], "at most 8 frames"),
        (["--set", "timesteps.video=[5,5]"], "timesteps"),
        (["--set", "micro_batch=3"], "does not divide"),
        (["--ablate", "everything"], "not one of the ablations"),
        (["--samples", "nowhere"], "no samples in nowhere"),
        (["--config", "sd15"], "need --base"),
        (["--motion-module", "mm.ckpt"], "SD1.5 or SDXL"),
        (["--base", "sd"], "--base"),
        (["--weights", PACK / "videoanydoor_core/assets/compact.safetensors"], "compact.safetensors"),
    ],
)
def test_bad_input_is_named_and_leaves_nothing(data, tmp_path, capsys, more, cause):
    assert main(arguments(data, tmp_path / "run", *more)) == 2
    assert cause in capsys.readouterr().err
    assert not (tmp_path / "run").exists()


def test_a_folder_holds_one_run(data, plain_run, tmp_path, capsys):
    (tmp_path / "notes.txt").touch()
    for command, cause in (
        (arguments(data, plain_run, seed=1), "other settings"),
        (arguments(data, plain_run, "--objects", data / "scenes"), "other data"),
        (arguments(data, tmp_path), "something other than a run"),
    ):
        assert main(command) == 2
        assert cause in capsys.readouterr().err
    assert json.loads((plain_run / "settings.json").read_text())["seed"] == 0


def test_a_run_that_diverges_stops(data, tmp_path, capsys):
    assert main(arguments(data, tmp_path, learning_rate=1e30, save_every=9)) == 2
    assert "Lower learning_rate" in capsys.readouterr().err
    assert not (tmp_path / "model.safetensors").exists()


def test_missing_tensorboard_is_named(data, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(trainer, "find_spec", lambda name: None)
    assert main(arguments(data, tmp_path)) == 2
    assert "pip install tensorboard" in capsys.readouterr().err


@pytest.mark.parametrize("command", ["train", "prepare", "eval relight"])
def test_help_imports_no_heavy_library(command):
    line = [sys.executable, "-X", "importtime", "-m", "videoanydoor_core.cli", *command.split(), "--help"]
    imports = subprocess.run(line, cwd=PACK, capture_output=True, text=True, check=True).stderr
    assert not {"numpy", "torch", "pydantic"} & set(imports.split())
