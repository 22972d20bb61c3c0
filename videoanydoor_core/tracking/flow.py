"""Points carried from one frame to the next by dense flow, checked forwards and backwards."""

from __future__ import annotations

import cv2
import numpy as np

from ..geometry import centre_of
from ..imaging.resize import resized, sample
from .view import View

_FLOW_SIZE = 320
_MARGIN = 1.25


def follow_flow(before: View, after: View, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where `points` [N, 2] have gone, and whether flowing back returns each to where it was."""
    extent = _MARGIN * np.maximum(before.bounds.size, after.bounds.size) + 32
    scale = min(_FLOW_SIZE / np.sqrt(extent.prod()), 2)
    # Each crop is centred on the object, which leaves the flow only the smaller movements to find.
    first_corner = np.rint(centre_of(before.bounds) - extent / 2)
    second_corner = first_corner + np.rint(after.centroid - before.centroid)
    extent = np.ceil(extent).astype(int)
    size = np.maximum(np.rint(extent * scale), 32).astype(int)
    first, second = _crop(before, first_corner, extent, size), _crop(after, second_corner, extent, size)

    flow = cv2.DISOpticalFlow_create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    flow.setFinestScale(0)
    flow.setPatchStride(4)
    flow.setGradientDescentIterations(16)
    flow.setVariationalRefinementIterations(3)
    start = (points - first_corner) * size / extent
    forward = sample(flow.calc(first, second, None), start, cv2.BORDER_REPLICATE)
    backward = sample(flow.calc(second, first, None), start + forward, cv2.BORDER_REPLICATE)
    returns = np.linalg.norm(forward + backward, axis=1) < 1.5 + 0.1 * np.linalg.norm(forward, axis=1)
    return (start + forward) * extent / size + second_corner, returns


def _crop(view: View, corner: np.ndarray, extent: np.ndarray, size: np.ndarray) -> np.ndarray:
    centre = (corner + (extent - 1) / 2).tolist()
    return resized(cv2.getRectSubPix(view.grey, extent.tolist(), centre), tuple(size.tolist()))
