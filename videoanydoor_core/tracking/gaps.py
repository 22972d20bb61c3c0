"""Where a flat surface is on the frames on which its tracker lost it."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache

import numpy as np

from ..account import frames_in_words, note
from ..geometry import on_frame, project, runs_of
from ..media.clips import Clip
from ..scene.camera import Camera
from .camera import track_camera

_LOOK_BACK = 3  # frames over which its last speed is taken
_CRAWL = 0.5  # pixels a frame; at less, there is no telling when it will have left
_CAMERA_SLACK = 0.3  # of its travel


def with_gaps_filled(path: np.ndarray, shot: range, clip: Clip) -> np.ndarray:
    """`path` [T, 4, 2] is NaN where the surface was not found. It stays so where the surface is absent."""
    is_found, filled = ~np.isnan(path[:, 0, 0]), path.copy()
    is_lost = ~is_found & np.isin(np.arange(len(path)), shot)
    camera = cache(lambda: track_camera(clip))
    bridged: list[int] = []
    for gap in runs_of(is_lost):
        ends = [(end, step) for end, step in ((gap.start - 1, 1), (gap.stop, -1)) if end in shot]
        leaving = [(end, step) for end, step in ends if on_frame(path[end], clip.size).sum() < 4]
        exits = [_way_out(path, end, gap[::step], clip.size, camera) for end, step in leaving]
        if len(ends) == 2 and all(len(way) == len(gap) for way in exits):
            filled[gap] = np.linspace(path[gap.start - 1], path[gap.stop], len(gap) + 2)[1:-1]
            bridged += gap
        else:
            for frame, corners in (item for way in exits for item in way.items()):
                filled[frame] = corners
    if bridged:
        note(f"The surface is lost on {frames_in_words(bridged)}, and its corners pass straight across.")
    if len(absent := np.flatnonzero(np.isnan(filled[:, 0, 0]))):
        note(f"The surface is absent or lost for good on {frames_in_words(absent)}.")
    return filled


def _way_out(
    path: np.ndarray, end: int, frames: range, size: tuple[int, int], camera: Callable[[], Camera]
) -> dict[int, np.ndarray]:
    """The corners on each of `frames`, which lead away from frame `end`, until they have left the frame.

    They go with the camera if that is how they were moving, and otherwise keep their speed.
    """
    recent = [
        frame for frame in range(end, end - frames.step * (_LOOK_BACK + 1), -frames.step) if 0 <= frame < len(path)
    ]
    earlier = [frame for frame in recent if not np.isnan(path[frame, 0, 0])][-1]
    travel = (path[end] - path[earlier]).mean(0)
    with_camera = (path[end] - project(camera().between(end, earlier), path[end])).mean(0)
    is_fixed = np.linalg.norm(travel - with_camera) < _CAMERA_SLACK * np.linalg.norm(travel) + _CRAWL
    velocity, corners, way = travel / max(abs(end - earlier), 1), path[end], {}
    for frame in frames if is_fixed or np.linalg.norm(velocity) > _CRAWL else ():
        corners = project(camera().between(frame - frames.step, frame), corners) if is_fixed else corners + velocity
        if (corners.max(0) <= 0).any() or (corners.min(0) >= size).any():
            break
        way[frame] = corners
    return way
