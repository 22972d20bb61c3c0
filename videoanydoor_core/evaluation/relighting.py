"""The relighting test: the scene is lit anew, the cut-out stays as shot, and the truth has both in the new light."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np

from ..analysis.light import bundled_light
from ..diffusion.refiner import Refiner
from ..imaging.levels import from_float, to_float
from ..imaging.resize import as_8_bit, reduced_size
from ..job import Job, Staging
from ..media.clips import ArrayClip, Clip
from ..media.writers import to_arrays
from ..motion.document import Motion, motion_from_boxes
from ..pipeline import as_arrays, render
from ..scene.asset import Asset
from ..scene.settings import PLAIN
from .pixels import psnr

# Pixels [T, H, W, 3], and x and y [H, W, 1] in fractions of the frame, to pixels.
Light = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]

CEILING = 50.0  # dB; without one, a few exact cases would carry a mean
AS_SHOT = "as shot"
_LIGHT_ONLY = Staging(PLAIN | {"light": 1})  # the truth has no blur or grain either
_SEPIA = np.array([[0.393, 0.769, 0.189], [0.349, 0.686, 0.168], [0.272, 0.534, 0.131]])
_ORANGE, _BLUE = np.array([1, 0.75, 0.5]), np.array([0.5, 0.75, 1])


def _luma(pixels: np.ndarray) -> np.ndarray:
    return (pixels @ [0.2126, 0.7152, 0.0722])[..., None]


FAMILIAR: dict[str, Light] = {
    "dim": lambda pixels, x, y: pixels * 0.5,
    "warm": lambda pixels, x, y: pixels * [1, 0.85, 0.65],
    "cold": lambda pixels, x, y: pixels * [0.68, 0.85, 1],
    "hazy": lambda pixels, x, y: 0.6 * pixels + 0.4 * 0.8,
    "contrasty": lambda pixels, x, y: 0.5 + 1.5 * (pixels - 0.5),
    "washed out": lambda pixels, x, y: 0.2 + 0.65 * (0.6 * pixels + 0.4 * _luma(pixels)),
    "lit from one side": lambda pixels, x, y: pixels * (1.1 - 0.7 * x),
}
# Kinds that training/grades.py does not make.
UNFAMILIAR: dict[str, Light] = {
    "lit from above": lambda pixels, x, y: pixels * (1.1 - 0.7 * y),
    "vignette": lambda pixels, x, y: pixels * np.exp(-3 * ((x - 0.5) ** 2 + (y - 0.5) ** 2)),
    "two lamps": lambda pixels, x, y: pixels * (_ORANGE + x * (_BLUE - _ORANGE)),
    "split toned": lambda pixels, x, y: pixels + (_luma(pixels) - 0.5) * [0.3, -0.03, -0.3],
    "sepia": lambda pixels, x, y: 0.8 * pixels @ _SEPIA.T,
    "vivid": lambda pixels, x, y: 1.7 * pixels - 0.7 * _luma(pixels),
}
LIGHTS: dict[str, Light] = {**FAMILIAR, **UNFAMILIAR, AS_SHOT: lambda pixels, x, y: pixels}
GROUPS = {"mean, familiar": [*FAMILIAR], "mean, unfamiliar": [*UNFAMILIAR], "mean, relit": [*FAMILIAR, *UNFAMILIAR]}


@dataclass(frozen=True)
class Relit:
    """One object in one clip under one light."""

    clip: str
    object: str
    light: str
    psnr: dict[str, float]  # by method, inside the object
    videos: dict[str, np.ndarray]  # [T, H, W, 3] uint8: each method's, and the truth


def relighting_cases(
    clips: Mapping[str, Clip],
    references: Mapping[str, Asset],
    model: Refiner | None,
    frames: int = 8,
    longest_side: int = 854,
    per_clip: int = 2,
    seed: int = 0,
) -> Iterator[Relit]:
    """`per_clip` objects in each clip, taken in turn, under each of LIGHTS. `seed` is the sampler's."""
    names = list(references)
    for clip_number, (clip_name, clip) in enumerate(clips.items()):
        size = reduced_size(clip.size, longest_side)
        scene = np.stack([as_8_bit(frame.rgb, size) for frame in islice(clip.frames(), frames)])
        for case in range(clip_number * per_clip, (clip_number + 1) * per_clip):
            name, motion = names[case % len(names)], _motion(case, size, len(scene))
            job = Job(ArrayClip(scene), (references[name],), motion, _LIGHT_ONLY, seed=seed)
            pasted, alpha = as_arrays(replace(job, staging=Staging(PLAIN)))
            inside = alpha > 0.99
            for light_name, light in LIGHTS.items():
                truth, videos = _under(light, from_float(pasted)), _attempts(job, _under(light, scene), model)
                scores = {method: min(psnr(video, truth, inside), CEILING) for method, video in videos.items()}
                yield Relit(clip_name, name, light_name, scores, {**videos, "truth": truth})


def relighting_table(cases: Sequence[Mapping[str, Any]]) -> dict[str, dict[str, float]]:
    """Mean dB by light and method, from each case's `light` and `psnr`."""

    def row(lights: Sequence[str], summary: Callable[[list[float]], Any] = np.mean) -> dict[str, float]:
        scores = [case["psnr"] for case in cases if case["light"] in lights]
        return {method: float(summary([each[method] for each in scores])) for method in scores[0]}

    return {
        **{light: row([light]) for light in LIGHTS if light != AS_SHOT},
        **{group: row(lights) for group, lights in GROUPS.items()},
        AS_SHOT: row([AS_SHOT]),
        f"{AS_SHOT}, worst case": row([AS_SHOT], min),
    }


def _motion(case: int, size: tuple[int, int], frames: int) -> Motion:
    """A slow drift. Successive cases start at well-spread places."""
    side = 0.4 * min(size)
    room = np.subtract(size, side)
    first = ((0.2 + case * np.array([0.754878, 0.569840])) % 1) * room
    last = first + (room / 2 - first) * min(0.02 * frames, 1)
    keys = [(frame, x, y, side, side) for frame, (x, y) in ((0, first), (max(frames - 1, 1), last))]
    return motion_from_boxes(keys, size)


def _under(light: Light, video: np.ndarray) -> np.ndarray:
    height, width = video.shape[1:3]
    y, x = np.mgrid[:height, :width, :1][:2].astype(np.float32) + 0.5
    return from_float(light(to_float(video), x / width, y / height))


def _attempts(job: Job, scene: np.ndarray, model: Refiner | None) -> dict[str, np.ndarray]:
    job = replace(job, clip=ArrayClip(scene))
    paste, white = replace(job, staging=Staging(PLAIN)), np.append(np.percentile(scene, 99.5, axis=(0, 1, 2)) / 255, 1)
    scaled = replace(paste, references=(Asset(job.references[0].pixels * white.astype(np.float32)),))
    videos = {
        method: as_arrays(each)[0] for method, each in {"paste": paste, "white patch": scaled, "draft": job}.items()
    }
    if model is not None:
        if model.estimate_light is not bundled_light:
            videos["light estimator"] = to_arrays(job.clip, render(job, model.estimate_light).frames())[0]
        videos["model"] = as_arrays(job, model)[0]
    return {method: from_float(video) for method, video in videos.items()}
