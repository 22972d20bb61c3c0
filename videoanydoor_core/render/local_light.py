"""The light at an object's own place, on its premultiplied RGBA in linear light."""

from __future__ import annotations

import cv2
import numpy as np

from ..geometry import Rect, scale_and_shift
from ..imaging.alpha import scaled
from ..imaging.resize import resized

# An upright thing in the sun is less bright against its own shade than level ground is, and less warm.
_DARKENING, _COOLING = 0.72, 0.6
_DEEPEST = 0.14  # ground that keeps less has a wall beside it, which hides the sky too
_WRAP = 0.03  # of the light behind it
_WRAP_REACH = 0.025  # of its size
_WRAP_CELLS = 1.2  # to that reach


def in_shade(
    layer: np.ndarray, area: Rect, corners: np.ndarray, shade: np.ndarray, kept: np.ndarray, strength: float
) -> np.ndarray:
    """`shade` [rows, columns] spans the upright box around `corners`. In full shade, the ground keeps `kept` [3]."""
    level = np.log(kept).mean()
    full = np.exp(_DARKENING * max(level, np.log(_DEEPEST)) + _COOLING * (np.log(kept) - level))
    gains = (1 + shade[..., None] * (np.array([*full, 1]) - 1)) ** strength
    cells = (np.array(shade.shape[::-1]) - 1) / np.maximum(np.ptp(corners, axis=0), 1)
    backwards = scale_and_shift(*cells, *(cells * (np.add(area[:2], 0.5) - corners.min(0))))
    # Enlarged first, since a warp keeps only 32 steps between two cells.
    fine, backwards = (
        cv2.resize(gains.astype(np.float32), None, fx=8, fy=8),
        scale_and_shift(8, 8, 3.5, 3.5) @ backwards,
    )
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return layer * cv2.warpAffine(fine, backwards[:2], area.size, flags=flags, borderMode=cv2.BORDER_REPLICATE)


def add_light_wrap(layer: np.ndarray, plate: np.ndarray, size: float, strength: float) -> None:
    """The light behind its edge spills a little way over it, in place."""
    alpha, step = cv2.extractChannel(layer, 3), max(_WRAP_REACH * size / _WRAP_CELLS, 1)
    small = max(round(alpha.shape[1] / step), 1), max(round(alpha.shape[0] / step), 1)
    behind = scaled(cv2.resize(plate, small), (1 - cv2.resize(alpha, small)) * np.float32(_WRAP * strength))
    spill = cv2.cvtColor(cv2.GaussianBlur(behind, (0, 0), _WRAP_REACH * size / step), cv2.COLOR_RGB2RGBA)
    spill[..., 3] = 0
    layer += scaled(resized(spill, alpha.shape[::-1]), alpha)
