"""After Effects key-frame text, which Mocha and Blender's add-ons also write."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ...errors import InputError
from ..model import Size, Tracks
from ..options import ReadOptions
from .keys import Keys, NumberReader, Row, Timeline, quote, write_number

SIGNATURE = re.compile(r"Adobe\sAfter\sEffects\s\S+\sKeyframe\sData", re.IGNORECASE)
DEFAULT_RATE = 24
# After Effects goes upper left, upper right, lower left, lower right. Swapping the last two works both ways.
CORNER_ORDER = (0, 1, 3, 2)

_CORNER_NAMES = (
    ("adbe corner pin-0001", "cc power pin-0002", "upper left", "top left"),
    ("adbe corner pin-0002", "cc power pin-0003", "upper right", "top right"),
    ("adbe corner pin-0003", "cc power pin-0004", "lower left", "bottom left"),
    ("adbe corner pin-0004", "cc power pin-0005", "lower right", "bottom right"),
)
_CORNERS = {name: CORNER_ORDER[index] for index, names in enumerate(_CORNER_NAMES) for name in names}
_TRANSFORM = ("position", "x position", "y position", "scale", "rotation", "z rotation", "anchor point")
_TRANSFORM_IGNORED = ("opacity", "z position", "orientation", "x rotation", "y rotation")
_SETTINGS = {"units per second": "rate", "source width": "width", "source height": "height"}

Line = tuple[int, list[str]]


@dataclass
class _Block:
    line: int
    path: list[str]  # such as Effects, Puppet #1, ..., Position
    rows: list[Line] = field(default_factory=list)

    @property
    def name(self) -> str:
        return re.sub(r" ?#\d+$", "", self.path[-1]).lower()

    @property
    def owner(self) -> tuple[str, ...]:
        return tuple(self.path[:-1])

    def keys(self, width: int, number: NumberReader) -> Keys:
        """The first `width` values of each row."""
        if not self.rows or not self.rows[0][1][0][:1].isalpha():
            raise InputError(f"line {self.line + 1}: {quote(self.path[-1])} needs a row that names its columns.")
        (_, columns), *rows = self.rows
        if not rows or len(columns) <= width:
            raise InputError(f"line {self.line}: {quote(self.path[-1])} needs keys with {width} values each.")
        read = []
        for line, cells in rows:
            is_still = len(rows) == 1 and not cells[0]
            if len(cells) != len(columns):
                raise InputError(f"line {line}: {len(cells)} values, under {len(columns)} columns.")
            values = tuple(number(cells[index], line, columns[index]) for index in range(1, width + 1))
            if is_still:
                return Keys.still(*values)
            read.append(Row(line, number(cells[0], line, "the frame"), values))
        return Keys.from_rows(read)


def read(text: str, options: ReadOptions) -> Tracks:
    settings, blocks = _split(text)
    number = NumberReader(cell for block in blocks for _, cells in block.rows for cell in cells)
    size, rate = _frame_settings(settings)
    transform = _transform_keys(blocks, number)
    corners = _corner_blocks(blocks)
    trackers = _tracker_blocks(blocks)
    puppet = [block for block in blocks if len(block.path) > 2 and block.name in ("position", "point")]
    if sum(map(bool, (corners, trackers, puppet))) > 1 or (trackers and "position" in transform):
        raise InputError("it mixes trackers, pins or a position. Copy the key frames of only one of them.")
    points = [block.keys(2, number) for block in corners or trackers or puppet]
    timeline = Timeline.around([*points, *transform.values()] or [Keys.still(0)], options)
    layer = {name: timeline.values([keys]) for name, keys in transform.items()}
    if "x position" in layer and "y position" in layer:
        layer["position"] = np.concatenate([layer["x position"], layer["y position"]], -1)
    if not points and "position" not in layer:
        found = ", ".join(quote(block.path[-1]) for block in blocks[:6]) or "nothing"
        raise InputError(f"it holds no Position, Attach Point, corner pin or puppet pin. It holds {found}.")
    positions = timeline.values(points) if points else layer["position"]
    visible = timeline.spanned(points) if trackers else np.ones(positions.shape[:2], bool)
    tracks = Tracks(positions, visible, size, rate, first_frame=timeline.origin)
    scales = layer.get("scale", np.full((timeline.frame_count, 1, 2), 100)) / 100
    angles = layer.get("rotation", np.zeros((timeline.frame_count, 1, 1)))[..., 0]
    if not points:
        return replace(tracks, scales=scales, angles=angles)
    if "position" in layer:
        # An effect's points are on the layer, which the transform then carries.
        if "anchor point" not in layer and size is None:
            raise InputError("its pins are on a moving layer, but it gives no Anchor Point and no Source Width.")
        anchor = layer.get("anchor point", np.divide(size or 0, 2))
        turned = ((positions - anchor) * scales) @ [1, 1j] * np.exp(1j * np.radians(angles))
        tracks = replace(tracks, positions=layer["position"] + np.stack([turned.real, turned.imag], -1))
    return replace(tracks, is_corner_pin=True, subjects=np.arange(len(points)) // 4) if corners else tracks


def _split(text: str) -> tuple[list[Line], list[_Block]]:
    """The rows above the first heading, and each heading with its rows."""
    blocks = [_Block(0, [""])]
    lines = list(enumerate(text.split("\n"), 1))
    start = next(number for number, line in lines if SIGNATURE.search(line))
    for number, line in lines[start:]:
        if line.strip().lower() == "end of keyframe data":
            if any(SIGNATURE.search(rest) for _, rest in lines[number:]):
                raise InputError(f"line {number}: a second set of key frames follows. Import one at a time.")
            return blocks[0].rows, blocks[1:]
        if not line.strip():
            continue
        # Chat and mail turn tabs into spaces.
        cells = [cell.strip() for cell in re.split(r"\t" if "\t" in line else r"\s{2,}", line.rstrip())]
        if cells[0] and not re.match(r"[-+.\d]", cells[0]):
            blocks.append(_Block(number, [cell for cell in cells if cell]))
        else:
            blocks[-1].rows.append((number, cells if cells[0] else cells[1:]))
    raise InputError(f"line {len(lines)}: it stops before 'End of Keyframe Data', so it may be cut short.")


def _frame_settings(rows: Sequence[Line]) -> tuple[Size | None, float | None]:
    found = {
        # A setting has no thousands, so a comma in it is a decimal mark.
        _SETTINGS[cells[0].lower()]: NumberReader()(cells[-1].replace(",", "."), line, cells[0])
        for line, cells in rows
        if cells[0].lower() in _SETTINGS
    }
    if "width" not in found or "height" not in found:
        return None, found.get("rate")
    if not (found["width"].is_integer() and found["height"].is_integer()):
        raise InputError("Source Width and Source Height must be whole numbers, with no thousands separator.")
    return (int(found["width"]), int(found["height"])), found.get("rate")


def _transform_keys(blocks: Sequence[_Block], number: NumberReader) -> dict[str, Keys]:
    owners = {block.owner for block in blocks if len(block.path) <= 2 and block.name in _TRANSFORM}
    keys: dict[str, Keys] = {}
    for block in blocks:
        name = block.name.replace("z rotation", "rotation")
        if block.owner not in owners or name in _TRANSFORM_IGNORED:
            continue
        if name not in _TRANSFORM:
            raise InputError(
                f"line {block.line}: {quote(block.path[-1])} is not a property that can be read. "
                "Use the English names Position, Scale and Rotation, or delete the block."
            )
        if name in keys:
            raise InputError(f"line {block.line}: a second {block.path[-1]}. Copy one layer at a time.")
        keys[name] = block.keys(2 if name in ("position", "scale", "anchor point") else 1, number)
    return keys


def _corner_blocks(blocks: Sequence[_Block]) -> list[_Block]:
    effects: dict[tuple[str, ...], list[_Block]] = {}
    for block in blocks:
        if block.name in _CORNERS:
            effects.setdefault(block.owner, []).append(block)
    for corners in effects.values():
        corners.sort(key=lambda block: _CORNERS[block.name])
        if [_CORNERS[block.name] for block in corners] != [0, 1, 2, 3]:
            raise InputError(f"line {corners[0].line}: a corner pin needs each of its four corners once.")
    return [block for corners in effects.values() for block in corners]


def _tracker_blocks(blocks: Sequence[_Block]) -> list[_Block]:
    attached = {block.owner for block in blocks if block.name == "attach point"}
    return [
        block
        for block in blocks
        if block.name == "attach point" or (block.name == "feature center" and block.owner not in attached)
    ]


def write(tracks: Tracks) -> str:
    """A corner pin, one layer's transform, or else trackers."""
    lines = ["Adobe After Effects 8.0 Keyframe Data", "", f"\tUnits Per Second\t{tracks.rate or DEFAULT_RATE:.5g}"]
    if tracks.size:
        lines += [f"\tSource Width\t{tracks.size[0]}", f"\tSource Height\t{tracks.size[1]}"]
    lines += ["\tSource Pixel Aspect Ratio\t1", "\tComp Pixel Aspect Ratio\t1", ""]
    is_keyed = tracks.visible.copy()
    is_keyed[0] |= is_keyed[:2].any(0) & ~is_keyed[0].any()  # a first key on frame 1 would read as counting from 1
    for heading, columns, track, values in _blocks_to_write(tracks):
        lines += [heading, f"\tFrame\t{columns}\t"]
        for frame in np.flatnonzero(is_keyed[:, track]):
            lines.append("\t".join(["", str(frame), *map(write_number, values[frame]), ""]))
        lines.append("")
    return "\n".join([*lines, "End of Keyframe Data", ""])


