"""The grounding test: an object goes into a plate, and is compared with the truth of it standing there."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ..errors import InputError
from ..geometry import project
from ..imaging.levels import from_float, grey_of, to_float
from ..job import Job, Staging
from ..media.clips import ArrayClip
from ..media.frame_folder import frame_files
from ..media.pictures import read_picture
from ..motion.document import parse_motion
from ..pipeline import as_arrays, scene_objects
from ..scene.asset import Asset
from ..scene.settings import PLAIN
from ..scene.world import OVERCAST, Sun, World
from ..synthetic.folder import read_scene
from .pixels import SquaredError, psnr

if TYPE_CHECKING:
    from ..diffusion.refiner import Refiner

PASTE = "paste"
Scores = dict[str, float]


@dataclass(frozen=True, eq=False)
class KnownClip:
    """A folder from `trace` or `eval lift`."""

    job: Job  # with no options
    truth: np.ndarray  # [T, H, W, 3] uint8
    alpha: np.ndarray  # [T, H, W]
    scene: dict[str, Any]

    @classmethod
    def open(cls, folder: Path, seed: int = 0) -> KnownClip:
        scene = read_scene(folder)
        plate, truth, masks = (
            [from_float(read_picture(file)[..., :3]) for file in frame_files(folder / name)]
            for name in ("plate", "truth", "masks")
        )
        if len({each.shape for each in plate + truth + masks}) > 1 or not len(plate) == len(truth) == len(masks):
            raise InputError(f"The plate, truth and masks in {folder} differ in size or length. Make the clip again.")
        reference = Asset.from_picture(read_picture(folder / "object.png"), source=str(folder / "object.png"))
        motion = parse_motion((folder / "motion.json").read_bytes(), str(folder / "motion.json"))
        job = Job(ArrayClip(np.stack(plate)), (reference,), motion, seed=seed)
        return cls(job, np.stack(truth), to_float(np.stack(masks)[..., 0]), scene)

    @property
    def group(self) -> str:
        return self.scene.get("source") or self.scene["kind"] + " decoy" * self.scene.get("decoy", False)

    @property
    def given(self) -> Job:
        """The job with the true sun and horizon, and on wet ground with a reflection."""
        sun = Sun(**self.scene["sun"]) if self.scene["sun"] else OVERCAST
        match = {"reflection": 1.0} if self.scene["kind"] == "wet" else {}
        return replace(self.job, staging=Staging(match, world=World(sun=sun, horizon=self.scene["horizon"])))


def score_clip(known: KnownClip, model: Refiner | None) -> tuple[dict[str, Scores], dict[str, np.ndarray]]:
    """Each method's scores and video."""
    jobs = {"": known.job, **({", given": known.given} if "horizon" in known.scene else {})}
    refiners: dict[str, Refiner | None] = {"draft": None, **({"model": model} if model else {})}
    methods = {PASTE: (replace(known.job, staging=Staging(PLAIN)), None)} | {
        name + options: (job, refiner) for name, refiner in refiners.items() for options, job in jobs.items()
    }
    results = {method: as_arrays(job, refiner) for method, (job, refiner) in methods.items()}
    videos = {method: from_float(pixels) for method, (pixels, _) in results.items()}
    pasted = results[PASTE][1]
    around, inside = (known.alpha == 0) & (pasted == 0), np.minimum(known.alpha, pasted) > 0.9
    scores = {}
    for method, video in videos.items():
        error = SquaredError()
        error.add(video, known.truth, around)
        scores[method] = {"error": error.total, "psnr": psnr(video, known.truth, inside)}
        if known.scene["kind"] == "shade":
            scores[method] |= {"shade": shade_ratio(video, inside), "true shade": shade_ratio(known.truth, inside)}
        if known.scene["kind"] == "travel":
            scores[method]["slide"] = slide(methods[method][0], known.scene, method != PASTE)
    return scores, videos


def shade_ratio(video: np.ndarray, inside: np.ndarray) -> float:
    """The object's mean encoded grey over the last quarter of the frames, over that of the first quarter."""
    quarter, grey = max(len(video) // 4, 1), np.stack([grey_of(to_float(frame)) for frame in video])
    return float(grey[-quarter:][inside[-quarter:]].mean() / grey[:quarter][inside[:quarter]].mean())


def slide(job: Job, scene: Mapping[str, Any], follow: bool) -> float:
    """The farthest, in pixels, that an object with only its first key strays from the spot that it starts on."""
    (item,) = job.motion.objects
    standing = item.model_copy(update={"box": item.box[:1], "follow": follow})
    (placed,) = scene_objects(replace(job, motion=job.motion.model_copy(update={"objects": (standing,)})))
    feet = placed.placement.corners[:, 2:].mean(1)
    from_ground = np.array(scene["intrinsics"]) @ np.array(scene["world_to_camera"])[:, :, [0, 2, 3]]
    spot = project(from_ground @ np.linalg.inv(from_ground[0]), feet[:1])[:, 0]
    return float(np.linalg.norm(feet - spot, axis=1).max())


def grounding_table(cases: Sequence[Mapping[str, Any]]) -> dict[str, dict[str, float]]:
    """A row for each kind and method, from each case's `group` and `scores`."""
    table = {}
    for group in sorted({case["group"] for case in cases}):
        clips = [case["scores"] for case in cases if case["group"] == group]
        for method in clips[0]:
            table[f"{group} ({len(clips)}): {method}"] = _row(clips, method)
    return table


def _row(clips: Sequence[Mapping[str, Scores]], method: str) -> dict[str, float]:
    values = {name: np.array([clip[method][name] for clip in clips]) for name in clips[0][method]}
    errors, left = values["error"], np.array([clip[PASTE]["error"] for clip in clips])
    has_error = left > 0
    row = {
        "share, pooled %": 100 * (1 - errors.sum() / left.sum()) if has_error.any() else math.nan,
        "share, median %": 100 * np.median(1 - errors[has_error] / left[has_error]) if has_error.any() else math.nan,
        "object dB": np.nanmean(values["psnr"]),
    }
    if "shade" in values:
        row |= {name: values[name].mean() for name in ("shade", "true shade")}
        row["shade error"] = np.abs(values["shade"] - values["true shade"]).mean()
    if "slide" in values:
        row |= {"slide px": values["slide"].mean(), "worst slide px": values["slide"].max()}
    return {name: float(value) for name, value in row.items()}
