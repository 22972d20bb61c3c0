"""Videos simulated from stills: a camera move over one photo, and a cut-out from another moving through it."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np

from ..errors import InputError
from ..imaging.levels import from_float
from ..imaging.resize import reduced_size, resized
from ..media.pictures import PICTURE_SUFFIXES, read_picture
from ..motion.document import VERSION, Motion, validate_motion
from ..scene.asset import Asset


def picture_files(folder: Path) -> list[Path]:
    files = sorted(path for path in folder.rglob("*") if path.suffix.lower() in PICTURE_SUFFIXES)
    if not files:
        raise InputError(f"There are no pictures in {folder}.")
    return files


def camera_move(
    rng: np.random.Generator, photo_size: tuple[int, int], size: tuple[int, int], frames: int
) -> np.ndarray:
    """Affine maps [T, 2, 3] from frame to photo: an even translation or a gradual crop, as in the paper's 3.3."""
    widest = min(np.divide(photo_size, size))
    zoom = widest * rng.uniform(0.55, 1)
    zooms = zoom * np.linspace(1, rng.uniform(0.985, 1) ** frames if rng.random() < 0.5 else 1, frames)
    room = np.maximum(np.subtract(photo_size, np.multiply(size, zoom)), 0)
    first = rng.uniform(0, room)
    last = np.clip(first + rng.normal(0, 0.01 * frames * zoom * size[0], 2) * (zooms[-1] == zoom), 0, room)
    corners = np.linspace(first, last, frames) + (zoom - zooms[:, None]) * size / 2
    return np.array([[[scale, 0, x], [0, scale, y]] for scale, (x, y) in zip(zooms, corners)])


def filmed(photo: np.ndarray, moves: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Frames [T, H, W, ...] of `photo` along a `camera_move`."""
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return np.stack([cv2.warpAffine(photo, move, size, flags=flags, borderMode=cv2.BORDER_REPLICATE) for move in moves])


def random_motion(rng: np.random.Generator, reference: Asset, size: tuple[int, int], frames: int) -> Motion:
    side = min(size) * rng.uniform(0.2, 0.7)
    first = rng.uniform(0.1, 0.9, 2) * size - side / 2
    last = first + rng.normal(0, 0.012 * frames * size[0], 2)
    keys = [
        {"frame": frame, "x": x, "y": y, "width": side * zoom, "height": side * zoom, "angle": rng.normal(0, 6)}
        for frame, (x, y), zoom in ((0, first, 1), (-1, last, rng.uniform(0.99, 1.01) ** frames))
    ]
    pins = [
        {"point": [*point], "keys": [{"frame": frame, "x": x, "y": y} for frame, (x, y) in ((0, point), (-1, moved))]}
        for point in reference.proposed_pins[: rng.integers(3, 9) if rng.random() < 0.2 else 0]
        for moved in [point + rng.normal(0, 0.04, 2)]
    ]
    item = {"box": keys, "pins": pins, "mirror": bool(rng.random() < 0.5)}
    return validate_motion({"version": VERSION, "canvas": {"width": size[0], "height": size[1]}, "objects": [item]})


@dataclass(frozen=True, eq=False)
class Stills:
    """Photos, and cut-outs. Shapes cut from the photos add to the cut-outs, for more colours and outlines."""

    scenes: tuple[Path, ...]
    objects: tuple[Path, ...]
    longest_side: int

    @property
    def reference_count(self) -> int:
        return len(self.objects) + len(self.scenes)

    @lru_cache(maxsize=2048)  # noqa: B019 - it lives as long as the run
    def photo(self, index: int) -> np.ndarray:
        """[H, W, 3] uint8."""
        return from_float(self._read(self.scenes[index])[..., :3])

    @lru_cache(maxsize=2048)  # noqa: B019
    def reference(self, index: int) -> Asset:
        if index < len(self.objects):
            return Asset.from_picture(self._read(self.objects[index], 2), source=str(self.objects[index]))
        photo = self._read(self.scenes[index - len(self.objects)], 2)
        return Asset.from_picture(photo, _random_shape(np.random.default_rng(index), photo.shape[1], photo.shape[0]))

    def _read(self, path: Path, reduction: int = 1) -> np.ndarray:
        picture = read_picture(path)
        return resized(picture, reduced_size((picture.shape[1], picture.shape[0]), self.longest_side / reduction))


def _random_shape(rng: np.random.Generator, width: int, height: int) -> np.ndarray:
    bumps = resized(rng.normal(0, 0.3, (rng.integers(3, 12),) * 2), (width, height), cubic=True)
    x, y = np.meshgrid(np.linspace(-1, 1, width), np.linspace(-1, 1, height))
    depth = 1 - np.hypot(x / rng.uniform(0.3, 0.9), y / rng.uniform(0.3, 0.9)) + bumps.clip(-0.7, 0.7)
    return (depth * min(width, height) * rng.choice([0.03, 0.2, 0.3, 0.3])).clip(0, 1).astype(np.float32)
