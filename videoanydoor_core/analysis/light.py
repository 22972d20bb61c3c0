"""Matching a cut-out to the scene's exposure and white balance, from statistics of the frame."""

from __future__ import annotations

from collections.abc import Callable

import cv2
import numpy as np

from ..imaging.filters import smoothstep

UNCHANGED = np.eye(3, 4, dtype=np.float32)
STEADY_FRAMES = 12

# Statistics [T, *STATISTICS_SHAPE] to colour matrices [T, 3, 4] that act on premultiplied RGBA.
LightEstimator = Callable[[np.ndarray], np.ndarray]


def closed_form_light(statistics: np.ndarray) -> np.ndarray:
    """Put the cut-out's black and white where the scene's are, once those are further off than in ordinary footage."""
    black, white = statistics[:, 0, 0, :3], statistics[:, 0, -1, :3]
    white = np.maximum(white, white.max(-1, keepdims=True) * 0.6)
    loss = (1 - white) * smoothstep((1 - white).max(-1, keepdims=True), 0.08, 0.22)
    lift = np.minimum(black, 0.5) * smoothstep(black.min(-1, keepdims=True), 0.08, 0.2)
    matrices = np.zeros((len(statistics), 3, 4), np.float32)
    matrices[:, range(3), range(3)] = np.maximum(1 - loss - lift, 0.1)
    matrices[:, :, 3] = lift
    return matrices


def evidence(statistics: np.ndarray) -> np.ndarray:
    """[T] from 0 to 1. A scene with hardly any range, such as a wall or a screen, shows its colour, not its light."""
    return smoothstep((statistics[:, 0, -1, :3] - statistics[:, 0, 0, :3]).max(-1), 0.05, 0.15)


def steady(values: np.ndarray) -> np.ndarray:
    """Smooth [T, ...] over time. The median keeps a switched light as a step and drops a passing glint."""
    padded = np.pad(values, [(STEADY_FRAMES, STEADY_FRAMES)] + [(0, 0)] * (values.ndim - 1), "symmetric")
    medians = np.array([np.median(padded[start : start + 2 * STEADY_FRAMES + 1], 0) for start in range(len(values))])
    flat = medians.reshape(len(values), -1).astype(np.float32)
    return cv2.GaussianBlur(flat, (1, 0), 0.01, sigmaY=2, borderType=cv2.BORDER_REPLICATE).reshape(values.shape)
