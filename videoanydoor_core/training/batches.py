"""Batches, each a function of the seed and the step alone: a run resumes exactly, on any number of processes."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.utils.data import Dataset

from ..diffusion.latents import to_batch
from ..media.atomic import atomic_output
from .examples import Example, ExampleSource
from .settings import TIMESTEPS, Kind, TrainingSettings


@dataclass(frozen=True)
class Batches(Dataset):
    """This process's share of each step, as a list of micro-batches."""

    settings: TrainingSettings
    sources: Mapping[Kind, ExampleSource]
    process: int = 0
    processes: int = 1
    store: Path | None = None  # where examples wait to be used again

    def __len__(self) -> int:
        return self.settings.steps

    def __getitem__(self, step: int) -> list[dict[str, Any]]:
        settings = self.settings
        frames = int(np.random.default_rng([settings.seed, step]).choice(settings.frames))
        stretch = max(settings.frames) // frames
        mine = range(self.process, settings.batch * stretch, self.processes)
        clips = [self._clip(np.random.default_rng([settings.seed, step, number + 1]), frames) for number in mine]
        size = settings.micro_batch * stretch if settings.micro_batch else len(clips)
        muting = {"is_muted": step < settings.muted_share * settings.steps}
        return [_joined(clips[start : start + size]) | muting for start in range(0, len(clips), size)]

    def _clip(self, rng: np.random.Generator, frames: int) -> dict[str, Any]:
        settings = self.settings
        shares = np.array([settings.mix[kind] for kind in self.sources])
        kind = list(self.sources)[rng.choice(len(shares), p=shares / shares.sum())]
        anywhere = (0, TIMESTEPS)
        span = anywhere if rng.random() < settings.any_timestep_share else settings.timesteps.get(kind, anywhere)
        return {
            **self._example(kind, shares[list(self.sources).index(kind)] / shares.sum(), frames, rng),
            "timestep": int(rng.integers(*span)),
            "noise_seed": int(rng.integers(2**62)),
            # Identity in the U-Net, identity in the warper, and the warper itself.
            "kept": torch.from_numpy(rng.random((1, 3)) >= settings.drop_rate),
        }

    def _example(self, kind: Kind, share: float, frames: int, rng: np.random.Generator) -> dict[str, Any]:
        if not (self.settings.examples and self.store):
            return self._pictures(self.sources[kind].example(rng, frames))
        share *= self.settings.frames.count(frames) / len(self.settings.frames)
        number = int(rng.integers(math.ceil(self.settings.examples * share / frames)))
        path = self.store / f"{kind}-{frames}-{number}.pt"
        if not path.exists():
            rng = np.random.default_rng([self.settings.seed, *kind.encode(), frames, number])
            made = self._pictures(self.sources[kind].example(rng, frames))
            self.store.mkdir(exist_ok=True)
            with atomic_output(path) as written:
                torch.save(
                    {name: each.half() if torch.is_tensor(each) else each for name, each in made.items()}, written
                )
        kept = torch.load(path, weights_only=True)
        return kept | {"reference_key": kept["reference_key"] or path.name}

    def _pictures(self, example: Example) -> dict[str, Any]:
        hints, architecture = example.hints, self.settings.architecture
        side = architecture.identity.size
        return {
            **example.per_frame,
            "keypoints": to_batch(
                [hints.keypoint_reference(not architecture.warper or architecture.warper.key_points)]
            ),
            "reference": to_batch([(example.reference or hints.references[0]).centred(side, side)[0]]),
            "reference_key": example.reference_key,
        }


def _joined(clips: list[dict[str, Any]]) -> dict[str, Any]:
    """Tensors end to end, and the rest as lists. A worker hands over a few large tensors far sooner than many small."""
    columns = {name: [clip[name] for clip in clips] for name in clips[0]}
    return {name: torch.cat(each) if torch.is_tensor(each[0]) else each for name, each in columns.items()}
