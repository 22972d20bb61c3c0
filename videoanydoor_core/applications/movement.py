"""How a subject moves: as a whole, and part by part. Positions are complex numbers, x + iy."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d, median_filter

from ..similarity import Similarity, fit_similarity
from .subject import Subject

_FEWEST_POINTS = 4
_TREND_FRAMES = 4.0  # Gaussian sigma; what is slower comes from the masks, what is faster from the points
_FARTHEST = 0.3  # of the subject's size; a point that strays further has slipped off its part
_MOST_STRAIN = 0.3  # how far two pins may move against each other, as a share of their distance


@dataclass(frozen=True, eq=False)
class Movement:
    """A place z on the key frame is at turns * z + shifts on each frame, give or take its part's offset."""

    turns: np.ndarray  # [T]
    shifts: np.ndarray  # [T]
    places: np.ndarray  # [N] where each point rests
    offsets: np.ndarray  # [T, N] from there
    visible: np.ndarray  # [T, N]

    @classmethod
    def of(cls, subject: Subject, key: int, rigid: bool = False) -> Movement:
        """A `rigid` subject is held to its points' places on the `key` frame, any other to its masks."""
        points = subject.points.positions @ [1, 1j]
        visible = subject.points.visible & subject.present[:, None]
        turns, shifts = _without_drift(subject, key, rigid, points, visible)
        local = (points - shifts[:, None]) / turns[:, None]
        is_seen = visible[key] if rigid else visible.any(0)
        local, visible = local[:, is_seen], visible[:, is_seen]
        # Resting at the usual pose, rather than the first, bends the new object least.
        places = local[key] if rigid else (local * visible).sum(0) / visible.sum(0)
        offsets = (local - places) * visible
        if not rigid:
            offsets -= (offsets.sum(1) / np.maximum(visible.sum(1), 1))[:, None]
        return cls(turns, shifts, places, offsets, visible & (np.abs(offsets) < _FARTHEST * subject.sizes[key]))

    def carried(self, places: np.ndarray) -> np.ndarray:
        """[T, K]: where `places` [K] on the key frame go with the whole."""
        return self.turns[:, None] * places + self.shifts[:, None]

    def offsets_at(self, places: np.ndarray, reach: float, smoothing: float = 1.0) -> np.ndarray:
        """[T, K]: the mean offset of the points within about `reach`. It fades to 0 as they go out of sight."""
        nearness = np.exp(-0.5 * np.abs((self.places[:, None] - places) / reach) ** 2)
        sums, weights = (self.offsets * self.visible) @ nearness, self.visible @ nearness
        sums, weights = (gaussian_filter1d(values, smoothing, axis=0, mode="nearest") for values in (sums, weights))
        return sums / (weights + 0.05 * weights.max(0) + 0.01)


def untangled(pins: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """`offsets` [T, K] of `pins` [K], eased until no two pins strain what lies between them enough to fold or tear."""
    allowed = _MOST_STRAIN * np.abs(pins[:, None] - pins) + 1e-9
    for _ in range(20):
        gaps = offsets[:, :, None] - offsets[:, None]
        excess = gaps * (1 - allowed / np.maximum(np.abs(gaps), allowed))
        offsets = offsets - excess.sum(-1) * 2 / (len(pins) + 2)
    worst = (np.abs(offsets[:, :, None] - offsets[:, None]) / allowed).max((1, 2))
    return offsets / np.maximum(worst, 1)[:, None]


def _fitted(before: np.ndarray, after: np.ndarray) -> Similarity:
    """A few points on a body that bends say where it went, but not how it turned."""
    return fit_similarity(before, after) if len(before) >= _FEWEST_POINTS else Similarity(1, (after - before).mean())


def _chained(subject: Subject, key: int, points: np.ndarray, visible: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Turns and shifts, step by step: smooth however the points come and go, but they drift."""
    turns, shifts = np.ones(len(points), complex), np.zeros(len(points), complex)
    last = subject.runs[0].start
    for frame in range(last + 1, len(points)):
        turn, shift = 1 + 0j, 0j
        if subject.present[frame]:
            shift = subject.centres[frame] - subject.centres[last]
            if (both := visible[last] & visible[frame]).any() and frame not in subject.cuts:
                fitted = _fitted(points[last, both], points[frame, both])
                turn, shift = fitted if 0.5 < abs(fitted[0]) < 2 else (turn, shift)
            last = frame
        turns[frame], shifts[frame] = turn * turns[frame - 1], turn * shifts[frame - 1] + shift
    turns = turns / turns[key]
    return turns, shifts - turns * shifts[key]


def _without_drift(
    subject: Subject, key: int, rigid: bool, points: np.ndarray, visible: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    turns, shifts = _chained(subject, key, points, visible)
    centre = subject.centres[key]
    centres = turns * centre + shifts
    errors = np.full((len(turns), 4), np.nan)  # log scale, angle, x, y
    for frame in np.flatnonzero(subject.present):
        both = visible[key] & visible[frame]
        if both.sum() >= max(_FEWEST_POINTS, visible[key].sum() / 4):
            turn, shift = fit_similarity(points[key, both], points[frame, both])
            ratio, gap = np.log(turn / turns[frame] + 1e-9), turn * centre + shift - centres[frame]
            errors[frame] = ratio.real, ratio.imag, gap.real, gap.imag
        if not rigid:
            gap = subject.centres[frame] - centres[frame]
            scale = np.log(subject.sizes[frame] / subject.sizes[key] / abs(turns[frame]))
            errors[frame, [0, 2, 3]] = (scale, gap.real, gap.imag) if subject.whole[frame] else np.nan
    trends = np.zeros_like(errors)
    for run in subject.runs:
        trends[run] = np.column_stack([_trend(column) for column in errors[run].T])
    turns = turns * np.exp(trends[:, :2] @ [1, 1j])
    return turns, centres + trends[:, 2:] @ [1, 1j] - turns * centre


def _trend(values: np.ndarray) -> np.ndarray:
    """The slow part of `values` [T], bridged over NaN."""
    known = np.flatnonzero(~np.isnan(values))
    if len(known) == 0:
        return np.zeros_like(values)
    bridged = np.interp(np.arange(len(values)), known, median_filter(values[known], 5, mode="nearest"))
    return gaussian_filter1d(bridged, _TREND_FRAMES, mode="nearest")
