"""The arguments of `videoanydoor insert`, and the checks that need no file to be read."""

from __future__ import annotations

import argparse
from collections.abc import Callable
from dataclasses import fields
from fractions import Fraction
from itertools import combinations
from pathlib import Path
from typing import Any

from ..applications.settings import HELP, KINDS, LIMITS, MIRRORS, Settings
from ..batch.cells import parse_box
from ..errors import InputError
from ..scene.settings import (
    CROP_SIZE_HELP,
    GRADE_HELP,
    MOST_CROP_SIZE,
    REACH_HELP,
    Blend,
    Grade,
    MatchSettings,
    PaintScope,
)
from ..scene.world import SHUTTER_HELP
from ..tracking.prompts import CORNERS
from .ground_arguments import add_ground_arguments
from .mask_options import add_mask_polarity
from .options import add_model_options, typed, whole_number_from
from .sun_arguments import add_sun_arguments

_MASKS = "MASK.png|MASK_DIR|MASK.mp4"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("video", type=Path, metavar="VIDEO", help="a video, or a folder or pattern of numbered frames")
    add(
        "objects",
        type=Path,
        nargs="+",
        metavar="OBJECT",
        help="a cut-out, or a photo to cut out; several need --motion",
    )
    add("--draft", action="store_true", help="no diffusion: the warped reference, composited")
    add("--whole-picture", action="store_true", help="do not cut out an OBJECT that has no alpha")
    add("--rate", type=typed(_rate), metavar="FPS", help="of numbered frames, such as 25 or 30000/1001 (default 24)")
    _add_motion(parser)
    _add_outputs(parser.add_argument_group("output").add_argument)
    _add_holdouts(parser)
    add_ground_arguments(parser)
    add_sun_arguments(parser)
    _add_replacing(parser)
    _add_picture(parser)
    add_model_options(parser)


def _add_motion(parser: argparse.ArgumentParser) -> None:
    add = parser.add_mutually_exclusive_group(required=True).add_argument
    described = "the object's box on a frame, counted from 0; `last` is the last frame"
    add("--box", type=typed(parse_box), nargs="+", action="extend", metavar="FRAME:X,Y,W,H", help=described)
    add("--motion", type=Path, metavar="FILE", help="a motion document, or tracks from another tool")
    described = "take the place of what is masked: on the first frame, to be tracked, or on every frame"
    add("--replace", type=Path, metavar=_MASKS, help=described)
    described = "lie on a flat surface, as a logo: upper left, upper right, lower right and lower left on frame 0"
    add("--surface-corners", metavar=CORNERS, help=described)
    add = parser.add_mutually_exclusive_group().add_argument
    add("--follow", action="store_true", help="fix the placement to the scene as the camera moves")
    add("--ride-on", type=Path, metavar=_MASKS, help="fix the placement to what is masked, such as a head")


def _add_outputs(add: Callable[..., Any]) -> None:
    described = "a video, a pattern such as shot.%%04d.exr, or with no suffix a folder of frames"
    add("-o", "--output", type=Path, required=True, metavar="OUT", help=described)
    add("--quality", choices=("high", "lossless", "prores"), default="high", help="of a video; prores needs a .mov")
    add("--mask-out", type=Path, metavar="DIR", help="write the edit masks as PNG files")
    described = "write the edit alone, with straight alpha: ProRes 4444 for a .mov, or a folder of PNG files"
    add("--layer-out", type=Path, metavar="LAYER", help=described)
    described = "write each object, the shadow, reflection, clean plate and holdout apart, with a Nuke script"
    add("--passes", type=Path, metavar="DIR", help=described)
    add("--passes-format", choices=("exr", "png"), help="half-float linear EXR (default), or 16-bit sRGB PNG")


