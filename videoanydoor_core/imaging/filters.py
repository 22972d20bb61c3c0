"""Blurs whose cost does not grow with their radius, and other small filters."""

from __future__ import annotations

import cv2
import numpy as np


def blur(picture: np.ndarray, sigma: float) -> np.ndarray:
    height, width = picture.shape[:2]
    step = sigma / 2
    if step < 2:
        return cv2.GaussianBlur(picture, (0, 0), max(sigma, 0.01))
    small = cv2.resize(
        picture, (max(round(width / step), 1), max(round(height / step), 1)), interpolation=cv2.INTER_AREA
    )
    return cv2.resize(cv2.GaussianBlur(small, (0, 0), 1.95), (width, height), interpolation=cv2.INTER_LINEAR)


def weighted_blur(
    values: np.ndarray, weights: np.ndarray, sigma: float, fallback: np.ndarray | float | None = None
) -> np.ndarray:
    """Local means of `values` [H, W, ...] by `weights` [H, W]. Far from any weight they ease to `fallback`.

    The default fallback is the overall mean.
    """
    weights = weights.astype(np.float32)
    spread = blur(weights, sigma)
    if values.ndim == 3:
        weights, spread = weights[..., None], spread[..., None]
    weighted = values * weights
    if fallback is None:
        totals = np.array(cv2.sumElems(weighted)[: np.atleast_3d(values).shape[2]], np.float32)
        fallback = totals / max(weights.sum(), 1e-6)
    return (blur(weighted, sigma) + 0.02 * fallback) / (spread + 0.02)


def smoothstep(value: np.ndarray | np.floating, low: float, high: float) -> np.ndarray:
    share = np.clip((value - low) / (high - low), 0, 1)
    return share * share * (3 - 2 * share)


def depth_inside(mask: np.ndarray) -> np.ndarray:
    """Each pixel's distance from the outside of a bool mask, or from the picture's edge."""
    return cv2.distanceTransform(np.pad(mask, 1).view(np.uint8), cv2.DIST_L2, 3)[1:-1, 1:-1]
