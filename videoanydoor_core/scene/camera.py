"""How the camera moves and exposes."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np


@dataclass(frozen=True, eq=False)
class Camera:
    """The motion of one plane of the background over T frames."""

    steps: np.ndarray  # [T, 3, 3] homographies from the frame before; the identity on a shot's first frame
    exposures: np.ndarray  # [T, 3] logarithms of the gain on encoded values
    cuts: tuple[int, ...] = ()  # the first frame of each shot after the first

    @cached_property
    def to_frame(self) -> np.ndarray:
        """[T, 3, 3] from the first frame of each frame's shot. A point behind the camera gets a negative divisor."""
        chain = self.steps / np.cbrt(np.linalg.det(self.steps))[:, None, None]
        for frame in np.setdiff1d(np.arange(1, len(chain)), self.cuts):
            chain[frame] = chain[frame] @ chain[frame - 1]
        return chain

    def between(self, first: int, second: int) -> np.ndarray:
        """The homography from one frame to another nearby, free of the rounding of a long chain."""
        chain = np.eye(3)
        for step in self.steps[min(first, second) + 1 : max(first, second) + 1]:
            chain = step @ chain
        return chain if first <= second else np.linalg.inv(chain)

    def gain(self, first: int, second: int) -> np.ndarray:
        return np.exp(self.exposures[second] - self.exposures[first]).astype(np.float32)
