"""Resizing and sampling."""

from __future__ import annotations

import cv2
import numpy as np

from .levels import as_bytes

_SLIGHT_REDUCTION = 1.25  # up to here a linear filter is all but an average, and far quicker


def reduced_size(size: tuple[int, int], longest: float) -> tuple[int, int]:
    scale = min(longest / max(size), 1)
    return max(round(size[0] * scale), 1), max(round(size[1] * scale), 1)


def resized(pixels: np.ndarray, size: tuple[int, int], cubic: bool = False, quick: bool = False) -> np.ndarray:
    """Averaged by area when made smaller, and interpolated when made larger.

    With `quick`, a slight reduction is interpolated too, and a picture of the right size is not copied.
    """
    reduction = np.sqrt(pixels.shape[0] * pixels.shape[1] / (size[0] * size[1]))
    if quick and pixels.shape[1::-1] == tuple(size):
        return pixels
    if reduction > (_SLIGHT_REDUCTION if quick else 1):
        return cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)
    return cv2.resize(pixels, size, interpolation=cv2.INTER_CUBIC if cubic and reduction < 1 else cv2.INTER_LINEAR)


def as_8_bit(rgb: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    return as_bytes(resized(rgb, size))


def grey_bytes(rgb: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    return cv2.cvtColor(as_8_bit(rgb, size), cv2.COLOR_RGB2GRAY)


def sample(pixels: np.ndarray, points: np.ndarray, border: int = cv2.BORDER_CONSTANT) -> np.ndarray:
    """Bilinear values at `points` [N, 2] or [N, K, 2], whose pixel centres are at .5."""
    where = (points.reshape(len(points), -1, 2) - 0.5).astype(np.float32)
    values = cv2.remap(pixels, where, None, cv2.INTER_LINEAR, borderMode=border)
    return values.reshape(*points.shape[:-1], *pixels.shape[2:])


def warped(
    picture: np.ndarray, backwards: np.ndarray, size: tuple[int, int], method: int = cv2.INTER_LINEAR
) -> np.ndarray:
    """`picture` seen through the homography `backwards`, from the result's pixel indices to its own. Outside is 0."""
    flags = method | cv2.WARP_INVERSE_MAP
    if np.abs(backwards[2, :2]) @ size < 1e-7 * abs(backwards[2, 2]):  # affine, which is more than twice as quick
        return cv2.warpAffine(picture, backwards[:2] / backwards[2, 2], size, flags=flags)
    return cv2.warpPerspective(picture, backwards, size, flags=flags)
