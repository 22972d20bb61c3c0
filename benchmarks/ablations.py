"""The paper's ablations at a size that one CPU core trains in minutes. docs/evaluation.md has the figures.

    python benchmarks/ablations.py SCENES OBJECTS OUT [--steps N]

A cut-out turns to any angle inside a box that stays put, so only the key points tell its pose. The model paints from
noise, without the draft, and is scored on its bare decoded window.
"""

from __future__ import annotations

import argparse
import json
import time
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch

from videoanydoor_core.analysis.light import bundled_light
from videoanydoor_core.applications.reinsertion import EmptiedClip
from videoanydoor_core.diffusion.settings import SamplerSettings
from videoanydoor_core.diffusion.standalone import load_model
from videoanydoor_core.diffusion.unet_refiner import UNetRefiner, crop_spec_for, scope_for
from videoanydoor_core.evaluation.pixels import psnr
from videoanydoor_core.evaluation.report import as_text
from videoanydoor_core.geometry import Rect
from videoanydoor_core.imaging.alpha import over
from videoanydoor_core.job import Job, Staging
from videoanydoor_core.media.clips import ArrayClip
from videoanydoor_core.motion.document import VERSION, validate_motion
from videoanydoor_core.networks.checkpoint import Checkpoint
from videoanydoor_core.pipeline import as_arrays
from videoanydoor_core.progress import terminal_progress
from videoanydoor_core.scene.settings import PLAIN
from videoanydoor_core.training.boxes import box_masks
from videoanydoor_core.training.examples import Example, Target
from videoanydoor_core.training.preview import sampled
from videoanydoor_core.training.settings import ABLATIONS, PRESETS, TrainingSettings
from videoanydoor_core.training.start import Start
from videoanydoor_core.training.stills import Stills, camera_move, filmed, picture_files
from videoanydoor_core.training.trainer import WEIGHTS_NAME, Materials, start_accelerator, train

SIDE, FRAMES, BOX = 64, 2, Rect(8, 8, 56, 56)
OBJECTS, TRAINING_CLIPS = 6, 1024
FULL = PRESETS["compact"].changed(
    {
        "architecture.predicts": "picture",
        "architecture.paints": "pixels",
        "architecture.schedule.prediction": "v_prediction",
        "architecture.unet.channels": (32, 64, 96),
        "architecture.window_size": SIDE,
        "architecture.identity.size": 56,
        "architecture.warper": {"channels": (12, 32), "heads": 1, "key_pooling": 4, "literal_warp": False},
        "learning_rate": 1e-3,
        "mix": {"composed": 1},
        "timesteps": {"composed": (500, 1000)},
        "any_timestep_share": 0.4,
        "drop_rate": 0.1,
        "tune_encoder": True,
        "muted_share": 0,
        "examples": 0,
        "light_cases": 0,
        "outlier_loss": 0,
        "frames": (FRAMES,),
        "batch": 6,
        "ema": 0.98,
        "save_every": 100_000,
    }
)
RUNS: dict[str, dict[str, Any]] = {
    "full": {},
    **{name: ABLATIONS[name] for name in ("no-warper", "no-key-points", "no-reweighting")},
    "literal-warp": {"architecture.warper.literal_warp": True},
    "full-seed-1": {"seed": 1},
}
RECIPE = SamplerSettings(steps=6, cfg=1, start_from="source")
TURNS = np.arange(-175, 181, 5)


