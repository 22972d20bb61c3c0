"""Examples from path-traced clips, made to look more like footage and like a user's cut-out.

A clip is taken apart into what the light does to the object and what the object does to the ground. Both are gains, so
they still hold when the object's colours, the ground's texture and the camera change.
"""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator

from ..geometry import scale_and_shift
from ..imaging.alpha import premultiplied, straight
from ..imaging.fill import push_pull
from ..imaging.filters import blur
from ..imaging.levels import from_float, grey_of, to_float
from ..imaging.resize import resized
from ..imaging.transfer import to_encoded, to_linear
from ..job import Job, Staging
from ..media.clips import ArrayClip
from ..media.frame_folder import frame_files
from ..media.pictures import read_picture
from ..motion.document import motion_from_boxes
from ..pipeline import as_arrays
from ..scene.asset import Asset
from ..scene.settings import PLAIN
from ..scene.world import LOWEST_SUN, Sun, World
from ..synthetic.folder import read_scene
from .examples import Example, Target
from .grades import graded_frames, random_grade
from .stills import Stills

_SHOWN_SIDE = 0.6  # of the crop's side: the object is shown at least this large
_DARKEST = np.float32(0.004)
# Shares of the examples.
_AS_SHOT, _GRADED, _SUN_GIVEN, _HORIZON_GIVEN, _LOOSE, _RETEXTURED = 0.2, 0.3, 0.55, 0.45, 0.3, 0.6


@dataclass(frozen=True, eq=False)
class Parts:
    """One frame of a clip, in linear light."""

    plate: np.ndarray  # [H, W, 3]
    shadow: np.ndarray  # [H, W, 3]: the gain on the plate
    cutout: np.ndarray  # [h, w, 3]
    alpha: np.ndarray  # [h, w]
    light: np.ndarray  # [h, w, 3]: the gain on the cut-out
    box: np.ndarray  # left, top, width, height

    @classmethod
    def read(cls, folder: Path, frame: int) -> Parts:
        plate, truth, mask = (
            read_picture(frame_files(folder / name)[frame])[..., :3] for name in ("plate", "truth", "masks")
        )
        plate, truth, mask, picture = (
            to_linear(plate),
            to_linear(truth),
            mask[..., 0],
            read_picture(folder / "object.png"),
        )
        key = json.loads((folder / "motion.json").read_bytes())["objects"][0]["box"][frame]
        box, alpha = np.array([key[name] for name in ("x", "y", "width", "height")]), picture[..., 3].copy()
        cutout = to_linear(picture[..., :3])
        shadow = push_pull((truth + _DARKEST) / (plate + _DARKEST), (1 - mask) ** 16)
        # The cut-out as the frame's pixels hold it, so that the ratio has the light and none of the detail.
        scale = box[2:] / alpha.shape[::-1]
        to_frame = scale_and_shift(*scale, *(box[:2] + scale / 2 - 0.5))[:2]
        layer = blur(premultiplied(cutout, alpha), 0.4 * np.sqrt(max(scale[0] ** -2 - 1, 0)))
        pasted = cv2.warpAffine(layer, to_frame, mask.shape[::-1])
        own = (truth - plate * shadow * (1 - mask[..., None])).clip(0)
        weights = (mask / max(mask.max(), 1e-3))[..., None] ** 4
        above, below = (blur((each + _DARKEST) * weights, 0.7) + 1e-9 for each in (own, pasted[..., :3]))
        light = push_pull(np.log(above / below).clip(-4, 2), np.minimum(4 * weights[..., 0], 1))
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        light = cv2.warpAffine(light, to_frame, alpha.shape[::-1], flags=flags, borderMode=cv2.BORDER_REPLICATE)
        return cls(plate, shadow.clip(0, 1.2), cutout, alpha, np.exp(light), box)

    def flipped(self) -> Parts:
        """The cut-out stays, for the motion to mirror."""
        left = self.plate.shape[1] - self.box[0] - self.box[2]
        return replace(
            self, plate=self.plate[:, ::-1], shadow=self.shadow[:, ::-1], box=np.array([left, *self.box[1:]])
        )