def _add_holdouts(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("masks").add_argument
    add("--behind", type=Path, action="append", metavar=_MASKS, help="what stays in front; may be repeated")
    add("--depth", type=Path, metavar="DIR", help="grey depth maps, white near; see --behind-depth")
    add("--behind-depth", type=float, metavar="LEVEL", help="from 0 to 1: what is nearer in --depth stays in front")
    add_mask_polarity(parser)


def _add_replacing(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("with --replace", "For a garment or a face, get the subject's consent first.")
    group.add_argument("--as", dest="kind", choices=KINDS, help="what is replaced (default: object)")
    group.add_argument("--mirror", choices=MIRRORS, help=HELP["mirror"])
    for name in LIMITS:
        group.add_argument(f"--{name}", type=float, metavar="S", help=HELP[name])


def _add_picture(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group(
        "match", "Strengths from 0 (off) to 2; 1 is what the footage calls for."
    ).add_argument
    for control in fields(MatchSettings):
        described = f"{control.metadata['help']} (default {control.default:g})"
        add(f"--{control.name.replace('_', '-')}", type=float, metavar="S", help=described)

    add("--shutter", type=float, metavar="DEGREES", help=SHUTTER_HELP)

    described = "On top of the match. N picks one object of the motion, from 0. Each may be repeated."
    add = parser.add_argument_group("grade", described).add_argument
    for name, form in (("exposure", "STOPS"), ("tint", "R,G,B"), ("saturation", "S")):
        grade = typed(_grade(name, form))
        add(f"--{name}", dest="grades", type=grade, action="append", metavar=f"[N:]{form}", help=GRADE_HELP[name])

    add = parser.add_argument_group("with a model").add_argument
    for control in fields(Blend):
        add(
            f"--{control.name}",
            type=float,
            metavar="N",
            help=f"{control.metadata['help']} (default {control.default:g})",
        )
    add("--shadow-reach", type=float, default=0, metavar="S", help=REACH_HELP)
    add("--crop-size", type=whole_number_from(0, MOST_CROP_SIZE), default=0, metavar="PIXELS", help=CROP_SIZE_HELP)


def _rate(text: str) -> Fraction:
    try:
        if 0 < (rate := Fraction(text)) <= 1000:
            return rate.limit_denominator(1001)
    except (ValueError, ZeroDivisionError):
        pass
    raise InputError(f"{text!r} is not a frame rate from above 0 to 1000.")


def _grade(name: str, form: str) -> Callable[[str], Grade]:
    def grade(text: str) -> Grade:
        target, _, numbers = text.rpartition(":")
        try:
            values = tuple(map(float, numbers.split(",")))
        except ValueError:
            values = ()
        if len(values) != form.count(",") + 1 or not (target.isdecimal() or not target):
            raise InputError(f"{text!r} is not {form}, or N:{form} for object N.")
        setting: dict[str, Any] = {name: values if name == "tint" else values[0]}
        return Grade(target=int(target) if target else None, **setting)

    return grade


def given(options: argparse.Namespace, settings: Any) -> dict[str, Any]:
    """The fields of a settings class that the user has set."""
    values = {control.name: getattr(options, control.name) for control in fields(settings)}
    return {name: value for name, value in values.items() if value is not None}


def check(options: argparse.Namespace) -> None:
    """Refuse what makes no sense, before any slow work."""
    for settings in (MatchSettings, Settings, Blend):
        settings(**given(options, settings))
    PaintScope().reaching(options.shadow_reach)
    if options.replace is None and (misplaced := ["as"] * bool(options.kind) + list(given(options, Settings))):
        raise InputError(f"--{misplaced[0]} goes with --replace.")
    if options.ride_on and not (options.box or options.motion):
        raise InputError("--ride-on goes with --box or --motion.")
    if len(options.objects) > 1 and not options.motion:
        raise InputError(f"Nothing places {options.objects[-1]}. Several objects need a motion document.")
    if options.passes_format and not options.passes:
        raise InputError("--passes-format goes with --passes.")
    if (options.depth is None) != (options.behind_depth is None):
        raise InputError("--depth and --behind-depth go together.")
    if options.depth and not 0 <= options.behind_depth <= 1:
        raise InputError(f"--behind-depth is {options.behind_depth}; it runs from 0 to 1.")
    # They are moved into place in this order, and a folder replaces all that was in it.
    places = options.output, options.layer_out, options.passes, options.mask_out
    named = {
        flag: path.resolve() for flag, path in zip(("-o", "--layer-out", "--passes", "--mask-out"), places) if path
    }
    for earlier, later in combinations(named, 2):
        if named[earlier].is_relative_to(named[later]):
            raise InputError(f"{earlier} and {later} name the same place. Give each its own.")
