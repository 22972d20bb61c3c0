"""All that the user asked for. The command line, the nodes and the trainer each build a Job."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from .scene.settings import Blend, Grade
from .scene.world import World

if TYPE_CHECKING:
    from .media.clips import Clip
    from .motion.document import Motion
    from .scene.asset import Asset
    from .scene.mattes import CleanPlate, Fitting, Matte, Removal


@dataclass(frozen=True)
class Staging:
    """How objects sit in the clip, beyond where they go. It holds only requests, so their order does not matter."""

    match: Mapping[str, float] = field(default_factory=dict)  # MatchSettings by name; the rest are each object's own
    holdouts: tuple[Matte, ...] = ()
    removals: tuple[Removal, ...] = ()
    clean_plate: CleanPlate | None = None  # in place of one made from `removals`
    fittings: Mapping[str, Fitting] = field(default_factory=dict)  # by the object's name
    grades: tuple[Grade, ...] = ()
    world: World = field(default_factory=World)

    def with_holdout(self, matte: Matte) -> Staging:
        return replace(self, holdouts=(*self.holdouts, matte))


@dataclass(frozen=True, eq=False)
class Job:
    clip: Clip
    references: tuple[Asset, ...]
    motion: Motion
    staging: Staging = field(default_factory=Staging)
    blend: Blend = field(default_factory=Blend)
    seed: int = 0
    shadow_reach: float = 0  # in place of the refiner's own, if it is further
    crop_size: int = 0  # in place of the refiner's own; see CropSpec.size
