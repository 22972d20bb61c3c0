"""CSV and its kin: a row for each frame of each track, or a pair of columns for each track."""

from __future__ import annotations

import csv
import io
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from ...errors import InputError
from ..model import Tracks
from ..options import ReadOptions
from .keys import NUMBER, Keys, NumberReader, Row, Timeline, quote, write_number

DELIMITERS = ",;\t| "
HEADER_SEARCH_ROWS = 50
CORNER_NAMES = ("upper left", "upper right", "lower right", "lower left")
MAX_SCALE = 20

_SPELLINGS = {
    "frame": ("f", "t", "frames", "framenumber", "frameno", "framenum", "frameindex", "frameidx", "frameid"),
    "track": ("id", "trackid", "trackname", "point", "pointid", "name", "marker"),
    "subject": ("object", "person"),
    "x": ("posx", "xpos", "positionx", "xposition"),
    "y": ("posy", "ypos", "positiony", "yposition"),
    "visible": ("visibility", "vis", "v", "isvisible"),
    "hidden": ("occluded", "mute"),
    "width": ("w",),
    "height": ("h",),
    "left": ("xmin",),
    "top": ("ymin",),
    "right": ("xmax",),
    "bottom": ("ymax",),
    "angle": ("rotation",),
    "scalex": ("scale",),
    "scaley": (),
}
_COLUMNS = {spelling: name for name, spellings in _SPELLINGS.items() for spelling in (name, *spellings)}
_TRUTH = dict.fromkeys(("1", "1.0", "true", "yes", "y"), True) | dict.fromkeys(("0", "0.0", "false", "no", "n"), False)
_MISSING = ("", "nan", "na", "n/a", "#n/a", "null", "none")

Line = tuple[int, list[str]]


def read(text: str, options: ReadOptions) -> Tracks:
    header, rows = _find_table(text)
    columns = _name_columns(header, options.layout)
    pairs = _numbered_pairs(columns)
    pairs = [("x", "y")] if "x" in columns or not pairs else pairs
    details = [name for name in ("width", "height", "right", "bottom", "angle", "scalex", "scaley") if name in columns]
    if "frame" not in columns:
        used = {*_SPELLINGS, *(name for pair in pairs for name in pair)}
        first_row = dict(enumerate(rows[0][1] if rows else ()))
        for name, index in columns.items():
            if name not in used and NUMBER.fullmatch(first_row.get(index, "")):
                raise InputError(f"it has no `frame` column, and {quote(header[index])} may be one. Rename it.")
    number = NumberReader(cell for _, cells in rows for cell in cells)
    keyed: dict[tuple[str, str], list[Row]] = {}
    rows_seen: dict[tuple[str, str], int] = {}
    frames: set[float] = set()
    for line, cells in rows:
        if len(cells) <= max(columns.values()) or any(cells[len(header) :]):
            raise InputError(f"line {line}: {len(cells)} values, under {len(header)} columns.")
        row = {name: cells[index] for name, index in columns.items()}
        for x, y in pairs:
            track = row.get("subject", ""), unicodedata.normalize("NFKC", row.get("track", "")) + x.removeprefix("x")
            if "track" in row and not row["track"]:
                raise InputError(f"line {line}: the track has no name.")
            rows_seen[track] = rows_seen.get(track, 0) + 1
            frame = number(row["frame"], line, "the frame") if "frame" in row else rows_seen[track] - 1.0
            if not frame.is_integer():
                raise InputError(f"line {line}: frame {frame:g} is not a whole number.")
            frames.add(frame)
            found = keyed.setdefault(track, [])
            if row[x].lower() not in _MISSING or row[y].lower() not in _MISSING:
                values = (number(row[name], line, header[columns[name]]) for name in (x, y, *details))
                found.append(Row(line, frame, (_is_visible(row, line), *values)))
    keyed = {track: found for track, found in keyed.items() if found}
    _check_spellings(keyed)
    curves = [Keys.from_rows(found) for found in keyed.values()]
    # Rows at either end with no position still count as frames.
    ends = [Keys(np.array([min(frames), max(frames)]), np.zeros((2, 1)))] if curves else []
    is_numbered = "frame" in columns
    timeline = Timeline.around(curves + ends, options if is_numbered else ReadOptions(first_frame=0))
    table = timeline.values(curves)
    visible = timeline.keyed(curves) & (table[..., 0] > 0.5)
    tracks = Tracks(table[..., 1:3], visible, first_frame=timeline.origin if is_numbered else None)
    tracks = _with_details(tracks, dict(zip(details, np.moveaxis(table[..., 3:], -1, 0))))
    return _with_subjects(tracks, list(keyed))


