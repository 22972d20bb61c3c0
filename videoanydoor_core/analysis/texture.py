"""How soft a picture is."""

from __future__ import annotations

import cv2
import numpy as np

_DENOISING = 0.7
_OWN_BLUR = 0.92  # of the denoising and the slope filter together
_EDGE_SPAN = np.ones((13, 13), np.uint8)
_WIDEST = 2.2  # pixels of sigma; a wider edge does not fit the span
_FAINTEST_EDGE = 0.1
_FEWEST_CRESTS = 16
_DIRECTIONS = 4


def edge_width(grey: np.ndarray, faintest: float = _FAINTEST_EDGE) -> float:
    """The Gaussian sigma, in pixels, of the sharper edges; NaN if there are none.

    An edge's height over its slope gives its width, and is little upset by grain or by thin lines. The sharpest
    direction counts, since a pan blurs the others.
    """
    smooth = cv2.GaussianBlur(grey, (0, 0), _DENOISING)
    across, down = (cv2.Sobel(smooth, -1, x, 1 - x, scale=1 / 8) for x in (1, 0))
    crests = cv2.Canny(*(np.int16(slope * 4096) for slope in (across, down)), 16, 32, L2gradient=True) > 0
    height = cv2.morphologyEx(smooth, cv2.MORPH_GRADIENT, _EDGE_SPAN)
    slope = cv2.magnitude(across, down)
    # Only the steepest edge in each span is the one that made its height.
    crests &= (height > faintest) & (slope >= 0.8 * cv2.dilate(slope, _EDGE_SPAN))
    widths = height[crests] / slope[crests] / np.sqrt(2 * np.pi)
    if len(widths) < _FEWEST_CRESTS:
        return np.nan
    directions = np.rint(np.arctan2(down[crests], across[crests]) / np.pi * _DIRECTIONS) % _DIRECTIONS
    groups = [widths, *(widths[directions == direction] for direction in range(_DIRECTIONS))]
    width = min(np.sort(group)[int(0.35 * len(group))] for group in groups if len(group) >= _FEWEST_CRESTS)
    width = float(np.sqrt(max(width**2 - _OWN_BLUR**2, 0)))
    if width > _WIDEST and min(grey.shape) >= 2 * len(_EDGE_SPAN):
        half = cv2.resize(grey, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        return float(np.fmax(width, 2 * edge_width(half, faintest)))
    return width
