"""The arguments of `videoanydoor insert` that describe the ground, and how the objects stand on it."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import InputError
from ..scene.world import World

if TYPE_CHECKING:
    from ..media.clips import Clip
    from ..motion.document import Motion


def add_ground_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("ground", "What is left out is measured from the footage.").add_argument
    add("--horizon", type=float, metavar="Y", help="its pixel row on the first frame, which may lie outside it")
    add("--field-of-view", type=float, metavar="DEGREES", help="across the frame's longer side")
    described = "depth maps (16-bit PNG, EXR or .npy): they give the ground, and what is nearer covers the object"
    add("--geometry", type=Path, metavar="DIR|FILE", help=described)
    described = "after the first box, the size comes from the object's place on the ground"
    add("--perspective", action="store_true", help=described)
    described = "lift the object off the ground on a frame; its shadow stays below"
    add("--height", type=_height, nargs="+", action="extend", metavar="FRAME:PIXELS", help=described)
    add("--flies", action="store_true", help="it is in the air: no shadow, and --follow holds it to the far scene")
    add("--waterline", type=float, metavar="SHARE", help="how much of its height is under water, up to 0.9")


def _height(text: str) -> tuple[int, float]:
    frame, _, pixels = text.partition(":")
    try:
        return -1 if frame == "last" else int(frame), float(pixels)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not FRAME:PIXELS, such as 12:40 or last:0.") from None


def world_from(options: argparse.Namespace, clip: Clip) -> World:
    geometry = None
    if options.geometry:
        from ..media.depth_files import DepthFiles
        from ..scene.geometry import Geometry

        files = DepthFiles(options.geometry)
        geometry = Geometry(files.__getitem__, len(files), source=str(options.geometry))
        geometry.check(clip.size, clip.frame_count)
    return World(horizon=options.horizon, field_of_view=options.field_of_view, geometry=geometry)


def motion_with(options: argparse.Namespace, motion: Motion, frame_height: float | None = None) -> Motion:
    """The options apply to every object. Heights are pixels of a frame of `frame_height`, or else of the canvas."""
    from ..motion.document import validate_motion

    stretch = motion.canvas.height / (frame_height or motion.canvas.height)
    heights = [{"frame": frame, "pixels": pixels * stretch} for frame, pixels in options.height or ()]
    given = {
        "--perspective": options.perspective and {"perspective": True},
        "--height": heights and {"heights": heights},
        "--flies": options.flies and {"stance": "flies"},
        "--waterline": options.waterline is not None and {"waterline": options.waterline},
    }
    if options.flies and (grounded := [flag for flag, change in given.items() if change and flag != "--flies"]):
        raise InputError(f"{grounded[0]} is for an object on the ground, and does not go with --flies.")
    if options.perspective and any(item.corners for item in motion.objects):
        raise InputError("--perspective sizes boxes. A tracked object or a corner pin has its own perspective already.")
    for flag, change in given.items():
        if change:
            objects = [item.model_dump() | change for item in motion.objects]
            motion = validate_motion(motion.model_dump() | {"objects": objects}, flag)
    return motion
