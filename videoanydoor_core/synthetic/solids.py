"""Textured triangle meshes, and the primitives that every procedural shape is made of. Y is up."""

from __future__ import annotations

from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.typing import ArrayLike

from ..imaging.filters import depth_inside
from ..imaging.resize import reduced_size, resized

_SIDES = 24
_INFLATED_CELLS = 64


@dataclass(frozen=True, eq=False)
class Finish:
    albedo: np.ndarray  # linear RGB: one colour [3], or a texture [H, W, 3]
    roughness: float | None = None  # GGX alpha of a clear coat; None is matte
    metal: bool = False
    ior: float = 1.5


@dataclass(frozen=True, eq=False)
class Piece:
    vertices: np.ndarray  # [N, 3]
    faces: np.ndarray  # [M, 3]
    uvs: np.ndarray  # [N, 2], with v down the texture
    finish: Finish
    smooth: bool


@dataclass(frozen=True, eq=False)
class Body:
    pieces: tuple[Piece, ...] = ()

    def __add__(self, other: Body) -> Body:
        return Body(self.pieces + other.pieces)

    @property
    def vertices(self) -> np.ndarray:
        return np.concatenate([piece.vertices for piece in self.pieces])

    @property
    def extent(self) -> np.ndarray:
        return np.ptp(self.vertices, axis=0)

    def transformed(self, matrix: np.ndarray, shift: ArrayLike = 0) -> Body:
        return Body(tuple(replace(piece, vertices=piece.vertices @ matrix.T + shift) for piece in self.pieces))

    def moved(self, shift: ArrayLike) -> Body:
        return self.transformed(np.eye(3), shift)

    def scaled(self, factors: ArrayLike) -> Body:
        return self.transformed(np.eye(3) * np.asarray(factors))

    def turned(self, x: float = 0, y: float = 0, z: float = 0) -> Body:
        """By a rotation vector in degrees."""
        return self.transformed(rotation(x, y, z))

    def standing(self) -> Body:
        """On the ground, centred over the origin, with its longest side 1."""
        low, high = self.vertices.min(0), self.vertices.max(0)
        return self.moved(-(low + high) / 2 * (1, 0, 1) - low * (0, 1, 0)).scaled(1 / (high - low).max())

    def surface_points(self, count: int) -> np.ndarray:
        """[count, 3], spread evenly by area, and the same at every call."""
        corners = np.concatenate([piece.vertices[piece.faces] for piece in self.pieces])
        areas = np.linalg.norm(np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]), axis=1)
        chosen = np.searchsorted(np.cumsum(areas), (np.arange(count) + 0.5) / count * areas.sum())
        return np.einsum("nk,nkd->nd", np.random.default_rng(0).dirichlet([1, 1, 1], count), corners[chosen])


def rotation(x: float = 0, y: float = 0, z: float = 0) -> np.ndarray:
    return cv2.Rodrigues(np.radians(np.array([x, y, z], float)))[0]


def lathe(profile: ArrayLike, finish: Finish, sides: int = _SIDES, smooth: bool = True) -> Body:
    """A surface of revolution about the y axis. `profile` is [(radius, height)], from the bottom up."""
    radii, heights = np.asarray(profile, float).T
    turn = np.linspace(0, 1, sides + 1)
    along = np.concatenate([[0], np.cumsum(np.hypot(np.diff(radii), np.diff(heights)))])
    sines, cosines = np.sin(2 * np.pi * turn), np.cos(2 * np.pi * turn)
    vertices = np.dstack([np.outer(radii, sines), np.outer(heights, np.ones(sides + 1)), np.outer(radii, cosines)])
    uvs = np.dstack(np.meshgrid(turn, 1 - along / along[-1]))
    index = np.arange(len(radii) * (sides + 1)).reshape(len(radii), -1)
    quads = np.dstack([index[:-1, :-1], index[:-1, 1:], index[1:, 1:], index[1:, :-1]]).reshape(-1, 4)
    return Body((Piece(vertices.reshape(-1, 3), _triangles(quads), uvs.reshape(-1, 2), finish, smooth),))


