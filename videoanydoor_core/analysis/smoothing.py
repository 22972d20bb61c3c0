"""Steadying measurements over time."""

from __future__ import annotations

import cv2
import numpy as np

STEADY_FRAMES = 12


def steady(values: np.ndarray, reach: int = STEADY_FRAMES) -> np.ndarray:
    """Smooth [T, ...] over time. The median keeps a switched light as a step and drops a passing glint."""
    padded = np.pad(values, [(reach, reach)] + [(0, 0)] * (values.ndim - 1), "symmetric")
    medians = np.array([np.median(padded[start : start + 2 * reach + 1], 0) for start in range(len(values))])
    flat = medians.reshape(len(values), -1).astype(np.float32)
    return cv2.GaussianBlur(flat, (1, 0), 0.01, sigmaY=min(reach / 3, 2), borderType=cv2.BORDER_REPLICATE).reshape(
        values.shape
    )
