"""What stays in front of the objects, what is taken out behind them, and what trims them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import reduce
from typing import TYPE_CHECKING, ClassVar, Protocol

import numpy as np

if TYPE_CHECKING:
    from ..geometry import Rect
    from ..media.frames import Patch
    from ..media.masks import Masks


class Matte(Protocol):
    def __getitem__(self, frame: int) -> np.ndarray:
        """[H, W] float32 over the whole frame."""


@dataclass(frozen=True)
class _Union:
    mattes: Sequence[Matte]

    def __getitem__(self, frame: int) -> np.ndarray:
        return reduce(np.maximum, (matte[frame] for matte in self.mattes))


def union(mattes: Sequence[Matte]) -> Matte | None:
    return _Union(mattes) if mattes else None


class CleanPlate(Protocol):
    """The footage with something taken out."""

    @property
    def invented(self) -> float:
        """The share of the fill that no frame showed."""

    def area(self, frame: int) -> Rect | None:
        """The pixels that its fill changes."""

    def fill(self, frame: int) -> Patch | None:
        """The background over `area(frame)`, and in `mask` how much of it replaces the source."""


@dataclass(frozen=True, eq=False)
class Removal:
    """A request to take something out of the footage."""

    masks: Masks
    margins: np.ndarray  # [T] pixels past the masks
    size: float  # the side of a square with its usual area
    # The plate last made with it, by what else that depended on. A second run with other settings reuses it.
    plates: dict[tuple[object, ...], CleanPlate] = field(default_factory=dict, repr=False)


class Fitting(Protocol):
    """Tailors an object to what it lies on, as a garment to a body."""

    match: ClassVar[Mapping[str, float]]  # the MatchSettings in which such an object differs by default

    def area(self, frame: int) -> Rect | None:
        """The pixels that the fitted object may cover beyond its own."""

    def fitted(self, layer: np.ndarray, source: np.ndarray, frame: int, area: Rect) -> np.ndarray:
        """The object's premultiplied RGBA `layer` as it lies on the RGB `source`. Both are encoded, over `area`."""
