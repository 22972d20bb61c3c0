"""Aligning a flat surface with earlier views of it, by inverse-compositional Lucas-Kanade on a pyramid.

A pose is the homography from the unit square to the frame. Only the parts that resemble the earlier view count, so
a hand or a reflection drops out.
"""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from ..geometry import UNIT_SQUARE, is_convex, project, scale_and_shift
from ..imaging.resize import reduced_size, resized

_LONGEST = 288  # pixels of the flattened surface
_COARSEST = 20
_STEPS = 8
_SETTLED = 0.02  # pixels
_FLAT = 2.0  # grey levels; less local contrast than this is noise
_MARKED = 0.3  # local energy of the detail, at most 1
_STIFFNESS = np.diag([1, 1, 0.01, 1, 1, 0.01, 4, 4])  # what the picture leaves open stays as predicted
_CENTRED = scale_and_shift(2, 2, -1, -1)


def side_lengths(pose: np.ndarray) -> np.ndarray:
    """The surface's width and height in the frame."""
    corners = project(pose, UNIT_SQUARE)
    return np.linalg.norm(corners - np.roll(corners, -1, 0), axis=1).reshape(2, 2).max(0)


def is_sound(pose: np.ndarray) -> bool:
    """Whether all of the surface is in front of the camera, unfolded and of a size that can be followed."""
    depths = UNIT_SQUARE @ pose[2, :2] + pose[2, 2]
    if not (np.isfinite(pose).all() and (depths * depths[0] > 0).all()):
        return False
    return bool(
        is_convex(project(pose, UNIT_SQUARE)) and side_lengths(pose).min() > 2 and side_lengths(pose).max() < 1e5
    )


class _Flattened(NamedTuple):
    detail: np.ndarray  # [H, W] with local brightness and contrast taken out
    in_frame: np.ndarray  # [H, W] 1 or 0


def _flatten(grey: np.ndarray, pose: np.ndarray, size: tuple[int, int]) -> _Flattened:
    samples = int(np.clip(np.rint((side_lengths(pose) / size).max()), 1, 6))  # against aliasing
    fine = size[0] * samples, size[1] * samples
    lookup = (
        scale_and_shift(1, 1, -0.5, -0.5)
        @ pose
        @ scale_and_shift(1 / fine[0], 1 / fine[1], 0.5 / fine[0], 0.5 / fine[1])
    )
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    flat = resized(cv2.warpPerspective(grey, lookup, fine, flags=flags, borderValue=-1e4), size)
    in_frame = (flat >= 0).astype(np.float32)
    flat = cv2.GaussianBlur(np.where(in_frame, flat, np.float32(128)), (0, 0), 0.8)
    flat -= _nearby(flat)
    return _Flattened(flat / np.sqrt(_nearby(flat**2) + _FLAT**2), cv2.erode(in_frame, np.ones((9, 9), np.uint8)))


def _nearby(values: np.ndarray) -> np.ndarray:
    return cv2.blur(cv2.blur(values, (7, 7)), (7, 7))


class _Level:
    def __init__(self, grey: np.ndarray, pose: np.ndarray, size: tuple[int, int]) -> None:
        self.detail, self._in_frame = _flatten(grey, pose, size)
        self._in_frame *= np.pad(np.ones((size[1] - 4, size[0] - 4), np.float32), 2)
        self._energy = _nearby(self.detail**2)
        self.texture = self._energy * self._in_frame
        down, across = np.gradient(self.detail)
        dx, dy = across * size[0] / 2, down * size[1] / 2
        x, y = np.meshgrid(*[(np.arange(side, dtype=np.float32) + 0.5) * 2 / side - 1 for side in size])
        outward = dx * x + dy * y
        self.slopes = np.stack([dx * x, dx * y, dx, dy * x, dy * y, dy, -outward * x, -outward * y]).reshape(8, -1)

    def resemblance(self, seen: _Flattened, least: float) -> np.ndarray:
        """[H, W] from 0, where the local correlation is `least`, to 1."""
        correlation = _nearby(self.detail * seen.detail) / np.sqrt(self._energy * _nearby(seen.detail**2) + 1e-4)
        return ((correlation - least) / (0.95 - least)).clip(0, 1) * self._in_frame * seen.in_frame

    def share(self, weights: np.ndarray) -> float:
        return float((weights * self.texture).sum() / (self.texture.sum() + 1e-6))


class Surface:
    """The surface as one frame shows it, flattened, coarse to fine."""

    def __init__(self, grey: np.ndarray, pose: np.ndarray, sizes: list[tuple[int, int]] | None = None) -> None:
        if sizes is None:
            width, height = np.maximum(side_lengths(pose), 16).astype(int).tolist()
            longest = min(max(width, height), _LONGEST)
            sizes = [
                reduced_size((width, height), longest / step)
                for step in (4, 2, 1)
                if step == 1 or longest / step >= _COARSEST
            ]
            sizes = [(max(width, 12), max(height, 12)) for width, height in sizes]
        self.sizes = sizes
        self.levels = [_Level(grey, pose, size) for size in sizes]

    @cached_property
    def looseness(self) -> float:
        """How many pixels its detail leaves the outline free to move, for unit noise. One stripe fixes little."""
        level, longest = self.levels[-1], max(self.sizes[-1])
        curvature = (level.slopes * (level.texture > _MARKED).ravel()) @ level.slopes.T
        return float(longest / 2 / np.sqrt(max(np.linalg.eigvalsh(curvature.astype(float))[0], 1e-6)))


class Alignment(NamedTuple):
    pose: np.ndarray
    key_share: float  # of the key view's detail that was found again
    recent_share: float


def align(grey: np.ndarray, pose: np.ndarray, key: Surface, recent: Surface) -> Alignment:
    """Refine `pose` on float `grey`. The `recent` view only stands in for as much of the `key` view as is not found."""
    for size, *levels in zip(key.sizes, key.levels, recent.levels):
        for _ in range(_STEPS):
            seen = _flatten(grey, pose, size)
            weights = [level.resemblance(seen, 0.6 if size == key.sizes[-1] else 0.2) for level in levels]
            shares = [level.share(weight) for level, weight in zip(levels, weights)]
            weights[1] = weights[1] * (1 - weights[0]) * max(1 - 2 * shares[0], 0) ** 2
            curvature, pull = _STIFFNESS * 0.5 * size[0] * size[1], np.zeros(8)
            for level, weight in zip(levels, weights):
                if weight.any():
                    error = seen.detail - level.detail
                    weighted = level.slopes * (weight / (1 + 4 * error**2)).ravel()
                    curvature, pull = curvature + weighted @ level.slopes.T, pull + weighted @ error.ravel()
            step = np.linalg.solve(curvature, pull)
            refined = pose @ np.linalg.inv((np.eye(3) + np.append(step, 0).reshape(3, 3)) @ _CENTRED) @ _CENTRED
            if not is_sound(refined):
                return Alignment(pose, 0, 0)
            pose = refined
            if np.abs(step).max() * max(size) / 2 < _SETTLED:
                break
    return Alignment(pose, *shares)
