"""Changes of light, applied to a scene so that a model can learn to follow them."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import torch
from kornia.enhance import adjust_gamma, adjust_hue, adjust_saturation

from ..imaging.levels import to_float

# Pixels [..., 3] and their positions [..., 2], in fractions of the frame, to pixels.
Grade = Callable[[np.ndarray, np.ndarray], np.ndarray]
AS_SHOT_SHARE = 0.33
_BALANCED_SHARE = 0.7


def _exposure(rng: np.random.Generator) -> Grade:
    gain = rng.uniform(0.25, 0.8) if rng.random() < 0.85 else rng.uniform(1.25, 1.7)
    return lambda pixels, _: pixels * gain


def _white_balance(rng: np.random.Generator) -> Grade:
    warmth = rng.choice([-1, 1]) * rng.uniform(0.1, 0.35)
    gains = np.exp(warmth * np.array([1, 0, -1]) + rng.normal(0, 0.05, 3))
    if rng.random() < 0.2:
        gains = rng.permutation(gains)
    gains *= rng.uniform(0.9, 1.2) / gains.max()
    return lambda pixels, _: pixels * gains


def _haze(rng: np.random.Generator) -> Grade:
    depth, colour = rng.uniform(0.15, 0.6), rng.uniform(0.55, 1) + rng.normal(0, 0.03, 3)
    return lambda pixels, _: pixels + depth * (colour - pixels)


def _contrast(rng: np.random.Generator) -> Grade:
    slope = rng.uniform(1.25, 1.8) if rng.random() < 0.5 else rng.uniform(0.45, 0.8)
    pivot = rng.uniform(0.4, 0.6)
    return lambda pixels, _: pivot + slope * (pixels - pivot)


def _gamma(rng: np.random.Generator) -> Grade:
    power = np.exp(rng.choice([-1, 1]) * rng.uniform(0.25, 0.65))
    return lambda pixels, _: pixels**power


def _fading(rng: np.random.Generator) -> Grade:
    kept = rng.uniform(0.3, 0.7) if rng.random() < 0.7 else 0
    return lambda pixels, _: kept * pixels + (1 - kept) * (pixels @ [0.299, 0.587, 0.114])[..., None]


def _side_light(rng: np.random.Generator) -> Grade:
    angle = rng.choice([0, np.pi]) + rng.normal(0, 0.4)
    direction = np.array([np.cos(angle), np.sin(angle)])
    direction /= np.abs(direction).sum()
    dark, bright = rng.uniform(0.25, 0.65), rng.uniform(0.95, 1.3)
    return lambda pixels, at: pixels * ((dark + bright) / 2 + (bright - dark) * ((at - 0.5) @ direction))[..., None]


_KINDS = {_exposure: 3, _white_balance: 4, _haze: 2, _contrast: 2.5, _gamma: 0.7, _fading: 0.8, _side_light: 1.5}


def random_grade(rng: np.random.Generator, is_as_shot: bool = False) -> Grade:
    count = 0 if is_as_shot or rng.random() < AS_SHOT_SHARE else rng.choice([1, 2], p=[0.65, 0.35])
    weights = np.array(list(_KINDS.values()))
    steps = [list(_KINDS)[kind](rng) for kind in rng.choice(len(_KINDS), count, False, weights / weights.sum())]

    def grade(pixels: np.ndarray, positions: np.ndarray) -> np.ndarray:
        for step in steps:
            pixels = step(pixels, positions).clip(0, 1)
        return pixels.astype(np.float32)

    return grade


def graded_frames(frames: np.ndarray, grade: Grade) -> np.ndarray:
    """`frames` [..., H, W, 3] under `grade`."""
    height, width = frames.shape[-3:-1]
    return grade(
        frames, np.stack(np.meshgrid((np.arange(width) + 0.5) / width, (np.arange(height) + 0.5) / height), -1)
    )


def as_footage(frames: np.ndarray, rng: np.random.Generator, may_balance: bool = True) -> np.ndarray:
    """Finished photos [T, H, W, 3] made as varied as camera footage, in ways that are not the light's doing."""
    batch = torch.from_numpy(to_float(frames[:, :, :: rng.choice([-1, 1])])).movedim(-1, 1)
    batch = adjust_saturation(adjust_hue(batch, float(rng.normal(0, 0.25))), float(rng.uniform(0.6, 1.1)))
    frames = adjust_gamma(batch, float(np.exp(rng.normal(0, 0.1)))).movedim(1, -1).contiguous().numpy()
    if rng.random() > _BALANCED_SHARE or not may_balance:
        return frames
    # A camera sets its own exposure and white balance. Many photos have a cast, which would pass for neutral light.
    white = np.percentile(frames[:, ::3, ::3], 99.5, axis=(0, 1, 2)) + 1e-3
    wanted = rng.uniform(0.85, 1.05) * np.exp(rng.normal(0, 0.025, 3))
    return (frames * (wanted / white).clip(0.7, 1.8).astype(np.float32)).clip(0, 1)
