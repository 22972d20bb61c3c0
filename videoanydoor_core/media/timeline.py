"""When each frame of a video file shows, found without decoding it."""

from __future__ import annotations

from fractions import Fraction
from typing import Any, NamedTuple

import av
from av.container import InputContainer

from ..errors import InputError

MAX_FRAMES = 250_000
_SHORTFALL = Fraction(1, 5)  # seconds by which a whole file may end before its header says


class Stamp(NamedTuple):
    """In the stream's time base."""

    pts: int
    duration: int


def fraction(ratio: av.AVRational) -> Fraction:
    """0 for a ratio that the file does not give."""
    return Fraction(ratio.num, ratio.den) if ratio else Fraction(0)


def has_broadcast_clock(container: InputContainer) -> bool:
    """MPEG transport and program streams start at any time, and are often cut mid-packet."""
    return container.format.name in ("mpegts", "mpeg")


def read_stamps(container: InputContainer, name: str, step: int, last_pts: float, by_decoding: bool) -> list[Stamp]:
    """In order of showing, up to about `last_pts`. `step` stands in for a time that the file does not give."""
    stream = container.streams.video[0]
    stamps: list[Stamp] = []
    stored, reached = 0, Fraction(0)
    for packet in container.demux():
        if packet.is_corrupt and not has_broadcast_clock(container):
            raise _cut_short(name, float(reached))
        if packet.pts is not None and packet.time_base:
            reached = max(reached, (packet.pts + (packet.duration or 0)) * packet.time_base)
        if packet.stream is not stream:
            continue
        if packet.dts is not None and packet.dts >= last_pts:
            return sorted(stamps)
        stored += packet.size > 0
        shown: Any = packet.decode() if by_decoding else [packet] * (packet.size > 0 and not packet.is_discard)
        for item in shown:
            pts = item.pts if item.pts is not None else stamps[-1].pts + step if stamps else 0
            stamps.append(Stamp(pts, item.duration or step))
        check_length(name, len(stamps))
    if _promises_more(container, stored, reached + step * stream.time_base):
        raise _cut_short(name, float(reached))
    return sorted(stamps)


def check_length(name: str, frame_count: int) -> None:
    if frame_count > MAX_FRAMES:
        raise InputError(f"{name} has more than the limit of {MAX_FRAMES:,} frames. Cut it into parts.")


def _promises_more(container: InputContainer, stored: int, reached: Fraction) -> bool:
    """Whether the header tells of more than `stored` frames, or of a time well after `reached` seconds."""
    stream, formats = container.streams.video[0], container.format.name.split(",")
    if "mp4" in formats:
        return stored < len(stream.index_entries)
    if "avi" in formats:
        return stream.frames * stream.time_base > reached + _SHORTFALL
    return "matroska" in formats and Fraction(container.duration or 0, av.time_base) > reached + _SHORTFALL


def _cut_short(name: str, seconds: float) -> InputError:
    return InputError(f"{name} is cut short: it breaks off at {seconds:.2f} s. Copy or export it again.")
