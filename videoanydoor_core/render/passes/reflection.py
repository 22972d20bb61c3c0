"""An object's mirror image in the ground."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from ...geometry import Rect
from ...imaging.alpha import over, scaled
from ...imaging.filters import blur, smoothstep
from ...scene.footing import Footing
from ...scene.ground import Ground
from ..layers import Layers
from ..water import ripples
from .objects import ObjectPass

_STEEPEST_BASE = 1.0  # depth over width; a lower edge that recedes faster is off the ground
_HEAD_ON, _GRAZING = 0.22, 0.55  # the share of the object's light that is mirrored
_HIDDEN = 1.5  # it takes away more of the ground's light than that, since it hides the sky's own reflection
_FADE = 1.2  # heights
_SWAY = 0.07  # sizes, for the ripple of a doubling of light
_SMOOTH, _ROUGH = 0.015, 0.12  # sigma at the far end, in heights
_SPILL = 0.25  # sizes


@dataclass(frozen=True)
class ReflectionPass:
    """Each column is mirrored about the row where it meets the ground. It runs after the object's own pass."""

    caster: ObjectPass
    ground: Ground

    def bounds(self, frame: int) -> Rect | None:
        local, placement = self.caster.analysis.local_light, self.caster.object.placement
        if (area := self.caster.bounds(frame)) is None or local is None or not local.grounded[frame]:
            return None
        spill, drop = int(_SPILL * placement.sizes[frame]), int(max(-2 * self.caster.object.lifts[frame][1], 0))
        top = area.top + area.height // 3
        area = Rect(area.left - spill, top, area.right + spill, area.bottom + area.height + drop)
        return None if (shown := area.intersect(self.caster.frame_area)).is_empty else shown

    def draw(self, layers: Layers) -> None:
        item, index, local = self.caster.object, layers.index, self.caster.analysis.local_light
        if (area := self.bounds(index)) is None or item.placement.number not in layers.objects or local is None:
            return
        (own, layer), size = layers.objects[item.placement.number], item.placement.sizes[index]
        rise = np.sin(Footing.under(item, self.ground, index).depression)
        contact = own.top + _contact_rows(cv2.extractChannel(layer, 3), _STEEPEST_BASE * rise, size)
        contact -= item.lifts[index][1]
        columns, rows = (np.arange(*ends, dtype=np.float32) + 0.5 for ends in (area[::2], area[1::2]))
        contact = np.interp(columns, own.left + np.arange(own.width) + 0.5, contact).astype(np.float32)
        depth = (rows[:, None] - contact) / np.float32(own.height)
        waves, roughness = ripples(layers.plate[area.within(layers.area).slices], size)
        sway = waves * np.float32(_SWAY * size) * (smoothstep(depth, 0, 0.15) + depth.clip(0, 1))
        lookup = columns + sway - (own.left + 0.5), 2 * contact - rows[:, None] + sway - (own.top + 0.5)
        mirrored = cv2.remap(layer, *lookup, cv2.INTER_LINEAR)
        sigma = own.height * (_SMOOTH + roughness * (_ROUGH - _SMOOTH))
        near, far = blur(mirrored, sigma / 6), blur(mirrored, sigma)
        mirrored = near + scaled(far - near, np.sqrt(depth.clip(0, 1)))
        # Schlick's approximation, with a surface that is always a little wet.
        share = item.match.reflection * local.grounded[index] * (_HEAD_ON + (_GRAZING - _HEAD_ON) * (1 - rise) ** 5)
        fade = (
            np.exp(-depth.clip(0) / np.float32(_FADE)) * smoothstep(depth, -0.03, 0) * smoothstep(-depth, -1.05, -0.8)
        )
        mirrored = scaled(mirrored, fade) * np.array([share, share, share, min(_HIDDEN * share, 1)], np.float32)
        whole = np.zeros((layers.area.height, layers.area.width, 4), np.float32)
        whole[area.within(layers.area).slices] = self.caster.uncovered(mirrored, 0, index, area)
        layers.reflection = whole if layers.reflection is None else over(whole, layers.reflection)


def _contact_rows(alpha: np.ndarray, slope: float, size: float) -> np.ndarray:
    """[W]: the lower outline, wherever that is no steeper than `slope`, and bridged at that slope elsewhere."""
    lowest = np.maximum.accumulate(smoothstep(alpha[::-1] / max(alpha.max(), 1e-3), 0.1, 0.7), axis=0).sum(0)
    ramp = slope * np.arange(len(lowest))
    from_left, from_right = np.maximum.accumulate(lowest + ramp), np.maximum.accumulate((lowest - ramp)[::-1])[::-1]
    return blur(np.maximum(from_left - ramp, from_right + ramp)[None].astype(np.float32), 0.01 * size)[0]
