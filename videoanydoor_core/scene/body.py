"""A body for an outline: a stack of level discs, the largest that fit inside it as the camera sees them.

That is the medial axis of the outline, stretched until a level disc is round. It is exact for whatever is turned on a
lathe, such as a can, a ball or a plate.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from ..geometry import Rect, project, scale_and_shift
from ..imaging.filters import depth_inside
from .footing import Footing

CELLS = 80  # along the outline's longer side
_FLATTEST_DISC = 0.15  # its height over its width in the picture
_DEEPEST = 1.1  # a disc's radius over the outline's half thickness nearby; a car is not as deep as it is long
_NEARBY = 0.6  # of the outline's longer side
_ON_AXIS = 0.9  # the slope of the distance transform, which is 1 away from the medial axis
_STEEPEST_BASE = 1.7  # depth over width; a lower edge that recedes faster is off the ground
_TOUCHING = 0.015  # sizes
_NEAREST = 0.1  # of the base's distance
_SPAN = 0.3  # sizes to either side, over which a foot decides the depth of what is above it

# The thing's alpha [H, W] over an area of the picture that a homography makes of the frame.
Silhouette = Callable[[Rect, np.ndarray], np.ndarray]


@dataclass(frozen=True, eq=False)
class Body:
    """In a Footing's coordinates."""

    centres: np.ndarray  # [N, 3]
    radii: np.ndarray  # [N]
    thickness: float  # of each disc

    @classmethod
    def of(cls, silhouette: Silhouette, outline: np.ndarray, footing: Footing, cells: int = CELLS) -> Body | None:
        """`outline` [N, 2] holds the silhouette, in frame pixels. None if nothing of it is solid."""
        seen = project(footing.to_view, outline)
        scale = cells / np.ptp(seen, axis=0).max()
        to_cells = scale_and_shift(scale, scale, *(1 - scale * seen.min(0)))
        area = Rect(0, 0, *(np.ceil(np.ptp(seen, axis=0) * scale).astype(int) + 2).tolist())
        flatness = max(np.sin(footing.depression), _FLATTEST_DISC)
        places, radii = _discs(silhouette(area, to_cells @ footing.to_view), flatness)
        if not len(radii):
            return None
        places, radii = project(np.linalg.inv(to_cells), places), radii / scale
        rays = footing.rays(places)
        depths = _depths(places, radii, flatness, footing)
        # Along each ray to its depth, or to the ground if that comes first.
        reach = np.minimum((depths - footing.camera[1]) / np.maximum(rays[:, 1], 1e-3), _to_ground(rays, footing))
        reach = np.maximum(reach, _NEAREST)
        return cls(footing.camera + reach[:, None] * rays, radii * reach, 1.5 / scale / np.cos(footing.depression))

    def lifted(self, height: float) -> Body:
        return Body(self.centres + np.array([0, 0, height]), self.radii, self.thickness)


def _discs(alpha: np.ndarray, flatness: float) -> tuple[np.ndarray, np.ndarray]:
    """Centres [N, 2] and radii [N] in pixels of the largest ellipses inside `alpha`, `flatness` as high as wide."""
    height, width = alpha.shape
    level = min(0.4, 0.6 * alpha.max() + 0.05)
    solid = cv2.resize(alpha, (width, round(height / flatness))) > level
    window = np.ones((round(_NEARBY * max(height, width)) | 1,) * 2, np.uint8)
    thickness = cv2.resize(cv2.dilate(depth_inside(alpha > level), window), solid.shape[::-1])
    radii = np.minimum(cv2.distanceTransform(solid.view(np.uint8), cv2.DIST_L2, 5), _DEEPEST * thickness)
    slope = cv2.magnitude(*(cv2.Sobel(radii, -1, x, 1 - x, scale=1 / 8) for x in (1, 0)))
    rows, columns = np.nonzero(solid & (slope < _ON_AXIS))
    found = radii[rows, columns]
    # Large discs overlap so much that one in each cell of a coarser grid is enough.
    stride = 2 ** np.log2(np.maximum(found / 2, 1)).astype(int)
    cell = (rows * flatness / 2).astype(int) * 2 * width + columns // stride * stride + width * (stride > 1)
    order = np.lexsort((-found, cell))
    kept = order[np.unique(cell[order], return_index=True)[1]]
    return np.column_stack([columns[kept] + 0.5, (rows[kept] + 0.5) * height / len(solid)]), found[kept] - 0.3


def _depths(places: np.ndarray, radii: np.ndarray, flatness: float, footing: Footing) -> np.ndarray:
    """[N]: each disc is as far away as those that rest on the ground below it."""
    across, bottoms = np.abs(places[:, :1] - places[:, 0]), places[:, 1] + flatness * radii
    gaps = (bottoms - _STEEPEST_BASE * flatness * across).max(1) - bottoms
    weights = np.exp(-((gaps / _TOUCHING) ** 2)) * radii / (across**2 + _SPAN**2) ** 2
    rays = footing.rays(places)
    return weights @ (footing.camera[1] + _to_ground(rays, footing) * rays[:, 1]) / weights.sum(1)


def _to_ground(rays: np.ndarray, footing: Footing) -> np.ndarray:
    """How far along each ray the ground is; for one near the horizon, half as far again as the base."""
    return footing.camera[2] / np.maximum(-rays[:, 2], footing.camera[2] / 1.5)
