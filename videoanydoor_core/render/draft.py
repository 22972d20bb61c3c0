"""The draft: a list of passes, drawn over a clip."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

from ..geometry import Rect
from ..media.clips import Clip
from ..media.frames import Frame
from ..parallel import in_parallel
from ..scene.scene import Scene
from .layers import Layers, Merged
from .passes.objects import ObjectPass
from .passes.plate import CleanPlatePass, HoldoutPass
from .passes.reflection import ReflectionPass
from .passes.shadow import ShadowPass
from .passes.worn import WornShadowPass

Rendered = Iterator[tuple[Frame, Merged | None]]


class Pass(Protocol):
    def bounds(self, frame: int) -> Rect | None:
        """The pixels that it may change. They may pass the frame's edges."""

    def draw(self, layers: Layers) -> None:
        """Add its part to `layers`, whose area holds all of its bounds that are on the frame. Runs on any thread."""


def passes_for(scene: Scene, size: tuple[int, int]) -> list[Pass]:
    """In the order in which they draw. The order of the merge is Layers' own."""
    passes: list[Pass] = [] if scene.holdout is None else [HoldoutPass(scene.holdout)]
    if scene.clean_plate is not None:
        passes.append(CleanPlatePass(scene.clean_plate))
    for item, analysis in zip(scene.objects, scene.analyses):
        drawn = ObjectPass(item, analysis, Rect(0, 0, *size), scene.holdout, scene.daylight)
        passes.append(drawn)
        if item.stance == "worn" and item.match.shadow:
            passes.append(WornShadowPass(drawn))
        if item.stance == "stands" and scene.ground:
            if item.match.shadow:
                passes.append(ShadowPass(drawn, scene.ground, scene.daylight))
            if item.match.reflection:
                passes.append(ReflectionPass(drawn, scene.ground))
    return passes


@dataclass(frozen=True, eq=False)
class Draft:
    clip: Clip
    scene: Scene
    passes: Sequence[Pass]

    @property
    def frame_area(self) -> Rect:
        return Rect(0, 0, *self.clip.size)

    def bounds(self, frame: int) -> Rect | None:
        """The union of the passes' bounds, on the frame. The crop and the edit mask follow from it."""
        declared = (each.bounds(frame) for each in self.passes)
        areas = [area.intersect(self.frame_area) for area in declared if area]
        areas = [area for area in areas if not area.is_empty]
        return Rect.union(areas) if areas else None

    def layers(self, index: int, frame: Frame, area: Rect) -> Layers:
        layers = Layers(index, frame, area)
        for each in self.passes:
            each.draw(layers)
        return layers

    def frames(self) -> Rendered:
        """Each frame of the clip, with its patch."""
        return in_parallel(self.rendered, enumerate(self.clip.frames()))

    def rendered(self, index: int, frame: Frame) -> tuple[Frame, Merged | None]:
        area = self.bounds(index)
        return frame, area and self.layers(index, frame, area).merged()
