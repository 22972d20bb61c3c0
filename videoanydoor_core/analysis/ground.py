"""The ground and the lens, from what the user says and what the footage shows."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..geometry import on_frame, split_at
from ..imaging.resize import grey_bytes, reduced_size
from ..media.clips import Clip
from ..motion.placement import Placement
from ..progress import Progress, no_progress
from ..scene.ground import Ground, Source, lens_of, level_axes, up_under
from ..scene.scene import SceneObject
from ..scene.world import World
from ..tracking.scenery import Scenery, is_tracked, track_scenery
from ..tracking.support import surface_motion
from .horizon import LINES_SIZE, from_casters, from_lines, from_parallax
from .planes import Samples, plane_under

_HORIZON = 0.05  # of the frame's height
_CLEARANCE = 0.2  # of the frame's height, from the default horizon to the highest base

Standing = Sequence[tuple[Placement, float]]  # the objects on the ground, each with its waterline


@dataclass(frozen=True)
class Footage:
    """All that is needed of a clip, so that the editor can ask about one that it no longer has."""

    size: tuple[int, int]
    frame_count: int
    opening: Callable[[], np.ndarray]  # an early frame, small and grey: the first, if the camera was tracked
    scenery: Scenery | None

    @classmethod
    def of(cls, clip: Clip, scenery: Scenery | None, first: int = 0) -> Footage:
        small = reduced_size(clip.size, LINES_SIZE)
        return cls(clip.size, clip.frame_count, lambda: grey_bytes(next(clip.frames(first)).rgb, small), scenery)


class _Shot(NamedTuple):
    frames: range
    frame: int  # the first on which something stands in view
    bases: np.ndarray  # [N, 2] on that frame: the first is there, and the rest are where objects go later
    chain: np.ndarray  # [T, 3, 3] the ground's homographies from that frame


def find_ground(
    clip: Clip, world: World, objects: Sequence[SceneObject], with_pan: bool = False, progress: Progress = no_progress
) -> Ground:
    """`with_pan` says that the camera's turning matters, as it does under a sun.

    Without it the camera is taken to be still, unless the clip has been tracked already.
    """
    scenery = track_scenery(clip, progress) if (with_pan and clip.frame_count > 1) or is_tracked(clip) else None
    standing = [(item.placement, item.waterline) for item in objects if item.stance == "stands"]
    # With no cuts known, an earlier frame may be from another shot.
    first = 0 if scenery else min((int(item.placement.active.argmax()) for item in objects), default=0)
    return ground_under(Footage.of(clip, scenery, first), world, standing)


def ground_under(footage: Footage, world: World, standing: Standing) -> Ground:
    """The first shot gives the lens and the source. Each later one has a horizon of its own."""
    lens = lens_of(footage.size, world.field_of_view) if world.field_of_view else None
    if world.geometry is not None:
        world.geometry.check(footage.size, footage.frame_count)
        if lens is None and world.geometry.lens is not None:
            lens = np.diag([*footage.size, 1]) @ world.geometry.lens
    axes, sources = [], []
    for frames in split_at(footage.frame_count, footage.scenery.cuts if footage.scenery else ()):
        shot = _shot(footage, frames, standing)
        lens, horizon, source = _view(footage, world, shot, lens)
        axes.append(_carried(shot.chain, lens, horizon))
        sources.append(source)
    assert lens is not None
    return Ground(lens, np.concatenate(axes), sources[0])


def _shot(footage: Footage, frames: range, standing: Standing) -> _Shot:
    seen = []
    for placement, waterline in standing:
        bases = placement.bases(waterline)
        shown = np.flatnonzero(placement.active & on_frame(placement.corners.mean(1), footage.size))
        seen += [(frame, bases[frame]) for frame in shown.tolist() if frame in frames]
    seen = sorted(seen, key=lambda each: each[0]) or [(frames.start, np.multiply(footage.size, (0.5, 0.8)))]
    (first, base), chain = seen[0], np.tile(np.eye(3), (len(frames), 1, 1))
    if footage.scenery is not None:
        chain = surface_motion(footage.scenery, frames, {first: base})
    bases = np.array([np.linalg.solve(chain[frame - frames.start], (*point, 1)) for frame, point in seen])
    bases = bases[bases[:, 2] > 0]
    return _Shot(frames, first, bases[:, :2] / bases[:, 2:], chain)


def _view(
    footage: Footage, world: World, shot: _Shot, known: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray, Source]:
    """The lens, and the horizon on `shot.frame`, from the best evidence that leaves the objects on the ground."""
    is_first, to_start = shot.frames.start == 0, shot.chain[0]

    def level(row: float) -> np.ndarray:
        return np.array([0, 1, -row])

    def is_sound(horizon: np.ndarray | None) -> bool:
        return horizon is not None and bool((shot.bases @ horizon[:2] + horizon[2] > 0).all())

    if is_first and world.horizon is not None:
        # The user's row is at the middle of the frame. Its slope and the lens are the footage's, if that shows them.
        middle = np.array([footage.size[0] / 2, world.horizon, 1])
        lens, horizon = from_parallax(shot.chain, shot.bases[0], footage.size, known, np.linalg.solve(to_start, middle))
        if known is None and horizon is None and (lines := from_lines(footage.opening(), footage.size, None, middle)):
            lens = lines.lens
        slope = np.array([0, 1]) if horizon is None else (horizon @ np.linalg.inv(to_start))[:2]
        return lens, np.append(slope, -slope @ middle[:2]) @ to_start, "supplied"
    lens, horizon = from_parallax(shot.chain, shot.bases[0], footage.size, known)
    if world.geometry is not None:
        samples = Samples.of(world.geometry.nearness(shot.frame), footage.size)
        if (plane := plane_under(samples, shot.bases[0], lens)) is not None:
            return lens, plane.line, "supplied"
    if horizon is not None and is_sound(horizon):
        return lens, horizon, "measured"
    lines = from_lines(footage.opening(), footage.size, known) if is_first else None
    if lines is not None and is_sound(horizon := lines.horizon @ to_start):
        return lines.lens, horizon, "measured"
    row = from_casters(world.casters, shot.frames) if (shot.chain == np.eye(3)).all() else None
    if row is not None and is_sound(level(row)):
        return lens, level(row), "measured"
    height = footage.size[1]
    return lens, level(min(_HORIZON * height, max(shot.bases[:, 1].min(), 0) - _CLEARANCE * height)), "default"


def _carried(chain: np.ndarray, lens: np.ndarray, horizon: np.ndarray) -> np.ndarray:
    """`Ground.axes` through a shot. The ground's homographies carry its horizon, and the directions along it."""
    ups = up_under(horizon @ np.linalg.inv(chain), lens)
    moves = np.linalg.inv(lens) @ chain @ np.linalg.inv(chain[0]) @ lens
    rights, aheads = np.moveaxis(moves @ level_axes(ups[0])[:, :2], -1, 0)
    rights = rights / np.linalg.norm(rights, axis=1, keepdims=True)
    rights += np.cross(aheads / np.linalg.norm(aheads, axis=1, keepdims=True), ups)
    rights /= np.linalg.norm(rights, axis=1, keepdims=True)
    return np.stack([rights, np.cross(ups, rights), ups], -1)
