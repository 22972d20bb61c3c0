"""How the camera sees the ground. Camera coordinates have x to the right, y down and z ahead."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

import numpy as np

Source = Literal["supplied", "measured", "default"]


@dataclass(frozen=True, eq=False)
class Ground:
    lens: np.ndarray  # [3, 3] camera coordinates to frame pixels
    # [T, 3, 3]: its columns are, in each frame's camera coordinates, the level direction to the right of the shot's
    # first frame, the level direction ahead of that frame, and straight up.
    axes: np.ndarray
    source: Source  # of the horizon

    @property
    def up(self) -> np.ndarray:
        """[T, 3] in camera coordinates."""
        return self.axes[:, :, 2]

    def rays(self, points: np.ndarray) -> np.ndarray:
        """Unit vectors [..., 3] from the camera through frame pixels [..., 2]."""
        rays = np.concatenate([points, np.ones_like(points[..., :1])], -1) @ np.linalg.inv(self.lens).T
        return rays / np.linalg.norm(rays, axis=-1, keepdims=True)


def level_axes(up: np.ndarray) -> np.ndarray:
    """[3, 3] as in `Ground.axes`, for a camera that sees `up` and has not panned."""
    right = np.cross((0, 0, 1), up)
    right = right / np.linalg.norm(right) if np.linalg.norm(right) > 1e-6 else np.array([1.0, 0, 0])
    return np.column_stack([right, np.cross(up, right), up])
