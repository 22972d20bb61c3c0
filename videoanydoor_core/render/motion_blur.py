"""Motion blur: the object as the shutter saw it move."""

from __future__ import annotations

import cv2
import numpy as np

from ..geometry import Rect, project, scale_and_shift
from ..motion.placement import Placement

SHUTTER = 0.25  # of a frame: between film's half and the far shorter one of video in daylight
_SHORTEST = 0.5  # pixels; less is invisible
_MOST_DOUBLINGS = 7


def streak(placement: Placement, frame: int, strength: float) -> np.ndarray:
    """[4, 2] frame pixels: how far each corner moves while the shutter is open."""
    if not strength:
        return np.zeros((4, 2))
    nearby = [other for other in (frame - 1, frame, frame + 1) if 0 <= other < len(placement.active)]
    corners = placement.corners[[other for other in nearby if placement.active[other]]]
    steps = np.diff(corners, axis=0)
    if len(steps) == 0:
        return np.zeros((4, 2))
    # The slower side, so that a jump between held keys is not smeared.
    slower = steps[np.abs(steps).sum((1, 2)).argmin()] * SHUTTER * strength
    longest = np.abs(slower).max()
    size = np.ptp(corners[0], axis=0).max()
    return slower * min(size / longest, 1) if longest >= _SHORTEST else np.zeros((4, 2))


def smeared(layer: np.ndarray, area: Rect, corners: np.ndarray, travel: np.ndarray) -> np.ndarray:
    """`layer` over `area` averaged along the affine motion that takes `corners` through `travel`, centred on now."""
    local = project(scale_and_shift(1, 1, -area.left - 0.5, -area.top - 0.5), corners)
    velocity = np.linalg.lstsq(np.column_stack([local, np.ones(4)]), travel, rcond=None)[0].T
    doublings = int(np.clip(np.ceil(np.log2(np.linalg.norm(travel, axis=1).max() / 1.5)), 1, _MOST_DOUBLINGS))
    # Each pass averages two copies, so n passes give 2^n even samples of the exposure.
    for level in range(doublings):
        step = velocity / 2 ** (level + 2)
        early, late = (cv2.warpAffine(layer, np.eye(2, 3) + side * step, area.size) for side in (-1, 1))
        layer = cv2.addWeighted(early, 0.5, late, 0.5, 0)
    return layer
