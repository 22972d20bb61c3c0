"""What carries each object that follows the scene."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..geometry import project, split_at
from ..motion.document import Motion, MovingObject
from ..motion.placement import footholds
from ..tracking.scenery import Scenery
from ..tracking.support import WIDE, surface_motion
from .horizon import from_parallax

_NEAREST = 0.05  # of its depth on its first key; nearer, it is beside or behind the camera
_USUAL_PITCH = np.radians(15)


def carriers(scenery: Scenery, motion: Motion, aspects: Sequence[float]) -> np.ndarray:
    """The `camera` [objects, T, 3, 3] for `place`."""
    frame_count, stretch = len(scenery.names), np.divide(scenery.size, (motion.canvas.width, motion.canvas.height))
    carried = np.tile(np.eye(3), (len(motion.objects), frame_count, 1, 1))
    for number, item in enumerate(motion.objects):
        if item.follow and item.reference < len(aspects):
            every = footholds(item, aspects[item.reference], stretch, frame_count)
            for shot in split_at(frame_count, scenery.cuts):
                if places := {frame: point for frame, point in every.items() if frame in shot}:
                    carried[number, shot] = _carrier(scenery, shot, item, places)
    return carried


def _carrier(scenery: Scenery, shot: range, item: MovingObject, places: dict[int, np.ndarray]) -> np.ndarray:
    if item.stance == "flies" and not item.on_surface:  # the far scene is at the top of the frame
        chain = surface_motion(
            scenery, shot, dict.fromkeys((min(places), shot[-1]), np.array([scenery.size[0] / 2, 0])), WIDE
        )
    else:
        chain = surface_motion(scenery, shot, places)
    if item.corners or item.on_surface:
        return chain
    keyed = np.array(sorted(places)) - shot.start
    stops = project(np.linalg.inv(chain[keyed]), np.array([places[frame] for frame in sorted(places)])[:, None])[:, 0]
    path = np.column_stack([np.interp(np.arange(len(shot)), keyed, axis) for axis in stops.T])
    return _upright(chain, path, scenery.size)


def _upright(chain: np.ndarray, path: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Similarities [T, 3, 3] that move each point of `path` [T, 2] as the ground's homographies `chain` do.

    They scale by the point's change of depth, and roll as the horizon does.
    """
    lens, horizon = from_parallax(chain, path[0], size)
    if horizon is None:
        horizon = np.array([0, np.cos(_USUAL_PITCH), np.sin(_USUAL_PITCH)]) @ np.linalg.inv(lens)
    # A plane's homography, in camera coordinates, has 1 as its middle singular value when it keeps depths true.
    chain = chain / np.linalg.svd(np.linalg.inv(lens) @ chain @ lens, compute_uv=False)[:, 1, None, None]
    moved = (chain @ np.column_stack([path, np.ones(len(path))])[..., None])[..., 0]
    turns = (horizon @ np.linalg.inv(chain))[:, :2] @ [1, 1j] / (horizon[:2] @ [1, 1j])
    turns = np.exp(1j * np.angle(turns))
    shifts = moved[:, :2] @ [1, 1j] - turns * (path @ [1, 1j])
    depths, zero = np.where(moved[:, 2] > _NEAREST, moved[:, 2], -1), np.zeros(len(path))
    rows = (turns.real, -turns.imag, shifts.real), (turns.imag, turns.real, shifts.imag), (zero, zero, depths)
    return np.moveaxis(np.array(rows), -1, 0)
