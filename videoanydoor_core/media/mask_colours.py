"""Colour in a mask: flat labels are read, and false colour is refused."""

from __future__ import annotations

import cv2
import numpy as np

from ..errors import InputError

_VIVID, _TINTED = 64, 24  # 8-bit levels between a pixel's highest and lowest channel
_TINTED_SHARE = 0.02
_SAME_COLOUR = 10  # 8-bit levels; what compression does to a flat colour
_MOST_EXACT_COLOURS, _MOST_LOSSY_COLOURS = 64, 8
_SAMPLES = 20_000


def brightest(rgb: np.ndarray) -> np.ndarray:
    return np.maximum(np.maximum(rgb[..., 0], rgb[..., 1]), rgb[..., 2])


def darkest(rgb: np.ndarray) -> np.ndarray:
    return np.minimum(np.minimum(rgb[..., 0], rgb[..., 1]), rgb[..., 2])


def is_coloured(rgb: np.ndarray) -> bool:
    """Of [H, W, 3] uint8. The faint tint of a grey video does not count."""
    chroma = brightest(rgb) - darkest(rgb)
    return bool(chroma.max() >= _VIVID or (chroma > _TINTED).mean() > _TINTED_SHARE)


def labelled(rgb: np.ndarray, source: str) -> np.ndarray:
    """[H, W] uint8: 255 wherever flat colours stand on a ground of black or, failing that, white."""
    distances = (brightest(rgb), 255 - darkest(rgb))
    distance = next((each for each in distances if (each <= _TINTED).mean() > _TINTED_SHARE), None)
    colours = None if distance is None else _flat_colours(rgb, distance > _TINTED + _SAME_COLOUR)
    if distance is None or colours is None:
        raise InputError(
            f"{source} is a false-colour picture or a photo, not a mask. "
            "Give a grey mask, flat colours on black, or a picture with alpha."
        )
    faintest = (brightest(colours) if distance is distances[0] else 255 - darkest(colours)).min()
    return (distance > faintest // 2) * np.uint8(255)


def _flat_colours(rgb: np.ndarray, is_marked: np.ndarray) -> np.ndarray | None:
    """The few colours [N, 3] that fill the marked part, by greedy clustering. None if it takes many."""
    inside = cv2.erode(is_marked.view(np.uint8), np.ones((5, 5), np.uint8)).view(bool)
    pixels = rgb[inside if inside.any() else is_marked]
    if not len(pixels):
        return None
    colours, counts = np.unique(pixels[:: len(pixels) // _SAMPLES + 1], axis=0, return_counts=True)
    if len(colours) <= _MOST_EXACT_COLOURS:
        return colours
    found, allowed = [], 0.15 * counts.sum()
    for _ in range(_MOST_LOSSY_COLOURS):
        found.append(colours[counts.argmax()])
        counts = counts * (np.abs(colours.astype(int) - found[-1]).max(1) > _SAME_COLOUR)
        if counts.sum() <= allowed:
            return np.array(found)
    return None
