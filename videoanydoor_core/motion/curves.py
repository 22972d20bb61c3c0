"""Interpolation between keys. The editor's preview is held to these results."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from .document import Key

ARC_SAMPLES = 64


def frame_index(frame: int, frame_count: int) -> int:
    return frame if frame >= 0 else frame_count + frame


def in_time_order[KeyT: Key](keys: Sequence[KeyT], frame_count: int) -> list[KeyT]:
    """Keys with their frames counted from the start. One that already was wins a frame that both name."""
    by_frame = {frame_index(key.frame, frame_count): key for key in sorted(keys, key=lambda key: key.frame)}
    return [
        key if key.frame == frame else key.model_copy(update={"frame": frame})
        for frame, key in sorted(by_frame.items())
    ]


def interpolate(
    keys: Sequence[Key],
    values: np.ndarray,
    frame_count: int,
    handles: np.ndarray | None = None,
    constant_speed: bool = False,
) -> np.ndarray:
    """Values [T, D] on every frame, from `values` [K, D] at `keys` in time order.

    The first two values are a position. `handles` [K, in/out, 2] shape its path; NaN leaves a handle automatic.
    """
    if len(keys) == 1:
        return np.repeat(values, frame_count, axis=0)
    times = np.array([key.frame for key in keys], dtype=float)
    frames = np.clip(np.arange(frame_count), times[0], times[-1])
    controls = _bezier_controls(keys, times, values, handles)
    if constant_speed:
        steps = np.linspace(0, len(keys) - 1, (len(keys) - 1) * ARC_SAMPLES + 1)
        strides = np.linalg.norm(np.diff(_evaluate(controls, steps)[:, :2], axis=0), axis=1)
        travelled = np.concatenate([[0], np.cumsum(strides)])
        if travelled[-1] > 1e-9:
            progress = _eased((frames - times[0]) / (times[-1] - times[0]), np.array(keys[0].ease))
            return _evaluate(controls, np.interp(progress * travelled[-1], travelled, steps) * (progress > 0))
    segment = np.minimum(np.searchsorted(times, frames, side="right") - 1, len(keys) - 2)
    progress = (frames - times[segment]) / np.diff(times)[segment]
    return _evaluate(controls, segment + _eased(progress, np.array([key.ease for key in keys])[segment]))


def _eased(progress: np.ndarray, ease: np.ndarray) -> np.ndarray:
    smooth = progress**2 * (3 - 2 * progress)
    return np.select([ease == "hold", ease == "ease"], [np.floor(progress), smooth], progress)


def _bezier_controls(
    keys: Sequence[Key], times: np.ndarray, values: np.ndarray, handles: np.ndarray | None
) -> np.ndarray:
    """Control points [segments, 4, D]. Automatic slopes are Fritsch and Butland's, which never overshoot a key."""
    spans = np.diff(times)[:, None]
    chords = np.diff(values, axis=0) / spans
    before, after = chords[:-1], chords[1:]
    weight_before, weight_after = 2 * spans[1:] + spans[:-1], spans[1:] + 2 * spans[:-1]
    slopes = np.divide(
        (weight_before + weight_after) * before * after,
        weight_before * after + weight_after * before,
        out=np.zeros_like(before),
        where=before * after > 0,
    )
    # A key reached by a jump has no incoming direction to continue.
    breaks = [key.sharp or "hold" in (previous.ease, key.ease) for previous, key in pairwise(keys[:-1])]
    is_break = np.array(breaks, dtype=bool)[:, None]
    leaving = np.concatenate([chords[:1], np.where(is_break, after, slopes)]) * spans / 3
    arriving = -np.concatenate([np.where(is_break, before, slopes), chords[-1:]]) * spans / 3
    if handles is not None:
        np.copyto(arriving[:, :2], handles[1:, 0], where=~np.isnan(handles[1:, 0]))
        np.copyto(leaving[:, :2], handles[:-1, 1], where=~np.isnan(handles[:-1, 1]))
    return np.stack([values[:-1], values[:-1] + leaving, values[1:] + arriving, values[1:]], axis=1)


def _evaluate(controls: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """The spline at `positions`, counted in segments."""
    segment = np.minimum(positions.astype(int), len(controls) - 1)
    t = (positions - segment)[:, None]
    start, leaving, arriving, end = controls[segment].transpose(1, 0, 2)
    # Written as offsets from the start, so that a hold stays exactly still.
    return (
        start
        + 3 * (1 - t) ** 2 * t * (leaving - start)
        + 3 * (1 - t) * t**2 * (arriving - start)
        + t**3 * (end - start)
    )
