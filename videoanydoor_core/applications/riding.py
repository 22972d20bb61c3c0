"""An object that rides on something in the footage, as a cap does on a head."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..errors import InputError
from ..motion.curves import in_time_order
from ..motion.document import Motion, MovingObject, shown_on, validate_motion
from ..motion.placement import place
from ..scene.asset import Asset
from ..similarity import Similarity
from .keyframing import corner_keys, pin_keys
from .movement import Movement
from .subject import Subject


def riding(motion: Motion, references: Sequence[Asset], subject: Subject) -> Motion:
    """Each key marks a place on the `subject` on its own frame, and the object moves over it between them."""
    objects = [_ridden(motion, item, references, subject) for item in motion.objects]
    return validate_motion(motion.model_dump() | {"objects": objects}, "The riding motion")


def _ridden(motion: Motion, item: MovingObject, references: Sequence[Asset], subject: Subject) -> dict[str, object]:
    clip, shown = subject.clip, np.flatnonzero(subject.present)
    first = in_time_order(item.box or item.corners, clip.frame_count)[0].frame
    movement = Movement.of(subject, int(shown[np.abs(shown - first).argmin()]), rigid=True)
    carrier = np.array([Similarity(turn, shift).matrix for turn, shift in zip(movement.turns, movement.shifts)])
    alone = motion.model_copy(update={"objects": (item,)}).with_objects(follow=True)
    aspects = [each.aspect / clip.pixel_aspect for each in references]
    (placement,) = place(alone, aspects, clip.size, clip.frame_count, carrier)
    if not (present := placement.active & subject.present).any():
        raise InputError(f"Object {item.name!r} never shows: what it rides on is absent on all of its frames.")
    frames, to_canvas = np.flatnonzero(present), np.divide((motion.canvas.width, motion.canvas.height), clip.size)
    quads = placement.corners[:, [1, 0, 3, 2]] if item.mirror else placement.corners
    pins = [
        pin if pin.space == "object" else pin_keys(point, frames, path) | {"hidden": pin.hidden}
        for pin, point, path in zip(item.pins, placement.pin_points, placement.pin_targets.swapaxes(0, 1))
    ]
    keyed = {"box": (), "corners": corner_keys(frames, quads * to_canvas), "pins": pins, "follow": False}
    keyed |= {"stance": "worn", "perspective": False, "heights": ()}  # its corners hold any height
    return item.model_dump() | keyed | shown_on(present)
