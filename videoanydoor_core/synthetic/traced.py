"""Renders a shot into a clip's folder: the plate, the truth, and the object under another light."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError
from ..imaging.alpha import straight
from ..imaging.transfer import to_encoded
from ..media.atomic import atomic_output
from ..progress import Progress, no_progress
from . import FRAMES, lights
from .cameras import Camera
from .folder import read_scene, write_cutout, write_documents, write_frame
from .library import Library
from .shots import Shot, lay_out
from .solids import Body
from .tracer import Tracer

_MIDDLE_GREY = 0.2
_LAYER_SAMPLES = 64
_CUTOUT_SIDE = 104  # pixels; a smaller object's cut-out is traced larger, as a user's photo would be


@dataclass(frozen=True)
class Order:
    """With the library, all that decides a clip."""

    kind: str
    seed: int
    number: int
    size: tuple[int, int]
    frames: int
    samples: int

    @property
    def name(self) -> str:
        return f"{self.kind}_{self.number:02}"

    @property
    def is_decoy(self) -> bool:
        return self.kind == "shade" and self.number % 3 == 1

    @property
    def facts(self) -> dict[str, Any]:
        return {**asdict(self), "size": list(self.size)}


def trace_clips(output: Path, orders: Sequence[Order], library: Library, progress: Progress = no_progress) -> int:
    """Trace those that `output` lacks, and count them. Each appears whole, so a stopped run can be taken up again."""
    wanted = []
    for order in orders:
        if not (output / order.name).exists():
            wanted.append(order)
        elif not order.facts.items() <= read_scene(output / order.name).items():
            raise InputError(f"{output / order.name} was traced with other options. Choose another output.")
    for order in progress(wanted, len(wanted), "tracing"):
        rng = np.random.default_rng([order.seed, list(FRAMES).index(order.kind), order.number])
        shot = lay_out(order.kind, rng, library, order.size, order.frames, order.is_decoy)
        with atomic_output(output / order.name, folder=True) as folder:
            write_shot(folder, shot, rng, order.samples, order.facts)
    return len(wanted)


def write_shot(folder: Path, shot: Shot, rng: np.random.Generator, samples: int, facts: dict[str, Any]) -> None:
    first, empty = shot.cameras[0], Tracer(shot.surroundings, shot.lighting)

    # Cached, so that what does not move is traced once.
    @lru_cache(1)
    def plate(camera: Camera) -> np.ndarray:
        return empty.radiance(camera, samples, shot.cameras.index(camera))

    @lru_cache(1)
    def filled(pose: Body) -> Tracer:
        return Tracer(shot.surroundings + pose, shot.lighting)

    @lru_cache(1)
    def truth(camera: Camera, pose: Body) -> np.ndarray:
        return filled(pose).radiance(camera, samples, shot.cameras.index(camera))

    @lru_cache(2)
    def alpha(camera: Camera, body: Body) -> np.ndarray:
        return Tracer(body).layer(camera, camera.bounds(body), _LAYER_SAMPLES)[..., 3]

    # Between metering the light, which is 1, and metering the picture.
    exposure = rng.uniform(0.85, 1.15) * (_MIDDLE_GREY / np.minimum(plate(first), 1).mean()) ** 0.35
    moments = []
    for frame, (camera, pose) in enumerate(zip(shot.cameras, shot.poses)):
        write_frame(folder / "plate", frame, to_encoded(exposure * plate(camera)))
        write_frame(folder / "truth", frame, to_encoded(exposure * truth(camera, pose)))
        write_frame(folder / "masks", frame, alpha(camera, pose))
        moments.append(_centroid_and_size(alpha(camera, pose)))
        if shot.prop:
            write_frame(folder / "props", frame, alpha(camera, shot.prop))
    (folder / "depth").mkdir()
    np.save(folder / "depth" / "00000.npy", empty.depth(first))

    zoom = max(round(_CUTOUT_SIDE / max(first.bounds(shot.poses[0]).size)), 1)
    close, studio = first.enlarged(zoom), Tracer(shot.poses[0], lights.studio(rng))
    layer = studio.layer(close, close.bounds(shot.poses[0]), _LAYER_SAMPLES if zoom == 1 else _LAYER_SAMPLES // 4)
    area = write_cutout(folder, np.dstack([to_encoded(straight(layer)), layer[..., 3]]))
    corners = (np.reshape(area, (2, 2)) / zoom - moments[0][0]) / moments[0][1]
    boxes = [(centroid + corners * size).ravel() for centroid, size in moments]
    write_documents(folder, first.size, boxes, {**facts, **_facts(shot), "exposure": exposure})


def _centroid_and_size(alpha: np.ndarray) -> tuple[np.ndarray, float]:
    rows, columns = np.indices(alpha.shape) + 0.5
    area = alpha.sum(dtype=float)
    return np.array([(columns * alpha).sum(), (rows * alpha).sum()]) / area, area**0.5


def _facts(shot: Shot) -> dict[str, Any]:
    first, sun = shot.cameras[0], shot.lighting.sun
    return {
        **shot.facts,
        "sun": sun and {"azimuth": sun.azimuth % 360, "elevation": sun.elevation},
        "sun_share": sun and shot.sun_shares(shot.surroundings),
        "horizon": first.horizon,
        "focal": first.focal,
        "base": [camera.project(base) for camera, base in zip(shot.cameras, shot.bases)],
        "intrinsics": first.intrinsics,
        "world_to_camera": [camera.world_to_camera for camera in shot.cameras],
    }
