"""Try-on: a new garment's cloth within the outline of the old one, so that hands and hair stay in front."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

import cv2
import numpy as np

from ..geometry import Rect
from ..imaging.fill import push_pull
from ..imaging.filters import blur, smoothstep
from ..media.masks import Masks
from ..motion.document import Motion
from ..scene.asset import Asset
from .keyframing import Pose, keyed_motion
from .matching import spread_out
from .movement import Movement
from .settings import Settings
from .subject import Subject

_PART = 0.25  # of the garment's size
_MOST_SQUEEZE = 1.5  # of its width against its height, as when the wearer turns aside
_HEM = 0.012  # of its size: how far the cloth passes the mask, and a cut-out's edge that is not trusted
# Shoulders and hips, by the number of joints: COCO, and two of OpenPose.
_TORSOS = {17: ([5, 6], [11, 12]), 18: ([2, 5], [8, 11]), 25: ([2, 5], [9, 12])}


def garment_motion(subject: Subject, reference: Asset, number: int, settings: Settings) -> Motion:
    """The reference spans the old garment on the frame that shows it best, and rides on it from there."""
    key, down = _by_pose(subject) or (_most_upright(subject), 1j)
    across = down / 1j
    cloth = (np.argwhere(subject.masks[key] >= 0.5) @ [1j, 1] + 0.5 + 0.5j) / across
    own = np.argwhere(reference.pixels[..., 3] >= reference.pixels[..., 3].max() / 2)[:, ::-1] + 0.5
    # Spreads rather than bounds, so that a raised sleeve does not stretch the print.
    scales = (np.array([cloth.real.std(), cloth.imag.std()]) + 0.5) / (own.std(0) + 0.5)
    scales = settings.size * np.minimum(scales, scales.min() * _MOST_SQUEEZE)
    centre = cloth.mean() + ((np.divide(reference.size, 2) - own.mean(0)) * scales) @ [1, 1j]
    width, height = scales * reference.size
    pose = Pose(centre * across, width * across, height * down)
    spots = own[:: len(own) // 400 + 1]
    pins = spots[spread_out(spots)] / reference.size
    movement = Movement.of(subject, key)
    offsets = movement.offsets_at(pose.places(pins), _PART * subject.sizes[key])
    return keyed_motion("garment", subject, movement, pose, pins, offsets * settings.bend, number)


def _by_pose(subject: Subject) -> tuple[int, complex] | None:
    """The frame on which a body pose faces the camera most squarely, and the way down its torso."""
    points = subject.points
    if points.track_count not in _TORSOS:
        return None
    shoulders, hips = _TORSOS[points.track_count]
    usable = points.visible[:, shoulders + hips].all(1) & subject.whole
    joints = points.positions @ [1, 1j]
    spines = joints[:, hips].mean(1) - joints[:, shoulders].mean(1)
    breadth = np.abs(np.diff(joints[:, shoulders])[:, 0]) * usable * (np.abs(spines) > 1)
    key = int(breadth.argmax())
    return (key, spines[key] / abs(spines[key])) if breadth[key] > 0 else None


def _most_upright(subject: Subject) -> int:
    """The frame on which the old garment is tallest for its width, where its wearer is taken to stand straight."""

    def tallness(frame: int) -> float:
        moments = cv2.moments(subject.masks[frame][subject.masks.area(frame).slices])
        return moments["mu02"] / (moments["mu20"] + 1)

    return max(np.flatnonzero(subject.whole).tolist(), key=tallness)


@dataclass(frozen=True)
class Garment:
    """A Fitting. Where the new garment falls short of the old one's outline, its plain cloth carries on."""

    match: ClassVar[Mapping[str, float]] = {"surface": 1}
    masks: Masks

    def area(self, frame: int) -> Rect | None:
        tight = self.masks.area(frame)
        return None if tight.is_empty else tight.grown(3 + 3 * _HEM * max(tight.size))

    def fitted(self, layer: np.ndarray, source: np.ndarray, frame: int, area: Rect) -> np.ndarray:
        mask, alpha = self.masks[frame][area.slices], layer[..., 3].copy()
        if not (mask.any() and alpha.any()):
            return np.zeros_like(layer)
        hem = 0.7 + _HEM * np.sqrt(mask.sum())
        colours = layer[..., :3] / np.maximum(alpha, 1e-3)[..., None]
        sound = smoothstep(blur(alpha / alpha.max(), hem), 0.8, 0.98)
        rim = (sound * (1 - blur(sound, 4 * hem)) + 1e-3 * alpha)[..., None]
        plain = (colours * rim).sum((0, 1)) / rim.sum()
        # A print that reaches the edge must not smear outwards.
        is_plain = np.exp(-((colours - plain) ** 2).sum(-1) / 0.15**2)
        cloth = push_pull(colours, 0.2 * sound * is_plain + 1e-4 * alpha)
        cloth += sound[..., None] * (colours - cloth)
        cover = smoothstep(np.maximum(blur(mask, hem), mask), 0.04, 0.3)
        return cv2.merge([cloth * cover[..., None], cover])
