"""Between stored integer levels and floats from 0 to 1."""

from __future__ import annotations

import cv2
import numpy as np


def to_float(pixels: np.ndarray) -> np.ndarray:
    if pixels.dtype.kind == "f":
        return pixels.astype(np.float32)
    return np.divide(pixels, np.iinfo(pixels.dtype).max, dtype=np.float32)


def from_float(pixels: np.ndarray, dtype: np.dtype | type = np.uint8) -> np.ndarray:
    if np.dtype(dtype).kind == "f":
        return pixels.astype(dtype, copy=False)
    return np.rint(pixels.clip(0, 1) * np.iinfo(dtype).max).astype(dtype)


def as_bytes(pixels: np.ndarray) -> np.ndarray:
    return pixels if pixels.dtype == np.uint8 else from_float(to_float(pixels))


def grey_of(rgb: np.ndarray) -> np.ndarray:
    return to_float(cv2.cvtColor(np.ascontiguousarray(rgb), cv2.COLOR_RGB2GRAY))
