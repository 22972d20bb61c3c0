"""Water, as the footage shows it: its ripples, and what it hides."""

from __future__ import annotations

import cv2
import numpy as np

from ..geometry import Rect, project, scale_and_shift
from ..imaging.alpha import scaled
from ..imaging.filters import blur, smoothstep
from ..imaging.levels import grey_of
from ..scene.scene import SceneObject

_RIPPLE = 0.012, 0.08  # sizes: the finest and the broadest
_ROUGH = 0.02, 0.2  # the contrast of what is finer than a ripple, on a mirror and on a rough surface
_BULGE = 0.07  # of its width; the water meets its near side lower in the picture than its ends
_LAPPING, _WET_EDGE = 0.03, 0.012  # sizes


def ripples(plate: np.ndarray, size: float) -> tuple[np.ndarray, float]:
    """From linear light: the surface's slope [H, W], up to about 1, and its roughness from 0 to 1."""
    levels = np.log(grey_of(plate) + np.float32(0.01))
    fine, broad = (blur(levels, share * size) for share in _RIPPLE)
    return np.tanh(fine - broad), float(smoothstep(np.abs(levels - fine).mean(), *_ROUGH))


def above_water(
    layer: np.ndarray,
    item: SceneObject,
    frame: int,
    area: Rect,
    to_picture: np.ndarray,
    plate: np.ndarray | None = None,
) -> np.ndarray:
    """`layer`, over `area` of a picture of the frame, without what is under its waterline. That laps with `plate`."""
    if not item.waterline:
        return layer
    corners, size = item.placement.corners[frame], item.placement.sizes[frame]
    (left, top), (right, bottom) = corners.min(0), corners.max(0)
    pixels = np.stack(np.meshgrid(np.arange(area.width), np.arange(area.height)), -1) + 0.5
    x, y = cv2.split(project(np.linalg.solve(to_picture, scale_and_shift(1, 1, area.left, area.top)), pixels))
    ends = (2 * (x - left) / (right - left) - 1) ** 2
    height = (bottom - item.waterline * (bottom - top) - _BULGE * (right - left) * ends - y) / size
    if plate is not None:
        height += _LAPPING * ripples(plate, size)[0]
    return scaled(layer, smoothstep(height, -_WET_EDGE, _WET_EDGE).astype(np.float32))