def ellipsoid(centre: ArrayLike, radii: ArrayLike, finish: Finish) -> Body:
    angles = np.linspace(0.02, np.pi - 0.02, 13)
    return lathe(np.column_stack([np.sin(angles), -np.cos(angles)]), finish).scaled(radii).moved(centre)


def torus(radius: float, thickness: float, finish: Finish) -> Body:
    angles = np.linspace(0, 2 * np.pi, 13)
    return lathe(np.column_stack([radius + thickness * np.cos(angles), thickness * np.sin(angles)]), finish)


def rod(start: ArrayLike, end: ArrayLike, radius: float, finish: Finish, taper: float = 1) -> Body:
    """A closed cylinder, or with `taper` a cone, between two points."""
    axis = np.subtract(end, start, dtype=float)
    length, tip = float(np.linalg.norm(axis)), radius * taper
    # Rings close to each rim keep smooth shading from rounding the flat ends.
    rings = [(1e-4, 0), (0.95 * radius, 0), (radius, 0.02 * length), (tip, 0.98 * length), (0.95 * tip, length)]
    halfway = axis / length + (1e-6, 1, 0)
    half_turn = 2 * np.outer(halfway, halfway) / (halfway @ halfway) - np.eye(3)
    return lathe([*rings, (1e-4, length)], finish).transformed(half_turn, start)


def box(centre: ArrayLike, size: ArrayLike, finish: Finish, tile: float | None = None) -> Body:
    """A texture covers each face once, or repeats every `tile` units."""
    square = np.array([(-1, -1, 1), (1, -1, 1), (1, 1, 1), (-1, 1, 1)]) / 2
    turns = [rotation(y=angle) for angle in (0, 90, 180, 270)] + [rotation(x=90), rotation(x=-90)]
    sides = np.stack([square @ turn.T for turn in turns]) * size
    spans = np.linalg.norm(sides[:, [1, 3]] - sides[:, :1], axis=2) / tile if tile else np.ones((6, 2))
    uvs = np.array([(0, 1), (1, 1), (1, 0), (0, 0)]) * spans[:, None]
    faces = _triangles(np.arange(24).reshape(6, 4))
    return Body((Piece(sides.reshape(-1, 3) + centre, faces, uvs.reshape(-1, 2), finish, False),))


def patch(outline: np.ndarray, height: float, finish: Finish, tile: float = 1) -> Body:
    """A level, convex polygon. `outline` is [(x, z)]."""
    fan = np.array([(0, corner, corner + 1) for corner in range(1, len(outline) - 1)])
    return Body((Piece(np.insert(np.asarray(outline, float), 1, height, 1), fan, outline / tile, finish, False),))


def inflated(outline: np.ndarray, depth: float, finish: Finish) -> Body:
    """The union of the largest balls inside `outline` [H, W] bool, `depth` times as deep. Its texture spans that."""
    height, width = outline.shape
    size = reduced_size((width, height), _INFLATED_CELLS)
    inside = np.pad(resized(outline.astype(np.float32), size) > 0.4, 1)
    radii, squares = depth_inside(inside), np.zeros(inside.shape, np.float32)
    for radius in range(1, int(radii.max()) + 1):
        squares = np.maximum(squares, radius**2 - depth_inside(radii < radius) ** 2)
    bulge = depth * cv2.GaussianBlur(np.sqrt(squares), (0, 0), 1) * inside
    rows, columns = np.indices(inside.shape)
    index = np.arange(inside.size).reshape(inside.shape)
    quads = np.dstack([index[1:, :-1], index[1:, 1:], index[:-1, 1:], index[:-1, :-1]]).reshape(-1, 4)
    used, faces = np.unique(_triangles(quads[inside.ravel()[quads].any(1)]), return_inverse=True)
    front = np.dstack([columns, -rows, bulge]).reshape(-1, 3)[used]
    uvs, faces = ((np.dstack([columns, rows]) - 0.5) / size).reshape(-1, 2)[used], faces.reshape(-1, 3)
    return Body((Piece(front, faces, uvs, finish, True), Piece(front * (1, 1, -1), faces[:, ::-1], uvs, finish, True)))


def _triangles(quads: np.ndarray) -> np.ndarray:
    return np.concatenate([quads[:, [0, 1, 2]], quads[:, [0, 2, 3]]])
