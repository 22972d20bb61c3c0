"""Skies, the sun and lamps. Each lighting is scaled so that a white, level surface at the origin has radiance 1."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.random import Generator

from ..imaging.filters import smoothstep
from ..imaging.resize import resized
from .textures import noise

_ROWS = 256
_HARD_KEYS = 0.25  # of cut-outs
_SUN_RADIUS = 0.27  # degrees
_WARM = np.array([1, 0, -1])  # log gains towards a lower colour temperature


@dataclass(frozen=True, eq=False)
class Lamp:
    """A disc that faces the origin and emits from that side, as a shaded lamp does."""

    centre: np.ndarray
    radius: float
    radiance: np.ndarray

    @classmethod
    def giving(cls, level: np.ndarray, centre: np.ndarray, radius: float) -> Lamp:
        """One under which a white, level surface at the origin has the radiance `level`."""
        return cls(centre, radius, level * np.linalg.norm(centre) ** 3 / (radius**2 * centre[1]))


@dataclass(frozen=True, eq=False)
class Sunlight:
    azimuth: float
    elevation: float
    level: np.ndarray  # the radiance that it gives a white, level surface

    @property
    def place(self) -> np.ndarray:
        """A point towards it, far beyond any scene."""
        return 1e4 * direction(self.azimuth, self.elevation)

    def disc(self, count: int) -> np.ndarray:
        """[count, 3] directions on a Fibonacci spiral over its disc."""
        radii, angles = _SUN_RADIUS * np.sqrt((np.arange(count) + 0.5) / count), 2.4 * np.arange(count)
        across = radii * np.cos(angles) / np.cos(np.radians(self.elevation))
        return direction(self.azimuth + across, self.elevation + radii * np.sin(angles))


@dataclass(frozen=True, eq=False)
class Lighting:
    sky: np.ndarray | None  # latitude-longitude radiance, laid out as `sky_directions` says
    lamps: tuple[Lamp, ...] = ()
    sun: Sunlight | None = None
    shows: bool = True  # otherwise the camera sees nothing behind the bodies


def direction(azimuth: float | np.ndarray, elevation: float | np.ndarray) -> np.ndarray:
    """From degrees. The first frame's camera looks along -z, so azimuth 0 is behind it and 90 is on its right."""
    turn, rise = np.radians(azimuth), np.radians(elevation)
    return np.stack([np.sin(turn) * np.cos(rise), np.sin(rise), np.cos(turn) * np.cos(rise)], -1)


@cache
def sky_directions(rows: int = _ROWS) -> np.ndarray:
    """[rows, 2 * rows, 3]: where each pixel of Mitsuba's environment map lies."""
    return direction(*np.meshgrid(np.linspace(180, -180, 2 * rows, endpoint=False), np.linspace(90, -90, rows)))


def sunny(rng: Generator, panorama: np.ndarray | None) -> Lighting:
    azimuth, elevation = rng.uniform(-180, 180), rng.uniform(20, 68)
    towards, directions = direction(azimuth, elevation), sky_directions()
    if panorama is None:
        height = directions[..., 1:2].clip(0, 1) ** 0.45
        sky = (1 - height) * (1.1, 1.25, 1.4) + height * (0.35, 0.6, 1.2)
        sky += np.exp(8 * (directions @ towards - 1))[..., None]
        clouds = smoothstep(noise(rng, 1.6, sky.shape[:2], 3), rng.uniform(0, 2), 2.5)[..., None]
        sky += clouds * (2.2 - sky)
    else:
        sky = _without_sun(panorama, 3)
        brightest = panorama.sum((0, 2)).argmax() / panorama.shape[1]
        sky = np.roll(sky, round(((180 - azimuth) / 360 - brightest) * sky.shape[1]), 1)
    ambient = rng.uniform(0.14, 0.36) * np.exp(-rng.uniform(0.1, 0.4) * _WARM)
    direct = (1 - ambient) * np.exp(rng.uniform(0, 0.06) * _WARM)
    return Lighting(_giving(ambient, sky), sun=Sunlight(azimuth, elevation, direct))


