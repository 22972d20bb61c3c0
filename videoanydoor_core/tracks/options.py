"""What a user can say about a track file that the file does not. Light to import, for help texts and schemas."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

LAYOUTS = ("auto", "paths", "points", "xyxy", "xywh")
UNITS = ("auto", "pixels", "fractions")
POSE_PARTS = {
    "all": ("pose", "foot", "face", "hand_left", "hand_right"),
    "body": ("pose",),
    "feet": ("foot",),
    "face": ("face",),
    "left-hand": ("hand_left",),
    "right-hand": ("hand_right",),
}
TIMINGS = ("auto", "stretch", "keep")
MOTION_POINTS = ("auto", "pins", "corners", "box")


class OutputFormat(NamedTuple):
    suffix: str
    is_text: bool


OUTPUT_FORMATS = {
    "npz": OutputFormat(".npz", False),
    "wan-move": OutputFormat(".npy", False),
    "ati-pth": OutputFormat(".pth", False),
    "ati": OutputFormat(".json", True),
    "kjnodes": OutputFormat(".json", True),
    "boxes": OutputFormat(".json", True),
    "motion": OutputFormat(".json", True),
    "after-effects": OutputFormat(".txt", True),
    "shake": OutputFormat(".txt", True),
    "nuke": OutputFormat(".nk", True),
    "csv": OutputFormat(".csv", True),
}

HELP = {
    "first_frame": "The number that the file gives the clip's first frame. By default 0, 1, 1001, 2001..., "
    "as its first key suggests.",
    "layout": "For unmarked lists. paths: a point per frame. points: separate points on one frame (Points Editor). "
    "xyxy, xywh: four numbers are a box.",
    "units": "Whether coordinates are pixels, or fractions of the frame from 0 to 1.",
    "y_up": "The origin is at the bottom left, as in a CSV from Blender. Nuke and Shake are always read that way.",
    "pose_part": "Which OpenPose joints to read.",
    "min_confidence": "Joints and detected boxes that score no more than this are hidden.",
    "subject": "Keep one person, box or corner pin, counted from 0.",
    "select": "Keep only these tracks, counted from 0, such as 0,2,5-7.",
    "timing": "keep: frames keep their numbers, and the end is cut or held. stretch: the tracks span the clip. "
    "auto keeps frames that the file numbers, and stretches bare samples.",
    "delay": "Start this many frames later. A negative number drops frames from the start.",
    "points": "What to take from a motion. auto: whichever keeps its rotation, scale and corner pin in the format. "
    "pins: its pins, or the box's centre where it has none. "
    "corners: a corner pin. box: position, size and angle.",
}


@dataclass(frozen=True)
class ReadOptions:
    size: tuple[int, int] | None = None  # the frame that the tracks were made on; it overrules the file
    fallback_size: tuple[int, int] | None = None  # used where neither `size` nor the file gives one
    first_frame: int | None = None
    clip_frames: int | None = None  # the length of the clip that the tracks are for, where known
    clip_start: int = 0  # the number in the name of its first file, if it is a sequence
    layout: str = "auto"
    units: str = "auto"
    y_up: bool = False
    pose_part: str = "all"
    min_confidence: float = 0
    subject: int | None = None
    select: str = ""
