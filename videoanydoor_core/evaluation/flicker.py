"""Flicker: the change from frame to frame that movement does not explain."""

from __future__ import annotations

import math

import cv2
import numpy as np

from ..imaging.resize import as_8_bit, reduced_size, resized
from ..media.clips import Clip
from ..media.masks import Masks

_LONGEST_SIDE = 640
_SHORTEST_SIDE = 64  # for the flow's pyramid


def flicker(clip: Clip, masks: Masks) -> float:
    """Inside `masks`, the mean difference in 8-bit levels between a frame and the one before, moved by optical flow."""
    width, height = (max(side, _SHORTEST_SIDE) for side in reduced_size(clip.size, _LONGEST_SIDE))
    flow, grid = cv2.DISOpticalFlow_create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM), np.mgrid[:width, :height].T
    total, count, before = 0.0, 0, None
    for frame, mask in zip(clip.frames(), masks):
        now, inside = as_8_bit(frame.rgb, (width, height)), resized(mask, (width, height)) > 0.5
        if before is not None and inside.any():
            sources = grid + flow.calc(*(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY) for rgb in (now, before)), None)
            expected = cv2.remap(before, sources.astype(np.float32), None, cv2.INTER_CUBIC, None, cv2.BORDER_REPLICATE)
            differences = cv2.absdiff(now, expected)[inside]
            total, count = total + float(differences.sum()), count + differences.size
        before = now
    return total / count if count else math.nan
