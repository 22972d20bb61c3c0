"""Making up pixels from those around them."""

from __future__ import annotations

import cv2
import numpy as np

from ..geometry import Rect
from .filters import blur
from .resize import resized

_WORKING_SIZE = 256
_PATCH = 16  # working pixels
_SEARCH = 56
_GUESS_WEIGHT = 0.25
_DISTANCE_COSTS = (2e-7, 2e-6)  # across and down: scenes change faster with height
_MISMATCH = 0.12  # a larger difference is another thing rather than another light


def push_pull(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """`values` [H, W, C] where `weights` [H, W] are 1, carried smoothly over where they are 0.

    Push-pull interpolation (Gortler et al., 1996).
    """
    return _pulled(values * weights[..., None], weights.astype(np.float32))


def _pulled(weighted: np.ndarray, weights: np.ndarray) -> np.ndarray:
    if max(weights.shape) <= 2:
        return np.full_like(weighted, weighted.sum((0, 1)) / max(weights.sum(), 1e-12))
    coarse, coarse_weights = cv2.pyrDown(weighted), cv2.pyrDown(weights)
    boost = 1 / np.maximum(coarse_weights, 0.5)
    filled = _pulled(coarse * boost[..., None], coarse_weights * boost)
    return weighted + cv2.pyrUp(filled, dstsize=weights.shape[::-1]) * (1 - weights[..., None])


def seam_matched(pixels: np.ndarray, surroundings: np.ndarray, shared: np.ndarray) -> np.ndarray:
    """`pixels` brought to the light of `surroundings`, as measured where `shared` [H, W] is 1."""
    size = max(shared.shape[1] // 4, 1), max(shared.shape[0] // 4, 1)
    weights = resized(shared.astype(np.float32), size)
    gap = resized((surroundings - pixels) * shared[..., None], size) / np.maximum(weights, 1e-6)[..., None]
    weights /= 1 + (np.abs(gap).max(-1) / _MISMATCH) ** 4
    return pixels + resized(blur(push_pull(gap, 0.25 * weights), 1), (shared.shape[1], shared.shape[0]))


def inpainted(picture: np.ndarray, known: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """`picture` with its `wanted` pixels copied from the `known` patches that fit best, from the rim inwards."""
    step = -(-max(known.shape) // _WORKING_SIZE)
    padding = [(0, -side % step) for side in known.shape]
    result = np.pad(push_pull(picture, known), [*padding, (0, 0)], "edge")
    is_open, todo = np.pad(~known, padding, constant_values=True), np.pad(wanted, padding)
    size = result.shape[1] // step, result.shape[0] // step
    small, unknown, left = (resized(values.astype(np.float32), size) for values in (result, is_open, todo))
    side = min(_PATCH, min(size) // 4)
    if side < 4:
        return result[: known.shape[0], : known.shape[1]]
    spoilt = cv2.dilate(unknown, np.ones((side, side), np.uint8), anchor=(0, 0))[: 1 - side, : 1 - side] > 0
    depth = cv2.distanceTransform((unknown > 0).view(np.uint8), cv2.DIST_L2, 3)
    trust = np.where(unknown > 0, np.float32(_GUESS_WEIGHT), np.float32(1))
    ramp = np.minimum(np.sin(np.linspace(0, np.pi, side * step + 2)[1:-1]) * 1.5, 1) ** 2
    taper, laid = np.outer(ramp, ramp).astype(np.float32), np.zeros(is_open.shape, np.float32)
    while left.any() and not spoilt.all():
        row, column = map(int, np.unravel_index(np.where(left > 0, depth, np.inf).argmin(), depth.shape))
        x, y = np.clip((column - side // 2, row - side // 2), 0, np.subtract(size, side)).tolist()
        patch = Rect(x, y, x + side, y + side)
        source = _best_patch(small, trust, spoilt, patch)
        here, there = (Rect(*np.multiply(area, step)).slices for area in (patch, source))
        # Overlapping patches fade into each other; the first to arrive replaces the smooth guess outright.
        laid[here] += taper
        result[here] += (is_open[here] * taper / laid[here])[..., None] * (result[there] - result[here])
        small[patch.slices], trust[patch.slices] = resized(result[here], patch.size), 1
        left[Rect(column, row, column + 1, row + 1).grown(side // 3).intersect(patch).slices] = 0
    return result[: known.shape[0], : known.shape[1]]


def _best_patch(picture: np.ndarray, trust: np.ndarray, spoilt: np.ndarray, patch: Rect) -> Rect:
    """The patch most like `patch`, of those whose top left corners are not `spoilt`."""
    corners = Rect(0, 0, spoilt.shape[1], spoilt.shape[0])
    search = Rect(patch.left, patch.top, patch.left + 1, patch.top + 1).grown(_SEARCH).intersect(corners)
    if spoilt[search.slices].mean() > 0.9:
        search = corners
    region = picture[search.top : search.bottom + patch.height - 1, search.left : search.right + patch.width - 1]
    weights = trust[patch.slices]
    costs = cv2.matchTemplate(region, picture[patch.slices], cv2.TM_SQDIFF, mask=cv2.merge([weights] * 3))
    ys, xs = np.ogrid[search.slices]
    costs = costs / (weights**2).sum() + _DISTANCE_COSTS[0] * (xs - patch.left) ** 2
    costs = np.where(spoilt[search.slices], np.inf, costs + _DISTANCE_COSTS[1] * (ys - patch.top) ** 2)
    top, left = np.add(np.unravel_index(costs.argmin(), costs.shape), (search.top, search.left)).tolist()
    return Rect(left, top, left + patch.width, top + patch.height)
