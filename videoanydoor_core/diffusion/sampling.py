"""Sampling a crop: where it starts, what is held, and in which parts. An adapter runs the U-Net and the loop."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Protocol

import torch
from torch import Tensor

from ..errors import InputError
from .anchor import Anchor
from .conditioning import Backbone, Conditions
from .context_windows import segments
from .latents import Latents
from .schedules import clip_noise, on_grid, sigma_of, steps_from
from .settings import SamplerSettings


@dataclass(frozen=True)
class Segment:
    """Frames that are sampled together. Latents are scaled as the U-Net sees them."""

    encoded: Latents
    conditions: Conditions
    settings: SamplerSettings
    indices: range
    sigmas: Tensor  # falling, to 0
    seed: int


class Adapter(Protocol):
    backbone: Backbone
    takes_whole_clip: bool  # something of the user's makes the context windows

    def dense_sigmas(self, scheduler: str) -> Tensor:
        """Many falling sigmas, spaced as `scheduler` spaces them."""

    def expect(self, steps: int) -> None:
        """Start a progress bar."""

    def invert(self, segment: Segment, clean: Tensor) -> Tensor: ...

    def sample(self, segment: Segment, noisy: Tensor, anchor: Anchor) -> Tensor: ...


@dataclass(frozen=True)
class Inverted:
    """Unscaled latents that hold the picture and noise of `level`."""

    latents: Tensor
    level: float


@torch.no_grad()
def invert_latents(
    adapter: Adapter, encoded: Latents, conditions: Conditions, settings: SamplerSettings, clean: Tensor | None = None
) -> Inverted:
    """Invert `clean`, by default the settings's starting picture."""
    if settings.grid:
        raise InputError(
            "Lightning and AnimateLCM weights know only a few timesteps, so they cannot invert. "
            "Use preset `default` without DDIM Invert, or other motion layers."
        )
    clean = _starting_picture(adapter, encoded, settings, clean)
    parts = _segments(adapter, encoded, conditions, settings, settings.start_noise, seed=0)
    noisy = torch.empty_like(clean)
    for segment in parts:
        noisy[segment.indices] = adapter.invert(segment, clean[segment.indices]).cpu()
    return Inverted(noisy / adapter.backbone.latent_scale, settings.start_noise)


@torch.no_grad()
def sample_latents(
    adapter: Adapter,
    encoded: Latents,
    conditions: Conditions,
    settings: SamplerSettings,
    seed: int,
    start: Tensor | Inverted | None = None,
) -> Tensor:
    """Unscaled latents [indices, 4, h, w] of the finished crop, from `start` or the settings's starting picture."""
    clean = _starting_picture(adapter, encoded, settings, start if isinstance(start, Tensor) else None)
    scale = adapter.backbone.latent_scale
    if settings.invert and not isinstance(start, Inverted):
        start = invert_latents(adapter, encoded, conditions, settings, clean / scale)
    level = start.level if isinstance(start, Inverted) else settings.start_noise
    parts = _segments(adapter, encoded, conditions, settings, level, seed)
    if isinstance(start, Inverted):
        noisy = start.latents * scale
    else:
        # The crop rides with the object, so noise that stays put in it keeps the light from flickering.
        period = 1 if adapter.backbone.predicts_change else adapter.backbone.frames_at_once
        sigma = parts[0].sigmas[0]
        # From the very top, the host's samplers and diffusers both start at the spread of a noised picture.
        noisy = clean + (sigma if level < 1 else (1 + sigma**2).sqrt()) * clip_noise(clean.shape, seed, period)
    result, background, objects = clean.clone(), 1 - encoded["mask"], encoded["alpha"]
    for segment in parts:
        anchor = Anchor(
            result[segment.indices],
            background[segment.indices],
            objects[segment.indices],
            sigma_of(settings.hold_noise),
        )
        result[segment.indices] = adapter.sample(segment, noisy[segment.indices], anchor).cpu()
        background[segment.indices] = 1  # the next segment carries on from the frames that it shares with this one
    return result / scale


def _starting_picture(adapter: Adapter, encoded: Latents, settings: SamplerSettings, given: Tensor | None) -> Tensor:
    adapter.backbone.require_fit(encoded)
    encoded.prepare(*adapter.backbone.kinds, *([settings.start_from] if given is None else []))
    return (encoded[settings.start_from] if given is None else given.float().cpu()) * adapter.backbone.latent_scale


def _segments(
    adapter: Adapter, encoded: Latents, conditions: Conditions, settings: SamplerSettings, level: float, seed: int
) -> list[Segment]:
    sigmas, count = steps_from(adapter.dense_sigmas(settings.scheduler), level, settings.steps), len(encoded)
    if settings.grid:
        sigmas = on_grid(sigmas, adapter.dense_sigmas("simple"), settings.grid)
    parts = (
        [range(count)] if adapter.takes_whole_clip else segments(encoded.hints.shots, adapter.backbone.frames_at_once)
    )
    adapter.expect(len(parts) * (len(sigmas) - 1))
    return [Segment(encoded, conditions, settings, indices, sigmas, seed) for indices in parts]
