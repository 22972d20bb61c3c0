"""Noise. Users give a "level" from 0 to 1, the share of noise in the mix: sigma / (1 + sigma)."""

from __future__ import annotations

import math
from typing import Any

import torch
from torch import Tensor

from ..networks.architecture import NoiseSchedule


def sigma_of(level: float) -> float:
    return level / (1 - level) if level < 1 else math.inf


def steps_from(dense: Tensor, level: float, steps: int) -> Tensor:
    """`steps` sigmas, then 0, spaced as a scheduler spaces `dense`, its many falling sigmas, from `level` down."""
    dense = dense[dense > 0]
    below = dense[dense <= max(sigma_of(level), float(dense[-1]))]
    picked = below[(torch.arange(steps) * len(below) / steps).long().unique()]
    return torch.cat([picked, picked.new_zeros(1)])


def on_grid(sigmas: Tensor, every: Tensor, count: int) -> Tensor:
    """`sigmas`, each lowered to one of `count` timesteps with trailing spacing (Lin et al., 2024), then 0.

    `every` holds each timestep's sigma, falling. Steps that land on the same timestep become one.
    """
    grid = every[torch.arange(count) * len(every) // count]
    above = (grid > sigmas[:-1, None] * 1.0001).sum(1)  # a scheduler's own sigmas differ from these by rounding
    return torch.cat([grid[above.clamp(max=count - 1).unique()], sigmas[-1:]])


def diffusers_scheduler(schedule: NoiseSchedule) -> Any:
    """Euler's method on sigmas, which is DDIM."""
    from diffusers import EulerDiscreteScheduler

    return EulerDiscreteScheduler(
        beta_schedule=schedule.kind, beta_start=schedule.first, beta_end=schedule.last, prediction_type="sample"
    )


def timestep_sigmas(schedule: NoiseSchedule) -> Tensor:
    """[1000], rising."""
    kept = diffusers_scheduler(schedule).alphas_cumprod
    return ((1 - kept) / kept).sqrt()


def network_target(schedule: NoiseSchedule, clean: Tensor, noise: Tensor, sigma: Tensor) -> Tensor:
    """What a U-Net should give for `clean + sigma * noise`."""
    if schedule.prediction == "sample":
        return clean
    return noise if schedule.prediction == "epsilon" else (noise - sigma * clean) / (1 + sigma**2).sqrt()


def denoised_from(schedule: NoiseSchedule, noisy: Tensor, output: Tensor, sigma: Tensor) -> Tensor:
    if schedule.prediction == "sample":
        return output
    if schedule.prediction == "epsilon":
        return noisy - sigma * output
    return noisy / (1 + sigma**2) - output * sigma / (1 + sigma**2).sqrt()


def clip_noise(shape: torch.Size, seed: int, period: int) -> Tensor:
    """Noise [T, ...] that repeats every `period` frames, shuffled in fours, so that all windows over time agree.

    This is FreeNoise (Qiu et al., 2023). With a period of 1, every frame has the same noise.
    """
    generator = torch.Generator().manual_seed(seed)
    noise = torch.randn(min(period, shape[0]), *shape[1:], generator=generator)
    order = list(range(len(noise)))
    while len(order) < shape[0]:
        block = order[-period:][: min(4, period)]
        order += [block[index] for index in torch.randperm(len(block), generator=generator)]
    return noise[order[: shape[0]]]
