"""What surrounds the object: the ground, walls, buildings, trees and rooms. The object is about one unit long."""

from __future__ import annotations

import numpy as np
from numpy.random import Generator

from . import textures
from .solids import Body, Finish, Piece, box, patch, rod

_SQUARE = np.array([(-1, -1), (-1, 1), (1, 1), (1, -1)])
_GROUND_REACH = 600
_PAINT_HEIGHT = 1e-3


def ground(rng: Generator, finish: Finish, tile: float) -> Body:
    return patch(_SQUARE * _GROUND_REACH, 0, finish, tile).turned(y=rng.uniform(0, 360))


def dark_patch(rng: Generator, albedo: np.ndarray, tile: float, edge: float, side: int) -> Body:
    """Paint or fresh tarmac that could pass for shade, from x = `edge` towards `side`."""
    if rng.random() < 0.5:
        albedo = textures.surface(rng, "asphalt") * rng.uniform(0.25, 0.5)
    else:
        albedo = albedo * rng.uniform(0.15, 0.35) * np.exp(rng.normal(0, 0.08, 3))
    half = rng.uniform(2.5, 6), rng.uniform(1.5, 8)
    painted = patch((_SQUARE + np.array([side, 0])) * half, _PAINT_HEIGHT, Finish(albedo), tile)
    return painted.turned(y=rng.uniform(-20, 20)).moved((edge, 0, 0))


def road_line(rng: Generator) -> Body:
    line = patch(_SQUARE * (40, rng.uniform(0.03, 0.08)), 2 * _PAINT_HEIGHT, Finish(np.array([0.65, 0.63, 0.55])))
    return line.moved((0, 0, rng.uniform(-3, 3))).turned(y=rng.uniform(0, 180))


def building(rng: Generator) -> Body:
    size = rng.uniform((4, 4, 4), (12, 11, 9))
    return box((0, size[1] / 2, 0), size, Finish(textures.facade(rng)), rng.uniform(3, 6))


def wall(rng: Generator) -> Body:
    size = rng.uniform((2, 0.4, 0.15), (10, 2.2, 0.4))
    return box((0, size[1] / 2, 0), size, Finish(textures.surface(rng, rng.choice(textures.WALLS))), rng.uniform(2, 4))


def tree(rng: Generator, leaves: int = 5000) -> Body:
    """A trunk under clumps of triangular leaves, which cast a ragged, dappled shadow."""
    height, spread = rng.uniform(3, 6), rng.uniform(1.3, 2.6)
    clumps = rng.uniform(-0.65, 0.65, (14, 3)) * spread * (1, 0.7, 1) + (0, height, 0)
    centres = clumps[rng.integers(14, size=leaves)] + rng.normal(0, 0.17 * spread, (leaves, 3))
    corners = (centres[:, None] + rng.normal(0, 0.065 * spread, (leaves, 3, 3))).reshape(-1, 3)
    green = Finish(textures.colour(rng, (0.18, 0.33), (0.5, 0.75), (0.35, 0.55)))
    crown = Piece(corners, np.arange(3 * leaves).reshape(-1, 3), corners[:, :2], green, False)
    bark = Finish(textures.surface(rng, "sand") * 0.3)
    return Body((crown,)) + rod((0, 0, 0), (0, height, 0), 0.08 * spread, bark, 0.6)


def room(rng: Generator, reach: float, ceiling: float) -> Body:
    """Walls at least `reach` from the origin, and a ceiling. The ground is its floor."""
    half = reach * rng.uniform(1, 1.3, 2)
    size = np.array([2 * half[0], ceiling + 1, 2 * half[1]])
    walls = box(
        (0, (ceiling - 1) / 2, 0), size, Finish(textures.surface(rng, rng.choice(["bare", "bare", "bricks"]))), 4
    )
    white = Finish(np.full(3, 0.75))
    return walls + patch(_SQUARE * half, ceiling - 0.01, white)
