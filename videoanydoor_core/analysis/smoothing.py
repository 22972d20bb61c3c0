"""Steadying measurements over time."""

from __future__ import annotations

import cv2
import numpy as np

STEADY_FRAMES = 12


def steady(values: np.ndarray, reach: int = STEADY_FRAMES) -> np.ndarray:
    """Smooth [T, ...] over time. The median keeps a switched light as a step and drops a passing glint."""
    reach = min(reach, (len(values) - 1) // 2)  # a longer one would take each end for the other
    padded = np.pad(values, [(reach, reach)] + [(0, 0)] * (values.ndim - 1), "symmetric")
    medians = np.array([np.median(padded[start : start + 2 * reach + 1], 0) for start in range(len(values))])
    flat, sigma = medians.reshape(len(values), -1).astype(np.float32), np.clip(reach / 3, 0.01, 2)
    return cv2.GaussianBlur(flat, (1, 0), 0.01, sigmaY=sigma, borderType=cv2.BORDER_REPLICATE).reshape(values.shape)