def overcast(rng: Generator, panorama: np.ndarray | None) -> Lighting:
    """The CIE overcast sky with uneven cloud, or a panorama with its sun and most of its colour taken out."""
    if panorama is None:
        height = sky_directions()[..., 1].clip(0, 1)
        sky = ((1 + rng.uniform(0.5, 2) * height) * np.exp(0.15 * noise(rng, 1.7, height.shape, 3)))[..., None]
    else:
        sky = np.roll(_without_sun(panorama, 1.5), rng.integers(2 * _ROWS), 1)
        sky = (sky + sky.mean(2, keepdims=True)) / 2
    return Lighting(_giving(np.exp(rng.uniform(-0.12, 0.05) * _WARM), sky))


def indoors(rng: Generator, ceiling: float, reach: float) -> Lighting:
    """A broad fill under the ceiling, and one to three lamps at most `reach` to the side of the origin."""
    fill, warmth = rng.uniform(0.2, 0.5), rng.uniform(-0.05, 0.25)
    lamps = [Lamp.giving(np.full(3, fill), np.array([0, 0.85 * ceiling, 0.6 * reach]), 0.3 * ceiling)]
    for share in rng.dirichlet([2] * rng.integers(1, 4)):
        radius = ceiling * rng.uniform(0.03, 0.12)
        centre = direction(rng.uniform(0, 360), 0) * rng.uniform(0.3, 1) * reach
        centre[1] = ceiling * rng.uniform(0.5, 0.7)
        level = (0.85 - fill) * share * np.exp(rng.normal(warmth, 0.06) * _WARM)  # the walls' bounce gives the rest
        lamps.append(Lamp.giving(level, centre, radius))
    return Lighting(None, tuple(lamps))


def studio(rng: Generator) -> Lighting:
    """White light for the cut-out: a surround, a dimmer floor, and a key from in front that is most often broad."""
    directions, is_hard = sky_directions(32), rng.random() < _HARD_KEYS
    towards, focus = direction(rng.uniform(-100, 100), rng.uniform(15, 70)), 30 if is_hard else 6
    key = np.exp(focus * (directions @ towards - 1)) * focus * (rng.uniform(0.5, 2) if is_hard else rng.uniform(0, 0.6))
    floor = rng.uniform(0.2, 0.9)
    sky = floor + (1 - floor) * smoothstep(directions[..., 1], -0.3, 0.3) + key
    level = 1 / np.sqrt(_irradiance(sky, direction(0, 20)) / _irradiance(sky, direction(0, 90)))
    # A photo is exposed for what the camera sees of its subject, as much as for the ground.
    return Lighting(_giving(np.full(3, level), sky[..., None]), shows=False)


def _without_sun(panorama: np.ndarray, ceiling: float) -> np.ndarray:
    """No brighter anywhere than `ceiling` times the upper half's 80th percentile."""
    level = panorama.mean(2, keepdims=True) + 1e-6
    limit = ceiling * np.percentile(level[: len(level) // 2], 80)
    return resized((panorama * np.minimum(1, limit / level) + 1e-6).astype(np.float32), (2 * _ROWS, _ROWS))


def _irradiance(sky: np.ndarray, normal: np.ndarray) -> np.ndarray:
    """The radiance that `sky` [rows, columns, ...] gives a white surface."""
    directions = sky_directions(len(sky))
    weights = (directions @ normal).clip(0) * np.sqrt(1 - directions[..., 1] ** 2)
    return np.tensordot(weights, sky, 2) / weights.sum()


def _giving(level: np.ndarray, sky: np.ndarray) -> np.ndarray:
    return (sky * level / _irradiance(sky, direction(0, 90))).astype(np.float32)
