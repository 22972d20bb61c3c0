"""A new object where an old one was, moving as it moved."""

from __future__ import annotations

import numpy as np

from ..motion.document import Motion
from ..scene.asset import Asset
from .keyframing import Pose, keyed_motion
from .matching import Features, correspond
from .movement import Movement
from .settings import Settings
from .subject import Subject

_MOST_OVERHANG = 1.3  # of the old object's width or height
_PART = 0.14  # of its size


def swap_motion(subject: Subject, reference: Asset, number: int, features: Features, settings: Settings) -> Motion:
    """The reference stands on the old object's base, with its own shape and about as much room."""
    key = subject.key_frame
    old = subject.bounds(key)
    match = correspond(reference.pixels, subject.cut_out(key, old), features, settings.mirror)
    ratios = np.divide(old.size, reference.size)
    scale = settings.size * min(np.sqrt(ratios.prod()), _MOST_OVERHANG * ratios.min())
    width, height = scale * np.array(reference.size)
    centre = complex(old.left + old.width / 2, old.bottom - height / 2)
    pose = Pose(centre, -width if match.mirrored else width, 1j * height)
    movement = Movement.of(subject, key)
    offsets = movement.offsets_at((match.partners * old.size + old[:2]) @ [1, 1j], _PART * subject.sizes[key])
    return keyed_motion("object", subject, movement, pose, match.pins, offsets * settings.bend * settings.size, number)
