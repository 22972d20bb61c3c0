"""The scene's depth, from a sensor or a geometry model."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..errors import InputError

_SHAPE_SLACK = 0.04  # models round each side to their patch size


@dataclass(frozen=True, eq=False)
class Geometry:
    """Depth along the camera's axis, in any unit and at any size. One map serves every frame."""

    read: Callable[[int], np.ndarray]  # a map [H, W] by its number: infinite for the sky, and 0 or NaN in a hole
    count: int
    lens: np.ndarray | None = None  # [3, 3] camera coordinates to shares of the frame's width and height
    source: str = "The geometry"

    def nearness(self, frame: int) -> np.ndarray:
        """1 / depth, float32 [H, W], which is linear across a plane. It is 0 for the sky, and NaN in a hole."""
        depth = np.asarray(self.read(frame if self.count > 1 else 0), np.float32)
        return np.divide(1, depth, out=np.full_like(depth, np.nan), where=depth > 1e-12)

    def check(self, size: tuple[int, int], frame_count: int) -> None:
        """Refuse the geometry of another clip."""
        if self.count not in (1, frame_count):
            raise InputError(
                f"{self.source} has {self.count} depth maps but the clip has {frame_count} frames. "
                "Give one, or one for each frame."
            )
        height, width = (first := self.nearness(0)).shape
        if abs(np.log(width / height * size[1] / size[0])) > _SHAPE_SLACK:
            raise InputError(
                f"{self.source} is {width}x{height}, which is not the shape of the {size[0]}x{size[1]} clip. "
                "Make it from the same frames, uncropped."
            )
        if not (first > 0).any():
            raise InputError(f"{self.source} holds no depth. Give distances from the camera, above 0.")
