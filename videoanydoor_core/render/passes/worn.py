"""The shade that something worn throws on its wearer, as a cap does on the brow."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from ...geometry import Rect, scale_and_shift
from ...imaging.filters import blur, smoothstep
from ...imaging.resize import warped
from ..layers import Layers
from .objects import ObjectPass

_DROP, _SOFTNESS, _INSET = 0.07, 0.04, 0.06  # of the object's size
_DEPTH = 0.65  # of the wearer's light


@dataclass(frozen=True)
class WornShadowPass:
    """It runs after the object's own pass, whose alpha it reads."""

    caster: ObjectPass

    def bounds(self, frame: int) -> Rect | None:
        area, reach = self.caster.bounds(frame), (_DROP + 3 * _SOFTNESS) * self.caster.object.placement.sizes[frame]
        return area and area._replace(bottom=area.bottom + int(np.ceil(reach)))

    def draw(self, layers: Layers) -> None:
        item, area = self.caster.object, self.bounds(layers.index)
        if area is None or item.placement.number not in layers.objects:
            return
        size = item.placement.sizes[layers.index]
        alpha = cv2.extractChannel(layers.objects[item.placement.number].over_area(area), 3)
        # Only straight below it, and short of its sides, is the wearer sure to be.
        below = np.maximum.accumulate(alpha, axis=0)
        inset = smoothstep(cv2.blur(below, (round(4 * _INSET * size) | 1, 1), borderType=cv2.BORDER_CONSTANT), 0.6, 1)
        dropped = blur(warped(alpha, scale_and_shift(1, 1, 0, -_DROP * size), area.size), _SOFTNESS * size)
        kept = (1 - _DEPTH * np.maximum(dropped * inset - 0.01, 0)) ** np.float32(item.match.shadow)
        layers.darken(area, cv2.merge([kept] * 3))
