"""Seeded layouts of each kind of clip. Everything is placed by rejection sampling."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.random import Generator

from ..errors import InputError
from . import lights, scenery, textures
from .cameras import Camera, framing, hand_held
from .library import Library
from .lights import Lighting
from .solids import Body, Finish
from .tracer import Tracer

_CLEARANCE = np.array([0, 0.01, 0])  # keeps the object's underside above paint on the ground
_PROBES = 60  # points on a body, from which rays find what hides or shades it
_TRIES = 60


@dataclass(eq=False)
class Shot:
    cameras: list[Camera]  # one for each frame; a fixed camera is the same object on all
    poses: list[Body]  # the object, likewise
    bases: np.ndarray  # [frames, 3]: the ground under its middle
    lighting: Lighting
    surroundings: Body = field(default_factory=Body)
    prop: Body | None = None  # one of the surroundings, wholly in view
    facts: dict[str, Any] = field(default_factory=dict)

    @cached_property
    def probes(self) -> np.ndarray:
        """[frames, points, 3] on the object."""
        return np.stack([pose.surface_points(_PROBES) for pose in self.poses])

    @property
    def sun(self) -> np.ndarray:
        assert self.lighting.sun
        return self.lighting.sun.place

    def sun_shares(self, casters: Body) -> np.ndarray:
        """For each frame, the share of the object's surface from which `casters` do not hide the sun."""
        tracer = Tracer(casters)
        return np.array([1 - tracer.blocks(points + _CLEARANCE, self.sun).mean() for points in self.probes])

    def is_hidden_by(self, body: Body) -> bool:
        """Whether its bounding box touches the object or a camera, or it comes between the two."""
        low, high = body.vertices.min(0) - 0.15, body.vertices.max(0) + 0.15
        points = np.concatenate([*self.probes, [camera.position for camera in self.cameras]])
        if ((points > low) & (points < high)).all(1).any():
            return True
        tracer = Tracer(body)
        # Spread out, so that nothing comes close to the outline either.
        widened = 1.4 * self.probes - 0.4 * self.probes.mean(1, keepdims=True)
        views = zip(np.concatenate([self.probes, widened], 1), self.cameras)
        return any(tracer.blocks(points, camera.position).any() for points, camera in views)

    def admits(self, body: Body) -> bool:
        return not self.is_hidden_by(body) and (self.lighting.sun is None or self.sun_shares(body).min() == 1)


def lay_out(
    kind: str, rng: Generator, library: Library, size: tuple[int, int], frames: int, is_decoy: bool = False
) -> Shot:
    """A decoy is a `shade` clip in which the object stays in the sun, and crosses onto dark ground."""
    is_in_room = kind == "lamps"
    if kind == "shade" and frames < 2:
        raise InputError("A shade clip goes from sun into shade, so it needs at least 2 frames.")
    while True:
        shot = _object_and_camera(kind, rng, library, size, frames)
        if not all(camera.shows_whole(pose) for camera, pose in zip(shot.cameras, shot.poses)):
            continue
        if is_in_room:
            _add_room(shot, rng)
        else:
            is_sunny = kind in ("sun", "shade") or (kind == "travel" and rng.random() < 0.4)
            shot.lighting = (lights.sunny if is_sunny else lights.overcast)(rng, library.panorama(rng))
        if kind == "shade" and not is_decoy and not _add_caster(shot, rng):
            continue
        _add_props(shot, rng, library, {"sun": int(rng.integers(1, 3)), "travel": 6}.get(kind, int(rng.integers(3))))
        if kind != "sun" or shot.prop:
            break
    if not is_in_room:
        _add_background(shot, rng, is_near=kind == "travel")
    _add_ground(shot, rng, library, kind, is_decoy)
    return shot


def _object_and_camera(kind: str, rng: Generator, library: Library, size: tuple[int, int], frames: int) -> Shot:
    name, body = library.thing(rng)
    is_moving = kind in ("shade", "travel")
    tall, widest = (rng.uniform(0.21, 0.32), 0.26) if is_moving else (rng.uniform(0.23, 0.45), 0.42)
    camera = framing(rng, size, body, tall, widest, 18 if kind == "wet" else 48, 0.03 if kind == "shade" else 0.14)
    cameras = hand_held(rng, camera, frames) if kind == "travel" else [camera] * frames
    poses, bases = [body] * frames, np.zeros((frames, 3))
    if kind == "shade":
        reach = rng.uniform(0.26, 0.33) * size[0] / camera.focal * (-camera.position @ camera.axes[2])
        bases[:, 0] = np.linspace(-reach, reach, frames) * rng.choice([-1, 1])
        poses = [camera.slid(body, distance) for distance in bases[:, 0]]
    return Shot(cameras, poses, bases, Lighting(None), facts={"object": name})


