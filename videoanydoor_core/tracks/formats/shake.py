"""Shake's tracker text, which Mocha and most matchmovers export. Positions here have y up."""

from __future__ import annotations

import re

import numpy as np

from ...errors import InputError
from ..model import Tracks
from ..options import ReadOptions
from .keys import Keys, NumberReader, Row, Timeline, write_number

SIGNATURE = re.compile(r"^[^\S\n]*TrackName\b[^\n]*\n\s*Frame\s", re.MULTILINE | re.IGNORECASE)


def read(text: str, options: ReadOptions) -> Tracks:
    lines = [(line, content.split()) for line, content in enumerate(text.split("\n"), 1)]
    number = NumberReader(cell for _, cells in lines for cell in cells)
    tracks: list[list[Row]] = []
    width = 4
    for line, cells in lines:
        first = cells[0].lower() if cells else "#"
        if first == "trackname":
            tracks.append([])
        elif first == "frame":
            if [cell.lower() for cell in cells[1:3]] != ["x", "y"]:
                raise InputError(f"line {line}: the columns must start with Frame, X and Y.")
            width = len(cells)
        elif not first.startswith("#") and (tracks or first[0].isdigit()):
            if not tracks or len(cells) != width:
                raise InputError(f"line {line}: expected TrackName, or a row of {width} numbers under one.")
            frame, x, y = (number(cell, line, name) for cell, name in zip(cells, ("the frame", "X", "Y")))
            tracks[-1].append(Row(line, frame, (x, y)))
    curves = [Keys.from_rows(rows) for rows in tracks if rows]
    timeline = Timeline.around(curves, options, counts_from_one=True)
    return Tracks(timeline.values(curves), timeline.keyed(curves), first_frame=timeline.origin)


def write(tracks: Tracks) -> str:
    lines = []
    for track in range(tracks.track_count):
        lines += [f"TrackName track{track + 1}", "   Frame   X   Y   Correlation"]
        for frame in np.flatnonzero(tracks.visible[:, track]):
            x, y = map(write_number, tracks.positions[frame, track])
            lines.append(f"   {frame + 1}.00   {x}   {y}   1.000")
        lines.append("")
    return "\n".join(lines)
