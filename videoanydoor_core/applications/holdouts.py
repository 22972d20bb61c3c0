"""A holdout from depth maps."""

from __future__ import annotations

import numpy as np

from ..errors import InputError
from ..imaging.filters import smoothstep
from ..imaging.resize import resized
from ..media.clips import Clip
from ..media.mask_files import Levels
from ..media.masks import Masks

_DEPTH_SOFTNESS = 0.01  # grey levels either side of the threshold


def nearer_than(depth: np.ndarray | Levels, threshold: float, white_is_near: bool, clip: Clip) -> Masks:
    """Masks from depth maps [T, H, W] of any size. One map serves every frame."""
    if len(depth) not in (1, clip.frame_count):
        raise InputError(
            f"There are {len(depth)} depth maps but the clip has {clip.frame_count} frames. "
            "Give one, or one for each frame."
        )
    sign = 1 if white_is_near else -1
    nearness = (sign * (resized(levels, clip.size) - threshold) for levels in depth)
    masks = Masks(clip.size, (smoothstep(near, -_DEPTH_SOFTNESS, _DEPTH_SOFTNESS) for near in nearness), "The depth")
    return masks.lasting(clip.frame_count)
