"""The literal warp: the reference's own pixels, moved to where the motion puts them."""

from __future__ import annotations

from collections.abc import Sequence

import cv2
import numpy as np

from ..geometry import UNIT_SQUARE, Rect, project, scale_and_shift
from ..imaging.alpha import over, without_overshoot
from ..imaging.resize import warped
from ..motion.mls import mls_warp
from ..motion.placement import Placement
from ..scene.asset import DOUBLED_BORDER, Asset
from ..scene.scene import SceneObject

BEND_CELLS = 64  # along the longer side of the area that is drawn
_SEARCH_CELLS = 24
_FRAME = np.eye(3)
_LARGEST_DOUBLED = 1000  # pixels shown; a larger texture would take too much memory
_TO_OPENCV = scale_and_shift(1, 1, -0.5, -0.5)  # OpenCV puts pixel centres on whole numbers
_FROM_OPENCV = np.linalg.inv(_TO_OPENCV)


def outline(placement: Placement, frame: int) -> np.ndarray:
    """[4, 2] frame pixels: a quadrilateral that holds the object, bent or not."""
    if not placement.is_bent(frame):
        return project(placement.to_frame[frame], UNIT_SQUARE)
    held, moved = placement.pin_points, placement.pin_targets[frame]
    reach = mls_warp(_grid(np.zeros(2), np.ones(2), 6), held, moved, placement.aspect).reshape(-1, 2)
    # Drawing bends backwards, which is not quite the inverse of bending forwards: search around the estimate.
    low, high = reach.min(0), reach.max(0)
    pad = (high - low) * 0.3
    grid = _grid(low - pad, high + pad, _SEARCH_CELLS)
    covered = grid[(np.abs(mls_warp(grid, moved, held, placement.aspect) - 0.5) <= 0.5).all(-1)]
    found = np.concatenate([covered, reach])
    cell = (high - low + 2 * pad) / _SEARCH_CELLS
    low, high = found.min(0) - cell, found.max(0) + cell
    return project(placement.to_frame[frame], low + UNIT_SQUARE * (high - low))


def footprint(reference: Asset, placement: Placement, frame: int) -> Rect:
    """The frame pixels that the warp may touch."""
    corners = outline(placement, frame)
    enlargement = max(np.divide(_shown_size(corners), reference.size))
    return Rect.around(corners, 1 + 2 * max(enlargement, 1))


def warp(reference: Asset, placement: Placement, frame: int, area: Rect, to_picture: np.ndarray = _FRAME) -> np.ndarray:
    """The object as premultiplied RGBA [H, W, 4] over `area` of the frame, or of another picture. Encoded."""
    to_area = scale_and_shift(1, 1, -area.left, -area.top) @ to_picture @ placement.to_frame[frame]
    shown = _shown_size(project(to_area, UNIT_SQUARE))
    texture = reference.reduced(*shown)
    to_texture = _TO_OPENCV @ scale_and_shift(texture.shape[1], texture.shape[0])
    # Linear sampling of a texture that was doubled by a cubic gives the cubic's picture in a sixth of the time.
    is_doubled = max(shown) <= _LARGEST_DOUBLED and max(np.divide(shown, reference.size)) <= 2
    if is_doubled:
        texture = reference.doubled(texture)
        to_texture = scale_and_shift(2, 2, DOUBLED_BORDER, DOUBLED_BORDER) @ to_texture
    method, from_area = cv2.INTER_LINEAR if is_doubled else cv2.INTER_CUBIC, np.linalg.inv(to_area)
    if placement.is_bent(frame):
        layer = cv2.remap(texture, _bent_lookup(placement, frame, from_area, to_texture, area), None, method)
    else:
        layer = warped(texture, to_texture @ from_area @ _FROM_OPENCV, area.size, method)
    return layer if is_doubled else without_overshoot(layer)


def stacked_warp(objects: Sequence[SceneObject], frame: int, area: Rect, to_picture: np.ndarray = _FRAME) -> np.ndarray:
    """Every object as its picture shows it, moved into place, in one layer."""
    layer = np.zeros((area.height, area.width, 4), np.float32)
    for item in objects:
        if item.placement.active[frame]:
            layer = over(warp(item.asset, item.placement, frame, area, to_picture), layer)
    return layer


def _shown_size(corners: np.ndarray) -> tuple[float, float]:
    top, right, bottom, left = np.linalg.norm(np.roll(corners, -1, 0) - corners, axis=1)
    return (top + bottom) / 2, (left + right) / 2


def _grid(low: np.ndarray, high: np.ndarray, cells: int) -> np.ndarray:
    return np.stack(np.meshgrid(*np.linspace(low, high, cells + 1).T), -1)


def _bent_lookup(
    placement: Placement, frame: int, from_area: np.ndarray, to_texture: np.ndarray, area: Rect
) -> np.ndarray:
    """[H, W, 2]: where in the texture each pixel comes from, solved on a coarse grid."""
    cell = max(-(-max(area.size) // BEND_CELLS), 2)
    # One spare cell all round, as resizing flattens the field past the outermost samples.
    xs, ys = ((np.arange(-1, -(-side // cell) + 1) + 0.5) * cell for side in area.size)
    uvs = project(from_area, np.stack(np.meshgrid(xs, ys), -1))
    sources = mls_warp(uvs, placement.pin_targets[frame], placement.pin_points, placement.aspect)
    coarse = project(to_texture, sources).astype(np.float32)
    fine = cv2.resize(coarse, None, fx=cell, fy=cell, interpolation=cv2.INTER_LINEAR)
    return np.ascontiguousarray(fine[cell : cell + area.height, cell : cell + area.width])
