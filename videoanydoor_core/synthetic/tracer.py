"""Path tracing and ray casting with Mitsuba 3."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache, partial
from typing import Any

import drjit
import mitsuba as mi
import numpy as np

from ..geometry import Rect
from .cameras import Camera
from .lights import Lighting
from .solids import Body, Finish, Piece

mi.set_variant("scalar_rgb")
mi.set_log_level(mi.LogLevel.Error)

_PATH_DEPTH = 4  # direct light and two bounces
_SUN_PARTS = 8  # with 16 samples, each part gets one and the sky gets the rest
# With one thread, Mitsuba's parallel loader waits for ever.
_load = partial(mi.load_dict, parallel=False)


def use_threads(count: int) -> None:
    drjit.set_thread_count(count)


class Tracer:
    """Bodies under a lighting, ready for rays."""

    def __init__(self, body: Body, lighting: Lighting | None = None) -> None:
        parts = [_mesh(piece, lighting is not None) for piece in body.pieces] + (
            _emitters(lighting) if lighting else []
        )
        named = {f"part_{number:04}": part for number, part in enumerate(parts)}
        self._scene = _load({"type": "scene", **named}, optimize=False)

    def radiance(self, camera: Camera, samples: int, seed: int) -> np.ndarray:
        """[H, W, 3]. With one seed, paths that meet the same things in two scenes carry the same noise."""
        return self._render({"type": "path", "max_depth": _PATH_DEPTH}, _sensor(camera, samples), seed)[..., :3]

    def layer(self, camera: Camera, area: Rect, samples: int) -> np.ndarray:
        """Premultiplied RGBA of the whole frame, traced only within `area`."""
        layer = np.zeros((camera.size[1], camera.size[0], 4), np.float32)
        integrator = {"type": "path", "max_depth": _PATH_DEPTH}
        layer[area.slices] = self._render(integrator, _sensor(camera, samples, area), 0)
        return layer

    def depth(self, camera: Camera) -> np.ndarray:
        """[H, W] along the camera's axis, and 0 on the sky."""
        integrator = {"type": "aov", "aovs": "place:position"}
        places = self._render(integrator, _sensor(camera, 1, sharp=True), 0)[..., -3:]
        return np.where(places.any(2), (places - camera.position) @ camera.axes[2], 0).astype(np.float32)

    def blocks(self, points: np.ndarray, target: np.ndarray) -> np.ndarray:
        """For each of `points` [N, 3], whether anything lies between it and `target`."""
        blocked = []
        for point, way in zip(points, target - points):
            ray = mi.Ray3f(point.tolist(), (way / np.linalg.norm(way)).tolist())
            ray.maxt = float(np.linalg.norm(way))
            blocked.append(self._scene.ray_test(ray))
        return np.array(blocked)

    def _render(self, integrator: dict[str, Any], sensor: Any, seed: int) -> np.ndarray:
        # Pixels are seeded by block, and the default block size depends on the number of threads.
        loaded = _load({**integrator, "block_size": 32})
        return np.nan_to_num(np.array(mi.render(self._scene, sensor=sensor, integrator=loaded, seed=seed)))


def _sensor(camera: Camera, samples: int, area: Rect | None = None, sharp: bool = False) -> Any:
    left, top, right, bottom = area or (0, 0, *camera.size)
    _, down, ahead = camera.axes
    film = {
        "type": "hdrfilm",
        "width": camera.size[0],
        "height": camera.size[1],
        "crop_offset_x": left,
        "crop_offset_y": top,
        "crop_width": right - left,
        "crop_height": bottom - top,
        "pixel_format": "rgba",
        "rfilter": {"type": "box" if sharp else "tent"},
    }
    pose = mi.ScalarTransform4f().look_at(
        *(each.tolist() for each in (camera.position, camera.position + ahead, -down))
    )
    # The low-discrepancy sampler gives each sample its own numbers, so one changed path does not shift the next.
    sampler = {"type": "stratified", "jitter": False} if sharp else {"type": "ldsampler"}
    return _load(
        {
            "type": "perspective",
            "fov": float(np.degrees(2 * np.arctan(camera.size[0] / 2 / camera.focal))),
            "to_world": pose,
            "film": film,
            "sampler": {**sampler, "sample_count": samples},
        }
    )


def _emitters(lighting: Lighting) -> list[dict[str, Any]]:
    emitters: list[dict[str, Any]] = []
    for lamp in lighting.lamps:
        pose = mi.ScalarTransform4f().look_at(lamp.centre.tolist(), [0, 0, 0], [0, 1, 0]).scale(float(lamp.radius))
        emitters.append(
            {"type": "disk", "to_world": pose, "emitter": {"type": "area", "radiance": _rgb(lamp.radiance)}}
        )
    if sun := lighting.sun:
        # Parallel lights give a penumbra without the fireflies that a small, bright sphere scatters off gloss.
        for towards in sun.disc(_SUN_PARTS):
            irradiance = _rgb(np.pi * sun.level / towards[1] / _SUN_PARTS)
            light = {"type": "directional", "direction": (-towards).tolist(), "irradiance": irradiance}
            emitters.append({**light, "sampling_weight": 1 / _SUN_PARTS})
    return emitters if lighting.sky is None else [*emitters, _sky(lighting)]


def _sky(lighting: Lighting) -> dict[str, Any]:
    return {"type": "envmap", "bitmap": mi.Bitmap(lighting.sky), "visibility": "all" if lighting.shows else "secondary"}


def _mesh(piece: Piece, is_lit: bool) -> Any:
    mesh = mi.Mesh("piece", face_normals=not piece.smooth)
    positions, uvs = (mi.TensorXf(each.astype(np.float32)) for each in (piece.vertices, piece.uvs))
    mesh.from_fields(mi.TensorXu(piece.faces.astype(np.uint32)), positions, texcoords=uvs)
    if is_lit:
        mesh.set_bsdf(_bsdf(piece.finish))
    return mesh


@lru_cache(64)
def _bsdf(finish: Finish) -> Any:
    bsdf: dict[str, Any]
    if finish.albedo.ndim == 3:
        albedo = {"type": "bitmap", "bitmap": mi.Bitmap(np.ascontiguousarray(finish.albedo, np.float32)), "raw": True}
    else:
        albedo = _rgb(finish.albedo)
    rough = {"distribution": "ggx", "alpha": finish.roughness}
    if finish.roughness is None:
        bsdf = {"type": "diffuse", "reflectance": albedo}
    elif finish.metal:
        bsdf = {"type": "roughconductor", "specular_reflectance": albedo, **rough}
    else:
        bsdf = {"type": "roughplastic", "diffuse_reflectance": albedo, "int_ior": finish.ior, **rough}
    return _load({"type": "twosided", "front": bsdf})


def _rgb(values: np.ndarray | Sequence[float]) -> dict[str, Any]:
    return {"type": "rgb", "value": np.asarray(values, float).tolist()}
