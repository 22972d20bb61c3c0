"""Where a model's picture lines up with the draft, and where the model painted something else."""

from __future__ import annotations

import cv2
import numpy as np

from ..imaging.filters import blur, smoothstep, weighted_blur

_STILL = (0.25, 0.5)  # pixels; less is the flow's own noise, and would only make the object tremble
_FARTHEST = 0.06  # of the crop; further is a new pose rather than a shift
_SMOOTHING = 0.05  # of the crop
_NOVEL = (0.035, 0.08)


def drifts(
    draft: np.ndarray, decoded: np.ndarray, alpha: np.ndarray, held: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """How far the held background [2] and then the object [H, W, 2] moved from `draft` to `decoded`, in pixels."""
    before, after = _structure(draft), _structure(decoded)
    estimator = cv2.DISOpticalFlow_create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
    estimator.setFinestScale(1)
    flow = estimator.calc(before, after, None)
    detail = cv2.absdiff(before, 128).astype(np.float32) / 32
    sure = (held * detail)[::4, ::4] > 0.3
    whole = np.median(flow[::4, ::4][sure], axis=0) if sure.sum() > 16 else np.zeros(2, np.float32)
    own = weighted_blur(flow, alpha * alpha * (detail + 0.01), _SMOOTHING * max(alpha.shape)) - whole
    limit = _FARTHEST * max(alpha.shape)
    # One decision for the whole object, so that part of it is never held back.
    typical = float((cv2.magnitude(*cv2.split(own)) * alpha).sum() / max(alpha.sum(), 1))
    return (
        whole * smoothstep(np.linalg.norm(whole), *_STILL),
        own.clip(-limit, limit) * np.float32(smoothstep(np.float32(typical), *_STILL)),
    )


def moved(picture: np.ndarray, flow: np.ndarray) -> np.ndarray:
    """`picture` carried along `flow`: [H, W, 2] or one shift [2]."""
    if not flow.any():
        return picture
    height, width = picture.shape[:2]
    grid = np.stack(np.meshgrid(np.arange(width, dtype=np.float32), np.arange(height, dtype=np.float32)), -1)
    return cv2.remap(picture, grid - flow.astype(np.float32), None, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)


def novelty(decoded: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """[H, W], 1 where `decoded` shows something that `expected`, the relit and aligned draft, does not."""
    error = np.maximum.reduce(cv2.split(np.abs(blur(decoded - expected, 1.2))))
    # An autoencoder errs most, and a small shift shows most, at strong edges.
    grey = blur(cv2.cvtColor(expected, cv2.COLOR_RGB2GRAY), 1.2)
    allowance = 0.25 * cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    novel = smoothstep(blur(np.maximum(error - allowance, 0), 1.5), *_NOVEL)
    # Grown and closed, so that a new pose comes whole from the model and not in patches of each.
    grown = cv2.morphologyEx(cv2.dilate(novel, np.ones((5, 5), np.uint8)), cv2.MORPH_CLOSE, np.ones((9, 9), np.uint8))
    return blur(grown, 1.5)


def _structure(rgb: np.ndarray) -> np.ndarray:
    """8-bit local contrast, which a change of light leaves alone."""
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    detail = blur(grey, 0.7) - cv2.blur(grey, (9, 9))
    return cv2.convertScaleAbs(detail / (cv2.blur(np.abs(detail), (9, 9)) + 0.01), alpha=32, beta=128)
