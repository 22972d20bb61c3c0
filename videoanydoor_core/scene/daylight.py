"""The sun, and the shade that the footage already has."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..imaging.filters import smoothstep
from .world import Sun

CLEAR_SKY = np.array([0.2, 0.24, 0.3], np.float32)  # the share of a clear day's light that reaches shade
# From the logarithms of red, green and blue to their mean, how warm they are, and how green.
OPPONENT = np.array([[1 / 3, 1 / 3, 1 / 3], [1, 0, -1], [-0.5, 1, -0.5]], np.float32)
_DARKEST = 0.004  # linear light; below it, a colour is mostly noise
_HUE_TOLERANCE = np.array([0.17, 0.12], np.float32)


def opponent(light: np.ndarray) -> np.ndarray:
    """Linear RGB [..., 3] in OPPONENT's terms, in which a change of light is the same step for every surface."""
    return np.log(light + np.float32(_DARKEST)) @ OPPONENT.T


@dataclass(frozen=True)
class ShadeStep:
    """One surface in the sun, and the step from there to the same surface in shade. Both are opponent colours."""

    lit: np.ndarray
    step: np.ndarray

    @property
    def kept(self) -> np.ndarray:
        """[3]: the share of its linear light that the surface keeps in shade."""
        return np.exp(np.linalg.solve(OPPONENT, self.step)).astype(np.float32).clip(0.03, 0.9)


@dataclass(frozen=True, eq=False)
class Daylight:
    """Of one shot."""

    sun: Sun | None = None  # None if it is overcast, or nothing shows where the sun is
    steps: tuple[ShadeStep, ...] = ()  # the best attested first

    @property
    def kept(self) -> np.ndarray:
        """[3]: the share of its light that the ground keeps in shade."""
        return self.steps[0].kept if self.steps else CLEAR_SKY

    def shade_of(self, light: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For linear colours [..., 3]: how surely each is a known surface in shade, and how surely one in the sun."""
        colours = opponent(light)
        shaded, lit = np.zeros((2, *light.shape[:-1]), np.float32)
        for each in self.steps:
            offsets = colours - each.lit
            along = offsets[..., 0] / each.step[0]
            hue = (offsets[..., 1:] - along.clip(0, 1.2)[..., None] * each.step[1:]) / _HUE_TOLERANCE
            share = smoothstep(along, 0.2, 0.7)
            # Deep shade gets less light from sunlit things than its edge does, and is bluer still.
            warmth = np.maximum(hue[..., 0], hue[..., 0] / (1 + 2 * share))
            is_known = 1 - smoothstep(np.hypot(warmth, hue[..., 1]), 1, 2)
            shaded = np.maximum(shaded, is_known * share * (1 - smoothstep(along, 2, 2.6)))
            lit = np.maximum(lit, np.maximum(is_known * (1 - share), smoothstep(-along, 0, 0.3)))
        return np.minimum(shaded, 1 - lit), lit
