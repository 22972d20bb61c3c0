"""Placing the part of an object that shows from behind something within the whole of it."""

from __future__ import annotations

import itertools

import cv2
import numpy as np

from ..geometry import centre_of, project, scale_and_shift
from ..imaging.resize import reduced_size
from .view import View

_OBJECT_SIZE = 56  # pixels, during the search
_TURNS = np.radians([0, -10, 10, -22, 22, -36, 36])
_ZOOMS = (1, 0.87, 1.15)


def place_fragment(whole: View, fragment: View, points: np.ndarray) -> np.ndarray:
    """Where `points` [N, 2] of the `whole` object are, if it moved as one piece to show `fragment`."""
    size = reduced_size(whole.size, max(whole.size) * _OBJECT_SIZE / max(whole.bounds.size))
    to_small = scale_and_shift(*np.divide(size, whole.size))
    source, shown = (View.at_size(view.rgb, view.mask, size) for view in (whole, fragment))
    if shown.bounds.is_empty:
        return points + fragment.centroid - whole.centroid
    piece, weights = _layers(shown)[shown.bounds.slices], shown.mask[shown.bounds.slices].astype(np.float32)
    side = round(1.5 * max(*source.bounds.size, *shown.bounds.size)) + 8
    layers, fits = _layers(source), []
    for turn, zoom in itertools.product(_TURNS, _ZOOMS):
        cosine, sine = zoom * np.cos(turn), zoom * np.sin(turn)
        pose = np.array([[cosine, -sine, side / 2], [sine, cosine, side / 2], [0, 0, 1]])
        pose = pose @ scale_and_shift(1, 1, *-centre_of(source.bounds))
        on_indices = scale_and_shift(1, 1, -0.5, -0.5) @ pose @ scale_and_shift(1, 1, 0.5, 0.5)
        costs = cv2.matchTemplate(
            cv2.warpAffine(layers, on_indices[:2], (side, side)), piece, cv2.TM_SQDIFF, mask=weights
        )
        cost, _, place, _ = cv2.minMaxLoc(costs)
        fits.append((cost, scale_and_shift(1, 1, *np.subtract(shown.bounds[:2], place)) @ pose))
    return project(np.linalg.inv(to_small) @ min(fits, key=lambda fit: fit[0])[1] @ to_small, points)


def _layers(view: View) -> np.ndarray:
    """Colour, and the mask as a fourth channel, so that leaving the object costs as much as a wrong colour."""
    return np.dstack([view.rgb, np.full_like(view.grey, 64)]).astype(np.float32) * view.mask[..., None]
