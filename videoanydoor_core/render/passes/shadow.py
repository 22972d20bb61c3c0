"""The contact shadow."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from ...geometry import Rect
from ...imaging.filters import blur
from ...scene.scene import SceneObject
from ..layers import Layers
from .objects import ObjectPass

_DEPTH = 0.6  # of the encoded value, at strength 1
_GAMMA = 2.2
_REACH = 0.16  # of the object's size


@dataclass(frozen=True)
class ShadowPass:
    """Darkens the ground under one object. It runs after that object's pass, whose alpha it reads."""

    caster: ObjectPass

    @property
    def _object(self) -> SceneObject:
        return self.caster.object

    def bounds(self, frame: int) -> Rect | None:
        area = self.caster.bounds(frame)
        return area and area.grown(_REACH * self._object.placement.sizes[frame])

    def draw(self, layers: Layers) -> None:
        placement, area = self._object.placement, self.bounds(layers.index)
        if area is None or placement.number not in layers.objects:
            return
        alpha = layers.objects[placement.number].over_area(area)[..., 3]
        lost = contact_shadow(alpha, placement.sizes[layers.index], self._object.match.shadow)
        layers.darken(area, cv2.merge([(1 - lost) ** np.float32(_GAMMA)] * 3))


def contact_shadow(alpha: np.ndarray, size: float, strength: float) -> np.ndarray:
    """[H, W]: the share of its encoded value that the ground loses, under an object of `size` pixels."""
    rows = alpha.max(1)
    if rows.sum() < 1:
        return np.zeros_like(alpha)
    # The ground line, to a fraction of a pixel: each row counts by how solid the object is at or below it.
    solid = rows / np.maximum(cv2.dilate(rows[None], np.ones((1, 7), np.uint8))[0], 0.5)
    ground = np.maximum.accumulate(solid[::-1]).sum()
    height = ground - (np.arange(len(rows), dtype=np.float32) + 0.5)
    above = np.maximum(height, 0) / size
    # A dark seam hugs whatever is near the ground, and a wide pool lies under the body.
    drop = np.array([[1, 0, 0], [0, 1, 0.012 * size]])
    seam = blur(
        cv2.warpAffine(alpha * np.exp(-((above / 0.11) ** 2), dtype=np.float32)[:, None], drop, alpha.shape[::-1]),
        0.014 * size,
    )
    nearness = np.exp(-above / 0.25) * (height + 1).clip(0, 1)
    cover = blur((nearness @ alpha / nearness.sum())[None].astype(np.float32), 0.045 * size)[0]
    pool = np.outer(np.exp(-0.5 * ((height / size - 0.03) / 0.045) ** 2), np.sqrt(cover.clip(0)))
    shadow = 1 - (1 - 0.9 * seam) * (1 - 0.7 * pool)
    return (np.maximum(shadow - 0.03, 0) * _DEPTH * strength).clip(0, 0.9).astype(np.float32)
