"""The user's scans, skies and textures, mixed with procedural ones."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import OpenEXR
import trimesh
from numpy.random import Generator
from PIL import Image

from ..errors import InputError
from ..imaging.alpha import mix
from ..imaging.filters import depth_inside, weighted_blur
from ..imaging.levels import to_float
from ..imaging.resize import reduced_size, resized
from ..imaging.transfer import to_linear
from . import textures
from .shapes import FAMILIES
from .solids import Body, Finish, Piece, inflated

# How often a folder's material is chosen over procedural.
_CUTOUTS, _SCANS, _PANORAMAS, _PHOTOS = 0.3, 0.45, 0.7, 0.25


@dataclass(frozen=True)
class Library:
    meshes: Sequence[Path] = ()
    skies: Sequence[Path] = ()
    photos: Sequence[Path] = ()
    cutouts: Sequence[Path] = ()

    @classmethod
    def open(cls, meshes: Path | None, skies: Path | None, photos: Path | None, cutouts: Path | None = None) -> Library:
        return cls(
            _files(meshes, ".obj", ".ply", ".glb"),
            _files(skies, ".exr", ".hdr"),
            _files(photos, ".png", ".jpg", ".jpeg"),
            _files(cutouts, ".png"),
        )

    def thing(self, rng: Generator) -> tuple[str, Body]:
        """A name, and a body that stands on the origin with its longest side 1."""
        if self.cutouts and rng.random() < _CUTOUTS:
            path = _one_of(rng, self.cutouts)
            return path.name, _inflated(path, rng).turned(y=rng.uniform(-20, 20)).standing()
        if self.meshes and rng.random() < _SCANS:
            path = _one_of(rng, self.meshes)
            name, body = f"{path.parent.name}/{path.name}", _scan(path, rng.uniform(0.2, 0.5))
            width, height, depth = body.extent
            if height < 0.5 * min(width, depth) and min(width, depth) > 0.6 * max(width, depth) and rng.random() < 0.6:
                body = body.turned(x=90)  # a box or a plate, stood on its edge
        else:
            name = str(rng.choice(list(FAMILIES)))
            body = FAMILIES[name](rng)
        return name, body.turned(y=rng.uniform(0, 360)).standing()

    def panorama(self, rng: Generator) -> np.ndarray | None:
        if not self.skies or rng.random() > _PANORAMAS:
            return None
        return _panorama(_one_of(rng, self.skies))

    def ground(self, rng: Generator, names: Sequence[str]) -> tuple[str, np.ndarray]:
        """A name, and an albedo map that tiles: a photo's, or a procedural one of `names`."""
        if not self.photos or rng.random() > _PHOTOS:
            name = str(rng.choice(names))
            return name, textures.surface(rng, name)
        path = _one_of(rng, self.photos)
        with Image.open(path) as picture:
            albedo = _albedo(picture)
        albedo *= textures.colour(rng, (0.03, 0.25), (0, 0.35), (0.45, 0.7)) / max(albedo.mean(), 1e-3)
        return path.name, np.pad(albedo.clip(0, 0.9), [(0, side) for side in (*albedo.shape[:2], 0)], "symmetric")


def _one_of(rng: Generator, paths: Sequence[Path]) -> Path:
    return paths[int(rng.integers(len(paths)))]


def _files(folder: Path | None, *suffixes: str) -> list[Path]:
    if folder is None:
        return []
    files = sorted(path for path in folder.rglob("*") if path.suffix.lower() in suffixes)
    if not files:
        raise InputError(f"There are no {', '.join(suffixes)} files in {folder}. Choose another folder.")
    return files


def _panorama(path: Path) -> np.ndarray:
    # Mitsuba's own reader never returns from an EXR file when it has one thread.
    try:
        if path.suffix.lower() == ".exr":
            (channels,) = OpenEXR.File(str(path)).channels().values()
            pixels = channels.pixels[:, :, :3]
        else:
            pixels = cv2.cvtColor(cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_UNCHANGED), cv2.COLOR_BGR2RGB)
    except (RuntimeError, ValueError, IndexError, cv2.error):
        raise InputError(f"Cannot read {path} as an RGB panorama. Take it out of the folder.") from None
    return np.nan_to_num(pixels.astype(np.float32)).clip(0, 1e5)


def _scan(path: Path, roughness: float) -> Body:
    """glTF has y up. Other formats are taken to have z up, as scanners write them."""
    try:
        with np.errstate(invalid="ignore"):  # some scans have normals that are not numbers; we compute our own
            meshes = trimesh.load_scene(path).dump()
    except (ValueError, IndexError, KeyError):
        meshes = []
    body = Body(tuple(_piece(mesh, roughness) for mesh in meshes if isinstance(mesh, trimesh.Trimesh) and mesh.area))
    if not body.pieces:
        raise InputError(f"Cannot read any triangles from {path}. Take it out of the folder.")
    return body if path.suffix.lower() == ".glb" else body.turned(x=-90)


def _piece(mesh: trimesh.Trimesh, roughness: float) -> Piece:
    material, uvs = getattr(mesh.visual, "material", None), getattr(mesh.visual, "uv", None)
    picture = getattr(material, "image", None) or getattr(material, "baseColorTexture", None)
    if picture is None or uvs is None:
        albedo, uvs = np.full(3, 0.4), np.zeros((len(mesh.vertices), 2))
    else:
        albedo = _albedo(picture)
    return Piece(np.array(mesh.vertices), np.array(mesh.faces), uvs * (1, -1), Finish(albedo, roughness), True)


def _inflated(path: Path, rng: Generator) -> Body:
    with Image.open(path) as picture:
        alpha, albedo = np.asarray(picture.convert("RGBA"))[..., 3] > 127, _albedo(picture)
    if alpha.all() or not alpha.any():
        raise InputError(f"{path} is not a cut-out with a clear background. Take it out of the folder.")
    # Its rim would show the backdrop, stretched.
    core = (depth_inside(resized(alpha.astype(np.float32), albedo.shape[1::-1]) > 0.5) > 3).astype(np.float32)
    albedo = mix(weighted_blur(albedo, core, 6), albedo, core)
    finish = Finish(albedo, rng.uniform(0.2, 0.5) if rng.random() < 0.3 else None)
    return inflated(alpha, rng.uniform(0.7, 1.2), finish)


def _albedo(picture: Image.Image) -> np.ndarray:
    pixels = resized(np.asarray(picture.convert("RGB")), reduced_size(picture.size, textures.SIDE))
    return 0.9 * to_linear(to_float(pixels))
