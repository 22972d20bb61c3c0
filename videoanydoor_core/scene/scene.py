"""A shot as the analysis hands it to the render."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np

from ..motion.placement import Placement
from .asset import Asset
from .daylight import Daylight
from .ground import Ground
from .mattes import CleanPlate, Fitting, Matte
from .optics import Optics
from .settings import Grade, MatchSettings


@dataclass(frozen=True, eq=False)
class SceneObject:
    """One object as the job asks for it."""

    asset: Asset
    placement: Placement
    match: MatchSettings
    grades: tuple[Grade, ...] = ()
    fitting: Fitting | None = None
    stance: Literal["stands", "flies", "worn", "lies"] = "stands"  # what lies is on a surface, or fitted to one
    waterline: float = 0  # the share of its height that is under water
    cover: Matte | None = None  # 1 where the footage is nearer than this object

    @cached_property
    def bases(self) -> np.ndarray:
        """[T, 2] frame pixels: where it meets the ground or the water, or would if it were not lifted."""
        return self.placement.bases(self.waterline)

    @cached_property
    def lifts(self) -> np.ndarray:
        """[T, 2] frame pixels from there to where it is drawn."""
        return np.zeros_like(self.bases) if self.placement.lift is None else self.placement.lift

    @property
    def takes_shading(self) -> bool:
        """A logo, a garment or a face has the form of what it lies on, and what flies has no ground to shade it."""
        return self.stance == "stands" and bool(self.match.shadow or (self.match.local_light and self.match.light))

    @property
    def needs_ground(self) -> bool:
        return self.stance == "stands" and any((self.match.shadow, self.match.reflection, self.match.local_light))


@dataclass(frozen=True)
class LocalLight:
    """At the place of an object that stands."""

    grounded: np.ndarray  # [T]: 0 where it is against the sky, and has nothing to cast a shadow on
    shade: np.ndarray | None = None  # [T, rows, columns] over the upright box around it: 1 in shade


@dataclass(frozen=True)
class PlateAnalysis:
    """What the plate calls for at one object's place, at that object's strengths."""

    light: np.ndarray | None = None  # [T, 3, 4] colour matrices, for encoded values
    optics: Optics = field(default_factory=Optics)
    surface_gain: np.ndarray | None = None  # [T, 3]: how the light on the surface beneath changes
    local_light: LocalLight | None = None


@dataclass(frozen=True, eq=False)
class Scene:
    objects: tuple[SceneObject, ...]  # back to front
    analyses: tuple[PlateAnalysis, ...]  # measured, one for each object
    cuts: tuple[int, ...] = ()  # measured, over the frames that have an object
    holdout: Matte | None = None  # supplied: 1 where the footage stays in front
    clean_plate: CleanPlate | None = None  # measured from the job's removals, or supplied
    ground: Ground | None = None  # None if nothing needs it
    daylight: Sequence[Daylight] = ()  # [T], wherever there is a ground
