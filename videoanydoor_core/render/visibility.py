"""Whether a job's objects show at all, and telling the user where they do."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..account import frames_in_words, note
from ..errors import InputError
from ..geometry import Rect, is_clockwise
from ..media.clips import Clip
from ..scene.mattes import Matte
from ..scene.scene import SceneObject
from .warp import footprint, warp

_FAINTEST = 2 / 255


def require_visible(objects: Sequence[SceneObject], holdout: Matte | None, clip: Clip) -> None:
    """Refuse a job in which nothing shows. Otherwise note where each object does, or why it never does."""
    causes = []
    for item in sorted(objects, key=lambda item: item.placement.number):
        placement = item.placement
        name = f"Object {placement.number} ({placement.name!r})" if len(objects) > 1 else "The object"
        if cause := _why_unseen(item, holdout, clip):
            causes.append(f"{name} never shows: {cause}.")
            note(causes[-1])
            continue
        corners = placement.corners
        in_frame = placement.active & (corners.max(1) > 0).all(1) & (corners.min(1) < clip.size).all(1)
        absent = "" if in_frame.all() else f", and absent on {frames_in_words(np.flatnonzero(~in_frame))}"
        note(f"{name} is drawn on {in_frame.sum()} of {clip.frame_count} frames{absent}.")
        if not is_clockwise(corners[placement.active]).all():
            note(f"{name} is mirrored, so any lettering on it reads backwards.")
    if len(causes) == len(objects):
        raise InputError(" ".join(causes))


def _why_unseen(item: SceneObject, holdout: Matte | None, clip: Clip) -> str | None:
    placement, frame_area = item.placement, Rect(0, 0, *clip.size)
    if not placement.active.any():
        return f"its range holds none of the clip's frames, 0 to {clip.frame_count - 1}"
    cause = f"it is outside the {clip.size[0]}x{clip.size[1]} frame throughout"
    for frame in np.flatnonzero(placement.active).tolist():
        if (area := footprint(item.asset, placement, frame).intersect(frame_area)).is_empty:
            continue
        alpha = warp(item.asset, placement, frame, area)[..., 3]
        if alpha.max() > _FAINTEST:
            if holdout is None or (alpha * (1 - holdout[frame][area.slices])).max() > _FAINTEST:
                return None
            cause = "what is kept in front hides it on every frame. That mask must be white only on what stays in front"
    return cause
