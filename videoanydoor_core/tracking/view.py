"""One frame as the point tracker sees it."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from ..geometry import Rect
from ..imaging.filters import depth_inside
from ..imaging.levels import as_bytes
from ..imaging.resize import resized, sample
from ..media.masks import mask_bounds

LARGEST_FRAME = 1920  # pixels along the longer side; larger frames are followed at this size


@dataclass(frozen=True, eq=False)
class View:
    rgb: np.ndarray  # [H, W, 3] uint8
    mask: np.ndarray  # [H, W] bool

    @classmethod
    def at_size(cls, rgb: np.ndarray, mask: np.ndarray, size: tuple[int, int]) -> View:
        # Any part of a pixel counts where the mask would otherwise vanish.
        cover = resized(mask.view(np.uint8) * np.uint8(255), size)
        return cls(as_bytes(resized(rgb, size)), cover > min(127, cover.max() // 2))

    @property
    def size(self) -> tuple[int, int]:
        return self.mask.shape[1], self.mask.shape[0]

    @cached_property
    def bounds(self) -> Rect:
        return mask_bounds(self.mask)

    @cached_property
    def grey(self) -> np.ndarray:
        return cv2.cvtColor(self.rgb, cv2.COLOR_RGB2GRAY)

    @cached_property
    def blurred(self) -> list[np.ndarray]:
        """Float grey, coarse then fine."""
        return [cv2.GaussianBlur(self.grey.astype(np.float32), (0, 0), blur) for blur in (2.0, 0.8)]

    @cached_property
    def depth(self) -> np.ndarray:
        """Pixels from the object's outline, 0 outside it."""
        return depth_inside(self.mask)

    @cached_property
    def centroid(self) -> np.ndarray:
        moments = cv2.moments(self.mask.view(np.uint8))
        return np.array([moments["m10"], moments["m01"]]) / moments["m00"] + 0.5

    def holds(self, points: np.ndarray) -> np.ndarray:
        """Which `points` [N, 2] are on the object."""
        return sample(self.depth, points) > 0.5
