"""The pixels that a removal replaces."""

from __future__ import annotations

from collections.abc import Sequence

import cv2
import numpy as np

from ..geometry import Rect
from ..scene.mattes import Removal

_FEATHER = 0.6  # of the margin, beyond it


class Holes:
    """The removals' masks, grown for what masks miss: blur, soft edges and thin parts."""

    def __init__(self, removals: Sequence[Removal]) -> None:
        self._masks = [removal.masks for removal in removals]
        self._bounds = Rect(0, 0, *self._masks[0].size)
        self._margins = np.max([removal.margins for removal in removals], axis=0)
        self.size = max(removal.size for removal in removals)

    def area(self, frame: int) -> Rect | None:
        """All that `cover` may touch."""
        areas = [masks.area(frame) for masks in self._masks if not masks.area(frame).is_empty]
        return Rect.union(areas).grown(self._reach(frame) + 1).intersect(self._bounds) if areas else None

    def distance(self, frame: int, area: Rect) -> np.ndarray:
        """[H, W] pixels from the grown mask; 0 within it."""
        hole, margin = self.area(frame), self._margins[frame]
        if hole is None:
            return np.full(area.size[::-1], 1e4, np.float32)
        both = Rect.union([area, hole.grown(margin)]).intersect(self._bounds)
        clear = np.all([masks[frame][both.slices] < 0.05 for masks in self._masks], axis=0)
        outside = cv2.distanceTransform(clear.view(np.uint8), cv2.DIST_L2, 5)
        # Growing twice as far and shrinking back closes narrow gaps, such as those between spokes.
        inside = cv2.distanceTransform((outside <= 2 * margin).view(np.uint8), cv2.DIST_L2, 5)
        grown = (inside > margin) | (outside <= margin)
        return cv2.distanceTransform((~grown).view(np.uint8), cv2.DIST_L2, 5)[area.within(both).slices]

    def cover(self, frame: int, distance: np.ndarray) -> np.ndarray:
        """How much of the source is replaced at each `distance`."""
        return (1 - distance / np.float32(self._reach(frame) - self._margins[frame])).clip(0, 1)

    def _reach(self, frame: int) -> float:
        return float(self._margins[frame] * (1 + _FEATHER) + 1)
