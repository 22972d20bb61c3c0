"""Tracks on another number of frames, or another size of frame."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from ..errors import InputError
from .model import Size, Tracks, check_extent


def retime(tracks: Tracks, frame_count: int, timing: str = "stretch") -> Tracks:
    """Stretched so that the ends meet, or frame for frame with the end cut off or held: see `keeps_frames`."""
    check_extent(frame_count, tracks.track_count)
    last = tracks.frame_count - 1
    if keeps_frames(tracks, timing):
        return _sample(tracks, np.minimum(np.arange(frame_count), last))
    return _sample(tracks, np.linspace(0, last, frame_count))


def keeps_frames(tracks: Tracks, timing: str) -> bool:
    return timing == "keep" or (timing == "auto" and tracks.first_frame is not None)


def timing_note(tracks: Tracks, frame_count: int, timing: str = "auto") -> str | None:
    """What `retime` does to these tracks, for the user. None if they fit as they are."""
    if tracks.frame_count in (1, frame_count):
        return None
    if not keeps_frames(tracks, timing):
        return f"Its {tracks.frame_count} samples are stretched over {frame_count} frames."
    if tracks.frame_count > frame_count:
        return f"Frames keep their numbers, so the last {tracks.frame_count - frame_count} are cut off."
    return f"Frames keep their numbers, so it holds still after frame {tracks.frame_count - 1}."


def delay(tracks: Tracks, frames: int) -> Tracks:
    """Start this many frames later, hidden until then. A negative number drops frames from the start."""
    if -frames >= tracks.frame_count:
        raise InputError(f"the tracks have {tracks.frame_count} frames, so nothing is left after the first {-frames}.")
    check_extent(tracks.frame_count + frames, tracks.track_count)
    times = np.arange(-frames, tracks.frame_count)
    moved = _sample(tracks, np.maximum(times, 0))
    return replace(moved, visible=moved.visible & (times >= 0)[:, None])


def resize(tracks: Tracks, size: Size) -> Tracks:
    """Stretched to a frame of `size`. Tracks of no known size are taken to be on it already."""
    factor = np.divide(size, tracks.size or size)
    box_sizes = None if tracks.box_sizes is None else tracks.box_sizes * factor
    return replace(tracks, positions=tracks.positions * factor, box_sizes=box_sizes, size=size)


def flip_y(tracks: Tracks) -> Tracks:
    """Between y down and y up."""
    if tracks.size is None:
        raise InputError(
            "y points up in this format, so the frame size is needed. Give --size WxH, or connect `video`."
        )
    return replace(tracks, positions=tracks.positions * [1, -1] + [0, tracks.size[1]])


def bridge_gaps(tracks: Tracks) -> Tracks:
    """For tools that may not know what is hidden: gaps are crossed in a line, and unseen tracks are dropped."""
    if not tracks.visible.any():
        raise InputError("no point is visible on any frame.")
    seen = tracks.select(np.flatnonzero(tracks.visible.any(0)))

    def bridged(values: np.ndarray) -> np.ndarray:
        paths = [
            between_keys(np.flatnonzero(shown), values[shown, track], seen.frame_count)
            for track, shown in enumerate(seen.visible.T)
        ]
        return np.stack(paths, axis=1)

    return _with_values(seen, bridged, seen.visible)


def between_keys(frames: np.ndarray, values: np.ndarray, frame_count: int) -> np.ndarray:
    """Values [T, ...] on every frame: linear between `values` [K, ...] on rising `frames`, and held past the ends."""
    columns = [np.interp(np.arange(frame_count), frames, column) for column in values.reshape(len(frames), -1).T]
    return np.stack(columns, -1).reshape(frame_count, *values.shape[1:])


def _sample(tracks: Tracks, times: np.ndarray) -> Tracks:
    before, after = np.floor(times).astype(int), np.ceil(times).astype(int)
    progress = (times - before)[:, None]
    # A hidden position may be a placeholder, so it is never mixed with a visible one.
    progress = np.where(tracks.visible[before] == tracks.visible[after], progress, progress > 0.5)

    def mixed(values: np.ndarray) -> np.ndarray:
        weight = progress if values.ndim == 2 else progress[..., None]
        return values[before] * (1 - weight) + values[after] * weight

    return _with_values(tracks, mixed, np.where(progress > 0.5, tracks.visible[after], tracks.visible[before]))


def _with_values(tracks: Tracks, change: Callable[[np.ndarray], np.ndarray], visible: np.ndarray) -> Tracks:
    extras: dict[str, Any] = {name: change(values) for name, values in tracks.extras.items()}
    return replace(tracks, positions=change(tracks.positions), visible=visible, **extras)
