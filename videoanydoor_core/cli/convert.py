"""`videoanydoor convert`: tracks from one format to another."""

from __future__ import annotations

import argparse
import re
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import InputError
from ..tracks.options import HELP, LAYOUTS, MOTION_POINTS, OUTPUT_FORMATS, POSE_PARTS, TIMINGS, UNITS, ReadOptions

if TYPE_CHECKING:
    from ..motion.document import Motion
    from ..tracks.model import Tracks


def add_parser(commands: Any) -> None:
    parser = commands.add_parser(
        "convert",
        help="convert tracks from one tool's format to another's",
        description="Reads After Effects, Nuke, Shake, KJNodes, ATI, CoTracker, Wan-Move, OpenPose, boxes, CSV or a "
        "motion document; the format is recognised from the content. Frames and coordinates are kept unless an "
        "option changes them.",
    )
    parser.set_defaults(run=run)
    parser.add_argument("tracks", type=Path, metavar="TRACKS", help="A track file, or a folder of OpenPose files.")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="OUT", help="Such as tracks.npz.")
    parser.add_argument("--to", choices=OUTPUT_FORMATS, help="The output's format. .json and .txt need it.")
    reading = parser.add_argument_group("reading").add_argument
    reading("--size", type=_size, metavar="WxH", help="The frame that the tracks were made on. Nuke and Shake need it.")
    reading("--visibility", type=Path, metavar="FILE", help="The visibility array, if it is not beside the tracks.")
    reading("--first-frame", type=int, metavar="N", help=HELP["first_frame"])
    reading("--layout", choices=LAYOUTS, default="auto", help=HELP["layout"])
    reading("--units", choices=UNITS, default="auto", help=HELP["units"])
    reading("--y-up", action="store_true", help=HELP["y_up"])
    reading("--pose-part", choices=POSE_PARTS, default="all", help=HELP["pose_part"])
    reading("--min-confidence", type=float, default=0, metavar="C", help=HELP["min_confidence"])
    reading("--subject", type=int, metavar="N", help=HELP["subject"])
    reading("--select", default="", metavar="LIST", help=HELP["select"])
    reading("--points", choices=MOTION_POINTS, default="auto", help=HELP["points"])
    changing = parser.add_argument_group("changing").add_argument
    changing("--resize", type=_size, metavar="WxH", help="Stretch the tracks to a frame of this size.")
    changing(
        "--frames", type=int, metavar="N", help="Fit to this many frames, by --timing. A motion document needs it."
    )
    changing("--timing", choices=TIMINGS, default="auto", help=HELP["timing"])
    changing("--delay", type=int, default=0, metavar="N", help=HELP["delay"])
    changing("--rate", type=float, metavar="FPS", help="The frame rate to state in After Effects text.")


def _size(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"([1-9]\d{0,5})[xX]([1-9]\d{0,5})", text)
    if not match:
        raise argparse.ArgumentTypeError(f"{text!r} is not a size such as 1920x1080")
    return int(match[1]), int(match[2])


def run(options: argparse.Namespace) -> None:
    from ..tracks.load import blaming, read_file, with_partner
    from ..tracks.model import Tracks
    from ..tracks.save import to_files, write_files

    format_name = _output_format(options.output, options.to)
    for name in ("frames", "rate"):
        if (value := getattr(options, name)) is not None and not 0 < value < float("inf"):
            raise InputError(f"--{name} must be above 0, not {value}.")
    reading = ReadOptions(**{name: value for name, value in vars(options).items() if hasattr(ReadOptions, name)})
    found = read_file(options.tracks, reading, options.visibility)
    with blaming(str(options.tracks)):
        tracks = (
            found.content if isinstance(found.content, Tracks) else _from_motion(found.content, options, format_name)
        )
        tracks, note = _changed(tracks, options)
    with blaming(str(options.output)):
        files = to_files(tracks, format_name, options.output)
    write_files(files, filter(None, (*with_partner(options.tracks), options.visibility)))
    print(f"{found.format}: {tracks.summary()}.", *filter(None, [note]), f"Wrote {' and '.join(map(str, files))}.")


def _output_format(path: Path, chosen: str | None) -> str:
    fitting = [name for name, output in OUTPUT_FORMATS.items() if output.suffix == path.suffix.lower()]
    if chosen and path.suffix and (not fitting or chosen in fitting):
        return chosen
    if chosen:
        raise InputError(f"{path}: {chosen} is written to a {OUTPUT_FORMATS[chosen].suffix} file.")
    if len(fitting) != 1:
        raise InputError(f"{path} does not say which format to write. Add --to {'|'.join(fitting or OUTPUT_FORMATS)}.")
    return fitting[0]


def _from_motion(motion: Motion, options: argparse.Namespace, format_name: str) -> Tracks:
    from ..tracks.from_motion import place_without_references, telling_points, tracks_from_placements
    from ..tracks.load import choose

    if options.frames is None:
        raise InputError("a motion document has no length of its own. Give --frames.")
    if any(item.follow for item in motion.objects):
        raise InputError("this motion follows the scene, so it needs its clip. Use the Export Tracks node.")
    size = options.size or (max(round(motion.canvas.width), 1), max(round(motion.canvas.height), 1))
    placements, points = place_without_references(motion, size, options.frames), options.points
    if points == "auto":  # --select counts pins
        points = "pins" if options.select else telling_points(motion, placements, format_name, options.subject)
    return choose(tracks_from_placements(placements, size, points), options.subject, options.select)


def _changed(tracks: Tracks, options: argparse.Namespace) -> tuple[Tracks, str | None]:
    """The tracks, and a note on their timing."""
    from ..tracks.resample import delay, resize, retime, timing_note

    if options.resize:
        if tracks.size is None:
            raise InputError("it does not say what size it was made on, so --resize needs --size too.")
        tracks = resize(tracks, options.resize)
    tracks = delay(tracks, options.delay)
    timing = options.frames or tracks.frame_count, options.timing
    return replace(retime(tracks, *timing), rate=options.rate or tracks.rate), timing_note(tracks, *timing)
