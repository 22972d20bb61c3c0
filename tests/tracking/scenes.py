"""Simulated clips whose motion and occlusion are known exactly. The tracking benchmark uses them too."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from videoanydoor_core.geometry import project, scale_and_shift
from videoanydoor_core.imaging.levels import from_float
from videoanydoor_core.media.clips import ArrayClip
from videoanydoor_core.media.masks import Masks
from videoanydoor_core.tracks.model import Tracks


def texture(size, seed, tint=(0.5, 0.5, 0.5), contrast=0.08):
    """[H, W, 3] with detail at several scales."""
    random = np.random.default_rng(seed)
    layers = [random.normal(size=(size[1] // cell + 2, size[0] // cell + 2, 3)) for cell in (4, 10, 30)]
    noise = sum(cv2.resize(layer, size, interpolation=cv2.INTER_CUBIC) for layer in layers)
    return (tint + contrast * (noise / 2 + noise[..., :1] / 2)).clip(0, 1).astype(np.float32)


def blob(size=(110, 80), seed=1, tint=(0.75, 0.4, 0.2)):
    """A textured ellipse, RGBA."""
    y, x = np.mgrid[-1 : 1 : size[1] * 1j, -1 : 1 : size[0] * 1j]
    return np.dstack([texture(size, seed, tint), ((1 - np.hypot(x, y)) * 40).clip(0, 1)]).astype(np.float32)


def pixel_centres(size):
    return np.stack(np.meshgrid(np.arange(size[0]), np.arange(size[1])), -1) + 0.5


def look_up(picture, places, border=cv2.BORDER_CONSTANT):
    return cv2.remap(picture, (places - 0.5).astype(np.float32), None, cv2.INTER_LINEAR, borderMode=border)


def travel(sprite, start, end, frame_count, turn=0.0, zoom=1.0, tilt=0.0, bounce=0.0):
    """Homographies [T, 3, 3] that take the sprite's centre from `start` to `end`. `turn` is in degrees."""
    centred = scale_and_shift(1, 1, -sprite.shape[1] / 2, -sprite.shape[0] / 2)
    path = []
    for time in np.linspace(0, 1, frame_count):
        x, y = np.add(start, np.subtract(end, start) * time) + np.array([0, bounce * np.sin(9 * time)])
        spin = zoom**time * np.exp(1j * np.radians(turn) * time)
        pose = [[spin.real, -spin.imag, 0], [spin.imag, spin.real, 0], [tilt * time / sprite.shape[1], 0, 1]]
        path.append(scale_and_shift(1, 1, x, y) @ pose @ centred)
    return np.array(path)


@dataclass
class Scene:
    """A `sprite` on `path` before a panning `background`, behind `covers`: pairs of RGBA and their own paths."""

    background: np.ndarray
    sprite: np.ndarray
    path: np.ndarray
    covers: tuple = ()
    bend: float = 0.0  # pixels by which a wave runs through the sprite
    fade: float = 0.0  # the share of its light that the sprite loses by the end
    pan: float = 1.5  # pixels a frame
    noise: float = 0.008

    @property
    def size(self):
        return self.background.shape[1], self.background.shape[0]

    @cached_property
    def _rendered(self):
        random, pixels = np.random.default_rng(0), pixel_centres(self.size)
        frames, masks = [], Masks(self.size)
        for index in range(len(self.path)):
            frame = look_up(self.background, pixels + np.array([self.pan * index, 0]), cv2.BORDER_REFLECT)
            sprite = look_up(self.sprite, self._on_sprite(pixels, index))
            alpha = sprite[..., 3:]
            frame += alpha * (sprite[..., :3] * (1 - self.fade * index / len(self.path)) - frame)
            for cover in self._covers_at(pixels, index):
                frame += cover[..., 3:] * (cover[..., :3] - frame)
                alpha = alpha * (1 - cover[..., 3:])
            frames.append(from_float(frame + self.noise * random.standard_normal(frame.shape, np.float32)))
            masks.append(alpha[..., 0] > 0.5)
        return ArrayClip(np.array(frames)), masks

    @property
    def clip(self):
        return self._rendered[0]

    @property
    def masks(self):
        return self._rendered[1]

    def truth(self, points):
        """Where `points` [N, 2] of frame 0 go."""
        on_sprite = self._on_sprite(points, 0)
        positions = np.array([project(pose, on_sprite + self._wave(on_sprite, t)) for t, pose in enumerate(self.path)])
        visible = ((positions >= 0) & (positions < self.size)).all(-1)
        for index, places in enumerate(positions):
            for cover in self._covers_at(places[None], index):
                visible[index] &= cover[0, :, 3] < 0.5
        return Tracks(positions, visible, self.size)

    def _wave(self, places, index):
        # It moves points up and down by their x alone, so subtracting it undoes it exactly.
        return self.bend * np.sin(places[..., :1] * 5 / self.sprite.shape[1] + 0.35 * index) * [0, 1]

    def _on_sprite(self, places, index):
        bent = project(np.linalg.inv(self.path[index]), places)
        return bent - self._wave(bent, index) if self.bend else bent

    def _covers_at(self, places, index):
        return [look_up(cover, project(np.linalg.inv(path[index]), places)) for cover, path in self.covers]


def post(x, width, height, frame_count, drift=0):
    """A cover as tall as the frame."""
    bark = np.dstack([texture((width, height + 8), 5, (0.2, 0.3, 0.2), 0.04), np.ones((height + 8, width), np.float32)])
    return bark, travel(bark, (x, height / 2), (x + drift, height / 2), frame_count)


def small_scene(frame_count=16, covers=(), **movement):
    sprite = blob()
    path = travel(sprite, (70, 85), (250, 100), frame_count, **movement)
    return Scene(texture((320, 192), 2, (0.35, 0.5, 0.65), 0.05), sprite, path, covers)