def _find_table(text: str) -> tuple[list[str], list[Line]]:
    """The header and the rows below it. The delimiter is the one that makes a header with an x and a y."""
    for delimiter in DELIMITERS:
        for index, (_, cells) in enumerate(read_rows(text, delimiter, HEADER_SEARCH_ROWS)):
            names = dict.fromkeys(map(_canonical, cells), 0)
            if {"x", "y"} <= names.keys() or {"left", "top"} <= names.keys() or _numbered_pairs(names):
                rows = [row for row in read_rows(text, delimiter)[index + 1 :] if _is_data(row[1], cells)]
                if delimiter != ",":
                    _check_points_are_decimal(rows)
                return cells, rows
    for delimiter in DELIMITERS:
        first = read_rows(text, delimiter, 1)
        if first and len(first[0][1]) > 1 and all(map(NUMBER.fullmatch, first[0][1])):
            rows = read_rows(text, delimiter)
            return _implied_header(rows), rows
    raise InputError(
        f"it is in no known track format. It starts {quote(text.strip()[:50])}. A table needs columns named x and y."
    )


def _check_points_are_decimal(rows: Sequence[Line]) -> None:
    """Where the comma is the decimal mark, a spreadsheet may write a thousand as 1.000."""
    dotted = [(line, cell) for line, cells in rows for cell in cells if "." in cell and NUMBER.fullmatch(cell)]
    if dotted and all(re.fullmatch(r"-?[1-9]\.\d{3}", cell) for _, cell in dotted):
        line, cell = dotted[0]
        raise InputError(f"line {line}: {cell} may mean {cell.replace('.', '')}. Write that, or {cell}0.")


def _check_spellings(keyed: dict[tuple[str, str], list[Row]]) -> None:
    """A slip in one row's name would split a track in two."""
    seen: dict[tuple[str, str], tuple[str, str]] = {}
    for (subject, name), rows in keyed.items():
        first = seen.setdefault((subject, name.casefold().rstrip(".")), (subject, name))
        if first[1] != name and {row.frame for row in rows}.isdisjoint(row.frame for row in keyed[first]):
            raise InputError(f"line {rows[0].line}: are {quote(name)} and {quote(first[1])} one track? Rename one.")


def _is_data(cells: list[str], header: list[str]) -> bool:
    return cells != header and not re.match(r"#(\s|$)", cells[0])


def read_rows(text: str, delimiter: str, limit: int | None = None) -> list[Line]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    rows = ((reader.line_num, [cell.strip() for cell in cells]) for cells in reader)
    try:
        return list(islice(((line, cells) for line, cells in rows if any(cells)), limit))
    except csv.Error as error:
        raise InputError(f"line {reader.line_num}: {error}.") from None


def _implied_header(rows: Sequence[Line]) -> list[str]:
    line, first = rows[0]
    if len(first) == 2:
        return ["x", "y"]
    counts = ([str(frame) for frame in range(start, start + len(rows))] for start in (0, 1))
    if len(first) == 3 and len(rows) > 1 and [cells[0] for _, cells in rows] in counts:
        return ["frame", "x", "y"]
    raise InputError(f"line {line}: its {len(first)} columns have no names. Add a first row such as frame,track,x,y.")


def _canonical(title: str) -> str:
    name = re.sub(r"[\W_]+", "", re.sub(r"[(\[][^(\[]*[)\]]$|[ _](px|pixels)$", "", title.lower()))
    return _COLUMNS.get(name, name)


