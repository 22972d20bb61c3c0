"""What the text formats share: numbers, and keys on numbered frames."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...errors import InputError
from ..model import check_extent
from ..options import ReadOptions
from ..resample import between_keys

NUMBER = re.compile(r"[-+]?(\d+(\.\d*)?|\.\d+)([eE][-+]?\d+)?", re.ASCII)
_DECIMAL_COMMA = re.compile(r"[-+]?\d+,\d+")
_MAYBE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_GROUPED = re.compile(r"[-+]?\d[\d,.'\s]*")


def quote(value: object) -> str:
    text = repr(value)
    return text if len(text) <= 60 else f"{text[:57]}..."


def write_number(value: float) -> str:
    return f"{value:.4f}".rstrip("0").rstrip(".")


class NumberReader:
    """Reads the numbers in `cells`. A comma is the decimal mark only where the cells as a whole prove it."""

    def __init__(self, cells: Iterable[str] = ()) -> None:
        marked = [cell for cell in cells if "," in cell or "." in cell]
        self.decimal_comma = not any(map(NUMBER.fullmatch, marked)) and any(
            _DECIMAL_COMMA.fullmatch(cell) and not _MAYBE_THOUSANDS.fullmatch(cell) for cell in marked
        )

    def __call__(self, cell: str, line: int, what: str) -> float:
        text = cell.replace("\N{MINUS SIGN}", "-")
        text = text.replace(",", ".") if self.decimal_comma else text
        if NUMBER.fullmatch(text) and math.isfinite(value := float(text)):
            return value
        hint = " Write numbers as 1234.5, with no thousands separator." if _GROUPED.fullmatch(cell) else ""
        raise InputError(f"line {line}: {what} is {quote(cell)}, which is not a number.{hint}")


class Row(NamedTuple):
    line: int
    frame: float
    values: tuple[float, ...]


class Keys(NamedTuple):
    frames: np.ndarray  # [K] rising, as the file numbers them; empty for a value that is not animated
    values: np.ndarray  # [K, D], or [1, D]

    @classmethod
    def still(cls, *values: float) -> Keys:
        return cls(np.empty(0), np.array([values], dtype=float))

    @classmethod
    def from_rows(cls, rows: Iterable[Row]) -> Keys:
        by_frame: dict[float, Row] = {}
        for row in rows:
            earlier = by_frame.setdefault(row.frame, row)
            if earlier.values != row.values:
                raise InputError(f"line {row.line}: frame {row.frame:g} has another value on line {earlier.line}.")
        frames = sorted(by_frame)
        return cls(np.array(frames), np.array([by_frame[frame].values for frame in frames]))


@dataclass(frozen=True)
class Timeline:
    """Frames from 0 to the last key."""

    origin: int  # the file's number for frame 0
    frame_count: int

    @classmethod
    def around(cls, curves: Sequence[Keys], options: ReadOptions, counts_from_one: bool = False) -> Timeline:
        ends = [frame for keys in curves if len(keys.frames) for frame in keys.frames[[0, -1]].tolist()]
        if not ends:
            check_extent(1, len(curves))
            return cls(0, 1)
        earliest, first_frame = math.floor(min(ends)), options.first_frame
        if first_frame is None and earliest < 0:
            raise InputError(f"its keys start on frame {earliest}. Give the number of the clip's first frame.")
        if first_frame is None:
            first_frame = _likely_origin(earliest, max(ends), options, counts_from_one)
        if options.clip_frames and earliest - first_frame >= options.clip_frames and len(set(ends)) > 1:
            raise InputError(
                f"its keys start on frame {earliest}, after the clip's {options.clip_frames} frames. "
                "Give the number of the clip's first frame: in Import Tracks, or with `videoanydoor convert`."
            )
        if max(ends) < first_frame:
            raise InputError(f"its last key is on frame {max(ends):g}, before the first frame, {first_frame}.")
        frame_count = math.ceil(max(ends)) - first_frame + 1
        check_extent(frame_count, 1)
        check_extent(1, len(curves))
        return cls(first_frame, frame_count)

    def values(self, curves: Sequence[Keys]) -> np.ndarray:
        """[T, N, D]: linear between keys, and held past the ends."""
        check_extent(self.frame_count, len(curves))
        paths = [
            between_keys(keys.frames - self.origin if len(keys.frames) else np.zeros(1), keys.values, self.frame_count)
            for keys in curves
        ]
        return np.stack(paths, axis=1)

    @property
    def frames(self) -> np.ndarray:
        """[T], as the file numbers them."""
        return np.arange(self.frame_count) + float(self.origin)

    def spanned(self, curves: Sequence[Keys]) -> np.ndarray:
        """[T, N]: from each curve's first key to its last."""
        ends = np.array([keys.frames[[0, -1]] if len(keys.frames) else (-np.inf, np.inf) for keys in curves])
        return (self.frames[:, None] >= np.floor(ends[:, 0])) & (self.frames[:, None] <= np.ceil(ends[:, 1]))

    def keyed(self, curves: Sequence[Keys]) -> np.ndarray:
        """[T, N]: the frames that have a key."""
        return np.stack([np.isin(self.frames, keys.frames.round()) for keys in curves], axis=1)


def _likely_origin(earliest: int, latest: float, options: ReadOptions, counts_from_one: bool) -> int:
    """Shots are numbered from 1, 1001, 2001..., or from 0, 1000, 2000..."""
    clip_frames = options.clip_frames
    if clip_frames and options.clip_start > 1 and options.clip_start <= latest and earliest > 1:
        return options.clip_start
    # In a long clip, a key on frame 1200 may simply be late.
    if earliest >= 1000 and not (clip_frames and latest <= clip_frames):
        return min(earliest, earliest // 1000 * 1000 + 1)
    return int(earliest == 1 or (counts_from_one and earliest > 1))
