"""Which part of one object answers to which part of another, by DINOv2 features."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..geometry import Rect
from ..imaging.resize import reduced_size, resized
from ..tracking.keypoints import suppress_neighbours

Features = Callable[[np.ndarray, int], np.ndarray]  # as PatchFeatures

_CELLS = 18
_BORDER = 0.06  # of the object's longer side
_DISTANCE_COST = 0.6  # similarity lost by a part that is a whole object away
_CLEARLY_BETTER = 0.012  # similarity; a front view scores alike both ways, and keeps its lettering readable
_PIN_COUNT = 16


class Parts(NamedTuple):
    places: np.ndarray  # [N, 2] fractions of the cut-out
    features: np.ndarray  # [N, C] unit vectors

    @classmethod
    def of(cls, cut_out: np.ndarray, features: Features) -> Parts:
        """From tight, premultiplied RGBA."""
        small = resized(np.ascontiguousarray(cut_out), reduced_size((cut_out.shape[1], cut_out.shape[0]), 400))
        inner = Rect(0, 0, small.shape[1], small.shape[0])
        outer = inner.grown(_BORDER * max(inner.size))
        padded = np.zeros((outer.height, outer.width, 4), np.float32)
        padded[inner.within(outer).slices] = small
        grid = features(padded[..., :3] + 0.5 * (1 - padded[..., 3:]), _CELLS)
        cover = resized(padded[..., 3].copy(), (grid.shape[1], grid.shape[0]))
        is_object = cover >= 0.4 * cover.max()
        centres = (np.argwhere(is_object)[:, ::-1] + 0.5) / grid.shape[1::-1] * outer.size + outer[:2]
        # What all of an object's parts share, such as its species, says nothing of which part is which.
        own = grid[is_object] - grid[is_object].mean(0)
        return cls(centres / inner.size, own / (np.linalg.norm(own, axis=1, keepdims=True) + 1e-6))

    def similarity(self, other: Parts) -> np.ndarray:
        """[N, M]. Where features leave it open, the part in the same place wins."""
        distances = ((self.places[:, None] - other.places) ** 2).sum(-1)
        return self.features @ other.features.T - _DISTANCE_COST * distances

    def fit(self, other: Parts) -> float:
        similarity = self.similarity(other)
        return float(similarity.max(0).mean() + similarity.max(1).mean()) / 2


class Correspondence(NamedTuple):
    mirrored: bool
    pins: np.ndarray  # [K, 2] fractions of the new cut-out, as it was given
    partners: np.ndarray  # [K, 2] fractions of the old one


def correspond(new: np.ndarray, old: np.ndarray, features: Features, mirror: str = "auto") -> Correspondence:
    """Pins spread over the `new` cut-out, and the parts of the `old` one that they answer to."""
    target, parts, mirrored = Parts.of(old, features), Parts.of(new, features), False
    if mirror != "no":
        flipped = Parts.of(new[:, ::-1], features)
        if mirror == "yes" or flipped.fit(target) > parts.fit(target) + _CLEARLY_BETTER:
            parts, mirrored = flipped, True
    similarity = parts.similarity(target)
    surest = np.argsort(-similarity.max(1), kind="stable")
    chosen = surest[spread_out(parts.places[surest] * new.shape[1::-1])]
    pins = parts.places[chosen].clip(0, 1)
    if mirrored:
        pins[:, 0] = 1 - pins[:, 0]
    return Correspondence(mirrored, pins, target.places[similarity[chosen].argmax(1)])


def spread_out(points: np.ndarray) -> np.ndarray:
    """Indices of well-spaced `points` [N, 2], which come best first."""
    radius = np.ptp(points, axis=0).max() / _PIN_COUNT + 1e-6
    while len(kept := suppress_neighbours(points, radius)) > _PIN_COUNT:
        radius *= 1.1
    return kept
