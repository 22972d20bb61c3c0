"""How the camera sees the ground. Camera coordinates have x to the right, y down and z ahead."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

import numpy as np

Source = Literal["supplied", "measured", "default"]
USUAL_FIELD_OF_VIEW = 50.0  # degrees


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

    @property
    def horizons(self) -> np.ndarray:
        """[T, 3] lines in frame pixels. At a point of the ground, one's value is in proportion to 1 / depth."""
        return -self.up @ np.linalg.inv(self.lens)

    def rays(self, points: np.ndarray) -> np.ndarray:
        """Unit vectors [..., 3] from the camera through frame pixels [..., 2]."""
        rays = np.concatenate([points, np.ones_like(points[..., :1])], -1) @ np.linalg.inv(self.lens).T
        return rays / np.linalg.norm(rays, axis=-1, keepdims=True)


def level_axes(up: np.ndarray) -> np.ndarray:
    """[3, 3] as in `Ground.axes`, for a camera that sees `up` and has not panned."""
    right = np.cross((0, 0, 1), up)
    right = right / np.linalg.norm(right) if np.linalg.norm(right) > 1e-6 else np.array([1.0, 0, 0])
    return np.column_stack([right, np.cross(up, right), up])


def lens_of(size: tuple[int, int], field_of_view: float) -> np.ndarray:
    """[3, 3] as in `Ground.lens`, for `field_of_view` degrees across the longer side."""
    focal = max(size) / 2 / np.tan(np.radians(field_of_view) / 2)
    return np.array([[focal, 0, size[0] / 2], [0, focal, size[1] / 2], [0, 0, 1]])


def up_from(pitch: np.ndarray | float, roll: np.ndarray | float) -> np.ndarray:
    """[..., 3] for a camera that looks down by `pitch`, and whose horizon falls to the right by `roll`, in radians."""
    across, down, ahead = np.broadcast_arrays(np.cos(pitch) * np.sin(roll), np.cos(pitch) * np.cos(roll), np.sin(pitch))
    return np.stack([across, -down, -ahead], -1)


def up_under(horizon: np.ndarray, lens: np.ndarray) -> np.ndarray:
    """[..., 3] from `horizon` [..., 3], a line in frame pixels that is positive on the ground's side."""
    down = horizon @ lens
    return -down / np.linalg.norm(down, axis=-1, keepdims=True)
