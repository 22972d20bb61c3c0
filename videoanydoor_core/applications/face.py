"""Face swap: the reference's face in the old one's light, with the old eyes and mouth showing through."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

import cv2
import numpy as np

from ..geometry import UNIT_SQUARE, Rect, project
from ..imaging.filters import blur, smoothstep, weighted_blur
from ..media.masks import Masks
from ..motion.document import Motion
from ..scene.asset import Asset
from .keyframing import Pose, keyed_motion
from .landmarks import LANDMARKS, find_landmarks, given_landmarks, to_picture, upright
from .matching import Features
from .movement import Movement
from .settings import Settings
from .subject import Subject

# All in pixels of a face's own picture.
_OVAL = Rect(58, 54, 198, 224)
_OPENINGS = np.array([[17, 9], [17, 9], [33, 19]])  # half widths and heights of the eyes and the mouth
_FEATURES = np.array([[24, 28], [24, 28], [36, 48]])  # and of the parts around them that are always replaced
_WITH_BEARD = np.array([[1.1], [1.1], [1.6]])
_PART = 16
_LIGHT = 18
_PINS = np.array(
    [*LANDMARKS, (94, 92), (162, 92), (128, 74), (128, 150), (80, 150), (176, 150), (98, 184), (158, 184), (128, 212)]
)


def swap_face(
    subject: Subject, portrait: Asset, number: int, features: Features, settings: Settings
) -> tuple[Motion, Face, Asset]:
    """The motion, the fitting, and the face alone as a new reference."""
    key = subject.key_frame
    landmarks = given_landmarks(subject.points, key)
    if landmarks is None:
        bounds = subject.bounds(key)
        area = bounds.grown(0.2 * max(bounds.size)).intersect(Rect(0, 0, *subject.clip.size))
        landmarks = find_landmarks(subject.picture(key)[area.slices], features, "the masked part of the clip")
        landmarks = landmarks + area[:2]
    to_key = to_picture(landmarks)
    corners = project(to_key, UNIT_SQUARE * _OVAL.size + _OVAL[:2]) @ [1, 1j]
    pose = Pose(corners.mean(), corners[1] - corners[0], corners[3] - corners[0])
    pins, movement = (_PINS - _OVAL[:2]) / _OVAL.size, Movement.of(subject, key, rigid=True)
    unit = pose.across / _OVAL.width
    offsets = movement.offsets_at(pose.places(pins), _PART * abs(unit), smoothing=0.6)
    openings = movement.carried(landmarks @ [1, 1j]) + movement.turns[:, None] * offsets[:, : len(landmarks)]
    motion = keyed_motion("face", subject, movement, pose, pins, offsets * settings.bend, number)
    return motion, Face(subject.masks, openings, movement.turns * unit), _face_alone(portrait, features)


def _face_alone(portrait: Asset, features: Features) -> Asset:
    pixels = portrait.pixels
    to_portrait = to_picture(find_landmarks(pixels[..., :3] + 0.5 * (1 - pixels[..., 3:]), features, "the reference"))
    scale = int(np.clip(np.ceil(np.sqrt(abs(np.linalg.det(to_portrait)))), 1, 4))
    face = upright(pixels, to_portrait, scale)[Rect(*np.multiply(_OVAL, scale)).slices]
    down, across = np.meshgrid(*(np.linspace(-1, 1, side, dtype=np.float32) for side in face.shape[:2]), indexing="ij")
    # An egg: broad at the brows, narrow at the chin.
    radius = (np.abs(across / (1 - 0.12 * down.clip(0))) ** 2.4 + np.abs(down) ** 2.4) ** (1 / 2.4)
    return Asset(face * smoothstep(1 - radius, 0, 0.25)[..., None])


@dataclass(frozen=True, eq=False)
class Face:
    """A Fitting."""

    match: ClassVar[Mapping[str, float]] = {"light": 0}  # it takes all its light from the face beneath
    masks: Masks
    openings: np.ndarray  # [T, 3] x + iy: the eyes and the mouth
    units: np.ndarray  # [T] x + iy: a step of one pixel to the right in the face's own picture

    def area(self, frame: int) -> Rect | None:
        return None

    def fitted(self, layer: np.ndarray, source: np.ndarray, frame: int, area: Rect) -> np.ndarray:
        alpha, unit = layer[..., 3], abs(self.units[frame])
        shown = smoothstep(blur(self.masks[frame][area.slices], 3 * unit), 0.5, 0.95)
        shown *= 1 - self._around(frame, area, _OPENINGS)
        if (alpha * shown).sum() < 1:
            return np.zeros_like(layer)
        new, old = np.log(layer[..., :3] / np.maximum(alpha, 1e-3)[..., None] + 0.03), np.log(source + 0.03)
        new_skin, old_skin = (_skin(colours, alpha * shown, unit) for colours in (new, old))
        # Towards the rim, what is not skin is hair, glasses or a hand: the clip's stays, and the portrait's goes.
        alpha = alpha * shown * np.maximum(old_skin, self._around(frame, area, _FEATURES))
        alpha *= np.maximum(new_skin, self._around(frame, area, _FEATURES * _WITH_BEARD))
        light = weighted_blur(old - new, alpha * new_skin * old_skin, _LIGHT * unit)
        return cv2.merge([(np.exp(new + light) - 0.03).clip(0, 1) * alpha[..., None], alpha])

    def _around(self, frame: int, area: Rect, radii: np.ndarray) -> np.ndarray:
        """[H, W]: 1 within soft ellipses of `radii` [3, 2] about the eyes and the mouth."""
        ys, xs = np.ogrid[area.slices]
        closed = np.ones(area.size[::-1], np.float32)
        for centre, (across, down) in zip(self.openings[frame], radii):
            local = (xs + 0.5 + 1j * (ys + 0.5) - centre) / self.units[frame]
            closed *= smoothstep(np.hypot(local.real / across, local.imag / down), 0.85, 1.4)
        return 1 - closed


def _skin(log_colours: np.ndarray, weights: np.ndarray, unit: float) -> np.ndarray:
    """[H, W] from 0 to 1: how like the face's usual colour each place is. Shade counts for less than hue."""
    gap = blur(log_colours, unit) - np.median(log_colours[weights >= weights.max() / 2], axis=0)
    shade = gap.mean(-1)
    distance = np.hypot(shade / 0.7, np.linalg.norm(gap - shade[..., None], axis=-1) / 0.3)
    return blur(1 - smoothstep(distance, 0.6, 1.3), 1.5 * unit)
