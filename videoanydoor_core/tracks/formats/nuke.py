"""Nuke's CornerPin2D, Tracker3 and Tracker4 nodes, pasted or in a script. Positions here have y up."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from ...errors import InputError
from ..model import Size, Tracks
from ..options import ReadOptions
from .keys import NUMBER, Keys, NumberReader, Row, Timeline, quote, write_number

SIGNATURE = re.compile(r"^[^\S\n]*(CornerPin2D|Tracker[34]?|Root)\s*\{", re.MULTILINE)
CORNER_KNOBS = ("to4", "to3", "to2", "to1")  # upper left, upper right, lower right, lower left

_TOKEN = re.compile(r'[{}]|"(?:\\.|[^"\\])*"|(?:\\.|[^\s{}\\])+')
# Letters that set a curve's interpolation, and the slopes and tangent lengths of a key.
_CURVE_FLAG = re.compile(rf"[iKLSRCZklc]|[stuv]{NUMBER.pattern}")
_number = NumberReader()


@dataclass
class _Group:
    """What lies between a pair of braces."""

    line: int
    items: list[str | _Group] = field(default_factory=list)

    @property
    def groups(self) -> list[_Group]:
        return [item for item in self.items if isinstance(item, _Group)]

    def named(self) -> Iterator[tuple[str, str | _Group]]:
        return ((name, value) for name, value in pairwise(self.items) if isinstance(name, str))

    def knob(self, name: str) -> str | _Group | None:
        return next((value for found, value in self.named() if found == name), None)


@dataclass(frozen=True)
class _Point:
    x: Keys
    y: Keys
    enabled: Keys | None = None


def read(text: str, options: ReadOptions) -> Tracks:
    nodes = [(name, body) for name, body in _parse(text).named() if isinstance(body, _Group)]
    corners = [point for name, body in nodes if name == "CornerPin2D" for point in _corner_pin(body)]
    trackers = [
        point
        for name, body in nodes
        if name in ("Tracker", "Tracker3", "Tracker4")
        for point in (_tracker4(body) if name == "Tracker4" else _tracker3(body))
    ]
    if corners and trackers:
        raise InputError("it holds both trackers and a corner pin. Copy only the node that you want.")
    points = corners or trackers
    if not points:
        raise InputError("it holds no CornerPin2D, Tracker3 or Tracker4 node with tracks in it.")
    xs, ys = [point.x for point in points], [point.y for point in points]
    timeline = Timeline.around(xs + ys, options, counts_from_one=True)
    positions = np.concatenate([timeline.values(xs), timeline.values(ys)], -1)
    if corners:
        subjects = np.arange(len(points)) // 4
        visible = np.ones(positions.shape[:2], bool)
        return Tracks(positions, visible, _size(nodes), None, subjects, is_corner_pin=True, first_frame=timeline.origin)
    visible = timeline.spanned(xs) | timeline.spanned(ys)
    for track, point in enumerate(points):
        if point.enabled is not None:
            latest_key = np.searchsorted(point.enabled.frames, timeline.frames, side="right") - 1
            visible[:, track] &= point.enabled.values[np.maximum(latest_key, 0), 0] > 0.5
    return Tracks(positions, visible, _size(nodes), first_frame=timeline.origin)


def _parse(text: str) -> _Group:
    open_groups = [_Group(1)]
    for line, content in enumerate(text.split("\n"), 1):
        for token in () if content.lstrip().startswith("#") else _TOKEN.findall(content):
            if token == "{":
                open_groups[-1].items.append(group := _Group(line))
                open_groups.append(group)
            elif token != "}":
                open_groups[-1].items.append(token)
            elif len(open_groups) == 1:
                raise InputError(f"line {line}: this closing brace has no opening one.")
            else:
                open_groups.pop()
    if len(open_groups) > 1:
        raise InputError(f"line {open_groups[-1].line}: a brace is never closed, so the text may be cut short.")
    return open_groups[0]


def _size(nodes: list[tuple[str, _Group]]) -> Size | None:
    """The footage's size, which need not be the project's. With footage of several sizes, it is unknown."""
    for kind in ("Read", "Root"):
        formats = (body.knob("format") for name, body in nodes if name == kind)
        matches = (re.match(r'"(\d{1,6}) (\d{1,6}) ', text) for text in formats if isinstance(text, str))
        if sizes := {(int(match[1]), int(match[2])) for match in matches if match}:
            return sizes.pop() if len(sizes) == 1 else None
    return None


def _corner_pin(node: _Group) -> list[_Point]:
    if node.knob("invert") == "true":
        raise InputError(f"line {node.line}: this CornerPin2D is inverted, so it steadies a shot. Turn `invert` off.")
    return [_point(node, name) for name in CORNER_KNOBS]


def _tracker3(node: _Group) -> list[_Point]:
    names = (f"track{number}" for number in range(1, 5))
    points = (_point(node, name) for name in names if isinstance(node.knob(name), _Group))
    # The node always has four tracks. Those never tracked sit still at their defaults.
    return [point for point in points if len(point.x.frames) or len(point.y.frames)]


def _tracker4(node: _Group) -> list[_Point]:
    table = node.knob("tracks")
    if not isinstance(table, _Group) or not table.items:
        return []
    if len(table.groups) != 3:
        raise InputError(f"line {table.line}: `tracks` must hold its counts, its columns and its rows.")
    _, columns, rows = table.groups
    names = [column.items[3] if len(column.items) > 3 else "" for column in columns.groups]
    points = []
    for row in rows.groups:
        cells = {name: cell for name, cell in zip(names, row.items) if isinstance(name, str) and _has_value(cell)}
        if "track_x" not in cells and "track_y" not in cells and len(row.items) > 3:
            continue
        if "track_x" not in cells or "track_y" not in cells:
            raise InputError(f"line {row.line}: this track lacks track_x or track_y.")
        curves = (_curve(cells[name], row.line, name) for name in ("track_x", "track_y", "enable") if name in cells)
        points.append(_Point(*curves))
    return points


def _has_value(cell: str | _Group) -> bool:
    return isinstance(cell, str) or cell.items not in ([], ["curve"])


def _point(node: _Group, name: str) -> _Point:
    knob = node.knob(name)
    if not isinstance(knob, _Group) or len(knob.items) != 2:
        raise InputError(f"line {knob.line if isinstance(knob, _Group) else node.line}: {name} needs an x and a y.")
    return _Point(*(_curve(item, knob.line, name) for item in knob.items))


def _curve(value: str | _Group, line: int, name: str) -> Keys:
    if isinstance(value, str):
        return Keys.still(_number(value, line, name))
    words = [item if isinstance(item, str) else "{...}" for item in value.items]
    if words[:1] != ["curve"]:
        raise InputError(
            f"line {value.line}: {name} is the expression {quote(' '.join(words))}. "
            "Bake it to key frames in Nuke (Edit > Generate)."
        )
    rows, frame = [], 1.0
    for previous, word in pairwise(words):
        if word.startswith("x"):
            frame = _number(word[1:], value.line, f"a frame of {name}")
        elif not _CURVE_FLAG.fullmatch(word):
            rows.append(Row(value.line, frame, (_number(word, value.line, f"{name}, after {quote(previous)},"),)))
            frame += 1
    if not rows or words[-1].startswith("x"):
        raise InputError(f"line {value.line}: a curve of {name} lacks a value.")
    return Keys.from_rows(rows)


_PAIRS = [f"{kind}_{axis}" for kind in ("track", "offset") for axis in "xy"]
_AREAS = [f"{kind}_{side}" for kind in ("pattern", "search") for side in "xyrt"]
_KEY_AREAS = [f"key_{kind}_{side}" for kind in ("search", "track") for side in "xyrt"]
# Tracker4's table: each column's type, visibility and width, then its name and label.
_COLUMNS = [
    "5 1 20 enable e",
    "3 1 75 name name",
    *(f"2 1 58 {name} {name}" for name in _PAIRS),
    *(f"4 1 27 {name} {name}" for name in "TRS"),
    "2 0 45 error error",
    *(f"1 1 0 {name} {name}" for name in ("error_min", "error_max", *_AREAS)),
    *(f"2 1 0 {name} {name}" for name in ("key_track", *_KEY_AREAS, "key_centre_offset_x", "key_centre_offset_y")),
]
_DEFAULT_CELLS = "{} {} 1 0 0 {} 1 0 -32 -32 32 32 -22 -22 22 22" + " {}" * 11


def write(tracks: Tracks) -> str:
    """Corner pins, or else one Tracker4. Frames count from 1."""
    if tracks.is_corner_pin:
        return "".join(_write_corner_pin(subject) for subject in tracks.by_subject())
    lines = ["Tracker4 {", f" tracks {{ {{ 1 {len(_COLUMNS)} {tracks.track_count} }}", " {"]
    lines += [*(f"  {{ {column} 1 }}" for column in _COLUMNS), " }", " {"]
    for track, shown in enumerate(tracks.visible.T):
        changes = np.flatnonzero(np.diff(shown, prepend=not shown[0]))
        enable = " ".join(f"x{frame + 1} {int(shown[frame])}" for frame in changes)
        curves = _write_curves(tracks, track)
        lines.append(f'  {{ {{curve K {enable}}} "track {track + 1}" {curves} {_DEFAULT_CELLS} }}')
    return "\n".join([*lines, " }", " }", " name VideoAnydoorTracker", "}", ""])


def _write_corner_pin(tracks: Tracks) -> str:
    assert tracks.size is not None
    width, height = tracks.size
    knobs = sorted(f" {name} {{{_write_curves(tracks, track)}}}" for track, name in enumerate(CORNER_KNOBS))
    sources = [
        f" from{n} {{{x} {y}}}" for n, (x, y) in enumerate(((0, 0), (width, 0), (width, height), (0, height)), 1)
    ]
    return "\n".join(["CornerPin2D {", *knobs, *sources, "}", ""])


def _write_curves(tracks: Tracks, track: int) -> str:
    curves = (" ".join(map(write_number, values)) for values in tracks.positions[:, track].T)
    return " ".join(f"{{curve x1 {curve}}}" for curve in curves)
