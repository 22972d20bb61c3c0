"""SMPTE timecode: HH:MM:SS:FF, or HH:MM:SS;FF where frame numbers are dropped to keep up with the clock."""

from __future__ import annotations

import re
from fractions import Fraction

from av.container import InputContainer
from av.stream import Stream

_TIMECODE = re.compile(r"(\d\d):(\d\d):(\d\d)([:;])(\d{2,3})")


def read_timecode(container: InputContainer) -> str | None:
    """That of the first frame. MOV and MP4 hold it in a track, and MXF and Matroska in a tag."""
    streams: list[Stream] = [*container.streams.video[:1], *container.streams.data]
    for tags in (*(stream.metadata for stream in streams), container.metadata):
        for name, value in tags.items():
            if name.lower() == "timecode" and _TIMECODE.fullmatch(value):
                return value
    return None


def advanced(timecode: str, frames: int, rate: Fraction) -> str:
    """The timecode `frames` later."""
    match = _TIMECODE.fullmatch(timecode)
    assert match is not None
    hours, minutes, seconds, frame = map(int, match.group(1, 2, 3, 5))
    per_second = max(round(rate), 1)
    dropped = per_second // 30 * 2 if match[4] == ";" else 0  # at the start of each minute but every tenth
    per_minute = 60 * per_second
    minutes += 60 * hours
    count = minutes * per_minute + seconds * per_second + frame - dropped * (minutes - minutes // 10) + frames
    tens, within = divmod(count, 10 * per_minute - 9 * dropped)
    count += dropped * (9 * tens + max(within - dropped, 0) // (per_minute - dropped))
    seconds, frame = divmod(count, per_second)
    return f"{seconds // 3600 % 24:02}:{seconds // 60 % 60:02}:{seconds % 60:02}{match[4]}{frame:02}"
