"""Pinhole cameras in OpenCV's axes (x right, y down, z ahead), with pixel centres at .5."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from ..geometry import Rect
from .solids import Body, rotation


@dataclass(frozen=True, eq=False)
class Camera:
    size: tuple[int, int]
    focal: float  # pixels
    position: np.ndarray
    pitch: float  # degrees down
    yaw: float = 0  # degrees to the left
    roll: float = 0

    @property
    def axes(self) -> np.ndarray:
        """Rows: right, down and ahead, in the world."""
        return (rotation(y=self.yaw) @ rotation(x=-self.pitch) @ rotation(z=self.roll) * (1, -1, -1)).T

    @property
    def intrinsics(self) -> np.ndarray:
        return np.array([[self.focal, 0, self.size[0] / 2], [0, self.focal, self.size[1] / 2], [0, 0, 1]])

    @property
    def world_to_camera(self) -> np.ndarray:
        return np.column_stack([self.axes, -self.axes @ self.position])

    @property
    def horizon(self) -> float:
        """The row at which it crosses the middle of the frame."""
        return float(self.size[1] / 2 - self.focal * self.axes[2, 1] / self.axes[1, 1])

    def enlarged(self, factor: int) -> Camera:
        """The same view in more pixels."""
        return replace(self, size=(self.size[0] * factor, self.size[1] * factor), focal=self.focal * factor)

    def project(self, points: np.ndarray) -> np.ndarray:
        seen = (points - self.position) @ self.axes.T @ self.intrinsics.T
        return seen[..., :2] / seen[..., 2:]

    def ray(self, pixels: np.ndarray) -> np.ndarray:
        """Directions in the world, of z-depth 1."""
        return np.insert((pixels - np.divide(self.size, 2)) / self.focal, 2, 1, -1) @ self.axes

    def bounds(self, body: Body) -> Rect:
        """The pixels that the body may touch, which may reach outside the frame."""
        return Rect.around(self.project(body.vertices), 2)

    def shows_whole(self, body: Body) -> bool:
        left, top, right, bottom = self.bounds(body)
        is_ahead = ((body.vertices - self.position) @ self.axes[2]).min() > 0
        return bool(is_ahead and min(left, top) >= 0 and right <= self.size[0] and bottom <= self.size[1])

    def slid(self, body: Body, distance: float) -> Body:
        """The body moved to the right and sheared along the view, so that its picture shifts and does not change."""
        right, _, ahead = self.axes
        shear = np.outer(right, ahead) * distance / (-self.position @ ahead)
        return body.transformed(np.eye(3) + shear, -shear @ self.position)


def framing(
    rng: Generator, size: tuple[int, int], body: Body, tall: float, widest: float, steepest: float, aside: float
) -> Camera:
    """A camera that sees `body` about `tall` of the frame's height and at most `widest` of its width.

    It looks down on the origin by at most `steepest` degrees, and has it up to `aside` of the width off centre.
    """
    focal = max(size) * np.exp(rng.uniform(np.log(0.7), np.log(1.8)))
    base = np.array([0.5 + rng.uniform(-aside, aside), rng.uniform(max(0.52, tall + 0.12), 0.78)]) * size
    depression = 7 + (steepest - 7) * rng.random() ** 1.5
    camera = Camera(size, focal, np.zeros(3), depression - np.degrees(np.arctan((base[1] - size[1] / 2) / focal)))
    depth = focal / (tall * size[1])
    for _ in range(4):
        extent = np.ptp(replace(camera, position=-camera.ray(base) * depth).project(body.vertices), axis=0)
        depth = max(depth * (extent / size / (widest, tall)).max(), 1.5)
    return replace(camera, position=-camera.ray(base) * depth)


def hand_held(rng: Generator, first: Camera, frames: int) -> list[Camera]:
    """A walk sideways and towards or away from the origin, which the camera loosely keeps in view."""
    distance = float(np.linalg.norm(first.position))
    walk = distance * np.array([rng.choice([-1, 1]) * rng.uniform(0.2, 0.45), 0, rng.uniform(-0.2, 0.25)])
    walk[1] = first.position[1] * rng.uniform(-0.15, 0.25)
    rates, phases, attention = rng.uniform(0.1, 0.6, (4, 3)), rng.uniform(0, 7, (4, 3)), rng.uniform(0.7, 1)
    cameras = []
    for frame in range(frames):
        shake = (np.sin(rates * frame + phases) - np.sin(phases)).mean(1)
        position = first.position + walk * frame / max(frames - 1, 1) + (0, 0.004 * distance * shake[3], 0)
        pitch, yaw = attention * (_bearing(position) - _bearing(first.position)) + shake[:2] * 150 / max(
            first.focal, 300
        )
        cameras.append(Camera(first.size, first.focal, position, first.pitch + pitch, yaw, 0.7 * shake[2]))
    return cameras


def _bearing(position: np.ndarray) -> np.ndarray:
    """The pitch and yaw that look at the origin."""
    x, y, z = position
    return np.degrees([np.arctan2(y, np.hypot(x, z)), np.arctan2(x, z)])
