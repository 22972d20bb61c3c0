"""A ball on level ground, ray traced in closed form, apart from the product's own geometry."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from support.scenes import box
from support.shots import draft_of, shot_of

from videoanydoor_core.imaging.transfer import to_encoded, to_linear
from videoanydoor_core.job import Staging
from videoanydoor_core.scene.settings import PLAIN
from videoanydoor_core.scene.world import World

SIZE, FIELD_OF_VIEW = (240, 180), 55
FOCAL = SIZE[0] / 2 / np.tan(np.radians(FIELD_OF_VIEW / 2))
SKY = np.array([0.2, 0.25, 0.33], np.float32)  # its share of the light on the ground


@dataclass(frozen=True)
class Stage:
    """x is to the right, y ahead and z up. The ball has radius 1, and rests on the origin."""

    pitch: float = 22
    distance: float = 9
    height: float = 0
    aside: float = 0

    @property
    def horizon(self):
        return SIZE[1] / 2 - FOCAL * np.tan(np.radians(self.pitch))

    @property
    def centre(self):
        return np.array([0, 0, 1 + self.height])

    @cached_property
    def axes(self):
        sine, cosine = np.sin(np.radians(self.pitch)), np.cos(np.radians(self.pitch))
        return np.array([[1, 0, 0], [0, -sine, -cosine], [0, cosine, -sine]])

    @property
    def camera(self):
        return np.array([-self.aside, 0, 0.5]) - self.distance * self.axes[2]

    @cached_property
    def rays(self):
        y, x = np.mgrid[: SIZE[1], : SIZE[0]] + 0.5
        return np.dstack([x - SIZE[0] / 2, y - SIZE[1] / 2, np.full_like(x, FOCAL)]) @ self.axes

    @property
    def ground(self):
        return self.camera + self.rays * (self.camera[2] / np.maximum(-self.rays[..., 2:], 1e-3))

    def pixel(self, point):
        seen = self.axes @ (point - self.camera)
        return tuple(np.divide(SIZE, 2) + FOCAL * seen[:2] / seen[2])

    def hits(self, origins, directions):
        directions = directions / np.linalg.norm(directions, axis=-1, keepdims=True)
        along = ((self.centre - origins) * directions).sum(-1)
        return (along > 0) & (np.square(self.centre - origins).sum(-1) - along**2 < 1)

    @cached_property
    def alpha(self):
        return self.hits(self.camera, self.rays).astype(np.float32)

    @property
    def hidden_sky(self):
        distance = np.linalg.norm(self.ground - self.centre, axis=-1)
        return self.centre[2] / distance**3

    def hidden_sun(self, sun):
        return self.hits(self.ground, towards(sun))

    @property
    def mirrored(self):
        return self.hits(self.ground, self.rays * (1, 1, -1))

    def filmed(self, sun):
        """[1, H, W, 3] with the ball and its shadow in it."""
        light = plain_ground() * (SKY * (1 - self.hidden_sky[..., None]))
        light += plain_ground() * (1 - SKY) * (1 - (self.hidden_sun(sun) if sun else self.hidden_sky))[..., None]
        return to_encoded(np.where(self.alpha[..., None] > 0, (0.6, 0.1, 0.1), light))[None]

    @property
    def item(self):
        return {"box": [box(0, *cv2.boundingRect(self.alpha.astype(np.uint8)))]}

    def inserted(self, light=None, item=None, staging=None, match=None, **world):
        """The draft's light [T, H, W, 3] and its masks, over a plate of linear `light`."""
        light = plain_ground()[None] if light is None else light
        world = World(**{"horizon": self.horizon, "field_of_view": FIELD_OF_VIEW} | world)
        staging = Staging(PLAIN | ({"shadow": 1} if match is None else match), world=world, **staging or {})
        picture = np.dstack([np.full((*SIZE[::-1], 3), 0.8, np.float32), self.alpha])
        pixels, masks = draft_of(shot_of(to_encoded(light), [picture], self.item | (item or {}), staging=staging))
        return to_linear(pixels), masks

    def lost(self, *arguments, **options):
        """[H, W]: the share of its green light that the open ground loses on the first frame."""
        light = self.inserted(*arguments, **options)[0]
        return (1 - light[0, ..., 1] / plain_ground()[..., 1]) * self.open_ground

    @property
    def open_ground(self):
        return cv2.dilate(self.alpha, None) == 0


def plain_ground(level=0.4):
    return np.full((*SIZE[::-1], 3), level, np.float32)


def half_shaded(kept=SKY, edge=120):
    """Darker to the left of the column `edge`."""
    light = plain_ground()
    light[:, :edge] *= kept
    return light


def towards(sun):
    azimuth, elevation = np.radians([sun.azimuth, sun.elevation])
    return np.array([np.sin(azimuth), -np.cos(azimuth), np.tan(elevation)]) * np.cos(elevation)


def removed(found, truth, where):
    """The share of the squared error that doing nothing leaves."""
    return 1 - np.square(found - truth)[where].sum() / np.square(truth)[where].sum()
