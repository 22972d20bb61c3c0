"""How soft and how grainy a picture is."""

from __future__ import annotations

import cv2
import numpy as np

MOST_SOFTENING = 2.0  # pixels of Gaussian sigma; a softer scene is more likely out of focus behind the object
_DENOISING = 0.7
_OWN_BLUR = 0.92  # of the denoising and the slope filter together
_EDGE_SPAN = 13
_FAINTEST_EDGE = 0.1
_NOISE_FILTER = np.outer([1, -2, 1], [1, -2, 1]).astype(np.float32) / 6  # Immerkaer (1996): blind to smooth shading


def edge_width(grey: np.ndarray) -> float:
    """The Gaussian sigma, in pixels, of the sharper edges; NaN if there are none.

    An edge's height over its slope gives its width, and is little upset by grain or by thin lines.
    """
    smooth = cv2.GaussianBlur(grey, (0, 0), _DENOISING)
    across, down = (cv2.Sobel(smooth, -1, x, 1 - x, scale=1 / 8) for x in (1, 0))
    crests = cv2.Canny(*(np.int16(slope * 4096) for slope in (across, down)), 16, 32, L2gradient=True) > 0
    height = cv2.morphologyEx(smooth, cv2.MORPH_GRADIENT, np.ones((_EDGE_SPAN, _EDGE_SPAN), np.uint8))
    slope = cv2.magnitude(across, down)
    # Only the steepest edge in each span is the one that made its height.
    crests &= (height > _FAINTEST_EDGE) & (slope >= 0.8 * cv2.dilate(slope, np.ones((_EDGE_SPAN, _EDGE_SPAN))))
    if crests.sum() < 16:
        return np.nan
    width = np.percentile(height[crests] / slope[crests], 35) / np.sqrt(2 * np.pi)
    return float(np.sqrt(max(width**2 - _OWN_BLUR**2, 0)))


def grain_level(grey: np.ndarray, levels: np.ndarray | None = None) -> float:
    """The standard deviation of the noise in the plainest parts of a picture, where it, or `levels`, is not clipped."""
    if min(grey.shape) < 16:
        return 0.0
    blocks = (grey.shape[1] // 8, grey.shape[0] // 8)
    power = cv2.resize(cv2.filter2D(grey, -1, _NOISE_FILTER) ** 2, blocks, interpolation=cv2.INTER_AREA)
    unclipped = (
        np.abs(cv2.resize(grey if levels is None else levels, blocks, interpolation=cv2.INTER_AREA) - 0.5) < 0.45
    )
    # Even on pure noise the quietest tenth of blocks measures low, by this much.
    return float(np.sqrt(np.percentile(power[unclipped], 10)) / 0.82) if unclipped.any() else 0.0


def live_grain(grey: np.ndarray, previous: np.ndarray) -> float:
    """The noise that is new since the `previous` frame. A codec freezes the rest, and so must an inserted object."""
    return min(grain_level(grey), grain_level((grey - previous) / np.float32(np.sqrt(2)) + 0.5, grey))
