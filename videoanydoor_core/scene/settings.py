"""The controls of a job's picture. Light enough for the command line's help."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, fields, replace

from ..errors import InputError

STRONGEST = 2.0
MOST_STOPS = 8.0
MOST_GAIN = 4.0
MOST_FEATHER = 1024
MOST_REACH = 8.0
GRADE_HELP = {
    "exposure": "Brighten or darken the object, in stops.",
    "tint": "Gains on its red, green and blue light.",
    "saturation": "0 is grey, and 1 leaves its colours as they are.",
}
MOST_CROP_SIZE = 4096
CROP_SIZE_HELP = "The side of a square with the area of the crop that the model works on. 0 is the model's own."
REACH_HELP = "How far a model may darken the ground, in object sizes. A wider crop has less detail on the object."


def require_within(name: str, value: float, least: float, most: float) -> None:
    if not least <= value <= most:
        raise InputError(f"{name} is {value}; it runs from {least:g} to {most:g}.")


@dataclass(frozen=True)
class MatchSettings:
    """How closely an object is matched to the plate: 0 is off, and 1 is what the footage calls for."""

    light: float = field(default=1.0, metadata={"help": "Match the scene's exposure and white balance."})
    softness: float = field(default=1.0, metadata={"help": "Soften the object to the footage's sharpness."})
    grain: float = field(default=1.0, metadata={"help": "Add the footage's grain to the object."})
    motion_blur: float = field(default=1.0, metadata={"help": "Blur it by its speed and the footage's shutter."})
    shadow: float = field(default=1.0, metadata={"help": "Its shadow on the ground: contact, sky and sun."})
    surface: float = field(
        default=0.0, metadata={"help": "Take the shading and folds of what lies beneath, as a logo or garment does."}
    )
    reflection: float = field(default=0.0, metadata={"help": "Mirror it in wet ground, water or a polished floor."})
    local_light: float = field(
        default=1.0,
        metadata={"help": "Darken it as it enters shade, and wrap a little of the scene's light around it."},
    )

    def __post_init__(self) -> None:
        for control in fields(self):
            require_within(control.name, getattr(self, control.name), 0, STRONGEST)


PLAIN = {control.name: 0.0 for control in fields(MatchSettings)}  # every match off


@dataclass(frozen=True)
class Grade:
    """A correction by hand, in linear light, on top of the automatic match."""

    exposure: float = 0.0
    tint: tuple[float, ...] = (1.0, 1.0, 1.0)
    saturation: float = 1.0
    target: int | None = None  # the object's place in the motion document, from 0; None is every object

    def __post_init__(self) -> None:
        require_within("exposure", self.exposure, -MOST_STOPS, MOST_STOPS)
        require_within("saturation", self.saturation, 0, MOST_GAIN)
        for gain in self.tint:
            require_within("A gain in tint", gain, 0, MOST_GAIN)


def combined(grades: list[Grade]) -> tuple[list[float], float]:
    """The gains and the saturation of several grades together. Their order makes no difference."""
    gains = [math.prod(2**grade.exposure * grade.tint[channel] for grade in grades) for channel in range(3)]
    return gains, math.prod(grade.saturation for grade in grades)


@dataclass(frozen=True)
class Blend:
    """How a painting model's picture goes back into the clip."""

    feather: float = field(
        default=16,
        metadata={"help": "Pixels over which a repainted area fades into the clip. The compact model needs none."},
    )
    detail: float = field(
        default=1.0,
        metadata={
            "help": "How much of the reference's fine detail is restored where it lines up. "
            "0 keeps the model's own pixels. The compact model always uses all of it."
        },
    )

    def __post_init__(self) -> None:
        require_within("feather", self.feather, 0, MOST_FEATHER)
        require_within("detail", self.detail, 0, 1)


@dataclass(frozen=True)
class PaintScope:
    """What a model may change. Distances are past the draft's own edit, as shares of the object's size."""

    paints: bool = True  # new pixels are kept; otherwise only the light that it gives the objects is read
    margin: float = 0.08  # how far it may paint
    shadow_reach: float = 0  # how far it may darken the ground
    shades: bool = False  # its answer is a gain on the light of one standing object, and of the ground within `margin`

    def __post_init__(self) -> None:
        require_within("shadow_reach", self.shadow_reach, 0, MOST_REACH)

    @property
    def reach(self) -> float:
        return max(self.margin, self.shadow_reach)

    def reaching(self, shadow_reach: float) -> PaintScope:
        """With the user's wish for the shadow, if that is further."""
        wished = replace(self, shadow_reach=shadow_reach)
        return wished if shadow_reach > self.shadow_reach else self
