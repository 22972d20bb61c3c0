"""The passes that bring in the footage's own mattes."""

from __future__ import annotations

from dataclasses import dataclass

from ...geometry import Rect
from ...imaging.alpha import premultiplied
from ...imaging.transfer import to_linear
from ...scene.mattes import CleanPlate, Matte
from ..layers import Element, Layers


@dataclass(frozen=True)
class CleanPlatePass:
    plate: CleanPlate

    def bounds(self, frame: int) -> Rect | None:
        return self.plate.area(frame)

    def draw(self, layers: Layers) -> None:
        if fill := self.plate.fill(layers.index):
            layers.fill = Element(fill.area, premultiplied(to_linear(fill.pixels), fill.mask))


@dataclass(frozen=True)
class HoldoutPass:
    """It only takes away from what other passes draw, so it has no bounds of its own."""

    matte: Matte

    def bounds(self, frame: int) -> Rect | None:
        return None

    def draw(self, layers: Layers) -> None:
        layers.holdout = self.matte[layers.index][layers.area.slices]
