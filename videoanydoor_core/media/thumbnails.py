"""A frame in miniature, for a fraction of the cost of converting it."""

from __future__ import annotations

import cv2
import numpy as np

from ..imaging.levels import to_float
from .frames import Frame, YuvFrame
from .planes import chroma_steps, planes_of, rgb_to_samples

_SAMPLES_ACROSS = 96


def thumbnail(frame: Frame) -> np.ndarray:
    """Float RGB. Its pixels are picked rather than averaged, which would dull highlights."""
    if not isinstance(frame, YuvFrame) or frame.hdr is not None:
        return to_float(_picked(frame.rgb, *_grid(frame.rgb.shape)))
    (luma, *chroma), (across, down) = planes_of(frame.planar), chroma_steps(frame.planar.format)
    rows, columns = _grid(luma.shape)
    samples = [_picked(luma, rows, columns), *(_picked(plane, rows // down, columns // across) for plane in chroma)]
    to_rgb = np.linalg.inv(np.vstack([rgb_to_samples(frame.planar), (0, 0, 0, 1)]))[:3]
    return cv2.transform(cv2.merge(samples).astype(np.float32), to_rgb).clip(0, 1)


def _grid(shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    step = max(round(np.sqrt(shape[0] * shape[1]) / _SAMPLES_ACROSS), 1)
    rows, columns = (np.arange(min(step // 2, side - 1), side, step) for side in shape[:2])
    return rows, columns


def _picked(pixels: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    return pixels[rows].take(columns, 1)
