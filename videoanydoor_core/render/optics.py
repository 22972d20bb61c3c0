"""An object's premultiplied RGBA in linear light, as the camera would have filmed it."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache

import cv2
import numpy as np

from ..geometry import Rect
from ..imaging.transfer import to_encoded
from ..motion.placement import Placement
from ..scene.optics import GRAIN_AXES, GRAIN_TONES, Optics
from .motion_blur import smeared, streak

_GRAIN_TILE = 384
_ROOTS = np.linspace(0, 1, 256)  # square roots of linear light


def blur_reach(placement: Placement, frame: int, optics: Optics) -> float:
    """How many pixels `as_filmed` spreads the object by."""
    return np.abs(streak(placement, frame, optics.shutter)).max() / 2 + 4 * optics.softening_at(frame)


def as_filmed(
    draw: Callable[[np.ndarray], np.ndarray], area: Rect, placement: Placement, frame: int, optics: Optics
) -> np.ndarray:
    """Through the shutter and the lens. `draw` gives a layer over `area`, as a homography of the frame moves it."""
    layer = smeared(draw, area, placement.corners[frame], streak(placement, frame, optics.shutter))
    if softening := optics.softening_at(frame):
        layer = cv2.GaussianBlur(layer, (0, 0), softening, borderType=cv2.BORDER_REPLICATE)
    return with_black_level(layer, optics, frame)


def with_black_level(layer: np.ndarray, optics: Optics, frame: int) -> np.ndarray:
    """Whatever is darker than the footage's black is raised to it. No other tone moves."""
    if optics.black is None or not optics.black[frame].any():
        return layer
    floor = np.zeros((4, 4), np.float32)
    floor[:3, 3] = optics.black[frame]
    darkest = cv2.transform(layer, floor)
    return cv2.max(layer, darkest, darkest)


def with_grain(layer: np.ndarray, optics: Optics, frame: int) -> np.ndarray:
    """The grain is new on each frame and the same on each run."""
    if (grain := optics.grain) is None:
        return layer
    top, left = np.random.default_rng(frame).integers(_GRAIN_TILE, size=2)
    rows, columns = (np.arange(start, start + side) % _GRAIN_TILE for start, side in zip((top, left), layer.shape))
    to_rgba = np.vstack([GRAIN_AXES.T * grain.levels[frame], np.zeros(3)])
    noise = cv2.transform(_grain_tile(grain.sizes)[rows].take(columns, 1), to_rgba)
    # The square root of linear light is close to its encoded value, and far quicker to take.
    root = layer.clip(0, np.inf)  # rounding, or an EXR plate's light wrap, can leave a value below 0
    cv2.sqrt(root, root)
    cover = cv2.extractChannel(root, 3)
    brightness = cv2.convertScaleAbs(cv2.divide(cv2.cvtColor(root, cv2.COLOR_RGBA2GRAY), cover + 1e-6, scale=255))
    encoded = to_encoded(_ROOTS**2)
    gains = np.interp(encoded, GRAIN_TONES, grain.response) / np.gradient(encoded, _ROOTS).clip(0.8)
    noise *= cv2.merge([cv2.LUT(brightness, gains.astype(np.float32)) * cover] * 4)
    root += noise
    return cv2.insertChannel(cv2.extractChannel(layer, 3), np.square(root, out=root), 3)


@lru_cache(8)
def _grain_tile(sizes: tuple[float, ...]) -> np.ndarray:
    """Of deviation 1. Each frame starts somewhere else in it, which is far quicker than drawing new noise."""
    white = np.random.default_rng(0).standard_normal((len(sizes), _GRAIN_TILE, _GRAIN_TILE), np.float32)
    planes = (cv2.GaussianBlur(plane, (9, 9), size) for plane, size in zip(white, sizes))
    return cv2.merge([plane / plane.std() for plane in planes])
