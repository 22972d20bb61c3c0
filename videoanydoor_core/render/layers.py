"""What one frame's edit is made of, and the merge that turns it into pixels."""

from __future__ import annotations

from collections.abc import Container
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from typing import NamedTuple

import cv2
import numpy as np

from ..geometry import Rect
from ..imaging.alpha import mix, over, scaled
from ..imaging.transfer import to_encoded
from ..media.frames import Frame, Patch


class Element(NamedTuple):
    """Premultiplied RGBA over an area of the frame, which may pass the frame's edges."""

    area: Rect
    pixels: np.ndarray

    def over_area(self, area: Rect) -> np.ndarray:
        """The pixels over another area; clear where the element has none."""
        shared = self.area.intersect(area)
        if shared == area:
            return self.pixels[area.within(self.area).slices]
        pixels = np.zeros((area.height, area.width, 4), np.float32)
        if not shared.is_empty:
            pixels[shared.within(area).slices] = self.pixels[shared.within(self.area).slices]
        return pixels


@dataclass(eq=False)
class Layers:
    """Over `area` of frame `index`, as float32 in linear light. What no pass has drawn is None.

    They merge in this order: plate times shadow, then reflection, objects and paint over that, then the plate again
    wherever the holdout is.
    """

    index: int
    frame: Frame
    area: Rect
    fill: Element | None = None  # the clean plate, over the source
    shadow: np.ndarray | None = None  # [H, W, 3]: the share of its light that the plate keeps
    reflection: np.ndarray | None = None  # [H, W, 4]
    objects: dict[int, Element] = field(default_factory=dict)  # back to front, by their place in the motion
    paint: np.ndarray | None = None  # [H, W, 4]: a model's own pixels
    holdout: np.ndarray | None = None  # [H, W]: 1 where the footage stays in front
    repaint: np.ndarray | None = None  # [H, W]: how much a model was free to change

    @cached_property
    def source(self) -> np.ndarray:
        """[H, W, 3] as the clip holds it: encoded."""
        return self.frame.read(self.area)

    @cached_property
    def plate(self) -> np.ndarray:
        """[H, W, 3]. Read it only after the holdout and the clean plate are drawn."""
        linear = self.frame.light(self.area)
        return linear if self.fill is None else over(self.held_out(self.fill.over_area(self.area)), linear)

    def darken(self, area: Rect, kept: np.ndarray) -> None:
        """Multiply the shadow by `kept` [H, W, 3], which spans `area`."""
        if self.shadow is None:
            self.shadow = np.ones((self.area.height, self.area.width, 3), np.float32)
        if not (shared := area.intersect(self.area)).is_empty:
            self.shadow[shared.within(self.area).slices] *= kept[shared.within(area).slices]

    def held_out(self, layer: np.ndarray) -> np.ndarray:
        return layer if self.holdout is None else scaled(layer, 1 - self.holdout)

    def within(self, area: Rect) -> Layers:
        """Over a part of their area. The two share their objects."""
        if area == self.area:
            return self
        planes = {name: getattr(self, name) for name in ("shadow", "reflection", "paint", "holdout", "repaint")}
        part = area.within(self.area).slices
        return replace(
            self, area=area, **{name: each[part].copy() for name, each in planes.items() if each is not None}
        )

    def stacked_objects(self, numbers: Container[int] | None = None) -> np.ndarray:
        """[H, W, 4]: all the objects as one layer, or those with these `numbers`."""
        shown = (each for number, each in self.objects.items() if numbers is None or number in numbers)
        layers = [element.over_area(self.area) for element in shown]
        stack = layers[0] if layers else np.zeros((self.area.height, self.area.width, 4), np.float32)
        for layer in layers[1:]:
            stack = over(layer, stack)
        return stack

    def ground(self) -> np.ndarray:
        """[H, W, 3]: all that lies under the objects."""
        shaded = self.plate if self.shadow is None else self.plate * self.shadow
        return shaded if self.reflection is None else over(self.reflection, shaded)

    def with_holdout(self, picture: np.ndarray) -> np.ndarray:
        return picture if self.holdout is None else mix(picture, self.plate, self.holdout)

    def merged(self) -> Merged:
        """The frame's new pixels. Outside the edit mask they are the source's own, never converted."""
        picture, mask = self.ground(), self._shadow_mask()
        picture = picture.copy() if picture is self.plate else picture
        for element in self.objects.values():  # each over its own area, which is far smaller than its shadow's
            if not (shared := element.area.intersect(self.area)).is_empty:
                part, layer = shared.within(self.area).slices, element.over_area(shared)
                picture[part] = over(layer, picture[part])
                mask[part] += (1 - mask[part]) * cv2.extractChannel(layer, 3)
        if self.paint is not None:
            picture = over(self.paint, picture)
        mask, pixels = self._edit_mask(mask), self.source.copy()
        cv2.copyTo(to_encoded(self.with_holdout(picture)), (mask > 0).view(np.uint8), pixels)
        return Merged(self.area, pixels, mask, self)

    def _shadow_mask(self) -> np.ndarray:
        if self.shadow is None:
            return np.zeros((self.area.height, self.area.width), np.float32)
        return 1 - reduce(cv2.min, cv2.split(self.shadow)).clip(0, 1)

    def _edit_mask(self, mask: np.ndarray) -> np.ndarray:
        """From that of the objects and their shadows."""
        for layer in (self.fill and self.fill.over_area(self.area), self.reflection, self.paint):
            if layer is not None:
                mask = np.maximum(mask, cv2.extractChannel(layer, 3))
        if self.repaint is not None:
            mask = np.maximum(mask, self.repaint)
        return (mask if self.holdout is None else mask * (1 - self.holdout)).clip(0, 1)


@dataclass(frozen=True)
class Merged(Patch):
    """A patch, and the layers that it was merged from."""

    layers: Layers
