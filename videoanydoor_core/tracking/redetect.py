"""Finding lost points again by their DINOv2 features."""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np

from ..geometry import centre_of, window_around
from .features import PatchFeatures
from .view import View

_CELLS = 18
_LEAST_COSINE = 0.5
_COSINE_SLACK = 0.12  # below the cosine similarity of a point's best match anywhere
_FEWEST_MATCHES = 6


class Matches(NamedTuple):
    places: np.ndarray  # [N, 2] where each point's best match is
    is_good: np.ndarray  # [N] bool
    tolerance: float  # pixels by which a good match may be out

    def near(self, positions: np.ndarray) -> np.ndarray:
        """Which good matches bear out `positions` [N, 2]."""
        return self.is_good & (np.linalg.norm(self.places - positions, axis=1) < self.tolerance)

    def fit(self, shape: np.ndarray, most_zoom: float) -> np.ndarray | None:
        """`shape` [N, 2] turned, scaled and shifted onto the matches. None where they agree on nothing likely."""
        if self.is_good.sum() < _FEWEST_MATCHES:
            return None
        pairs = shape[self.is_good], self.places[self.is_good]
        similarity, inliers = cv2.estimateAffinePartial2D(*pairs, ransacReprojThreshold=self.tolerance)
        if similarity is None or inliers.sum() < _FEWEST_MATCHES:
            return None
        is_likely = 1 / most_zoom < np.hypot(*similarity[:, 0]) < most_zoom
        return shape @ similarity[:, :2].T + similarity[:, 2] if is_likely else None


class FeatureMap:
    """Features of the part of a frame around the object."""

    def __init__(self, features: PatchFeatures, view: View, least_extent: tuple[int, int]) -> None:
        extent = 1.15 * np.maximum(view.bounds.size, least_extent) + 16
        self._window = window_around(centre_of(view.bounds), extent, view.size)
        self._grid = features(view.rgb[self._window.slices], _CELLS)
        rows, columns, channels = self._grid.shape
        self.cell = np.divide(self._window.size, (columns, rows))
        self.vectors = self._grid.reshape(-1, channels)
        self.places = (np.indices((rows, columns)).reshape(2, -1).T[:, ::-1] + 0.5) * self.cell + self._window[:2]

    def at(self, points: np.ndarray) -> np.ndarray:
        """Unit vectors [N, C], interpolated."""
        weights = (1 - np.abs(points[:, None] - self.places) / self.cell).clip(0).prod(-1).astype(np.float32)
        return _unit(weights @ self.vectors)


class Redetector:
    """Knows each point by how it first looked, and how it looked when the object was last in full view."""

    def __init__(self, features: PatchFeatures, view: View, points: np.ndarray) -> None:
        self._features = features
        self._map = FeatureMap(features, view, view.bounds.size)
        self._first = self._descriptors = self._map.at(points)

    def look(self, view: View, least_extent: tuple[int, int]) -> Matches:
        """Search `view`, which the other methods then refer to."""
        self._map = FeatureMap(self._features, view, least_extent)
        cosine = self._descriptors @ self._map.vectors.T
        best, places = cosine.max(1), _peaks(cosine, self._map)
        # A covered point matches some other part, which that part's own point matches better.
        is_mutual = best > cosine.max(0)[cosine.argmax(1)] - 0.05
        return Matches(places, is_mutual & (best > _LEAST_COSINE) & view.holds(places), 1.5 * self._map.cell.max())

    def recognises(self, positions: np.ndarray) -> np.ndarray:
        """Whether each point looks like itself at `positions` [N, 2]."""
        best = (self._descriptors @ self._map.vectors.T).max(1)
        cosine = (self._descriptors * self._map.at(positions)).sum(1)
        return cosine > np.maximum(best - _COSINE_SLACK, _LEAST_COSINE)

    def remember(self, positions: np.ndarray, seen: np.ndarray) -> None:
        self._descriptors = np.where(seen[:, None], _unit(self._first + self._map.at(positions)), self._descriptors)


def _peaks(cosine: np.ndarray, here: FeatureMap) -> np.ndarray:
    """Each point's best match [N, 2], between cells."""
    is_near = (np.abs(here.places - here.places[cosine.argmax(1), None]) < 1.5 * here.cell).all(-1)
    weights = is_near * np.exp(20 * cosine)
    return weights @ here.places / weights.sum(1, keepdims=True)


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-9)
