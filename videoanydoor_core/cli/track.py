"""`videoanydoor track`: motion from the footage."""

from __future__ import annotations

import argparse
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..media.atomic import atomic_output
from ..progress import terminal_progress
from ..tracking.prompts import BOX, CLICK, CORNERS, parse_numbers
from .mask_options import add_mask_polarity

DEFAULT_POINTS = 8


def add_parser(commands: Any) -> None:
    parser = commands.add_parser(
        "track",
        help="follow an object or a flat surface through a video",
        description="Follows the object that --mask, --click or --box picks, or the surface within --corners.",
    )
    parser.set_defaults(run=run)
    add = parser.add_argument
    add("video", type=Path, metavar="VIDEO")
    add(
        "-o",
        "--output",
        type=Path,
        required=True,
        metavar="OUT",
        help="An .npz of `tracks` [T,N,2] and `visible` [T,N], or a .json motion document for `insert --motion`.",
    )
    add("--mask", type=Path, metavar="MASK", help="One picture, or every frame's in a folder or a video.")
    add_mask_polarity(parser)
    add("--click", metavar=CLICK, help="A point on the object, in pixels.")
    add("--box", metavar=BOX, help="A box around the object.")
    add("--corners", metavar=CORNERS, help="A flat surface: upper left, upper right, lower right, lower left.")
    add("--frame", type=int, default=0, metavar="N", help="The frame that those refer to, from 0.")
    add("--points", type=int, metavar="N", help=f"How many key points (default {DEFAULT_POINTS}; use 16 for a face).")
    add(
        "--correct",
        type=_correction,
        action="append",
        metavar="FRAME:MASK.png",
        help="The true mask on a frame where tracking went wrong. May be repeated.",
    )
    add("--mask-out", type=Path, metavar="DIR", help="Also write the object's masks, as 00000.png and so on.")


def _correction(text: str) -> tuple[int, Path]:
    frame, _, path = text.partition(":")
    if not (frame.isdecimal() and path):
        raise argparse.ArgumentTypeError(f"{text!r} is not a frame and a mask, such as 30:mask.png")
    return int(frame), Path(path)


def run(options: argparse.Namespace) -> None:
    _check(options)
    inputs = [options.video, *filter(None, [options.mask]), *(path for _, path in options.correct or ())]
    with ExitStack() as outputs:
        output = outputs.enter_context(atomic_output(options.output, inputs))
        mask_folder = options.mask_out and outputs.enter_context(atomic_output(options.mask_out, inputs))
        tracks, motion = _object(options, mask_folder) if options.corners is None else _surface(options)
        tracks = replace(tracks, first_frame=0)  # they belong to this clip's frames
        output.write_bytes(motion().to_json().encode() if output.suffix.lower() == ".json" else tracks.to_npz())
    print(f"{tracks.summary()}. Wrote {options.output}.")


def _check(options: argparse.Namespace) -> None:
    if options.output.suffix.lower() not in (".npz", ".json"):
        raise InputError(f"Cannot write {options.output.name}: use .npz for tracks, or .json for a motion document.")
    if options.mask_out and options.output.resolve().is_relative_to(options.mask_out.resolve()):
        raise InputError(f"{options.output} is inside the folder of masks. Choose another output.")
    corrected = dict(options.correct or ())
    if twice := [frame for frame, path in options.correct or () if corrected[frame] != path]:
        raise InputError(f"--correct gives two masks for frame {twice[0]}. Give one.")
    names = ("mask", "click", "box", "points", "correct", "mask_out")
    given = [name for name in names if getattr(options, name) is not None]
    if options.corners is not None and given:
        raise InputError(f"--{given[0].replace('_', '-')} is for an object, and does not go with --corners.")
    if options.corners is None and not {"mask", "click", "box", "correct"}.intersection(given):
        raise InputError("Say what to follow: --mask, --click, --box or --corners.")


def _surface(options: argparse.Namespace) -> tuple[Any, Any]:
    """The tracks, and a function that makes the motion."""
    import numpy as np

    from ..media.frame_folder import open_clip
    from ..tracking.planar import corner_motion, corner_tracks, track_plane

    start = np.reshape(parse_numbers(options.corners, CORNERS, "--corners") or (), (-1, 2))
    clip = open_clip(options.video)
    corners = track_plane(clip, start, options.frame, terminal_progress)
    return corner_tracks(corners, clip), lambda: corner_motion(corners, clip)


def _object(options: argparse.Namespace, mask_folder: Path | None) -> tuple[Any, Any]:
    """The tracks, and a function that makes the motion."""
    click, box = parse_numbers(options.click, CLICK, "--click"), parse_numbers(options.box, BOX, "--box")

    from ..media.frame_folder import open_clip
    from ..media.masks import read_mask, read_masks
    from ..media.writers import write_png
    from ..networks.devices import best_device
    from ..tracking.object import track_object

    clip = open_clip(options.video)
    masks = options.mask and read_masks(options.mask, clip, options.mask_polarity)
    found = track_object(
        clip,
        masks[0] if masks and masks.is_still else None,
        click=click,
        box=box,
        frame=options.frame,
        corrections={frame: read_mask(path, options.mask_polarity) for frame, path in options.correct or ()},
        masks=masks if masks and not masks.is_still else None,
        point_count=DEFAULT_POINTS if options.points is None else options.points,
        device=best_device(),
        progress=terminal_progress,
    )
    if mask_folder:
        mask_folder.mkdir()
        for index, mask in enumerate(found.masks, clip.first_number):
            write_png(mask_folder, index, mask)
    return found.tracks, found.to_motion
