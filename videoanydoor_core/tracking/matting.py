"""From a hard outline to soft alpha and colours with the old background taken out."""

from __future__ import annotations

import cv2
import numpy as np

from ..imaging.fill import push_pull
from ..imaging.filters import depth_inside

_LEAST_CONTRAST = 0.08  # between object and background colours, below which colour says little about alpha


def soft_cut_out(rgb: np.ndarray, outline: np.ndarray, trimap_width: float) -> np.ndarray:
    """Straight RGBA [H, W, 4] for a bool `outline` that is right to within `trimap_width` pixels."""
    inside = cv2.distanceTransform(outline.view(np.uint8), cv2.DIST_L2, 3)
    outside = cv2.distanceTransform((~outline).view(np.uint8), cv2.DIST_L2, 3)
    depth = np.clip(inside - outside, -4 * trimap_width, 4 * trimap_width)
    # A part thinner than the trimap's unknown band has no sure pixels, so its centre line is taken as sure.
    spine = outline & (inside >= cv2.dilate(depth_inside(outline), np.ones((5, 5), np.uint8))) & (inside > 1)
    foreground = push_pull(rgb, (depth > trimap_width) | spine)
    background = push_pull(rgb, depth < -trimap_width)

    contrast = foreground - background
    strength = np.square(contrast).sum(-1)
    by_colour = (((rgb - background) * contrast).sum(-1) / (strength + 1e-6)).clip(0, 1)
    unexplained = rgb - background - by_colour[..., None] * contrast
    misfit = np.square(unexplained).sum(-1)
    trust = cv2.GaussianBlur(strength / (strength + 16 * misfit + _LEAST_CONTRAST**2), (0, 0), trimap_width / 2)
    trust = (2 * trust - 0.6).clip(0, 1) * (2 - 2 * np.abs(depth) / (trimap_width + 1)).clip(0, 1)
    by_outline = cv2.GaussianBlur((depth > trimap_width / 3).astype(np.float32), (0, 0), max(trimap_width / 4, 0.6))
    alpha = ((trust * by_colour + (1 - trust) * by_outline - 0.08) / 0.84).clip(0, 1)[..., None]

    # At the edge, keep only the detail that no mix of the two colours explains, so none of the background stays.
    unmixed = foreground + alpha * unexplained
    colours = np.where(alpha < 1, unmixed.clip(0, 1), rgb)
    return np.concatenate([colours, alpha], -1, dtype=np.float32)
