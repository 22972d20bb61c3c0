"""Finding shade in the footage, by the edges of its shadows.

Shade is lit by the sky alone, so across such an edge a surface gets darker and bluer by one step, and keeps its
texture. Paint and tarmac are darker too, but not bluer.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from ..geometry import split_at
from ..imaging.resize import as_8_bit, reduced_size, sample
from ..imaging.transfer import to_linear
from ..media.frames import Frame
from ..scene.daylight import Daylight, ShadeStep, opponent
from ..scene.ground import Ground

_FRAMES = 4
_WORKING_SIZE = 320
_SIDES = np.array([4.0, 7.0, 10.0])  # pixels from an edge, at which its two sides are read
_STEPS = (0.85, 3.0)  # in the logarithm of light
_LEAST_BLUE, _MOST_BLUE = 0.2, 0.55  # for each unit of step
_MOST_GREEN = 0.16
_UNEVEN = 0.3  # of the step
_DIMMEST_SUN = 0.05  # linear light
_SAME = np.array([0.3, 0.15, 0.1, 0.3, 0.15, 0.1])
_SHORTEST = 0.1  # of the frame's width: the edges that a step needs on each frame
_MOST_STEPS = 3
_MOST_VOTES = 500


class ShadeMeter:
    """Looks for shadows' edges on a few of the `frames`, and where a shot may start."""

    def __init__(self, frames: np.ndarray, ground: Ground, size: tuple[int, int]) -> None:
        self._ground, self._size = ground, size
        self._searched = set(frames[np.linspace(0, len(frames) - 1, _FRAMES).astype(int)])
        self._found: dict[int, np.ndarray] = {}

    def read(self, index: int, frame: Frame, may_be_cut: bool) -> None:
        if index in self._searched or may_be_cut:
            self._found[index] = self._edges(frame, index)

    def result(self, daylight: Sequence[Daylight], cuts: Sequence[int]) -> list[Daylight]:
        """`daylight` [T], with the steps of each shot."""
        completed = []
        for shot in split_at(len(daylight), cuts):
            known, edges = daylight[shot.start], [found for index, found in self._found.items() if index in shot]
            completed += [replace(known, steps=known.steps + _agreed_steps(edges))] * len(shot)
        return completed

    def _edges(self, frame: Frame, index: int) -> np.ndarray:
        """[N, 6]: the lit side and the step at each point of an edge below the horizon that could be a shadow's."""
        pixels = cv2.medianBlur(as_8_bit(frame.rgb, reduced_size(self._size, _WORKING_SIZE)), 5)
        colours = opponent(to_linear(cv2.blur(pixels, (3, 3))))
        across, down = (cv2.Sobel(colours[..., 0], -1, x, 1 - x, scale=1 / 8) for x in (1, 0))
        rows, columns = np.nonzero(cv2.Canny(np.int16(across * 1024), np.int16(down * 1024), 50, 90, L2gradient=True))
        points = np.column_stack([columns, rows]) + 0.5
        is_ground = self._ground.rays(points * np.divide(self._size, pixels.shape[1::-1])) @ self._ground.up[index] < 0
        if not is_ground.any():
            return np.empty((0, 6))
        normals = np.column_stack([across[rows, columns], down[rows, columns]])[is_ground]
        offsets = normals[:, None] / np.linalg.norm(normals, axis=1)[:, None, None] * _SIDES[:, None]
        lit, dark = (sample(colours, points[is_ground, None] + way * offsets, cv2.BORDER_REPLICATE) for way in (1, -1))
        step = dark.mean(1) - lit.mean(1)
        drop, blue, green = -step.T
        is_even = np.maximum(np.ptp(lit[..., 0], axis=1), np.ptp(dark[..., 0], axis=1)) < _UNEVEN * drop
        is_step = (drop > _STEPS[0]) & (drop < _STEPS[1]) & (lit[..., 0].mean(1) > np.log(_DIMMEST_SUN))
        is_sky = (blue > _LEAST_BLUE * drop) & (blue < 0.2 + _MOST_BLUE * drop) & (np.abs(green) < _MOST_GREEN)
        return np.hstack([lit.mean(1), step])[is_even & is_step & is_sky]


def _agreed_steps(edges: Sequence[np.ndarray]) -> tuple[ShadeStep, ...]:
    """The steps that many points agree on, from the edges of a few frames."""
    votes = np.concatenate([np.empty((0, 6)), *edges])
    stride = len(votes) // _MOST_VOTES + 1
    votes, fewest = votes[::stride].astype(np.float32), _SHORTEST * _WORKING_SIZE * len(edges) / stride
    scaled = votes / _SAME
    agrees = np.square(scaled).sum(1)[:, None] + np.square(scaled).sum(1) - 2 * scaled @ scaled.T < 2
    steps: list[ShadeStep] = []
    while len(steps) < _MOST_STEPS and len(votes) and (support := agrees.sum(1)).max() >= fewest:
        chosen = agrees[support.argmax()].copy()
        steps.append(ShadeStep(*np.median(votes[chosen], axis=0).reshape(2, 3)))
        agrees[:, chosen] = agrees[chosen] = False
    return tuple(steps)
