"""A frame in miniature, for a fraction of the cost of converting it."""

from __future__ import annotations

from collections.abc import Callable

import cv2
import numpy as np

from ..imaging.levels import to_float
from .frames import Frame, YuvFrame
from .planes import chroma_steps, planes_of, rgb_to_samples

_SAMPLES_ACROSS = 96


def thumbnail(frame: Frame) -> np.ndarray:
    """Float RGB. Its pixels are picked rather than averaged, which would dull highlights."""
    shape = (frame.planar.height, frame.planar.width) if isinstance(frame, YuvFrame) else frame.rgb.shape
    rows, columns = _grid(shape)
    return _picked(frame, lambda pixels, across, down: pixels[rows // down].take(columns // across, 1))


def colours_at(frame: Frame, points: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """[N, 3] float RGB of the pixels nearest to `points` [N, 2]."""
    x, y = points.clip(0, np.subtract(size, 1)).astype(int).T[:, None]
    return _picked(frame, lambda pixels, across, down: pixels[y // down, x // across])[0]


def _picked(frame: Frame, pick: Callable[[np.ndarray, int, int], np.ndarray]) -> np.ndarray:
    """`pick` takes a plane, and how many pixels each of its samples spans across and down."""
    if not isinstance(frame, YuvFrame) or frame.hdr is not None:
        return to_float(pick(frame.rgb, 1, 1))
    (luma, *chroma), steps = planes_of(frame.planar), chroma_steps(frame.planar.format)
    samples = [pick(luma, 1, 1), *(pick(plane, *steps) for plane in chroma)]
    to_rgb = np.linalg.inv(np.vstack([rgb_to_samples(frame.planar), (0, 0, 0, 1)]))[:3]
    return cv2.transform(cv2.merge(samples).astype(np.float32), to_rgb).clip(0, 1)


def _grid(shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    step = max(round(np.sqrt(shape[0] * shape[1]) / _SAMPLES_ACROSS), 1)
    rows, columns = (np.arange(min(step // 2, side - 1), side, step) for side in shape[:2])
    return rows, columns
