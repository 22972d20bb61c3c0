"""The last touches to an object's premultiplied RGBA in linear light: the user's grade, and grain."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache

import cv2
import numpy as np

from ..scene.settings import Grade, combined

_LUMA = np.array([0.2126, 0.7152, 0.0722])
_FAINTEST_GRAIN = 0.5 / 255
_GRAIN_TILE = 512
_GRAIN_SIZE = 0.5


def graded(layer: np.ndarray, grades: Sequence[Grade]) -> np.ndarray:
    """gain * (luma + saturation * (colour - luma)). It may pass 1, which only a linear output keeps."""
    if not grades:
        return layer
    gains, saturation = combined(list(grades))
    matrix = np.eye(4, dtype=np.float32)
    matrix[:3, :3] = np.diag(gains) @ (_LUMA + saturation * (np.eye(3) - _LUMA))
    return np.maximum(cv2.transform(layer, matrix), 0)


def with_grain(layer: np.ndarray, level: float, frame: int) -> np.ndarray:
    """`level` is the deviation of encoded values. The grain is new on each frame and the same on each run."""
    if level <= _FAINTEST_GRAIN:
        return layer
    alpha = cv2.extractChannel(layer, 3)
    top, left = -np.random.default_rng(frame).integers(_GRAIN_TILE, size=2)
    rows, columns = (np.arange(start, start + side) % _GRAIN_TILE for start, side in zip((top, left), alpha.shape))
    noise = _grain_tile()[rows].take(columns, 1) * np.float32(level)
    # The square root of linear light is close to its encoded value, and far quicker to take.
    noise *= np.sqrt(alpha)
    root = np.sqrt(layer) + cv2.merge([noise] * 3 + [np.zeros_like(noise)])
    return cv2.insertChannel(alpha, np.square(root, out=root), 3)


@cache
def _grain_tile() -> np.ndarray:
    """Of deviation 1. Each frame starts somewhere else in it, which is far quicker than drawing new noise."""
    noise = np.random.default_rng(0).standard_normal((_GRAIN_TILE, _GRAIN_TILE), np.float32)
    noise = cv2.GaussianBlur(noise, (3, 3), _GRAIN_SIZE)
    return noise / noise.std()
