"""Simulated shots whose camera, background and subject are known."""

from dataclasses import dataclass

import cv2
import numpy as np
from support.scenes import texture

from videoanydoor_core.applications.subject import Subject
from videoanydoor_core.geometry import project, scale_and_shift
from videoanydoor_core.job import Job, Staging
from videoanydoor_core.media.clips import ArrayClip
from videoanydoor_core.media.masks import Masks
from videoanydoor_core.pipeline import as_arrays
from videoanydoor_core.tracks.model import Tracks

SIZE = (240, 160)
MAGENTA = (1, 0, 1)


def cameras(frames, pan=(0, 0), zoom=1.0):
    """[T, 3, 3] from the world to each frame. `pan` is in pixels a frame, `zoom` over the whole shot."""
    scales = zoom ** np.linspace(0, 1, frames)
    return np.array([scale_and_shift(s, s, -60 - pan[0] * t, -60 - pan[1] * t) for t, s in enumerate(scales)])


def seen(picture, homography, size=SIZE, method=cv2.INTER_CUBIC):
    centred = scale_and_shift(1, 1, -0.5, -0.5) @ homography @ scale_and_shift(1, 1, 0.5, 0.5)
    return cv2.warpPerspective(picture, centred, size, flags=method).clip(0, 1)


def backgrounds(views, size=SIZE):
    """Nothing in them is near magenta."""
    world = texture(size[0] * 2 + 120, size[1] * 2 + 60, grain=4) * np.float32((0.6, 0.6, 0.5)) + np.float32(
        (0, 0.3, 0)
    )
    return np.array([seen(world, view, size) for view in views])


def slide(frames, start, end, turn=0.0, zoom=1.0):
    """[T, 3, 3] from a sprite's pixels, counted from its centre, to each frame."""
    poses = []
    for share in np.linspace(0, 1, frames):
        z, (x, y) = zoom**share * np.exp(1j * np.radians(turn) * share), np.add(start, np.subtract(end, start) * share)
        poses.append([[z.real, -z.imag, x], [z.imag, z.real, y], [0, 0, 1]])
    return np.array(poses)


def oval(width=56, height=40, colour=MAGENTA):
    sprite = np.zeros((height, width, 4), np.float32)
    return cv2.ellipse(sprite, ((width / 2 - 0.5, height / 2 - 0.5), (width - 1, height - 1), 0), (*colour, 1), -1)


@dataclass
class Take:
    """A premultiplied sprite over backgrounds."""

    background: np.ndarray
    sprite: np.ndarray
    poses: np.ndarray

    def __post_init__(self):
        size, extent = self.background.shape[2:0:-1], np.array(self.sprite.shape[1::-1])
        placed = self.poses @ scale_and_shift(1, 1, *-extent / 2)
        layers = np.array([seen(self.sprite, pose, size, cv2.INTER_LINEAR) for pose in placed])
        self.masks = layers[..., 3].copy()
        self.frames = self.background * (1 - layers[..., 3:]) + layers[..., :3]
        step = max(extent) // 10
        self.points = project(placed, np.argwhere(self.sprite[::step, ::step, 3] > 0.9)[:, ::-1] * step + 0.5)

    def subject(self):
        clip = ArrayClip(self.frames)
        visible = ((self.points > 0) & (self.points < clip.size)).all(-1)
        return Subject(clip, Masks(clip.size, self.masks), Tracks(self.points, visible, clip.size))


def colour_features(rgb, cells):
    """Stands in for DINOv2 where parts differ by colour."""
    colours = cv2.resize(rgb, (cells, cells), interpolation=cv2.INTER_AREA) - 0.5
    return colours / (np.linalg.norm(colours, axis=-1, keepdims=True) + 1e-6)


def drafted(frames, references, motion, staging=None):
    """The frames and the edit masks."""
    return as_arrays(Job(ArrayClip(frames), tuple(references), motion, staging or Staging()))


def magenta_in(frames):
    return np.minimum(frames[..., 0], frames[..., 2]) - frames[..., 1] > 0.25
