"""The ground in a depth map. A plane is a line [3] whose value at a frame pixel is 1 / depth: its own horizon."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..scene.ground import up_under

_ACROSS = 96  # samples along the longer side
_TRIALS = 400
_REACH = 0.06  # of the frame's longer side
_TOLERANCE = 0.015  # of the depth
_FEWEST = 20
_MOST_ROLL, _LEAST_PITCH = np.radians(30), np.radians(-20)
_TILT = np.radians(12)  # from one frame to the next, or from a known horizon


class Plane(NamedTuple):
    line: np.ndarray  # [3]
    roughness: float  # the spread of the depths on it, as a share


class Samples(NamedTuple):
    """A depth map's readings on a coarse grid."""

    points: np.ndarray  # [N, 3] homogeneous frame pixels
    nearness: np.ndarray  # [N]
    side: int  # the frame's longer one

    @classmethod
    def of(cls, nearness: np.ndarray, size: tuple[int, int]) -> Samples:
        step = max(max(nearness.shape) // _ACROSS, 1)
        rows, columns = np.array(np.nonzero(nearness[::step, ::step] > 0)) * step
        points = (np.column_stack([columns, rows]) + 0.5) * size / nearness.shape[::-1]
        return cls(np.column_stack([points, np.ones(len(points))]), nearness[rows, columns].astype(float), max(size))

    def misses(self, lines: np.ndarray) -> np.ndarray:
        return lines @ self.points.T / self.nearness - 1

    def weights(self, base: np.ndarray, reach: float) -> np.ndarray:
        return 1 / (1 + ((self.points[:, :2] - base) ** 2).sum(1) / (reach * self.side) ** 2)


def plane_under(samples: Samples, base: np.ndarray, lens: np.ndarray, up: np.ndarray | None = None) -> Plane | None:
    """The level plane with the most readings near `base`, by MSAC. `up` says what is level, if that is known."""
    if len(samples.points) < _FEWEST:
        return None
    rng, weights = np.random.default_rng(0), samples.weights(base, _REACH) ** 1.5
    chosen = rng.choice(len(weights), (_TRIALS, 3), p=weights / weights.sum())
    near = Samples(samples.points[chosen.ravel()], samples.nearness[chosen.ravel()], samples.side)
    chosen = chosen[np.abs(np.linalg.det(samples.points[chosen])) > 1]
    lines = np.linalg.solve(samples.points[chosen], samples.nearness[chosen][..., None])[..., 0]
    ups = up_under(lines, lens)
    scores = (1 - (near.misses(lines) / _TOLERANCE) ** 2).clip(0).sum(1) * (lines @ (*base, 1) > 0)
    if up is None:
        scores *= (np.abs(np.arctan2(ups[:, 0], -ups[:, 1])) < _MOST_ROLL) & (-ups[:, 2] > np.sin(_LEAST_PITCH))
        scores *= 0.1 + ups[:, 1] ** 2  # so that a floor outvotes the wall beside it
    else:
        scores *= ups @ up > np.cos(_TILT)
    return refined(samples, lines[scores.argmax()], base, (1, 1, 1)) if scores.any() else None


def refined(samples: Samples, line: np.ndarray, base: np.ndarray, slacks: tuple[float, ...]) -> Plane | None:
    """`line` fitted again by reweighted least squares, within each of `slacks` times the tolerance in turn."""
    near, rows = samples.weights(base, 4 * _REACH), samples.points / samples.nearness[:, None]
    for slack in slacks:
        misses = samples.misses(line)
        agreement = (1 - (misses / (2 * slack * _TOLERANCE)) ** 2).clip(0)
        if np.count_nonzero(agreement) < _FEWEST:
            return None
        root = agreement * np.sqrt(near)
        line = np.linalg.lstsq(rows * root[:, None], root, rcond=None)[0]
    return Plane(line, float(np.sqrt(np.average(samples.misses(line) ** 2, weights=root**2))))


def plane_after(samples: Samples, before: np.ndarray, scale: float, base: np.ndarray, lens: np.ndarray) -> Plane | None:
    """The plane that was `before` on the previous frame, even if something now hides `base`.

    The map's unit has either stayed, or changed by about `scale`.
    """
    up = up_under(before, lens)
    fits = (refined(samples, before * each, base, (3, 2, 1.5, 1, 1)) for each in (1, scale))
    level = [fit for fit in fits if fit is not None and up_under(fit.line, lens) @ up > np.cos(_TILT / 2)]
    weights = samples.weights(base, 4 * _REACH)
    best = max(level, key=lambda fit: (np.abs(samples.misses(fit.line)) < _TOLERANCE) @ weights, default=None)
    return best or plane_under(samples, base, lens, up)
