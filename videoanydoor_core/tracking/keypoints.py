"""Choosing points as section 3.2 of the paper does: detected or on a grid, thinned by NMS, longest paths first."""

from __future__ import annotations

import cv2
import numpy as np

from ..imaging.filters import depth_inside

CANDIDATES = 160
_EDGE_MARGIN = 4  # pixels; on the outline, a point is half background
_SEEN_ENOUGH = 0.85  # of the time for which the better-seen points are visible


def candidate_points(grey: np.ndarray, mask: np.ndarray, count: int = CANDIDATES) -> np.ndarray:
    """About `count` points [N, 2] inside a bool mask: corners where there is texture, a grid where there is none."""
    depth = depth_inside(mask)
    inner = depth >= min(_EDGE_MARGIN, depth.max() / 2)
    spacing = max(np.sqrt(inner.sum() / count), 2)
    corners = cv2.goodFeaturesToTrack(grey, 4 * count, 0.01, spacing / 2, mask=inner.view(np.uint8), blockSize=5)
    step = round(spacing / 2)
    grid = np.argwhere(inner[::step, ::step])[:, ::-1] * step
    deepest = np.unravel_index(depth.argmax(), depth.shape)[::-1]
    points = np.concatenate([np.empty((0, 2)) if corners is None else corners[:, 0], grid, [deepest]]) + 0.5
    return points[suppress_neighbours(points, 0.85 * spacing)]


def suppress_neighbours(points: np.ndarray, radius: float) -> np.ndarray:
    """Indices of the `points` [N, 2], given best first, that have no better survivor within `radius`."""
    is_kept = np.ones(len(points), bool)
    for index, point in enumerate(points):
        if is_kept[index]:
            is_kept[index + 1 :] &= np.linalg.norm(points[index + 1 :] - point, axis=1) >= radius
    return np.flatnonzero(is_kept)


def path_lengths(positions: np.ndarray, visible: np.ndarray) -> np.ndarray:
    """[N] pixels travelled in sight."""
    return (np.linalg.norm(np.diff(positions, axis=0), axis=-1) * (visible[1:] & visible[:-1])).sum(0)


def choose_key_points(positions: np.ndarray, visible: np.ndarray, count: int = 8) -> np.ndarray:
    """Indices of up to `count` of the tracks [T, N, 2]: long paths that start well apart, longest first.

    A point that is soon lost also travels far, so points that stay in sight come before those that do not.
    """
    time_seen = visible.mean(0)
    shortfall = (_SEEN_ENOUGH * np.quantile(time_seen, 0.75) - time_seen).clip(0)
    order = np.lexsort((-path_lengths(positions, visible), shortfall))
    order = order[: max((shortfall == 0).sum(), 2 * count)]
    starts = positions[visible.argmax(0)[order], order]
    radius = np.linalg.norm(np.ptp(starts, axis=0)) / np.sqrt(count) / 2
    while len(kept := suppress_neighbours(starts, radius)) < count and radius > 0.1:
        radius *= 0.85
    return order[kept[:count]]
