"""The ground under one thing on one frame, in that thing's own coordinates."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .ground import Ground
from .scene import SceneObject
from .world import Sun

# Radians at which the ground is seen. Where the horizon is only estimated, a thing above it most likely stands lower.
_FLATTEST = {"supplied": np.radians(2), "measured": np.radians(6), "default": np.radians(9)}
_STEEPEST = np.radians(85)
_NEAREST = 1.2  # sizes from the camera


@dataclass(frozen=True, eq=False)
class Footing:
    """Its coordinates run to the right, away from the camera and up, in units of the thing's size from its base."""

    to_camera: np.ndarray  # [3, 3] columns: those directions in camera coordinates
    lens: np.ndarray
    distance: float  # from the camera to the base
    depression: float  # radians below the horizon at which the base is seen

    @classmethod
    def at(cls, ground: Ground, frame: int, base: np.ndarray, size: float) -> Footing:
        """For a thing of `size` pixels that meets the ground at the pixel `base` [2]."""
        ray, up = ground.rays(base), ground.up[frame]
        right = np.cross(ray, up)
        right = right / np.linalg.norm(right) if np.linalg.norm(right) > 1e-6 else np.array([1.0, 0, 0])
        depression = float(np.clip(np.arcsin(np.clip(-ray @ up, -1, 1)), _FLATTEST[ground.source], _STEEPEST))
        up = np.cross(right, ray) * np.cos(depression) - ray * np.sin(depression)
        distance = max(ground.lens[0, 0] / size / ray[2], _NEAREST)
        return cls(np.column_stack([right, np.cross(up, right), up]), ground.lens, distance, depression)

    @classmethod
    def under(cls, item: SceneObject, ground: Ground, frame: int) -> Footing:
        return cls.at(ground, frame, item.bases[frame], item.placement.sizes[frame])

    @cached_property
    def camera(self) -> np.ndarray:
        """[3]: where the camera is."""
        return self.distance * np.array([0, -np.cos(self.depression), np.sin(self.depression)])

    @cached_property
    def to_frame(self) -> np.ndarray:
        """The homography from the ground to frame pixels."""
        return self.lens @ self.to_camera @ np.column_stack([np.eye(3)[:, :2], -self.camera])

    @cached_property
    def from_view(self) -> np.ndarray:
        """[3, 3] from the view, a picture taken straight at the base with y down and one unit to a size, to rays."""
        ahead = -self.camera / self.distance
        return np.column_stack([(1, 0, 0), np.cross(ahead, (1, 0, 0)), -self.camera])

    @cached_property
    def to_view(self) -> np.ndarray:
        """The homography from frame pixels to that view."""
        return np.linalg.inv(self.lens @ self.to_camera @ self.from_view)

    def rays(self, points: np.ndarray) -> np.ndarray:
        """[N, 3] from the camera through `points` [N, 2] of the view."""
        return np.column_stack([points, np.ones(len(points))]) @ self.from_view.T

    def shadow_per_height(self, ground: Ground, frame: int, sun: Sun) -> np.ndarray:
        """[2]: how far along the ground the shadow of a point falls, for each unit of its height."""
        azimuth = np.radians(sun.azimuth)
        away = (ground.axes[frame] @ (-np.sin(azimuth), np.cos(azimuth), 0)) @ self.to_camera[:, :2]
        return away / max(np.linalg.norm(away), 1e-6) / np.tan(np.radians(sun.elevation))
