"""Measuring grain: its strength, size and colour, and how it depends on brightness.

Immerkaer's filter (1996), which is blind to smooth shading, is run at full and at half size on the plainest blocks of
a window. The ratio of the two gives the size of the grain, and with that known, either gives its strength.
"""

from __future__ import annotations

from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from ..geometry import window_around
from ..imaging.levels import grey_of
from ..imaging.resize import resized
from ..scene.optics import GRAIN_AXES, GRAIN_TONES

_FILTER = np.array([1, -2, 1], np.float32) / np.float32(np.sqrt(6))
_BLOCK = 16
_BLOCKS = 12  # of each tone
_ALIGNED_SIDE = 128
_STEEPEST = 1.55  # from one tone to the next
_EXPLAINED = 0.6  # by chance alone, a block's change is seldom under this share of its power
_SIZES = np.linspace(0.2, 1.2, 21)


class GrainSample(NamedTuple):
    bands: np.ndarray  # [2, 3]: fine and coarse deviations along each of GRAIN_AXES
    response: np.ndarray  # the gain on them at each of GRAIN_TONES; NaN where the window lacks that tone


def sample_grain(window: np.ndarray, previous: np.ndarray | None) -> GrainSample | None:
    """From float RGB. Only what is new since `previous` counts: a codec freezes the rest, and so must an object."""
    if min(window.shape[:2]) < _BLOCK:
        return None
    grey = grey_of(window)
    before = grey if previous is None else grey_of(previous)
    # The noise in the mean of two frames is independent of that in their difference, so choosing by it is fair.
    corners, tones = _plainest_blocks((grey + before) / 2)
    if len(corners) == 0:
        return None
    blocks = _blocks(window, corners)
    power = _band_power(blocks)
    if previous is not None:
        power = _live_power(blocks, power, previous, corners, _shift(before, grey))
    by_tone = np.full((len(GRAIN_TONES), 2, 3), np.nan)
    for tone in np.unique(tones):
        by_tone[tone] = np.sqrt(np.median(power[tones == tone], 0))
    # The quietest tone is the one least likely to be showing detail. Grain changes gently from there.
    strengths = np.linalg.norm(by_tone, axis=(1, 2)) + 1e-6
    quietest = np.nanargmin(strengths)
    response = strengths / strengths[quietest]
    response[response > _STEEPEST ** np.abs(np.arange(len(GRAIN_TONES)) - quietest)] = np.nan
    return GrainSample(by_tone[quietest], response)


def grain_sizes(bands: np.ndarray) -> tuple[float, ...]:
    """For each axis, the sigma of the Gaussian that gives white noise these `bands` [2, 3]."""
    fine, coarse = _passed()
    ratios = bands[1] / (bands[0] + 1e-9)
    return tuple(_SIZES[np.abs(np.log((ratios[:, None] + 1e-9) / (coarse / fine))).argmin(1)].round(2).tolist())


def grain_levels(bands: np.ndarray, sizes: tuple[float, ...]) -> np.ndarray:
    """Standard deviations [..., 3] of grain of `sizes` that shows `bands` [..., 2, 3], by least squares."""
    passed = np.array([np.interp(sizes, _SIZES, band) for band in _passed()])
    return (bands * passed).sum(-2) / np.square(passed).sum(0)


def _plainest_blocks(grey: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The corners [N, 2] of a few unclipped blocks of each tone, and their places [N] in GRAIN_TONES."""
    rows, columns = (side // _BLOCK for side in grey.shape)
    grey = grey[: rows * _BLOCK, : columns * _BLOCK]
    level, detail = (resized(each, (columns, rows)).ravel() for each in (grey, np.square(cv2.Laplacian(grey, -1))))
    tones = np.abs(level[:, None] - GRAIN_TONES).argmin(1)
    ranked = detail.argsort()
    ranked = ranked[np.abs(level[ranked] - 0.5) < 0.45]
    groups = [ranked[tones[ranked] == tone][:_BLOCKS] for tone in range(len(GRAIN_TONES))]
    chosen = np.concatenate([group for group in groups if len(group) == max(map(len, groups))])
    return np.column_stack([chosen % columns, chosen // columns]) * _BLOCK, tones[chosen]


def _blocks(window: np.ndarray, corners: np.ndarray) -> np.ndarray:
    """[N, _BLOCK, _BLOCK, 3] along GRAIN_AXES."""
    places = (corners[:, None, None] + np.indices((_BLOCK, _BLOCK)).T).astype(np.float32).reshape(-1, _BLOCK, 2)
    pixels = cv2.remap(window, places, None, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT)
    return cv2.transform(pixels, GRAIN_AXES).reshape(-1, _BLOCK, _BLOCK, 3)


def _shift(before: np.ndarray, grey: np.ndarray) -> np.ndarray:
    """By phase correlation on the middle of the window."""
    size = grey.shape[1], grey.shape[0]
    middle = window_around(np.divide(size, 2), _ALIGNED_SIDE, size).slices
    return np.array(cv2.phaseCorrelate(*(cv2.GaussianBlur(each[middle], (3, 3), 0) for each in (before, grey)))[0])


def _live_power(
    blocks: np.ndarray, power: np.ndarray, previous: np.ndarray, corners: np.ndarray, shift: np.ndarray
) -> np.ndarray:
    """The part of each block's `power` that neither stands still nor moves by `shift`, as fine gravel would."""
    live = power
    for places in (corners, corners - shift):
        change = _band_power(blocks - _blocks(previous, places)) / 2
        live = np.where((change.sum((1, 2)) < _EXPLAINED * live.sum((1, 2)))[:, None, None], change, live)
    return live


def _band_power(blocks: np.ndarray) -> np.ndarray:
    """[N, 2, 3]. White noise of deviation 1 has 1 in both bands."""
    rows = blocks[:, ::2] + blocks[:, 1::2]
    half = (rows[:, :, ::2] + rows[:, :, 1::2]) / 2
    return np.stack([np.square(np.diff(np.diff(each, 2, 1), 2, 2) / 6).mean((1, 2)) for each in (blocks, half)], 1)


@cache
def _passed() -> np.ndarray:
    """[2, len(_SIZES)]: the deviation in each band of grain whose own is 1. Both filters are separable."""
    kernels = [cv2.getGaussianKernel(9, size)[:, 0] for size in _SIZES]
    bands = _FILTER, _FILTER.repeat(2) / np.sqrt(2)
    return np.array([[np.square(np.convolve(each, band)).sum() / (each @ each) for each in kernels] for band in bands])
