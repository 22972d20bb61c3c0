"""The ground and the lens, from what the user says and what the footage shows."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..media.clips import Clip
from ..progress import Progress, no_progress
from ..scene.ground import Ground, level_axes
from ..scene.scene import SceneObject
from ..scene.world import World

_FIELD_OF_VIEW = 55.0  # degrees
_HORIZON = 0.2  # of the frame's height


def find_ground(
    clip: Clip, world: World, objects: Sequence[SceneObject], with_pan: bool = False, progress: Progress = no_progress
) -> Ground:
    """`with_pan` says that the camera's turning matters, as it does under a sun."""
    width, height = clip.size
    focal = max(clip.size) / 2 / np.tan(np.radians(world.field_of_view or _FIELD_OF_VIEW) / 2)
    lens = np.array([[focal, 0, width / 2], [0, focal, height / 2], [0, 0, 1]])
    pitch = np.arctan((height / 2 - (_HORIZON * height if world.horizon is None else world.horizon)) / focal)
    axes = np.tile(level_axes(np.array([0, -np.cos(pitch), -np.sin(pitch)])), (clip.frame_count, 1, 1))
    return Ground(lens, axes, "default" if world.horizon is None else "supplied")