def _add_room(shot: Shot, rng: Generator) -> None:
    position = shot.cameras[0].position
    reach, ceiling = max(np.hypot(*position[::2]), 4) + 0.5, max(position[1] + 1, rng.uniform(3.5, 6))
    forwards = (0, 0, rng.uniform(0, reach - 4))  # brings the far wall into view
    shot.surroundings += scenery.room(rng, reach, ceiling).turned(y=rng.uniform(-25, 25)).moved(forwards)
    shot.lighting = lights.indoors(rng, ceiling, 2.6)


def _add_caster(shot: Shot, rng: Generator) -> bool:
    """A building or a tree that leaves the first quarter of the object's way in sun and shades the last."""
    name = str(rng.choice(["building", "building", "tree"]))
    caster = scenery.building(rng) if name == "building" else scenery.tree(rng, 9000)
    sun, quarter = shot.sun, max(len(shot.poses) // 4, 1)
    for _ in range(_TRIES):
        turned = caster.turned(y=rng.uniform(0, 360))
        shading = turned.surface_points(50)[rng.integers(50)]
        placed = turned.moved((shot.bases[-1] * rng.uniform(1, 2) + sun * shading[1] / sun[1] - shading) * (1, 0, 1))
        shares = shot.sun_shares(placed)
        if shares[:quarter].min() > 0.97 and shares[-quarter:].max() < 0.08 and not shot.is_hidden_by(placed):
            shot.surroundings += placed
            shot.facts["caster"] = name
            return True
    return False


def _add_props(shot: Shot, rng: Generator, library: Library, count: int) -> None:
    camera, taken = shot.cameras[0], [*shot.bases]
    for _ in range(count):
        scale = rng.uniform(0.55, 1.15)
        prop = library.thing(rng)[1].scaled(scale)
        for _ in range(_TRIES):
            seen_from = shot.cameras[rng.integers(len(shot.cameras))]
            ray = seen_from.ray(rng.uniform(0.08, 0.92, 2) * camera.size)
            place = seen_from.position + ray * seen_from.position[1] / max(-ray[1], 1e-3)
            if np.linalg.norm(place) > 0.7 * np.linalg.norm(camera.position) + 1:
                continue
            if np.linalg.norm(np.subtract(taken, place), axis=1).min() < 0.75 * (1 + scale):
                continue
            placed = prop.moved(place)
            if shot.admits(placed) and not (shot.prop and _covers(placed, shot.prop, shot.cameras)):
                is_clear = all(view.shows_whole(placed) for view in set(shot.cameras))
                if shot.prop is None and is_clear and not _covers(shot.surroundings + shot.poses[0], placed, [camera]):
                    shot.prop = placed
                shot.surroundings += placed
                taken.append(place)
                break


def _add_background(shot: Shot, rng: Generator, is_near: bool) -> None:
    for _ in range(rng.integers(4, 8) if is_near else rng.integers(2, 7)):
        style = rng.integers(3)
        body = (scenery.wall, scenery.building, scenery.tree)[style](rng)
        distance = (2.5, 8, 4)[style] * np.exp(rng.uniform(0, 0.9 if is_near else 1.7))
        placed = body.turned(y=rng.uniform(-40, 40)).moved((rng.uniform(-1, 1) * distance, 0, -distance))
        if shot.admits(placed) and not (shot.prop and _covers(placed, shot.prop, shot.cameras)):
            shot.surroundings += placed


def _covers(body: Body, prop: Body, cameras: list[Camera]) -> bool:
    tracer, points = Tracer(body), prop.surface_points(_PROBES)
    return any(tracer.blocks(points, camera.position).any() for camera in set(cameras))


def _add_ground(shot: Shot, rng: Generator, library: Library, kind: str, is_decoy: bool) -> None:
    choices = {"lamps": textures.INDOORS, "wet": textures.PAVED, "travel": (*textures.OUTDOORS, "bare", "bare")}
    name, albedo = library.ground(rng, choices.get(kind, textures.OUTDOORS))
    finish, tile = Finish(albedo), rng.uniform(3, 7)
    shot.facts["ground"] = name
    if kind == "wet":
        shot.facts["roughness"] = roughness = float(np.exp(rng.uniform(np.log(0.01), np.log(0.16))))
        finish = Finish(albedo * rng.uniform(0.3, 0.6), roughness, ior=rng.uniform(1.33, 1.8))
    elif name == "asphalt" and rng.random() < 0.6:
        shot.surroundings += scenery.road_line(rng)
    if kind == "shade":
        shot.facts["decoy"] = is_decoy
    if is_decoy:
        end = shot.bases[-1, 0]
        shot.surroundings += scenery.dark_patch(rng, albedo, tile, end * rng.uniform(-0.2, 0.2), np.sign(end))
    shot.surroundings += scenery.ground(rng, finish, tile)
