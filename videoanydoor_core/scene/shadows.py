"""How much of the sky and of the sun a body hides from the ground around it."""

from __future__ import annotations

from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..geometry import UNIT_SQUARE, Rect, project, scale_and_shift
from ..imaging.filters import smoothstep
from ..imaging.resize import warped
from .body import Body

SKY_REACH = 0.85  # sizes past the body
LONGEST_SHADOW = 12.0  # sizes
_SKY_CELLS = 96
_SLICES = 20
_DIRECTIONS = 48
_FAINTEST = 0.012  # of the sky; less is dropped, so that the edit stays small
_CREASE, _CREASE_LIP, _CREASE_HEIGHT = 0.025, 0.01, 0.04  # sizes
_SUN_CELLS = 128  # to a size
_PENUMBRA = 0.02  # its sigma, for each unit of distance from what casts it
_SHARPEST = 0.01  # sizes
_FIXED_POINT = 4  # bits
_TO_OPENCV = scale_and_shift(1, 1, -0.5, -0.5)


class Plan(NamedTuple):
    """The share of some light that is hidden, seen from above."""

    hidden: np.ndarray  # [H, W] float32
    to_ground: np.ndarray  # [3, 3] from its pixels to a Footing's ground

    def outline(self, to_picture: np.ndarray) -> np.ndarray:
        """[N, 2] pixels around all of it. What lies beside or behind the camera is put far outside the picture."""
        left, top, width, height = cv2.boundingRect((self.hidden > _FAINTEST / 8).view(np.uint8))
        corners = np.column_stack([UNIT_SQUARE * (width + 2, height + 2) + (left - 1, top - 1), np.ones(4)])
        seen = corners @ (to_picture @ self.to_ground).T
        return seen[:, :2] / np.maximum(seen[:, 2:], 1e-3 * np.abs(seen[:, 2]).max())

    def seen(self, to_picture: np.ndarray, area: Rect) -> np.ndarray:
        """[H, W] over `area` of a picture, given the homography to that from the ground."""
        forwards = scale_and_shift(1, 1, -area.left, -area.top) @ to_picture @ self.to_ground
        backwards = _TO_OPENCV @ np.linalg.inv(_TO_OPENCV @ forwards)
        hidden = warped(self.hidden, backwards, area.size)
        # Above the horizon, the homography shows the ground behind the camera.
        if (np.array([[0, 0, 1], [area.width, 0, 1], [0, area.height, 1], [*area.size, 1]]) @ backwards[2] <= 0).any():
            rows, columns = np.ogrid[: area.height, : area.width]
            hidden *= backwards[2, 0] * columns + backwards[2, 1] * rows + backwards[2, 2] > 0
        return hidden


def hidden_sky(body: Body) -> Plan:
    """Ambient occlusion: level slices of the body, shifted along each of a spiral of directions over the sky."""
    low, high = (body.centres[:, :2] - body.radii[:, None]).min(0), (body.centres[:, :2] + body.radii[:, None]).max(0)
    scale = _SKY_CELLS / ((high - low).max() + 2 * SKY_REACH)
    to_plan = scale_and_shift(scale, scale, *(_SKY_CELLS / 2 - scale * (low + high) / 2))
    places, heights = project(to_plan, body.centres[:, :2]), body.centres[:, 2]
    levels = (np.arange(_SLICES + 1) / _SLICES) ** 1.5 * (np.ptp(heights) + body.thickness) + heights.min()
    count = np.arange(_DIRECTIONS) + 0.5
    cosines = np.sqrt(count / _DIRECTIONS)
    slopes = np.exp(2.399963j * count) * np.sqrt(1 - cosines**2) / cosines
    blocked = np.zeros((_DIRECTIONS, _SKY_CELLS, _SKY_CELLS), np.uint8)
    for bottom, top in pairwise(levels):
        padded = np.zeros((3 * _SKY_CELLS,) * 2, np.uint8)
        within = (heights < top + body.thickness / 2) & (heights + body.thickness > bottom)
        _draw_discs(padded, places[within] + _SKY_CELLS, body.radii[within] * scale, np.zeros(2))
        shifts = slopes * (bottom + top) / 2 * scale
        x, y = np.rint([shifts.real, shifts.imag]).clip(-_SKY_CELLS, _SKY_CELLS).astype(int) + _SKY_CELLS
        blocked |= sliding_window_view(padded, blocked.shape[1:])[y, x]
    counted = blocked.sum(0, np.uint16) / np.float32(255 * _DIRECTIONS)
    # Away from the body the directions show one by one, and a wider blur hides them.
    near, far = (cv2.GaussianBlur(counted, (0, 0), sigma) for sigma in (0.9, 3))
    hidden = far + smoothstep(np.maximum(near, far), 0.1, 0.35) * (near - far)
    # It fades out within its reach, so that its end does not show.
    offsets = np.abs(np.arange(_SKY_CELLS, dtype=np.float32) + 0.5 - _SKY_CELLS / 2) / scale
    beyond = (np.maximum(offsets - half, 0) ** 2 for half in ((high - low) / 2).astype(np.float32)[::-1])
    fade = 1 - np.minimum(np.add.outer(*beyond) / SKY_REACH**2, 1) ** 2
    return Plan(np.maximum(hidden * fade - _FAINTEST, 0, dtype=np.float32), np.linalg.inv(to_plan))


