"""Measuring the shutter angle: how far the footage is blurred along its own motion, against how far it moves.

A streak of length L multiplies a window's power spectrum by sinc(L f)^2 along the motion, and leaves it alone across
it. Lucas-Kanade gives each window's motion, so one number, the shutter, predicts the spectra of all of them.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from ..imaging.levels import as_bytes
from ..imaging.transfer import to_linear
from ..media.frames import Frame
from ..scene.scene import SceneObject

SHUTTERS = np.append(0, np.geomspace(1 / 24, 1, 56))  # the shares of a frame that are tried

_PAIRS = 6  # of frames
_TRACKED_SIDE = 400  # pixels; motion is found on a picture about this large
_POINTS = 80
_WINDOWS = 12  # for each pair of frames
_SIDE = 64
_SLOWEST = 3.0  # pixels a frame
_SHORTEST_STREAK = 1.7  # pixels; a sharp scene can have that much more detail in one direction than in another
_FASTEST = 24.0  # pixels a frame in a window; faster motion is measured on a reduced one
_RIGID = 0.4  # the share of a window's detail that its motion may leave unexplained
_RADII = np.arange(2, 25) / _SIDE  # cycles a pixel
_ANGLES = np.arange(24) * np.pi / 24  # from the motion
_LENGTH_STEP = 0.1
_NOISE = 3 / 255  # fainter detail than this is at the mercy of a codec
_LEAK = 0.01  # of the power, which no real streak takes away
_LEAST_EVIDENCE = 0.3  # in the sum of the misfits


class Window(NamedTuple):
    """A part of the footage that moves as one."""

    speed: float  # pixels a frame
    misfits: np.ndarray  # how badly each of SHUTTERS explains it


class ShutterMeter:
    def __init__(self, item: SceneObject, degrees: float | None) -> None:
        """The footage is read only if the object moves, and the user gave no angle."""
        self._strength, self._degrees = item.match.motion_blur, degrees
        active, steps = item.placement.active, np.abs(np.diff(item.placement.corners, axis=0)).max((1, 2))
        moves = (steps[active[1:] & active[:-1]] > 0.25).any()
        later = np.flatnonzero(active)[1:] if moves and self._strength and degrees is None else []
        self._measured = {later[int(place)] for place in np.linspace(0, len(later) - 1, min(len(later), _PAIRS))}
        self._windows: list[Window] = []

    def read(self, index: int, frame: Frame, previous: Frame | None) -> None:
        if index in self._measured and previous is not None:
            greys = (cv2.cvtColor(as_bytes(each.rgb), cv2.COLOR_RGB2GRAY) for each in (frame, previous))
            self._windows += moving_windows(*greys)

    def result(self) -> float:
        """The share of a frame for which the object is blurred."""
        shutter = best_shutter(self._windows) if self._degrees is None else self._degrees / 360
        return self._strength * shutter


def moving_windows(grey: np.ndarray, previous: np.ndarray) -> list[Window]:
    """A few, from two 8-bit frames."""
    windows = []
    for centre, motion in zip(*_moving_points(grey, previous)):
        step = int(np.ceil(np.hypot(*motion) / _FASTEST))
        now, aligned = _window(grey, centre, step), _window(previous, centre + motion, step)
        if _is_rigid(now, aligned):
            windows.append(Window(np.hypot(*motion), _misfit(now, aligned, motion / step)))
        if len(windows) == _WINDOWS:
            break
    return windows


def best_shutter(windows: Sequence[Window]) -> float:
    """The share of a frame for which the shutter is open. It is 0 unless blur explains the windows clearly better."""
    if not windows:
        return 0.0
    total = np.sum([window.misfits for window in windows], 0)
    shutter, speed = float(SHUTTERS[total.argmin()]), np.percentile([window.speed for window in windows], 75)
    return shutter if total[0] - total.min() > _LEAST_EVIDENCE and shutter * speed >= _SHORTEST_STREAK else 0.0


def _moving_points(grey: np.ndarray, previous: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Corners [N, 2] in the parts that changed, strongest first, and the way from each to the frame before."""
    step = max(round(np.sqrt(grey.size) / _TRACKED_SIDE), 1)
    now, before = (
        cv2.resize(each, None, fx=1 / step, fy=1 / step, interpolation=cv2.INTER_AREA) for each in (grey, previous)
    )
    changed = (cv2.blur(cv2.absdiff(now, before), (15, 15)) > 3).view(np.uint8)
    corners = cv2.goodFeaturesToTrack(now, _POINTS, 0.003, 16, mask=changed, blockSize=7)
    if corners is None:
        return np.zeros((0, 2)), np.zeros((0, 2))
    moved, found, _ = cv2.calcOpticalFlowPyrLK(now, before, corners, None, maxLevel=4)
    centres, motions = corners[:, 0] * step, (moved - corners)[:, 0] * step
    ends, speeds = np.stack([centres, centres + motions]), np.hypot(*motions.T)
    margins = np.ceil(speeds / _FASTEST)[:, None] * _SIDE / 2
    inside = ((ends >= margins) & (ends < grey.shape[::-1] - margins)).all((0, 2))
    kept = (found[:, 0] > 0) & inside & (speeds >= _SLOWEST)
    return centres[kept], motions[kept]


