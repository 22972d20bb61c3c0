"""Matching a cut-out to the scene's exposure and white balance, from statistics of the frame."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache

import numpy as np

from ..imaging.filters import smoothstep
from ..imaging.statistics import PERCENTILES, STATISTICS_SHAPE, scene_statistics
from ..media.clips import Clip
from ..networks.bundled import COMPACT_PATH
from ..networks.light_estimator import TrainedLight
from ..scene.scene import SceneObject
from .smoothing import steady

UNCHANGED = np.eye(3, 4, dtype=np.float32)
_STRIDE = 4  # light is smoothed over far more frames than this
_BRIEF = 32  # frames; up to this many, all are measured
_FLAT = (0.005, 0.025)  # the spread of the middle half of a frame that is mostly one plain colour
_LOCAL_FLARE = 0.03  # how far black may differ from place to place, or from channel to channel
_PALEST_BLACK = (0.12, 0.2)

# Statistics [T, *STATISTICS_SHAPE] to colour matrices [T, 3, 4] that act on premultiplied RGBA.
LightEstimator = Callable[[np.ndarray], np.ndarray]


def bundled_light(statistics: np.ndarray) -> np.ndarray:
    """The compact model's estimator. It serves the draft, and every model that has none of its own."""
    return _bundled()(statistics)


@cache
def _bundled() -> TrainedLight:
    return TrainedLight.read(COMPACT_PATH)


def evidence(statistics: np.ndarray) -> np.ndarray:
    """[T] from 0 to 1. A wall or a screen shows its own colour, not its light's."""
    ranked = statistics[:, 0, :, :3]
    has_range = smoothstep((ranked[:, -1] - ranked[:, 0]).max(-1), 0.05, 0.15)
    lower, upper = (ranked[:, list(PERCENTILES).index(share)] for share in (25, 75))
    return has_range * smoothstep((upper - lower).max(-1), *_FLAT) * (1 - _backdrop(ranked))


def _backdrop(ranked: np.ndarray) -> np.ndarray:
    """[T] from percentiles [T, P, 3]: 1 where the brightest thing in view is strongly coloured and fills the frame.

    Under a coloured light, few things are as bright as the brightest. Daylight and lamps are seldom green at all.
    """
    white = ranked[:, -1] + 0.02
    coloured = smoothstep(1 - white.min(-1) / white.max(-1), 0.38, 0.52)
    green = smoothstep(1 - white[:, ::2].max(-1) / white[:, 1], 0.06, 0.15)
    middle, bright = (ranked[:, list(PERCENTILES).index(share)].max(-1) + 0.02 for share in (50, 95))
    return np.maximum(coloured, green) * smoothstep(middle / bright, 0.55, 0.72)


def black_level(statistics: np.ndarray) -> np.ndarray:
    """Encoded RGB from one frame's statistics: the darkest that the footage gets around the object.

    Plain ground has no black in it, so the whole frame's black bounds the answer. A frame with none gives 0.
    """
    overall, nearby = statistics[0, 0, :3], statistics[-1, 0, :3]
    black = np.minimum(nearby, overall + _LOCAL_FLARE)
    return np.minimum(black, black.min() + _LOCAL_FLARE) * (1 - smoothstep(overall.min(), *_PALEST_BLACK))


class LightMeter:
    def __init__(self, item: SceneObject, clip: Clip, estimate: LightEstimator) -> None:
        self._strength, self._active, self._estimate = item.match.light, item.placement.active, estimate
        self._places = item.placement.corners.mean(1).clip(0, clip.size) / clip.size
        self._statistics = np.zeros((clip.frame_count, *STATISTICS_SHAPE), np.float32)
        shown = np.flatnonzero(self._active)
        self._measured = set(shown[:: _STRIDE if len(shown) > _BRIEF else 1])

    def read(self, index: int, small: np.ndarray, may_be_cut: bool) -> None:
        if index not in self._measured and not may_be_cut and self._active[index - 1]:
            self._statistics[index] = self._statistics[index - 1]
        elif self._strength:
            self._statistics[index] = scene_statistics(small, self._places[index])

    def result(self, runs: list[range]) -> np.ndarray | None:
        if not self._strength:
            return None
        light = np.tile(UNCHANGED, (len(self._active), 1, 1))
        for run in runs:
            statistics = self._statistics[run]
            change = (self._estimate(statistics) - UNCHANGED) * evidence(statistics)[:, None, None]
            light[run] += self._strength * steady(change)
        return light
