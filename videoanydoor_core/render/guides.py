"""The draft's geometry as planes for a model: each object's place, form and sun."""

from __future__ import annotations

import cv2
import numpy as np

from ..geometry import Rect, project, scale_and_shift
from ..motion.mls import mls_warp
from ..scene.asset import CENTRED_MARGIN
from ..scene.footing import Footing
from ..scene.scene import Scene, SceneObject
from .region import Region
from .warp import warp

_ROUNDNESS = (0.04, 0.12)  # sizes: the blurs whose slopes stand in for a surface's
_FARTHEST = 3  # sizes


def geometry(region: Region, index: int, reference_of: list[int]) -> np.ndarray:
    """[h, w, 14] on the crop's cells, each for its nearest object. networks/warper.py reads the first three.

    Those are a lookup into the centred references, laid side by side from -1 to 1, and -1 where one is mirrored.
    """
    crop, frame = region.crop, int(region.crop.frames[index])
    to_cells = scale_and_shift(*np.divide(crop.cells, crop.size)) @ crop.to_crop(index)
    centres = np.stack(np.meshgrid(*(np.arange(side) + 0.5 for side in crop.cells)), -1)
    pixels, count = project(np.linalg.inv(to_cells), centres), max(reference_of) + 1
    planes, nearest = np.zeros((*centres.shape[:2], 14), np.float32), np.full(centres.shape[:2], np.inf)
    for item, reference in zip(region.subjects, reference_of):
        if item.placement.active[frame]:
            alpha = cv2.extractChannel(warp(item.asset, item.placement, frame, Rect(0, 0, *crop.cells), to_cells), 3)
            size = item.placement.sizes[frame]
            offsets = ((pixels - item.bases[frame]) / size).clip(-_FARTHEST, _FARTHEST)
            across, down, mirror = _lookup(item, frame, pixels)
            light = _light(region.draft.scene, item, frame, _normals(alpha, size * to_cells[0, 0]))
            own = [(across + 1 + 2 * reference) / count - 1, down, mirror, *cv2.split(offsets), *light]
            distances = np.where(alpha > 0.5, 0, np.linalg.norm(offsets, axis=-1))
            planes[distances <= nearest] = np.dstack(np.broadcast_arrays(*own))[distances <= nearest]
            nearest = np.minimum(nearest, distances)
    return planes


def _lookup(item: SceneObject, frame: int, pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    placement = item.placement
    uvs = project(np.linalg.inv(placement.to_frame[frame]), pixels).clip(-1, 2)
    if placement.is_bent(frame):
        uvs = mls_warp(uvs, placement.pin_targets[frame], placement.pin_points, placement.aspect)
    across, down = cv2.split(((2 * uvs - 1) * item.asset.size / max(item.asset.size) / CENTRED_MARGIN).clip(-1, 1))
    corners = placement.corners[frame]
    return across, down, np.sign(np.linalg.det(corners[[1, 3]] - corners[0]))


def _normals(alpha: np.ndarray, size: float) -> np.ndarray:
    """[h, w, 3] in camera coordinates, for the outline blown up like a cushion."""
    sigmas = np.maximum(np.multiply(_ROUNDNESS, size), 0.5)
    height = sum(sigma * cv2.GaussianBlur(alpha, (0, 0), sigma, borderType=cv2.BORDER_CONSTANT) for sigma in sigmas)
    across, down = (cv2.Sobel(height, -1, x, 1 - x, scale=-1.25 / 8) for x in (1, 0))
    return np.dstack([across, down, -np.sqrt((1 - across**2 - down**2).clip(0))]) * alpha[..., None]


def _light(scene: Scene, item: SceneObject, frame: int, normals: np.ndarray) -> list[np.ndarray | float]:
    """Its normals, how steeply it is seen, the way to the sun if that is known, and its own sun and shade."""
    rise, towards, shade = 0.0, np.zeros(3), 0.0
    if scene.ground:
        rise = np.sin(Footing.under(item, scene.ground, frame).depression)
        if sun := scene.daylight[frame].sun:
            azimuth, elevation = np.radians([sun.azimuth, sun.elevation])
            level = np.cos(elevation)
            towards = scene.ground.axes[frame] @ (np.sin(azimuth) * level, -np.cos(azimuth) * level, np.sin(elevation))
    local = scene.analyses[scene.objects.index(item)].local_light
    if local and local.shade is not None:
        shade = local.shade[frame].mean()
    return [normals[..., 0], normals[..., 1], 2 * rise, *towards, towards.any(), (normals @ towards).clip(0), shade]
