"""Procedural albedo maps, in linear light. Those for grounds and walls tile."""

from __future__ import annotations

import colorsys

import cv2
import numpy as np
from numpy.random import Generator

from ..imaging.transfer import to_linear

SIDE = 512
OUTDOORS = "asphalt", "concrete", "paving", "bricks", "grass", "sand", "planks", "bare"
PAVED = "asphalt", "concrete", "paving", "bricks"
INDOORS = "planks", "paving", "carpet", "concrete", "bare"
WALLS = "bricks", "concrete", "planks", "bare"

# Ranges of hue, saturation and value; the strengths of blotches and of speckle; rows and columns of slabs.
_SURFACES = {
    "asphalt": ((0.05, 0.65), (0, 0.07), (0.3, 0.5), 0.1, 0.22, None),
    "concrete": ((0.06, 0.16), (0, 0.14), (0.5, 0.75), 0.11, 0.08, None),
    "paving": ((0.03, 0.16), (0, 0.25), (0.5, 0.8), 0.07, 0.06, (6, 6)),
    "bricks": ((0.01, 0.1), (0.15, 0.5), (0.45, 0.7), 0.1, 0.1, (24, 10)),
    "grass": ((0.17, 0.28), (0.45, 0.7), (0.35, 0.55), 0.2, 0.4, None),
    "sand": ((0.08, 0.12), (0.2, 0.42), (0.55, 0.8), 0.1, 0.14, None),
    "planks": ((0.05, 0.1), (0.3, 0.58), (0.45, 0.78), 0.1, 0.05, (16, 2)),
    "carpet": ((0, 1), (0.1, 0.5), (0.35, 0.65), 0.04, 0.2, None),
    "bare": ((0, 1), (0, 0.2), (0.55, 0.85), 0.015, 0.01, None),
}


def noise(rng: Generator, slope: float, shape: tuple[int, int] = (SIDE, SIDE), stretch: float = 1) -> np.ndarray:
    """Tiling noise of unit variance by spectral synthesis: its amplitude falls as frequency ** -slope."""
    frequency = np.hypot(np.fft.fftfreq(shape[0])[:, None], stretch * np.fft.rfftfreq(shape[1]))
    frequency[0, 0] = np.inf
    field = np.fft.irfft2(np.fft.rfft2(rng.standard_normal(shape)) * frequency**-slope, shape)
    return (field / field.std()).astype(np.float32)


def colour(
    rng: Generator,
    hue: tuple[float, float] = (0, 1),
    saturation: tuple[float, float] = (0.3, 0.85),
    value: tuple[float, float] = (0.35, 0.9),
) -> np.ndarray:
    return to_linear(np.array(colorsys.hsv_to_rgb(rng.uniform(*hue), rng.uniform(*saturation), rng.uniform(*value))))


def paint(rng: Generator) -> np.ndarray:
    """The colour of a made thing, which is often white, grey or black."""
    return colour(rng) if rng.random() < 0.65 else colour(rng, saturation=(0, 0.12), value=(0.18, 0.92))


def surface(rng: Generator, name: str) -> np.ndarray:
    hue, saturation, value, blotches, speckle, slabs = _SURFACES[name]
    shade = blotches * noise(rng, 1.1, stretch=12 if name == "planks" else 1) + speckle * noise(rng, 0.45)
    if slabs:
        rows, columns = (max(2 * round(count * rng.uniform(0.3, 0.7)), 2) for count in slabs)
        down, across = np.mgrid[:SIDE, :SIDE] / SIDE
        down = down * rows
        across = across * columns + (name != "paving") * (down.astype(int) % 2) / 2
        shade += rng.normal(0, rng.uniform(0.04, 0.16), (rows, columns))[down.astype(int), across.astype(int) % columns]
        joints = (down % 1 < 2 * rows / SIDE) | (across % 1 < 2 * columns / SIDE)
        shade -= joints * rng.uniform(0.3, 0.9)
    tint = 0.25 * blotches * noise(rng, 1.3)[..., None] * np.array([1, 0, -1], np.float32)
    return (colour(rng, hue, saturation, value) * np.exp(shade[..., None] + tint)).clip(0, 0.9)


def facade(rng: Generator) -> np.ndarray:
    """A wall with rows of windows."""
    wall = surface(rng, rng.choice(WALLS))
    step = SIDE // rng.integers(2, 5)
    width, height = (step * rng.uniform(0.3, 0.65, 2)).astype(int)
    for top in range(step // 5, SIDE - height, step):
        for left in range(step // 5, SIDE - width, step):
            wall[top - 3 : top + height + 3, left - 3 : left + width + 3] = 0.6
            wall[top : top + height, left : left + width] = colour(rng, (0.55, 0.62), (0.1, 0.4), (0.15, 0.4))
    return wall


def pattern(rng: Generator, side: int = 128) -> np.ndarray:
    """Stripes, checks, mottling or a printed label."""
    down, across = np.mgrid[:side, :side] / side * rng.integers(2, 10)
    style = rng.integers(4)
    if style == 0:
        share = (down if rng.random() < 0.5 else across) % 1 < rng.uniform(0.2, 0.6)
    elif style == 1:
        share = (down.astype(int) + across.astype(int)) % 2
    elif style == 2:
        share = (noise(rng, rng.uniform(1, 2), (side, side)) * rng.uniform(0.3, 4)).clip(0, 1)
    else:
        share = np.zeros((side, side), np.uint8)
        for row in range(side // 3, side, side // 4):
            word = "".join(map(chr, rng.integers(65, 91, 7)))
            cv2.putText(share, word, (4, row), int(rng.integers(5)), rng.uniform(0.5, 0.9), 1, 2)
    weight = share[..., None].astype(np.float32)
    return paint(rng) * (1 - weight) + paint(rng) * weight
