"""A motion document as tracks."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..geometry import project
from ..motion.document import Motion, MovingObject
from ..motion.placement import Placement, place
from .model import Size, Tracks, check_extent

CENTRE = np.array([[0.5, 0.5]])
_FORMATS_WITH_BOXES = ("after-effects", "csv", "npz", "motion")
_SAME_PLACE = 0.01  # pixels


def place_without_references(
    motion: Motion, size: Size, frame_count: int, camera: np.ndarray | None = None, cuts: Sequence[int] = ()
) -> list[Placement]:
    """Placements, back to front, as if each object filled its first box."""
    check_extent(frame_count, sum(len(item.pins) + 4 for item in motion.objects))
    objects = tuple(item.model_copy(update={"reference": index}) for index, item in enumerate(motion.objects))
    stretch = (size[0] / motion.canvas.width) / (size[1] / motion.canvas.height)
    aspects = [_first_aspect(item) * stretch for item in objects]
    return place(motion.model_copy(update={"objects": objects}), aspects, size, frame_count, camera, cuts)


def _first_aspect(item: MovingObject) -> float:
    first = min(item.box, key=lambda key: (key.frame < 0, key.frame), default=None)
    return first.width / first.height if first else 1


def telling_points(motion: Motion, placements: Sequence[Placement], format_name: str, subject: int | None) -> str:
    """Which of "pins", "corners" and "box" keeps the subject's rotation, scale and perspective in this format."""
    objects = zip(sorted(motion.objects, key=lambda item: item.order), placements)
    chosen = [pair for number, pair in enumerate(objects) if subject in (None, number)]
    if format_name == "nuke" or any(item.corners for item, _ in chosen):
        return "corners"
    if format_name not in _FORMATS_WITH_BOXES:
        return "pins" if all(len(each.pin_points) > 1 or _only_slides(each) for _, each in chosen) else "corners"
    if format_name != "after-effects" and all(len(item.pins) > 1 for item, _ in chosen):
        return "pins"
    # After Effects text moves one layer, and the camera adds perspective to what follows the scene.
    is_crowded = format_name == "after-effects" and len(chosen) > 1
    return "corners" if is_crowded or any(item.follow for item, _ in chosen) else "box"


def _only_slides(placement: Placement) -> bool:
    corners = placement.corners[placement.active]
    shapes = corners - corners[:, :1]
    return bool(np.abs(shapes - shapes[:1]).max(initial=0) < _SAME_PLACE)


def tracks_from_placements(placements: Sequence[Placement], size: Size, points: str = "pins") -> Tracks:
    """Each object's "pins" (or its centre, if it has none), its "corners" or its "box". Each is a subject."""
    if points == "box":
        return _boxes(placements, size)
    if points == "corners":
        parts = [(item.corners, np.repeat(item.active[:, None], 4, axis=1)) for item in placements]
    else:
        pinned = (item if len(item.pin_points) else item.with_riding_pins(CENTRE) for item in placements)
        parts = [(item.pin_positions, item.pin_visible) for item in pinned]
    positions, visible = (np.concatenate(arrays, axis=1) for arrays in zip(*parts))
    subjects = np.repeat(np.arange(len(parts)), [shown.shape[1] for _, shown in parts])
    return Tracks(positions, visible, size, subjects=subjects, is_corner_pin=points == "corners", first_frame=0)


def _boxes(placements: Sequence[Placement], size: Size) -> Tracks:
    corners = np.stack([item.corners for item in placements], axis=1) @ [1, 1j]
    upper_left, upper_right, lower_right, lower_left = np.moveaxis(corners, -1, 0)
    across = (upper_right - upper_left + lower_right - lower_left) / 2
    down = (lower_left - upper_left + lower_right - upper_right) / 2
    return Tracks(
        np.concatenate([project(item.to_frame, CENTRE) for item in placements], axis=1),
        np.stack([item.active for item in placements], axis=1),
        size,
        box_sizes=np.abs(np.stack([across, down], -1)),
        # Mirroring reverses `across`, but not `down`.
        angles=np.degrees(np.unwrap(np.angle(down / 1j), axis=0)),
        first_frame=0,
    )
