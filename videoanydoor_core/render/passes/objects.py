"""One object, as the scene's light and the camera would have shown it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

import cv2
import numpy as np

from ...geometry import Rect
from ...imaging.alpha import clamped, encoded_layer, linear_layer, scaled
from ...scene.daylight import Daylight
from ...scene.mattes import Matte
from ...scene.scene import PlateAnalysis, SceneObject
from ..grade import graded
from ..layers import Element, Layers
from ..local_light import add_light_wrap, in_shade
from ..optics import as_filmed, blur_reach, with_grain
from ..surface import with_surface_shading
from ..warp import footprint, warp
from ..water import above_water

_FAINTEST_SHADE = 0.002


@dataclass(frozen=True)
class ObjectPass:
    object: SceneObject
    analysis: PlateAnalysis
    frame_area: Rect
    holdout: Matte | None = None  # what it covers is not the surface that the object lies on
    daylight: Sequence[Daylight] = ()
    _bounds: dict[int, Rect | None] = field(default_factory=dict, repr=False)

    def bounds(self, frame: int) -> Rect | None:
        if frame not in self._bounds:
            self._bounds[frame] = self._footprint(frame)
        return self._bounds[frame]

    def _footprint(self, frame: int) -> Rect | None:
        item, placement = self.object, self.object.placement
        if not placement.active[frame]:
            return None
        area = footprint(item.asset, placement, frame)
        if item.fitting and (fitted := item.fitting.area(frame)):
            area = Rect.union([area, fitted])
        pad = blur_reach(placement, frame, self.analysis.optics)
        # Blur and reflections come from outside the frame too.
        outside = min(2 * pad + bool(item.match.reflection) * placement.sizes[frame], max(self.frame_area.size))
        area = area.grown(pad).intersect(self.frame_area.grown(outside))
        return None if area.is_empty else area

    def draw(self, layers: Layers) -> None:
        item, analysis, index = self.object, self.analysis, layers.index
        if (area := self.bounds(index)) is None:
            return
        layer = as_filmed(partial(self._lit, index, area), area, item.placement, index, analysis.optics)
        shown = area.intersect(self.frame_area)
        if (item.fitting or analysis.surface_gain is not None) and not shown.is_empty:
            part = shown.within(area).slices
            layer[part] = linear_layer(self._on_surface(encoded_layer(layer[part]), layers, shown))
        layer = self._in_local_light(layer, layers, area, shown)
        layer = with_grain(graded(layer, item.grades), analysis.optics, index)
        layers.objects[item.placement.number] = Element(area, self.uncovered(layer, 0, index, area))

    def uncovered(self, pixels: np.ndarray, nothing: float, frame: int, area: Rect) -> np.ndarray:
        """`pixels` [H, W, C] over `area`, set to `nothing` where the footage is nearer than this object."""
        if self.object.cover is None:
            return pixels
        cover = np.zeros(pixels.shape[:2], np.float32)
        if not (shown := area.intersect(self.frame_area)).is_empty:
            cover[shown.within(area).slices] = self.object.cover[frame][shown.slices]
        return pixels + scaled(nothing - pixels, cover)

    def _in_local_light(self, layer: np.ndarray, layers: Layers, area: Rect, shown: Rect) -> np.ndarray:
        item, index, local = self.object, layers.index, self.analysis.local_light
        strength = item.match.local_light * min(item.match.light, 1) * (item.stance != "lies")
        if strength and local and local.shade is not None and local.shade[index].max() > _FAINTEST_SHADE:
            kept = self.daylight[index].kept
            layer = in_shade(layer, area, item.placement.corners[index], local.shade[index], kept, strength)
        if (strength or item.waterline) and not shown.is_empty:
            part, plate = shown.within(area).slices, layers.plate[shown.within(layers.area).slices]
            if strength:
                add_light_wrap(layer[part], plate, item.placement.sizes[index], strength)
            layer[part] = above_water(layer[part], item, index, shown, np.eye(3), plate)
        return layer

    def _lit(self, index: int, area: Rect, shift: np.ndarray) -> np.ndarray:
        layer, light = warp(self.object.asset, self.object.placement, index, area, shift), self.analysis.light
        if light is not None:
            layer = clamped(cv2.transform(layer, np.vstack([light[index], [0, 0, 0, 1]]).astype(np.float32)))
        return linear_layer(layer)

    def _on_surface(self, layer: np.ndarray, layers: Layers, area: Rect) -> np.ndarray:
        """Fittings and shading compare the object with the footage beneath it, so they work on encoded values."""
        item, index, beneath = self.object, layers.index, layers.frame.read(area)
        if item.fitting:
            layer = item.fitting.fitted(layer, beneath, index, area)
        if self.analysis.surface_gain is None:
            return layer
        layer[..., :3] *= self.analysis.surface_gain[index]
        clear = None if self.holdout is None else 1 - self.holdout[index][area.slices]
        return with_surface_shading(layer, beneath, clear, item.placement.sizes[index], item.match.surface)
