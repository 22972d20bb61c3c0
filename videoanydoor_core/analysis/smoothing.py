"""Steadying measurements over time."""

from __future__ import annotations

import cv2
import numpy as np

STEADY_FRAMES = 12


def steady(values: np.ndarray) -> np.ndarray:
    """Smooth [T, ...] over time. The median keeps a switched light as a step and drops a passing glint."""
    padded = np.pad(values, [(STEADY_FRAMES, STEADY_FRAMES)] + [(0, 0)] * (values.ndim - 1), "symmetric")
    medians = np.array([np.median(padded[start : start + 2 * STEADY_FRAMES + 1], 0) for start in range(len(values))])
    flat = medians.reshape(len(values), -1).astype(np.float32)
    return cv2.GaussianBlur(flat, (1, 0), 0.01, sigmaY=2, borderType=cv2.BORDER_REPLICATE).reshape(values.shape)
