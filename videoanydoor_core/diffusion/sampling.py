"""Sampling a window: where it starts, what is held, and in which parts. An adapter runs the U-Net and the loop."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Protocol

import torch
from torch import Tensor

from ..errors import InputError
from .anchor import Anchor
from .latents import EncodedWindow
from .recipes import Recipe
from .schedules import clip_noise, on_grid, sigma_of, steps_from
from .steering import Backbone, Conditions
from .time_windows import segments


@dataclass(frozen=True)
class Job:
    """One segment. Latents are scaled as the U-Net sees them."""

    encoded: EncodedWindow
    conditions: Conditions
    recipe: Recipe
    slots: range
    sigmas: Tensor  # falling, to 0
    seed: int


class Adapter(Protocol):
    backbone: Backbone
    takes_whole_clip: bool  # something of the user's makes the windows over time

    def dense_sigmas(self, scheduler: str) -> Tensor:
        """Many falling sigmas, spaced as `scheduler` spaces them."""

    def expect(self, steps: int) -> None:
        """Start a progress bar."""

    def invert(self, job: Job, clean: Tensor) -> Tensor: ...

    def sample(self, job: Job, noisy: Tensor, anchor: Anchor) -> Tensor: ...


@dataclass(frozen=True)
class Inverted:
    """Unscaled latents that hold the picture and noise of `level`."""

    latents: Tensor
    level: float


@torch.no_grad()
def invert_window(
    adapter: Adapter, encoded: EncodedWindow, conditions: Conditions, recipe: Recipe, clean: Tensor | None = None
) -> Inverted:
    """Invert `clean`, by default the recipe's starting picture."""
    if recipe.grid:
        raise InputError(
            "Lightning and AnimateLCM weights know only a few timesteps, so they cannot invert. "
            "Use preset `default` without DDIM Invert, or other motion layers."
        )
    clean = _starting_picture(adapter, encoded, recipe, clean)
    jobs = _jobs(adapter, encoded, conditions, recipe, recipe.start_noise, seed=0)
    noisy = torch.empty_like(clean)
    for job in jobs:
        noisy[job.slots] = adapter.invert(job, clean[job.slots]).cpu()
    return Inverted(noisy / adapter.backbone.latent_scale, recipe.start_noise)


@torch.no_grad()
def sample_window(
    adapter: Adapter,
    encoded: EncodedWindow,
    conditions: Conditions,
    recipe: Recipe,
    seed: int,
    start: Tensor | Inverted | None = None,
) -> Tensor:
    """Unscaled latents [slots, 4, h, w] of the finished window, from `start` or the recipe's starting picture."""
    clean = _starting_picture(adapter, encoded, recipe, start if isinstance(start, Tensor) else None)
    scale = adapter.backbone.latent_scale
    if recipe.invert and not isinstance(start, Inverted):
        start = invert_window(adapter, encoded, conditions, recipe, clean / scale)
    level = start.level if isinstance(start, Inverted) else recipe.start_noise
    jobs = _jobs(adapter, encoded, conditions, recipe, level, seed)
    if isinstance(start, Inverted):
        noisy = start.latents * scale
    else:
        # The window rides with the object, so noise that stays put in it keeps the light from flickering.
        period = 1 if adapter.backbone.predicts_change else adapter.backbone.frames_at_once
        sigma = jobs[0].sigmas[0]
        # From the very top, the host's samplers and diffusers both start at the spread of a noised picture.
        noisy = clean + (sigma if level < 1 else (1 + sigma**2).sqrt()) * clip_noise(clean.shape, seed, period)
    result, background, objects = clean.clone(), 1 - encoded["mask"], encoded["alpha"]
    for job in jobs:
        anchor = Anchor(result[job.slots], background[job.slots], objects[job.slots], sigma_of(recipe.hold_noise))
        result[job.slots] = adapter.sample(job, noisy[job.slots], anchor).cpu()
        background[job.slots] = 1  # the next segment carries on from the frames that it shares with this one
    return result / scale


def _starting_picture(adapter: Adapter, encoded: EncodedWindow, recipe: Recipe, given: Tensor | None) -> Tensor:
    adapter.backbone.require_fit(encoded)
    encoded.prepare(*adapter.backbone.kinds, *([recipe.start_from] if given is None else []))
    return (encoded[recipe.start_from] if given is None else given.float().cpu()) * adapter.backbone.latent_scale


def _jobs(
    adapter: Adapter, encoded: EncodedWindow, conditions: Conditions, recipe: Recipe, level: float, seed: int
) -> list[Job]:
    sigmas, count = steps_from(adapter.dense_sigmas(recipe.scheduler), level, recipe.steps), len(encoded.window)
    if recipe.grid:
        sigmas = on_grid(sigmas, adapter.dense_sigmas("simple"), recipe.grid)
    parts = [range(count)] if adapter.takes_whole_clip else segments(count, adapter.backbone.frames_at_once)
    adapter.expect(len(parts) * (len(sigmas) - 1))
    return [Job(encoded, conditions, recipe, slots, sigmas, seed) for slots in parts]
