"""Motion blur: the object as the shutter saw it move."""

from __future__ import annotations

from collections.abc import Callable

import cv2
import numpy as np

from ..geometry import Rect, scale_and_shift
from ..motion.placement import Placement

_SHORTEST = 0.5  # pixels; less is invisible
_MOST_DOUBLINGS = 7


def streak(placement: Placement, frame: int, shutter: float) -> np.ndarray:
    """[4, 2] frame pixels: how far each corner moves while the shutter is open."""
    if not shutter:
        return np.zeros((4, 2))
    nearby = [other for other in (frame - 1, frame, frame + 1) if 0 <= other < len(placement.active)]
    corners = placement.corners[[other for other in nearby if placement.active[other]]]
    steps = np.diff(corners, axis=0)
    if len(steps) == 0:
        return np.zeros((4, 2))
    # The slower side, so that a jump between held keys is not smeared.
    slower = steps[np.abs(steps).sum((1, 2)).argmin()] * shutter
    longest = np.abs(slower).max()
    size = np.ptp(corners[0], axis=0).max()
    return slower * min(size / longest, 1) if longest >= _SHORTEST else np.zeros((4, 2))


def smeared(
    draw: Callable[[np.ndarray], np.ndarray], area: Rect, corners: np.ndarray, travel: np.ndarray
) -> np.ndarray:
    """A layer over `area`, averaged along the affine motion that takes `corners` through `travel`, centred on now.

    `draw` gives the layer as a homography of the frame moves it.
    """
    if not travel.any():
        return draw(np.eye(3))
    velocity = np.vstack(
        [np.linalg.lstsq(np.column_stack([corners, np.ones(4)]), travel, rcond=None)[0].T, np.zeros(3)]
    )
    doublings = int(np.clip(np.ceil(np.log2(np.linalg.norm(travel, axis=1).max() / 1.5)), 1, _MOST_DOUBLINGS))
    layer, to_area = (
        draw(np.eye(3) - velocity * (1 - 0.5**doublings) / 2),
        scale_and_shift(1, 1, -area.left - 0.5, -area.top - 0.5),
    )
    # Each pass adds a later copy, so n passes give 2^n even samples of the exposure.
    for level in range(doublings):
        step = to_area @ (np.eye(3) + velocity / 2 ** (level + 1)) @ np.linalg.inv(to_area)
        layer = cv2.addWeighted(layer, 0.5, cv2.warpAffine(layer, step[:2], area.size), 0.5, 0)
    return layer