@dataclass(frozen=True, eq=False)
class Turning:
    """A fixed set of clips, made once for all runs."""

    stills: Stills
    count: int
    seed: int

    @cached_property
    def clips(self) -> list[Example]:
        rng = np.random.default_rng(self.seed)
        return [self._made(rng, number % len(self.stills.objects)) for number in range(self.count)]

    def example(self, rng: np.random.Generator, frames: int) -> Example:
        return self.clips[rng.integers(self.count)]

    def _made(self, rng: np.random.Generator, key: int) -> Example:
        size, reference = (SIDE, SIDE), self.stills.reference(key)
        photo = self.stills.photo(int(rng.integers(len(self.stills.scenes))))
        scene = filmed(photo, camera_move(rng, photo.shape[1::-1], size, FRAMES), size)
        width, height = np.divide(reference.size, np.hypot(*reference.size)) * (BOX.width - 2)
        place = {"x": (SIDE - width) / 2, "y": (SIDE - height) / 2, "width": width, "height": height}
        angles = rng.uniform(0, 360) + np.cumsum(rng.normal(0, 30, FRAMES))
        keys = [{"frame": frame, "angle": angle, **place} for frame, angle in enumerate(angles)]
        canvas = {"width": SIDE, "height": SIDE}
        motion = validate_motion({"version": VERSION, "canvas": canvas, "objects": [{"box": keys}]})
        plate = EmptiedClip.cut(scene, box_masks([BOX] * FRAMES, size))
        target = Target(crop_spec_for(FULL.architecture), scope_for(FULL.architecture), bundled_light)
        region = target.region(Job(plate.clip, (reference,), motion, Staging(PLAIN, clean_plate=plate)))
        truth = as_arrays(Job(ArrayClip(scene), (reference,), motion, Staging(PLAIN)))[0]
        return Example.of(region, truth, plate.masks, key)


def pose_error(picture: np.ndarray, layer: np.ndarray) -> float:
    """Degrees by which the true object must turn to match `picture` best. Chance is 90."""

    def mismatch(turn: float) -> float:
        turned = cv2.warpAffine(layer, cv2.getRotationMatrix2D(((SIDE - 1) / 2,) * 2, turn, 1), (SIDE, SIDE))
        return np.square(over(turned, picture) - picture).sum() / turned[..., 3].sum()

    return abs(min(TURNS.tolist(), key=mismatch))


def scored(model: UNetRefiner, cases: Turning) -> dict[str, list[float]]:
    """For each clip."""
    scores: dict[str, list[float]] = {"dB": [], "degrees": []}
    for seed, example in enumerate(cases.clips):
        video, layers = sampled(model, example, seed), example.per_frame["warps"].movedim(1, -1).numpy()
        scores["dB"].append(psnr(video, np.stack(example.truth), layers[..., 3] > 0.5))
        scores["degrees"].append(float(np.mean([pose_error(*pair) for pair in zip(video, layers)])))
    return scores


def run(settings: TrainingSettings, source: Turning, tests: dict[str, Turning], folder: Path) -> dict[str, Any]:
    started, accelerator = time.process_time(), start_accelerator(settings, folder)
    materials = Materials(*Start().load(settings, accelerator.device), {"composed": source})
    train(accelerator, settings, materials, folder, progress=terminal_progress)
    model = replace(load_model(Checkpoint.open(folder / WEIGHTS_NAME)), settings=RECIPE)
    with torch.no_grad():
        scores = {f"{test}, {unit}": each for test in tests for unit, each in scored(model, tests[test]).items()}
    return {**scores, "core-minutes": (time.process_time() - started) / 60}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("scenes", "objects", "out"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--steps", type=int, default=3000)
    parser.add_argument("--cases", type=int, default=48, help="held-out clips for each test")
    parser.add_argument("--precision", choices=("no", "bf16"), default="no")
    options = parser.parse_args()
    cv2.setNumThreads(1)

    scenes, objects = picture_files(options.scenes), picture_files(options.objects)
    # Far apart in the listing, so that two photos of one thing do not fall on both sides.
    spread = [objects[index] for index in np.linspace(0, len(objects) - 1, 2 * OBJECTS).astype(int)]
    held_out = tuple(scenes[::8])
    training = Stills(tuple(scene for scene in scenes if scene not in held_out), tuple(spread[::2]), 2 * SIDE)
    source = Turning(training, TRAINING_CLIPS, 0)
    tests = {
        "seen objects": Turning(replace(training, scenes=held_out), options.cases, 1),
        "new objects": Turning(replace(training, scenes=held_out, objects=tuple(spread[1::2])), options.cases, 2),
    }
    table = {}
    for name, changes in RUNS.items():
        folder = options.out / f"{name}-{options.steps}"
        saved = folder / "scores.json"
        if not saved.exists():
            settings = FULL.changed({"steps": options.steps, "precision": options.precision, **changes})
            saved.write_text(json.dumps(run(settings, source, tests, folder)))
        table[name] = {column: float(np.mean(values)) for column, values in json.loads(saved.read_text()).items()}
        print(as_text(table), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
