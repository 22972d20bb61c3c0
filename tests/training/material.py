"""Made-up footage with known motion, and settings small enough to train in a second."""

import json
import os
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image
from safetensors.torch import load_file
from support.comfy import PACK
from support.scenes import disc, texture
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from videoanydoor_core.cli import main
from videoanydoor_core.training.settings import PRESETS

SIDE, STEP = 48, 4  # of the disc, and of its travel to the right in a frame
TINY = PRESETS["compact"].changed(
    {
        "architecture.window_size": 32,
        "architecture.identity.size": 28,
        "architecture.unet": {
            "channels": (16, 32),
            "blocks_per_level": 1,
            "transformer_depth": (0, 1),
            "heads": (2, 2),
            "context_width": 16,
            "norm_groups": 4,
        },
        "architecture.motion.first_level": 1,
        "architecture.warper.channels": (8,),
        "steps": 6,
        "batch": 4,
        "frames": (1, 2),
        "warm_up_steps": 0,
        "mix": {"video": 1, "still": 1, "composed": 1},
        "light_cases": 0,
        "examples": 0,
        "muted_share": 0,
        "tune_encoder": True,
        "save_every": 2,
    }
)


def rolling_disc(frames=10, seed=0):
    """Frames [T, 96, 160, 3] uint8 and masks of a disc whose corner is at (10 + STEP * t, 24)."""
    video, masks = np.tile(texture(160, 96, seed), (frames, 1, 1, 1)), np.zeros((frames, 96, 160), bool)
    thing = disc(SIDE, seed + 1)
    for index in range(frames):
        area = index, slice(24, 24 + SIDE), slice(10 + STEP * index, 10 + STEP * index + SIDE)
        masks[area] = thing[..., 3] > 0.5
        video[area][masks[area]] = thing[masks[area]][:, :3]
    return np.rint(video * 255).astype(np.uint8), masks


def write_pictures(folder, pictures, suffix=".png", numbers=None):
    folder.mkdir(parents=True)
    for number, picture in zip(numbers or range(len(pictures)), pictures):
        Image.fromarray(picture).save(folder / f"{number:05d}{suffix}")
    return folder


def write_data(folder):
    """A data set and a still under `raw`, and `scenes` and `objects` to compose."""
    video, masks = rolling_disc()
    write_pictures(folder / "raw/JPEGImages/480p/disc", video)
    write_pictures(folder / "raw/Annotations/480p/disc", masks)
    Image.fromarray(video[9]).save(folder / "raw/still.png")
    Image.fromarray(masks[9]).save(folder / "raw/still.mask.png")
    write_pictures(folder / "scenes", [cv2.convertScaleAbs(texture(96, 64, seed), alpha=255) for seed in range(3)])
    write_pictures(folder / "objects", [cv2.convertScaleAbs(disc(seed=seed), alpha=255) for seed in range(2)])
    (folder / "tiny.json").write_text(TINY.model_dump_json())


def arguments(data, output, *more, **changes):
    named = {"--config": "tiny.json", "--samples": "samples", "--scenes": "scenes", "--objects": "objects"}
    given = [part for option, name in named.items() if option not in more for part in (option, data / name)]
    sets = [part for name, value in changes.items() for part in ("--set", f"{name}={json.dumps(value)}")]
    return [*map(str, ["train", *given, "-o", output, *sets, *more])]


def trained(data, output, *more, **changes):
    assert main(arguments(data, output, "--no-previews", *more, **changes)) == 0
    return output


def launch(*command, **environment):
    environment = {**os.environ, "PYTHONPATH": str(PACK), "OMP_NUM_THREADS": "1", **environment}
    return subprocess.Popen([sys.executable, *map(str, command)], env=environment)


def two_processes(command, meeting, is_sharded):
    if sys.platform != "linux":
        pytest.skip("names Linux's loopback interface")
    shared = {"WORLD_SIZE": "2", "LOCAL_WORLD_SIZE": "2", "MASTER_ADDR": "127.0.0.1", "GLOO_SOCKET_IFNAME": "lo"}
    shared["ACCELERATE_USE_FSDP"] = str(is_sharded).lower()
    script = Path(__file__).with_name("rank.py")
    return [launch(script, meeting, *command, RANK=rank, LOCAL_RANK=rank, **shared) for rank in "01"]


def finish(processes):
    try:
        assert [process.wait(600) for process in processes] == [0, 0]
    finally:
        for process in processes:
            process.kill()


def events(run):
    return EventAccumulator(str(run / "logs")).Reload()


def losses(run):
    by_step = {event.step: event.value for event in events(run).Scalars("loss")}
    return np.array([by_step[step] for step in range(len(by_step))])


def weights(run):
    return load_file(run / "model.safetensors")
