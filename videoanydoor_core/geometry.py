"""Rectangles, homographies and frame ranges. Pixels have their origin top left, y down, and centres at .5."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

UNIT_SQUARE = np.array([[0.0, 0.0], [1.0, 0.0], [1.0, 1.0], [0.0, 1.0]])


class Rect(NamedTuple):
    """Whole pixels; `right` and `bottom` are exclusive."""

    left: int
    top: int
    right: int
    bottom: int

    @classmethod
    def around(cls, points: np.ndarray, pad: float = 0) -> Rect:
        low, high = np.floor(points.min(0) - pad), np.ceil(points.max(0) + pad)
        return cls(int(low[0]), int(low[1]), int(high[0]), int(high[1]))

    @classmethod
    def union(cls, rects: Iterable[Rect]) -> Rect:
        lefts, tops, rights, bottoms = zip(*rects)
        return cls(min(lefts), min(tops), max(rights), max(bottoms))

    @property
    def width(self) -> int:
        return self.right - self.left

    @property
    def height(self) -> int:
        return self.bottom - self.top

    @property
    def size(self) -> tuple[int, int]:
        return self.width, self.height

    @property
    def is_empty(self) -> bool:
        return self.width <= 0 or self.height <= 0

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.top, self.bottom), slice(self.left, self.right)

    def intersect(self, other: Rect) -> Rect:
        left, top = max(self.left, other.left), max(self.top, other.top)
        return Rect(left, top, max(left, min(self.right, other.right)), max(top, min(self.bottom, other.bottom)))

    def grown(self, pad: float) -> Rect:
        pad = int(np.ceil(pad))
        return Rect(self.left - pad, self.top - pad, self.right + pad, self.bottom + pad)

    def within(self, outer: Rect) -> Rect:
        """The same pixels, counted from `outer`'s corner."""
        return Rect(self.left - outer.left, self.top - outer.top, self.right - outer.left, self.bottom - outer.top)


def project(homography: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Map points [..., N, 2] by homographies [..., 3, 3]."""
    mapped = points @ np.swapaxes(homography[..., :2], -1, -2) + homography[..., None, :, 2]
    return mapped[..., :2] / mapped[..., 2:]


def square_to_quad(quads: np.ndarray) -> np.ndarray:
    """Homographies [..., 3, 3] that take the unit square's corners to `quads` [..., 4, 2]."""
    first, second, third, fourth = np.moveaxis(quads, -2, 0)
    edges = np.stack([second - third, fourth - third], -1)
    tilt = np.linalg.solve(edges, (first - second + third - fourth)[..., None])[..., 0]
    top = np.stack([second * (1 + tilt[..., :1]) - first, fourth * (1 + tilt[..., 1:]) - first, first], -1)
    bottom = np.concatenate([tilt, np.ones_like(tilt[..., :1])], -1)
    return np.concatenate([top, bottom[..., None, :]], -2)


def is_convex(quads: np.ndarray) -> np.ndarray:
    """Whether each of `quads` [..., 4, 2] turns the same way at all four corners."""
    edges = np.roll(quads, -1, -2) - quads
    following = np.roll(edges, -1, -2)
    turns = edges[..., 0] * following[..., 1] - edges[..., 1] * following[..., 0]
    return (turns > 1e-9).all(-1) | (turns < -1e-9).all(-1)


def scale_and_shift(scale_x: float, scale_y: float, shift_x: float = 0, shift_y: float = 0) -> np.ndarray:
    return np.array([[scale_x, 0, shift_x], [0, scale_y, shift_y], [0, 0, 1]], dtype=float)


def window_around(centre: np.ndarray, extent: np.ndarray | float, size: tuple[int, int]) -> Rect:
    """A rectangle of `extent` about `centre`, slid and cut to fit a picture of `size`."""
    sides = np.clip(np.ceil(extent), 1, size).astype(int)
    left, top = np.clip(np.rint(centre - sides / 2), 0, size - sides).astype(int).tolist()
    return Rect(left, top, left + int(sides[0]), top + int(sides[1]))


def centre_of(area: Rect) -> np.ndarray:
    return np.array([area.left + area.right, area.top + area.bottom]) / 2


def on_frame(positions: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    return np.asarray(((positions >= 0) & (positions < size)).all(-1))


def is_clockwise(quads: np.ndarray) -> np.ndarray:
    """Whether each of `quads` [..., 4, 2] runs clockwise on the screen, as an unmirrored picture's corners do."""
    return np.linalg.det(quads[..., 2:, :] - quads[..., :2, :]) >= 0


def runs_of(flags: np.ndarray, breaks: Iterable[int] = ()) -> list[range]:
    """The unbroken stretches on which `flags` [T] are set. A new one also starts at each of `breaks`."""
    edges = sorted({*np.flatnonzero(np.diff(flags, prepend=False, append=False)).tolist(), *breaks})
    return [range(start, stop) for start, stop in pairwise(edges) if start < len(flags) and flags[start]]


def split_at(count: int, breaks: Iterable[int]) -> list[range]:
    return runs_of(np.ones(count, bool), breaks)
