"""`videoanydoor trace`."""

from __future__ import annotations

import argparse
import os
import re
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..progress import terminal_progress
from ..synthetic import FRAMES, SAMPLES
from .options import whole_number_from


def add_parser(commands: Any) -> None:
    parser = commands.add_parser(
        "trace", help="path-trace clips whose right answer is known", description="See docs/training.md."
    )
    parser.set_defaults(run=_run)
    add = parser.add_argument
    add("output", type=Path, metavar="OUT", help="a folder; the clips that it already holds are kept")
    add("--count", type=whole_number_from(1, 10**6), default=1, metavar="N", help="clips of each kind (default 1)")
    add("--seed", type=whole_number_from(0, 2**64 - 1), default=0, metavar="S")
    add("--kind", nargs="+", choices=FRAMES, help="default: all")
    add("--size", type=_size, default=(320, 240), metavar="WxH", help="default 320x240")
    add("--frames", type=whole_number_from(1, 1000), metavar="N", help="default: 8 for shade, 30 for travel, else 1")
    add("--samples", type=int, choices=(4, 16, 64, 256), help="paths for each pixel (default: 16 or 64, by kind)")
    add("--meshes", type=Path, metavar="DIR", help="textured OBJ, PLY or GLB scans")
    add("--skies", type=Path, metavar="DIR", help="outdoor EXR or HDR panoramas")
    add("--textures", type=Path, metavar="DIR", help="photos of grounds, from above")
    add("--cutouts", type=Path, metavar="DIR", help="PNG cut-outs of real things, to inflate into bodies")
    add("--threads", type=whole_number_from(1, 1024), default=os.cpu_count(), metavar="N", help="default: all cores")


def _size(text: str) -> tuple[int, int]:
    sides = re.fullmatch(r"(\d+)x(\d+)", text)
    width, height = map(int, sides.groups()) if sides else (0, 0)
    if not (min(width, height) >= 48 and max(width, height) <= min(4096, 3 * min(width, height))):
        raise argparse.ArgumentTypeError(
            f"{text} is not a size such as 320x240, with sides from 48 to 4096 and at most 3 to 1"
        )
    return width, height


def _run(options: argparse.Namespace) -> None:
    if not (find_spec("mitsuba") and find_spec("trimesh")):
        raise InputError("Tracing needs two more packages. Run: pip install mitsuba trimesh")
    from ..synthetic.library import Library
    from ..synthetic.traced import Order, trace_clips
    from ..synthetic.tracer import use_threads

    use_threads(options.threads)
    library = Library.open(options.meshes, options.skies, options.textures, options.cutouts)
    orders = [
        Order(
            kind, options.seed, number, options.size, options.frames or FRAMES[kind], options.samples or SAMPLES[kind]
        )
        for number in range(options.count)
        for kind in dict.fromkeys(options.kind or FRAMES)
    ]
    traced = trace_clips(options.output, orders, library, terminal_progress)
    print(f"Traced {traced} clips into {options.output}, and kept {len(orders) - traced} that were there.")
