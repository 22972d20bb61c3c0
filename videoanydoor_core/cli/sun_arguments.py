"""The arguments of `videoanydoor insert` that say where the sun is."""

from __future__ import annotations

import argparse
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from ..scene.world import MARK, World, parse_mark, parse_sun
from .options import typed

if TYPE_CHECKING:
    from ..media.clips import Clip


def add_sun_arguments(parser: argparse.ArgumentParser) -> None:
    described = "With none of these, a swapped object's shadow shows the sun. Otherwise the shadow is an overcast one."
    add = parser.add_argument_group("sun", described).add_mutually_exclusive_group().add_argument
    described = "degrees: azimuth 0 is behind the camera on the first frame, and 90 on its right; none is overcast"
    add("--sun", type=typed(parse_sun), metavar="AZIMUTH,ELEVATION|none", help=described)
    described = "the foot and the top of one upright thing, and the tip of its shadow, in pixels"
    add("--sun-mark", type=typed(parse_mark), metavar=MARK, help=described)
    described = "something on the ground whose shadow shows the sun: its mask on the first frame, or on every frame"
    add("--sun-from", type=Path, metavar="MASK.png|MASK_DIR|MASK.mp4", help=described)


def with_sun(world: World, options: argparse.Namespace, clip: Clip) -> World:
    from ..media.masks import read_masks

    casters = (read_masks(options.sun_from, clip, options.mask_polarity),) if options.sun_from else ()
    return replace(world, sun=options.sun, shadow_mark=options.sun_mark, casters=casters)