def _name_columns(header: Sequence[str], layout: str) -> dict[str, int]:
    names = [_canonical(title) for title in header]
    # With a column of ids, the names are only labels.
    if names.count("track") > 1:
        names = ["" if "name" in title.lower() else name for title, name in zip(header, names)]
    columns: dict[str, int] = {}
    for index, name in enumerate(names):
        if name and columns.setdefault(name, index) != index:
            raise InputError(f"the columns {quote(header[columns[name]])} and {quote(header[index])} mean the same.")
    renames = {"left": "x", "top": "y"}
    if len(pairs := _numbered_pairs(columns)) == 2 and "x" not in columns and layout != "paths":
        if layout != "xyxy":
            raise InputError("two pairs of x and y may be two paths or one box. Set the layout to paths or xyxy.")
        renames = dict(zip(pairs[0] + pairs[1], ("x", "y", "right", "bottom")))
    if "x" in columns and "y" in columns:
        return columns
    columns = {renames.get(name, name): index for name, index in columns.items()}
    if ("x" in columns) != ("y" in columns):
        raise InputError("it needs both an x and a y column.")
    return columns


def _numbered_pairs(columns: dict[str, int]) -> list[tuple[str, str]]:
    """Columns such as x1 and y1, or point1_x and point1_y."""
    numbered = (name for name in columns if re.fullmatch(r"x\d+|[a-z]*\d+x", name))
    pairs = ((name, f"y{name[1:]}" if name[-1] != "x" else f"{name[:-1]}y") for name in numbered)
    return [(x, y) for x, y in pairs if y in columns]


def _is_visible(row: dict[str, str], line: int) -> bool:
    for name in ("visible", "hidden"):
        if name in row:
            if row[name].lower() not in _TRUTH:
                raise InputError(f"line {line}: {name} is {quote(row[name])}. Write 1 or 0.")
            return _TRUTH[row[name].lower()] == (name == "visible")
    return True


def _with_details(tracks: Tracks, details: dict[str, np.ndarray]) -> Tracks:
    for first, second in (("width", "height"), ("right", "bottom")):
        if (first in details) != (second in details):
            raise InputError(f"a box needs both a {first} and a {second} column.")
        if first in details:
            sizes = np.stack([details[first], details[second]], -1) - (tracks.positions if first == "right" else 0)
            return replace(tracks, positions=tracks.positions + sizes / 2, box_sizes=sizes, angles=details.get("angle"))
    scales = None
    if "scalex" in details:
        scales = np.stack([details["scalex"], details.get("scaley", details["scalex"])], -1)
        if np.abs(scales).min() > MAX_SCALE:
            raise InputError(f"its scale is never below {MAX_SCALE}, so it may be in percent. Write 1 for 100%.")
    return replace(tracks, scales=scales, angles=details.get("angle"))


def _with_subjects(tracks: Tracks, names: Sequence[tuple[str, str]]) -> Tracks:
    numbers = {subject: number for number, subject in enumerate(dict.fromkeys(subject for subject, _ in names))}
    tracks = replace(tracks, subjects=np.array([numbers[subject] for subject, _ in names]))
    corners = [(subject, corner) for subject in numbers for corner in CORNER_NAMES]
    found = [(subject, name.lower().replace("_", " ")) for subject, name in names]
    if tracks.extras or sorted(found) != sorted(corners):
        return tracks
    return replace(tracks.select(np.array([found.index(corner) for corner in corners])), is_corner_pin=True)


def write(tracks: Tracks) -> str:
    corner = tracks.positions if tracks.box_sizes is None else tracks.positions - tracks.box_sizes / 2
    titles = {"box_sizes": "width,height", "scales": "scale_x,scale_y", "angles": "angle"}
    table = np.concatenate([corner, *map(np.atleast_3d, tracks.extras.values())], -1)
    has_subjects = len(tracks.members) > 1 and not tracks.extras
    labels = {}
    for subject, members in enumerate(tracks.members):
        for place, track in enumerate(members):
            name = CORNER_NAMES[place] if tracks.is_corner_pin else str(track)
            labels[track] = f"{subject},{name}" if has_subjects else name
    header = ["frame", "subject,track" if has_subjects else "track", "x,y", *map(titles.__getitem__, tracks.extras)]
    lines = [",".join([*header, "visible"])]
    for frame, track in np.ndindex(tracks.visible.shape):
        values = ",".join(map(write_number, table[frame, track]))
        lines.append(f"{frame},{labels[track]},{values},{int(tracks.visible[frame, track])}")
    return "\n".join([*lines, ""])