def contact(body: Body) -> Plan:
    """The dark crease where the body meets the ground, which is finer than `hidden_sky` resolves."""
    is_low = body.centres[:, 2] < max(_CREASE_HEIGHT, body.centres[:, 2].min() + 1e-6)
    places, radii = body.centres[is_low, :2], body.radii[is_low] + _CREASE_LIP
    pad = radii[:, None] + 3 * _CREASE
    low, high, scale = (places - pad).min(0), (places + pad).max(0), 1.5 / _CREASE
    drawn = np.zeros(np.ceil((high - low) * scale).astype(int)[::-1], np.uint8)
    _draw_discs(drawn, (places - low) * scale, radii * scale, np.zeros(2))
    nearness = np.exp(-body.centres[:, 2].min() / _CREASE_HEIGHT) / 255
    hidden = cv2.GaussianBlur(drawn * np.float32(nearness), (0, 0), _CREASE * scale)
    return Plan(hidden, np.linalg.inv(scale_and_shift(scale, scale, *(-low * scale))))


def hidden_sun(body: Body, per_height: np.ndarray, cells: int = _SUN_CELLS) -> Plan:
    """Each disc's shadow is the same disc, moved by `per_height` [2] for each unit of its height."""
    length = max(float(np.linalg.norm(per_height)), 1e-3)
    along = per_height / length if length > 1e-3 else np.array([1.0, 0])
    turn = np.array([[*along, 0], [-along[1], along[0], 0], [0, 0, 1]])
    heights = body.centres[:, 2]
    places = project(turn, body.centres[:, :2]) + np.outer(np.minimum(heights * length, LONGEST_SHADOW), (1, 0))
    distances = np.minimum(np.array([heights.min(), heights.max()]) * np.hypot(1, length), LONGEST_SHADOW)
    sigmas, sweep = _SHARPEST + _PENUMBRA * distances, np.array([body.thickness * length, 0])
    pad = body.radii[:, None] + 3 * sigmas[1]
    low, high = (places - pad).min(0), (places + pad).max(0) + sweep
    scale = cells / max(np.sqrt(np.prod(high - low) / 3), 1)
    drawn = np.zeros(np.ceil((high - low) * scale).astype(int)[::-1], np.uint8)
    _draw_discs(drawn, (places - low) * scale, body.radii * scale, sweep * scale)
    hard = drawn * np.float32(1 / 255)
    crisp, soft = (cv2.GaussianBlur(hard, (0, 0), max(sigma * scale, 0.6)) for sigma in sigmas)
    ends = (places[[heights.argmin(), heights.argmax()], 0] - low[0]) * scale
    share = np.interp(np.arange(drawn.shape[1]), (ends[0], max(ends[1], ends[0] + 1)), (0, 1)).astype(np.float32)
    return Plan(crisp + share * (soft - crisp), np.linalg.inv(scale_and_shift(scale, scale, *(-low * scale)) @ turn))


def _draw_discs(picture: np.ndarray, places: np.ndarray, radii: np.ndarray, sweep: np.ndarray) -> None:
    steps = int(np.linalg.norm(sweep) / 2) + 1
    for step in range(steps):
        discs = np.column_stack([places - 0.5 + sweep * (step + 0.5) / steps, np.maximum(radii - 0.5, 0)])
        for x, y, radius in np.rint(discs * 2**_FIXED_POINT).astype(int).tolist():
            cv2.circle(picture, (x, y), radius, 255, -1, cv2.LINE_8, _FIXED_POINT)
