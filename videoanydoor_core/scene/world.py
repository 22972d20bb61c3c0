"""What the user knows of the place that was filmed. Whatever is left out is measured, or takes a stated default."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from ..errors import InputError
from .settings import require_within

if TYPE_CHECKING:
    from ..media.masks import Masks
    from .geometry import Geometry

OVERCAST: Literal["none"] = "none"
LOWEST_SUN = 2.0  # degrees
FIELDS_OF_VIEW = (2.0, 150.0)  # degrees
FARTHEST_ROW = 1e6
SHUTTER_HELP = "The shutter angle for motion blur, in degrees, in place of the one that the footage shows."
MARK = "[FRAME:]X,Y,X,Y,X,Y"


@dataclass(frozen=True)
class Sun:
    """In degrees. Azimuth 0 is behind the camera on the first frame, and 90 is on its right."""

    azimuth: float
    elevation: float

    def __post_init__(self) -> None:
        require_within("The sun's azimuth", self.azimuth, -360, 360)
        require_within("The sun's elevation", self.elevation, LOWEST_SUN, 90)


@dataclass(frozen=True)
class ShadowMark:
    """One upright thing and its shadow, in pixels of `frame`."""

    base: tuple[float, float]
    top: tuple[float, float]
    tip: tuple[float, float]  # the shadow of `top`
    frame: int = 0


@dataclass(frozen=True)
class World:
    sun: Sun | Literal["none"] | None = None
    horizon: float | None = None  # a pixel row of the first frame, which may lie outside it
    field_of_view: float | None = None  # degrees across the frame's longer side
    geometry: Geometry | None = None
    shadow_mark: ShadowMark | None = None
    casters: tuple[Masks, ...] = ()  # things in the footage whose shadows may show the sun
    shutter: float | None = None  # the shutter angle in degrees

    def __post_init__(self) -> None:
        if self.horizon is not None:
            require_within("horizon", self.horizon, -FARTHEST_ROW, FARTHEST_ROW)
        if self.field_of_view is not None:
            require_within("The field of view", self.field_of_view, *FIELDS_OF_VIEW)
        if self.shutter is not None:
            require_within("The shutter angle", self.shutter, 0, 360)


def parse_sun(text: str) -> Sun | Literal["none"]:
    if text.strip().lower() == OVERCAST:
        return OVERCAST
    try:
        azimuth, elevation = map(float, text.split(","))
    except ValueError:
        raise InputError(f"{text!r} is not AZIMUTH,ELEVATION in degrees, such as 120,35, or none.") from None
    return Sun(azimuth, elevation)


def parse_mark(text: str) -> ShadowMark:
    frame, _, points = text.rpartition(":")
    try:
        base_x, base_y, top_x, top_y, tip_x, tip_y = map(float, points.split(","))
        return ShadowMark((base_x, base_y), (top_x, top_y), (tip_x, tip_y), int(frame or 0))
    except ValueError:
        raise InputError(f"{text!r} is not {MARK}: a thing's foot, its top, and the tip of its shadow.") from None