def _blocks_to_write(tracks: Tracks) -> Iterator[tuple[str, str, int, np.ndarray]]:
    xy = "X pixels\tY pixels"
    if tracks.is_corner_pin:
        for effect, members in enumerate(tracks.members, 1):
            for number, track in enumerate(members[list(CORNER_ORDER)], 1):
                heading = f"Effects\tADBE Corner Pin #{effect}\tADBE Corner Pin-000{number}"
                yield heading, xy, track, tracks.positions[:, track]
    elif tracks.extras:
        if tracks.track_count > 1:
            raise InputError(f"After Effects text moves one layer, not {tracks.track_count}. Choose one subject.")
        scales = tracks.scales
        if tracks.box_sizes is not None:
            scales = tracks.box_sizes / tracks.box_sizes[tracks.visible.argmax()]
        yield "Transform\tPosition", f"{xy}\tZ pixels", 0, np.insert(tracks.positions[:, 0], 2, 0, axis=1)
        if scales is not None:
            yield "Transform\tScale", "X percent\tY percent\tZ percent", 0, np.insert(scales[:, 0], 2, 1, axis=1) * 100
        if tracks.angles is not None:
            yield "Transform\tRotation", "degrees", 0, tracks.angles
    else:
        for track in range(tracks.track_count):
            heading = f"Motion Trackers\tTracker #1\tTrack Point #{track + 1}\tAttach Point"
            yield heading, xy, track, tracks.positions[:, track]
