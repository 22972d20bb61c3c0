"""The specular light on a painted surface, told from its colour and from its print.

Shafer's dichromatic model splits a pixel into the paint's colour and white light. White print looks like that light
too, but has sharp edges, so it is found as in Horn's Retinex: it is what integrating the soft gradients leaves out.
"""

from __future__ import annotations

import cv2
import numpy as np

from ..imaging.filters import smoothstep, weighted_blur
from ..imaging.resize import reduced_size, resized
from ..imaging.transfer import to_linear

_LONGEST_SIDE = 192
_BRIGHTEST_DIFFUSE = 1.5  # against the paint's usual light
_COAT = 0.12  # a clear coat reflects about this much of what silver paint does
_DULLEST = 10  # percentile
_SPAN = np.ones((9, 9), np.uint8)
_FAINTEST_PRINT = 0.3  # as a step in the logarithm of light
_SHARP = (3.8, 5.0)  # pixels over which an edge rises
_FAINTEST = 0.002  # linear light; less is noise


def sheen(beneath: np.ndarray, on_surface: np.ndarray) -> np.ndarray:
    """[H, W] linear light, from encoded RGB and the weight [H, W] of each pixel as a part of the surface."""
    size = beneath.shape[1::-1]
    width, height = reduced_size(size, _LONGEST_SIDE)
    small = width + width % 2, height + height % 2  # OpenCV's DCT takes even sides
    light, weight = to_linear(resized(beneath, small)).clip(0), resized(on_surface, small)
    inside = weight >= weight.max() / 2
    level = cv2.transform(light, np.full((1, 3), 1 / 3))
    white, painted = _white_part(light, level, np.median(light[inside], 0) + 1e-4)
    smooth = _smooth_parts(np.sqrt(light))
    log_level = np.log(level + 0.02)
    steps = log_level - _without_steps(log_level, smooth)
    bare = weight * painted * smooth * np.exp(-(((steps - np.median(steps[inside])) / _FAINTEST_PRINT) ** 4))
    if not (bare > 0.25).any():
        return np.zeros(size[::-1], np.float32)
    # It is read on bare paint alone, and carried smoothly across the rest. The dullest paint is the zero.
    white = weighted_blur(white, bare, 1.2, fallback=weighted_blur(white, bare, max(small) / 12))
    white -= np.percentile(white[bare > 0.25], _DULLEST) + _FAINTEST
    return resized(white.clip(0) * float(smoothstep(bare.sum() / weight.sum(), 0.1, 0.3)), size)


def _white_part(light: np.ndarray, level: np.ndarray, paint: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The white light in each pixel, up to a constant; and 1 where the pixel has the `paint`'s colour under it."""
    tint, least = paint - paint.mean(), paint.argmin()
    diffuse = (light @ tint / (tint @ tint + 1e-9)).clip(0)
    on_colour = light[..., least] - diffuse * paint[least]
    # Grey paint has no colour to tell the two apart by. It gives a share of its light, and all that is past shading.
    on_grey = _COAT * level + (1 - _COAT) * (level - _BRIGHTEST_DIFFUSE * paint.mean()).clip(0)
    coloured = float(smoothstep(np.ptp(paint) / paint.max(), 0.45, 0.7))
    painted = smoothstep(cv2.erode(diffuse, _SPAN), 0.15, 0.4)
    return coloured * on_colour + (1 - coloured) * on_grey, 1 - coloured * (1 - painted)


def _smooth_parts(picture: np.ndarray) -> np.ndarray:
    """0 beside sharp edges, and 1 elsewhere."""
    slopes = cv2.magnitude(*(cv2.Sobel(picture, -1, x, 1 - x, scale=1 / 8) for x in (1, 0)))
    steepest = cv2.dilate(np.maximum.reduce(cv2.split(slopes)), np.ones((5, 5), np.uint8))
    height = np.maximum.reduce(cv2.split(cv2.morphologyEx(picture, cv2.MORPH_GRADIENT, _SPAN)))
    return 1 - (1 - smoothstep(height / (steepest + 1e-6), *_SHARP)) * smoothstep(steepest, 0.015, 0.035)


def _without_steps(values: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """`values` up to a constant, with only the `kept` share of each gradient. The DCT solves Poisson's equation."""
    divergence = sum(
        np.diff(np.diff(values, axis=axis) * np.delete(kept, 0, axis), axis=axis, prepend=0, append=0)
        for axis in (0, 1)
    )
    down, across = (2 * np.cos(np.pi * np.arange(side) / side) - 2 for side in values.shape)
    eigenvalues = np.add.outer(down, across)
    eigenvalues[0, 0] = np.inf
    return cv2.idct(cv2.dct(divergence) / eigenvalues).astype(np.float32)