def _window(grey: np.ndarray, centre: np.ndarray, step: int) -> np.ndarray:
    shift = np.column_stack([np.eye(2), _SIDE * step / 2 - centre])
    window = cv2.warpAffine(grey, shift, (_SIDE * step,) * 2, flags=cv2.INTER_LANCZOS4).astype(np.float32)
    return cv2.resize(window, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA) / 255


def _is_rigid(now: np.ndarray, aligned: np.ndarray) -> bool:
    """Whether all of the window moves as one. A sharp background behind a blurred thing would hide the blur."""
    first, second = (_detail(cv2.GaussianBlur(each, (0, 0), 1.2)) for each in (now, aligned))
    return bool(np.square(first - second).sum() < _RIGID * (np.square(first).sum() + np.square(second).sum()) / 2)


def _detail(window: np.ndarray) -> np.ndarray:
    """Whitened before it is tapered, or the strong low frequencies would leak over the rest."""
    return cv2.Laplacian(window, -1) * _taper()


def _spectrum(window: np.ndarray, motion: np.ndarray) -> np.ndarray:
    """[_ANGLES, _RADII] power."""
    power = np.fft.fftshift(np.square(cv2.dft(_detail(window), flags=cv2.DFT_COMPLEX_OUTPUT)).sum(-1))
    angles = _ANGLES[:, None] + np.arctan2(motion[1], motion[0])
    across, down = ((part(angles) * _RADII).astype(np.float32) for part in (np.cos, np.sin))
    whitening = (4 - 2 * np.cos(2 * np.pi * across) - 2 * np.cos(2 * np.pi * down)) ** 2
    sampled = cv2.remap(power, (across + 0.5) * _SIDE, (down + 0.5) * _SIDE, cv2.INTER_LINEAR)
    return sampled / whitening / np.square(_taper()).sum()


def _misfit(now: np.ndarray, aligned: np.ndarray, motion: np.ndarray) -> np.ndarray:
    """The logarithm of the squared error that each of SHUTTERS leaves in the logarithm of the window's spectrum."""
    slope = 2.2 * (float(now.mean()) + 0.05) ** 1.2  # of linear light over encoded values
    now, aligned = to_linear(now), to_linear(aligned)
    # What the two frames do not share is noise, coding error or background.
    noise = (_NOISE * slope) ** 2 + _spectrum(now - aligned, motion).mean(0)
    power = _spectrum((now + aligned) / 2, motion)
    model = power.mean(0) * _streaks()[np.rint(SHUTTERS * np.hypot(*motion) / _LENGTH_STEP).astype(int)]
    measured = np.log(power + noise)
    # A scene may have more detail at one scale, or in one direction; only blur ties the two together.
    # Gauss-Newton steps fit a gain for each direction and each scale in turn.
    for axis in (2, 1, 2, 1):
        total = model + noise
        share = model / total
        gain = (share * (measured - np.log(total))).sum(axis, keepdims=True)
        model *= np.exp(gain / (np.square(share).sum(axis, keepdims=True) + 0.5))
    return np.log(np.square(measured - np.log(model + noise)).mean((1, 2)) + 0.01)


@cache
def _taper() -> np.ndarray:
    return cv2.createHanningWindow((_SIDE, _SIDE), cv2.CV_32F)


@cache
def _streaks() -> np.ndarray:
    """[lengths, _ANGLES, _RADII]: the power that a streak passes, as blurred by the taper."""
    lengths = np.arange(0, _FASTEST + 2 * _LENGTH_STEP, _LENGTH_STEP, np.float32)[:, None, None]
    along = (np.cos(_ANGLES)[:, None] * _RADII).astype(np.float32)
    spread = ((-1 / _SIDE, 0.2), (0, 0.6), (1 / _SIDE, 0.2))
    return sum(share * np.sinc(lengths * (along + shift)) ** 2 for shift, share in spread) + _LEAK
