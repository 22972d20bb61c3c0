"""An object's premultiplied RGBA in linear light, as the camera would have filmed it."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache

import cv2
import numpy as np

from ..geometry import Rect
from ..motion.placement import Placement
from ..scene.optics import Optics
from .motion_blur import smeared, streak

_FAINTEST_GRAIN = 0.5 / 255
_GRAIN_TILE = 512
_GRAIN_SIZE = 0.5


def blur_reach(placement: Placement, frame: int, optics: Optics) -> float:
    """How many pixels `as_filmed` spreads the object by."""
    return np.abs(streak(placement, frame, optics.shutter)).max() / 2 + 4 * optics.softening


def as_filmed(
    draw: Callable[[np.ndarray], np.ndarray], area: Rect, placement: Placement, frame: int, optics: Optics
) -> np.ndarray:
    """Through the shutter and the lens. `draw` gives a layer over `area`, as a homography of the frame moves it."""
    layer = smeared(draw, area, placement.corners[frame], streak(placement, frame, optics.shutter))
    if optics.softening:
        layer = cv2.GaussianBlur(layer, (0, 0), optics.softening, borderType=cv2.BORDER_REPLICATE)
    return layer


def with_grain(layer: np.ndarray, optics: Optics, frame: int) -> np.ndarray:
    """The grain is new on each frame and the same on each run."""
    if optics.grain <= _FAINTEST_GRAIN:
        return layer
    alpha = cv2.extractChannel(layer, 3)
    top, left = -np.random.default_rng(frame).integers(_GRAIN_TILE, size=2)
    rows, columns = (np.arange(start, start + side) % _GRAIN_TILE for start, side in zip((top, left), alpha.shape))
    noise = _grain_tile()[rows].take(columns, 1) * np.float32(optics.grain)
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
