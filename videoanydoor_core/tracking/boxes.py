"""Boxes that follow a mask without its jitter."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy.signal import savgol_filter

from ..geometry import runs_of
from ..media.masks import Masks, mask_bounds

_SPAN = 9  # frames
_MOST_CORRECTION = 0.05  # of the box's size; a larger step is real movement


def steady_boxes(masks: Masks, cuts: Sequence[int] = ()) -> np.ndarray:
    """[T, 4] x, y, width, height. NaN on frames without the object."""
    edges = np.array([mask_bounds(mask >= 0.5) for mask in masks], float)
    is_present = edges[:, 2] > edges[:, 0]
    boxes = np.full_like(edges, np.nan)
    for run in runs_of(is_present, cuts):
        sides = edges[run]
        span = min(_SPAN, len(sides) - 1 + len(sides) % 2)
        if span > 3:
            limit = _MOST_CORRECTION * np.tile(sides[:, 2:] - sides[:, :2], 2)
            sides = sides + (savgol_filter(sides, span, 2, axis=0) - sides).clip(-limit, limit)
        boxes[run] = np.hstack([sides[:, :2], sides[:, 2:] - sides[:, :2]])
    return boxes
