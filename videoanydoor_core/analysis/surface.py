"""How the light changes on the surface that an object lies on."""

from __future__ import annotations

import numpy as np

from ..geometry import project
from ..imaging.levels import to_float
from ..media.frames import Frame
from ..scene.scene import SceneObject
from .smoothing import steady

_PROBES = np.mgrid[0.2:0.8:24j, 0.2:0.8:24j].reshape(2, -1).T  # UVs
_MOST_TINT = 0.15  # more is a new colour beneath, not a new light


class SurfaceMeter:
    def __init__(self, item: SceneObject) -> None:
        self._placement, self._strength = item.placement, item.match.surface
        self._beneath = np.zeros((len(item.placement.active), 3))

    def read(self, index: int, frame: Frame) -> None:
        if self._strength:
            self._beneath[index] = _surface_colour(frame.rgb, project(self._placement.to_frame[index], _PROBES))

    def result(self, runs: list[range]) -> np.ndarray | None:
        if not (self._strength and runs):
            return None
        levels = np.zeros_like(self._beneath)
        for run in runs:
            levels[run] = steady(np.log(self._beneath[run] + 0.03))
        return _surface_gain(levels, self._placement.active, self._strength)


def _surface_colour(rgb: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Of the lighter of `points` [N, 2], which are the surface rather than its print."""
    x, y = points.clip(0, np.subtract(rgb.shape[1::-1], 1)).astype(int).T
    colours = to_float(rgb[y, x])
    return colours[colours.sum(1).argsort()[len(points) // 2 :]].mean(0)


def _surface_gain(levels: np.ndarray, active: np.ndarray, strength: float) -> np.ndarray:
    """Gains [T, 3] from the logarithms of the surface's colour. The picture is right where that is well lit."""
    change = levels - levels[active][levels[active].sum(1).argsort()[active.sum() * 3 // 4]]
    shade = change.mean(1, keepdims=True)
    return np.exp(strength * (shade.clip(-1, 0.2) + (change - shade).clip(-_MOST_TINT, _MOST_TINT)), dtype=np.float32)
