"""A subject's movement as key frames for the object that takes its place."""

from __future__ import annotations

import zlib
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..geometry import UNIT_SQUARE
from ..motion.document import VERSION, Motion, shown_on, validate_motion
from .movement import Movement, untangled
from .subject import Subject


@dataclass(frozen=True)
class Pose:
    """Where the cut-out lies on the key frame: its centre, and its top and left edges as vectors, all x + iy."""

    centre: complex
    across: complex  # points left if it is mirrored
    down: complex

    def places(self, uvs: np.ndarray) -> np.ndarray:
        return self.centre + (uvs - 0.5) @ [self.across, self.down]

    def uvs(self, places: np.ndarray) -> np.ndarray:
        edges = as_pairs(np.array([self.across, self.down]))
        return as_pairs(places - self.centre) @ np.linalg.inv(edges) + 0.5


def as_pairs(places: np.ndarray) -> np.ndarray:
    return np.stack([places.real, places.imag], -1)


def keyed_motion(
    kind: str, subject: Subject, movement: Movement, pose: Pose, pins: np.ndarray, offsets: np.ndarray, reference: int
) -> Motion:
    """The cut-out carried along from `pose`, and bent by `offsets` [T, K] at `pins` [K, 2], which are UVs."""
    places = pose.places(pins)
    targets = pose.uvs(places + untangled(places, offsets))
    corners = as_pairs(movement.carried(pose.places(UNIT_SQUARE))).round(3)
    # A fitting finds its object by name, in a document that may have been joined with others.
    name = f"{kind} {zlib.crc32(corners.tobytes()):08x}"
    frames = np.flatnonzero(subject.present)
    item = {"name": name, "reference": reference, "corners": corner_keys(frames, corners), **shown_on(subject.present)}
    if offsets.any():
        item["pins"] = [pin_keys(point, frames, path) for point, path in zip(pins, targets.swapaxes(0, 1))]
    canvas = dict(zip(("width", "height"), subject.clip.size))
    return validate_motion({"version": VERSION, "canvas": canvas, "objects": [item]}, f"The {kind}'s motion")


def corner_keys(frames: np.ndarray, corners: np.ndarray) -> list[dict[str, Any]]:
    """From `corners` [T, 4, 2], on each of `frames`."""
    return [{"frame": frame, "points": corners[frame].round(3).tolist()} for frame in frames.tolist()]


def pin_keys(point: np.ndarray, frames: np.ndarray, path: np.ndarray) -> dict[str, Any]:
    """A pin that holds `point` and pulls it along `path` [T, 2]. Both are UVs."""
    keys = [{"frame": frame, "x": x, "y": y} for frame, (x, y) in zip(frames.tolist(), path[frames].round(4).tolist())]
    return {"point": point.round(4).tolist(), "keys": keys}
