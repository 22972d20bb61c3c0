"""The similarity transform (turn, scale and shift) that carries one set of points onto another."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

_MOST_PAIRS = 64
_FEWEST_TO_VOTE = 4  # of fewer points, none can be told to be the stray
_REWEIGHTINGS = 6
_LEAST_ERROR = 0.05  # pixels; errors below this are all alike
_LEAST_SPREAD = 1.0  # pixels from their centre; closer points tell nothing of scale or turn


class Similarity(NamedTuple):
    """z goes to turn * z + shift, where a point is the complex number x + iy."""

    turn: complex  # its length is the scale
    shift: complex

    def apply(self, points: np.ndarray) -> np.ndarray:
        """Move complex points [N], or real ones [N, 2]. They come back in the same form."""
        moved = self.turn * _complex(points) + self.shift
        return moved if np.iscomplexobj(points) else np.stack([moved.real, moved.imag], -1)

    def errors(self, before: np.ndarray, after: np.ndarray) -> np.ndarray:
        """[N]: how far each point of `before` lands from its partner."""
        return np.abs(self.apply(_complex(before)) - _complex(after))

    @property
    def matrix(self) -> np.ndarray:
        """[3, 3], for columns (x, y, 1)."""
        turn, shift = self
        return np.array([[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag], [0, 0, 1]])


def fit_similarity(before: np.ndarray, after: np.ndarray, turn: complex = 1) -> Similarity:
    """The similarity that most pairs agree on, from one or more complex [N] or real [N, 2] points in pixels.

    It starts from the least median of squares over two-point fits (Rousseeuw, 1984), which bears up to half of the
    points straying, and is refined by iteratively reweighted least squares with Cauchy weights. It is deterministic.
    Where the points all but coincide, only the shift is fitted and `turn` is kept.
    """
    before, after = _complex(before), _complex(after)
    fit = _least_squares(before, after, np.ones(len(before)), turn)
    if len(before) < _FEWEST_TO_VOTE:
        return fit
    fit = _least_median(before, after, fit)
    for _ in range(_REWEIGHTINGS):
        errors = fit.errors(before, after)
        fit = _least_squares(before, after, 1 / (1 + (errors / (2 * np.median(errors) + _LEAST_ERROR)) ** 2), turn)
    return fit


def _complex(points: np.ndarray) -> np.ndarray:
    return points if np.iscomplexobj(points) else points @ np.array([1, 1j])


def _least_squares(before: np.ndarray, after: np.ndarray, weights: np.ndarray, turn: complex) -> Similarity:
    weights = weights / weights.sum()
    centre, target = weights @ before, weights @ after
    spread = before - centre
    if np.abs(spread).max() >= _LEAST_SPREAD:
        turn = np.vdot(weights * spread, after - target) / np.vdot(weights * spread, spread).real
    return Similarity(complex(turn), complex(target - turn * centre))


def _least_median(before: np.ndarray, after: np.ndarray, plain: Similarity) -> Similarity:
    first, second = np.random.default_rng(0).integers(len(before), size=(2, _MOST_PAIRS))
    is_apart = np.abs(before[first] - before[second]) >= 2 * _LEAST_SPREAD
    first, second = first[is_apart], second[is_apart]
    turns = (after[first] - after[second]) / (before[first] - before[second])
    turns, shifts = np.append(plain.turn, turns), np.append(plain.shift, after[first] - turns * before[first])
    errors = np.abs(turns[:, None] * before + shifts[:, None] - after)
    best = np.partition(errors, len(before) // 2, axis=1)[:, len(before) // 2].argmin()
    return Similarity(complex(turns[best]), complex(shifts[best]))