@dataclass(frozen=True)
class TracedExamples:
    folders: Sequence[Path]
    stills: Stills | None  # photos, for real textures
    target: Target

    def example(self, rng: Generator, frames: int) -> Example:
        number = int(rng.integers(len(self.folders)))
        scene, is_flipped = read_scene(self.folders[number]), bool(rng.random() < 0.5)
        # A travelling camera sees the object from new sides, which its cut-out does not show.
        parts = Parts.read(self.folders[number], 0 if scene["kind"] == "travel" else rng.integers(len(scene["base"])))
        parts = parts.flipped() if is_flipped else parts
        zoom = max(_SHOWN_SIDE * self.target.crop_spec.size / parts.box[2:].max(), 1) * rng.uniform(1, 1.3)
        size = round(parts.plate.shape[1] * zoom), round(parts.plate.shape[0] * zoom)
        plate, shadow = (
            resized(np.ascontiguousarray(each), size, cubic=True).clip(0) for each in (parts.plate, parts.shadow)
        )
        plate = plate * self._texture(rng, size)
        colours = (
            parts.cutout
            * self._texture(rng, parts.alpha.shape[::-1])
            * np.exp(rng.normal(0, 0.12, 3) + rng.normal(0, 0.2))
        )
        colours, exposure = colours.clip(0, 1), np.exp(rng.normal(0, 0.2))
        lit = Asset.from_picture(to_encoded(exposure * colours * parts.light), parts.alpha)

        steps = np.arange(frames)[:, None] * rng.normal(0, 0.4, 2)  # the camera drifts, and the object may travel
        ground_steps = steps + np.outer(np.arange(frames), (rng.normal(0, 1.5) * (scene["kind"] != "shade"), 0))
        plates = np.stack([_shifted(plate * exposure, step) for step in ground_steps])
        plates = _as_filmed(to_encoded(plates).clip(0, 1), rng)
        shaded = to_encoded(to_linear(plates) * np.stack([_shifted(shadow, step) for step in steps]))
        left, top, width, height = parts.box * zoom
        boxes = [(frame, left + x, top + y, width, height) for frame, (x, y) in enumerate(steps)]
        motion = motion_from_boxes(boxes, size).with_objects(mirror=is_flipped)
        truth = as_arrays(Job(ArrayClip(shaded), (lit,), motion, Staging(PLAIN)))[0].clip(0, 1)

        if rng.random() < _AS_SHOT:
            picture = to_encoded(exposure * colours * parts.light).clip(0, 1)
        else:
            picture = to_encoded(colours * np.exp(rng.normal(-0.1, 0.1) + rng.normal(0, 0.04) * np.array([1, 0, -1])))
            if rng.random() < _GRADED:
                grade = random_grade(rng)
                plates, truth = graded_frames(plates, grade), graded_frames(truth, grade)
        reference = _cut_loosely(picture.clip(0, 1), parts.alpha, rng)
        match = {
            "softness": 0.0,
            "motion_blur": 0.0,
            "reflection": float(scene["kind"] == "wet" and rng.random() < 0.5),
        }
        staging = Staging(match, world=_as_told(scene, zoom, is_flipped, rng))
        region = self.target.region(Job(ArrayClip(plates), (reference,), motion, staging), rng)
        plain = Asset.from_picture(to_encoded(parts.cutout), parts.alpha)
        return replace(Example.of(region, truth, reference_key=str(self.folders[number])), reference=plain)

    def _texture(self, rng: Generator, size: tuple[int, int]) -> np.ndarray | float:
        """The detail of part of a photo, as a gain that is 1 on average."""
        if self.stills is None or rng.random() > _RETEXTURED:
            return 1.0
        photo = self.stills.photo(int(rng.integers(len(self.stills.scenes))))
        levels = np.log(to_linear(resized(photo[:: rng.choice([-1, 1])].copy(), size)) + 0.03)
        detail = levels - blur(levels, rng.uniform(0.07, 0.25) ** 2 * max(size))
        return np.exp(rng.uniform(0.2, 0.7) * (detail + grey_of(detail)[..., None]) / 2)


def _shifted(picture: np.ndarray, step: np.ndarray) -> np.ndarray:
    return cv2.warpAffine(
        picture, scale_and_shift(1, 1, *step)[:2], picture.shape[1::-1], borderMode=cv2.BORDER_REFLECT
    )


def _as_filmed(frames: np.ndarray, rng: Generator) -> np.ndarray:
    """With a camera's curve, noise reduction, noise and compression."""
    contrast, sigma, noise = rng.uniform(-0.1, 0.35), rng.uniform(0, 0.8), rng.uniform(0, 0.15) ** 2
    # A small render has no fine detail, which would tell it from footage.
    grit = blur(rng.standard_normal(frames.shape[1:3], np.float32), rng.uniform(0.4, 1))[..., None]
    frames = frames * (1 + rng.uniform(0, 0.4) ** 2 * grit)
    frames = frames + contrast * frames * (1 - frames) * (2 * frames - 1)
    quality, filmed = int(rng.integers(40, 100)), []
    for frame in frames:
        noisy = from_float(blur(frame, sigma) + noise * rng.standard_normal(frame.shape, np.float32))
        filmed.append(
            cv2.imdecode(cv2.imencode(".jpg", noisy, [cv2.IMWRITE_JPEG_QUALITY, quality])[1], cv2.IMREAD_COLOR)
        )
    return to_float(np.stack(filmed))


def _cut_loosely(picture: np.ndarray, alpha: np.ndarray, rng: Generator) -> Asset:
    """Sometimes with a rim of its old backdrop."""
    layer = premultiplied(picture, alpha)
    if rng.random() < _LOOSE:
        loose = np.maximum(alpha, cv2.dilate(alpha, None) * (blur(rng.standard_normal(alpha.shape, np.float32), 5) > 0))
        layer += np.append(rng.random() * rng.uniform(0.7, 1, 3), 1).astype(np.float32) * (loose - alpha)[..., None]
    return Asset.from_picture(straight(layer), layer[..., 3])


def _as_told(scene: dict[str, Any], zoom: float, is_flipped: bool, rng: Generator) -> World:
    """A user may give the sun and the horizon, a little wrongly, or neither."""
    sun = horizon = None
    if scene.get("sun") and rng.random() < _SUN_GIVEN:
        azimuth, elevation = rng.normal([scene["sun"]["azimuth"], scene["sun"]["elevation"]], rng.uniform(0, 6))
        sun = Sun((-azimuth if is_flipped else azimuth) % 360, float(np.clip(elevation, LOWEST_SUN, 90)))
    if "horizon" in scene and rng.random() < (0.75 if sun else _HORIZON_GIVEN):
        below = scene["base"][0][1] - scene["horizon"]
        horizon = zoom * (scene["base"][0][1] - below * np.exp(rng.normal(0, rng.uniform(0, 0.25))))
    return World(sun=sun, horizon=horizon)
