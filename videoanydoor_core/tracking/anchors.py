"""Each point's surroundings on its first frame. Matching against them cancels the drift of frame-to-frame flow."""

from __future__ import annotations

import cv2
import numpy as np

from ..imaging.resize import sample
from .view import View

_SIDE = 13
_SPACINGS = (2.0, 1.2)  # pixels between samples, for each of a view's blurs
_STEPS = 4
_LEAST_CORRELATION = 0.85
_MOST_UNCERTAINTY = 0.3  # pixels
_COLOUR_TOLERANCE = 16  # of 255

_GRID = np.stack(np.meshgrid(*[np.arange(_SIDE) - _SIDE // 2] * 2), -1).reshape(-1, 2).astype(np.float32)
_WINDOW = np.exp(-np.square(_GRID).sum(-1) / (2 * (_SIDE / 3) ** 2))


class Anchors:
    def __init__(self, view: View, points: np.ndarray) -> None:
        self._levels = []
        for spacing, grey in zip(_SPACINGS, view.blurred):
            where = points[:, None] + spacing * _GRID
            slopes = [sample(grey, where + half) - sample(grey, where - half) for half in np.eye(2) / 2]
            weights = _WINDOW * _solidity(view, where)
            self._levels.append((spacing, sample(grey, where), np.stack(slopes, -1), weights))
        nearby = sample(view.rgb, points[:, None] + _GRID[np.abs(_GRID).max(1) <= 2], cv2.BORDER_REPLICATE)
        self._colours = sample(view.rgb, points).astype(np.float32)
        self._darkest, self._lightest = nearby.min(1), nearby.max(1)

    def match(self, view: View, guesses: np.ndarray, linear: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Positions [N, 2] refined from `guesses`, for patches bent by `linear` [N, 2, 2], and which ones are sure.

        Lucas-Kanade on the object's pixels alone, with brightness and contrast left free.
        """
        positions, linear = guesses.astype(np.float32), linear.astype(np.float32)
        for grey, (spacing, template, slopes, first_weights) in zip(view.blurred, self._levels):
            offsets = spacing * _GRID @ linear
            weights = first_weights * _solidity(view, positions[:, None] + offsets) + 1e-6
            support = weights.sum(1)
            weights /= support[:, None]
            wanted, contrast = _standardised(template, weights)
            slopes = (slopes - weights[:, None] @ slopes) / contrast[..., None]
            weighted = (slopes * weights[..., None]).swapaxes(1, 2)
            sharpness = weighted @ slopes
            solver = np.linalg.solve(sharpness + 1e-3 * np.eye(2, dtype=np.float32), weighted)
            for _ in range(_STEPS):
                found, _ = _standardised(sample(grey, positions[:, None] + offsets), weights)
                step = (solver @ (wanted - found)[..., None]).clip(-spacing, spacing)
                positions = positions + (step.swapaxes(1, 2) @ linear)[:, 0]
        correlation = (weights * wanted * found).sum(1)
        # Along a bare edge the patch matches anywhere, so the weaker direction decides.
        variance = 2 * (1.005 - correlation) / (np.linalg.eigvalsh(sharpness)[:, 0].clip(1e-9) * support / 4)
        is_sure = (correlation > _LEAST_CORRELATION) & (variance < _MOST_UNCERTAINTY**2)
        return positions.astype(float), is_sure & (support > 0.4 * first_weights.sum(1)) & (support > 12)

    def looks_covered(self, view: View, positions: np.ndarray, seen: np.ndarray) -> np.ndarray:
        """Which points have changed colour far more than the `seen` ones have: something is in front of them."""
        colours = sample(view.rgb, positions).astype(np.float32)
        colours *= np.median((self._colours[seen] + 8) / (colours[seen] + 8), axis=0)
        change = np.maximum(self._darkest - colours, colours - self._lightest).max(1)
        usual = np.median(np.abs(colours - self._colours).max(1)[seen])
        return change > _COLOUR_TOLERANCE + 4 * usual


def _solidity(view: View, where: np.ndarray) -> np.ndarray:
    """1 well inside the object, 0 on its outline, where pixels are part background."""
    return (sample(view.depth, where) / 2 - 0.75).clip(0, 1)


def _standardised(patches: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    centred = patches - (weights * patches).sum(1, keepdims=True)
    contrast = np.sqrt((weights * centred**2).sum(1, keepdims=True) + 0.25)
    return centred / contrast, contrast
