"""The motion document: versioned JSON key frames. docs/motion-format.md is its reference."""

from __future__ import annotations

import json
from collections.abc import Sequence
from itertools import pairwise
from typing import Annotated, Literal

import numpy as np
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, model_validator

from ..errors import InputError
from ..geometry import runs_of

VERSION = 2
MAX_OBJECTS = 32
MAX_PINS = 256
MAX_FRAMES = 1_000_000

Coordinate = Annotated[float, Field(ge=-1e6, le=1e6)]
Length = Annotated[float, Field(gt=0, le=1e6)]
Point = tuple[Coordinate, Coordinate]
FrameNumber = Annotated[int, Field(ge=-MAX_FRAMES, le=MAX_FRAMES, description="From 0. -1 is the clip's last frame.")]


def _in_order(frames: tuple[int, int]) -> tuple[int, int]:
    first, last = frames
    if first > last and (first < 0) == (last < 0):
        raise ValueError(f"the range ends on frame {last}, before it starts on frame {first}")
    return frames


FrameRange = Annotated[tuple[FrameNumber, FrameNumber], AfterValidator(_in_order)]


class Part(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Key(Part):
    frame: FrameNumber
    ease: Literal["linear", "ease", "hold"] = Field("linear", description="Timing from this key to the next.")
    sharp: bool = Field(False, description="The path turns a corner here instead of curving through.")


class PathKey(Key):
    x: Coordinate
    y: Coordinate
    handle_in: Point | None = Field(None, description="Bezier handle towards the previous key, as an offset.")
    handle_out: Point | None = Field(None, description="Bezier handle towards the next key, as an offset.")


class BoxKey(PathKey):
    """`x` and `y` are the top left corner before the box is turned."""

    width: Length
    height: Length
    angle: Coordinate = Field(0, description="Degrees clockwise about the box's centre.")


class CornerKey(Key):
    points: tuple[Point, Point, Point, Point] = Field(description="Upper left, upper right, lower right, lower left.")


class HeightKey(Key):
    pixels: float = Field(ge=0, le=1e6, description="Canvas pixels above its place on the ground, on this frame.")


def _one_key_a_frame(keys: Sequence[Key]) -> Sequence[Key]:
    seen: set[int] = set()
    for key in keys:
        if key.frame in seen:
            raise ValueError(f"two keys are on frame {key.frame}")
        seen.add(key.frame)
    return keys


class Pin(Part):
    point: Point | None = Field(
        None,
        description="On the reference, in fractions of the cut-out's width and height. "
        "Left out, the pin takes hold of what lies under its first key.",
    )
    space: Literal["object", "canvas"] = Field(
        "object", description="Keys are in the same fractions as `point` and ride on the box, or in canvas pixels."
    )
    keys: Annotated[tuple[PathKey, ...], AfterValidator(_one_key_a_frame)] = ()
    hidden: tuple[FrameRange, ...] = Field((), description="First and last frames of each stretch out of sight.")
    constant_speed: bool = False

    @model_validator(mode="after")
    def _has_a_place(self) -> Pin:
        if self.point is None and not self.keys:
            raise ValueError("a pin needs a point or a key")
        return self


class MovingObject(Part):
    name: str = Field("object", max_length=200)
    reference: int = Field(0, ge=0, lt=MAX_OBJECTS, description="Which reference it shows, from 0.")
    range: FrameRange = Field((0, -1), description="The first and last frames on which it appears.")
    hidden: tuple[FrameRange, ...] = Field((), description="First and last frames of each stretch without it.")
    order: int = Field(0, description="Higher is in front. Among equals, later in the list is in front.")
    mirror: bool = False
    follow: bool = Field(False, description="Keys are fixed to the scene, not the frame, as the camera moves.")
    on_surface: bool = Field(False, description="It lies on a surface, as a logo does, and takes its shading.")
    stance: Literal["stands", "flies", "worn"] = Field(
        "stands", description="What flies casts no shadow, and what is worn shades its wearer instead of the ground."
    )
    waterline: float = Field(0, ge=0, le=0.9, description="The share of its height that is under water.")
    perspective: bool = Field(False, description="After its first box, its size comes from its place on the ground.")
    constant_speed: bool = Field(False, description="Travel the box's path at one speed, first key to last.")
    box: Annotated[tuple[BoxKey, ...], AfterValidator(_one_key_a_frame)] = ()
    corners: Annotated[tuple[CornerKey, ...], AfterValidator(_one_key_a_frame)] = ()
    heights: Annotated[tuple[HeightKey, ...], AfterValidator(_one_key_a_frame)] = ()
    pins: tuple[Pin, ...] = Field((), max_length=MAX_PINS)

    @model_validator(mode="after")
    def _has_one_track(self) -> MovingObject:
        if bool(self.box) == bool(self.corners):
            raise ValueError("an object needs keys in either `box` or `corners`, and not in both")
        if self.perspective and self.corners:
            raise ValueError("`perspective` sizes a `box`; `corners` already give their own perspective")
        return self


class Canvas(Part):
    width: Length
    height: Length


class Motion(Part):
    """Key frames for one or more objects, drawn on a canvas that is stretched to the clip."""

    version: Literal[2]
    canvas: Canvas
    objects: tuple[MovingObject, ...] = Field(min_length=1, max_length=MAX_OBJECTS)

    @property
    def surface_references(self) -> set[int]:
        return {item.reference for item in self.objects if item.on_surface}

    def with_objects(self, **changes: object) -> Motion:
        """A copy in which every object has `changes`."""
        return self.model_copy(update={"objects": tuple(item.model_copy(update=changes) for item in self.objects)})

    def to_json(self) -> str:
        return self.model_dump_json(exclude_defaults=True)


def parse_motion(text: str | bytes, source: str = "motion") -> Motion:
    try:
        data = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{source} is not valid JSON: {error}") from None
    return validate_motion(data, source)


def validate_motion(data: object, source: str = "motion") -> Motion:
    """Check plain data against the format. The error names the place, such as `objects[0].box[1].width`."""
    version = data.get("version") if isinstance(data, dict) else None
    if isinstance(version, int) and version > VERSION:
        raise InputError(f"{source} is version {version}; this release reads up to {VERSION}. Update VideoAnydoor.")
    if isinstance(data, dict) and version == 1:  # version 2 only added fields
        data = {**data, "version": VERSION}
    try:
        return Motion.model_validate(data)
    except ValidationError as error:
        first = error.errors()[0]
        place = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in first["loc"]).lstrip(".")
        raise InputError(f"{source}: {place or 'document'}: {first['msg'].removeprefix('Value error, ')}") from None


def shown_on(present: np.ndarray) -> dict[str, object]:
    """An object's `range` and `hidden`, for it to show on the frames that are `present` [T]."""
    runs = runs_of(present)
    gaps = tuple((before.stop, after.start - 1) for before, after in pairwise(runs))
    return {"range": (runs[0].start, -1 if present[-1] else runs[-1].stop - 1), "hidden": gaps}


def motion_from_boxes(
    boxes: Sequence[tuple[int, float, float, float, float]], size: tuple[float, float], source: str = "boxes"
) -> Motion:
    """One object through (frame, x, y, width, height) boxes on a canvas of `size`."""
    keys = [dict(zip(("frame", "x", "y", "width", "height"), box)) for box in boxes]
    canvas = {"width": size[0], "height": size[1]}
    return validate_motion({"version": VERSION, "canvas": canvas, "objects": [{"box": keys}]}, source)


STARTER = motion_from_boxes([(0, 160, 300, 280, 280), (-1, 840, 300, 280, 280)], (1280, 720))
