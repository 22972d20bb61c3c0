"""Training examples, made by the same crop and draft code that runs at inference."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from ..analysis.light import LightEstimator
from ..diffusion.hints import Hints
from ..diffusion.latents import stacked, to_batch
from ..errors import InputError
from ..imaging.levels import to_float
from ..job import Job, Staging
from ..media.clips import ArrayClip
from ..pipeline import as_arrays, render
from ..render.crop import CropSpec
from ..render.region import Region
from ..scene.asset import Asset
from ..scene.settings import PLAIN, PaintScope
from .gains import true_gains
from .grades import as_footage, graded_frames, random_grade
from .stills import Stills, camera_move, filmed, random_motion


@dataclass(frozen=True)
class Target:
    """The model that examples are made for."""

    crop_spec: CropSpec
    scope: PaintScope
    estimate_light: LightEstimator

    def region(self, job: Job, rng: np.random.Generator | None = None) -> Region:
        """With `rng`, a model that shades gets a crop as loose as one around a moving object may be."""
        scope = self.scope
        if rng and scope.shades:
            scope = replace(scope, margin=scope.margin * np.exp(rng.normal(0.1, 0.3)))
        return Region.around(render(job, self.estimate_light), self.crop_spec, scope)


@dataclass(frozen=True, eq=False)
class Example:
    hints: Hints
    truth: list[np.ndarray]  # [H, W, 3] for each frame of the crop
    boxes: list[np.ndarray]  # [H, W] bool for each: M of equation 2
    reference_key: Hashable = None  # equal for equal references, so that their frozen features are computed once
    reference: Asset | None = None  # what those are computed from, if not the job's own
    knows_ground: bool = True  # the truth and the plate show the same ground

    @classmethod
    def of(
        cls, region: Region, truth: np.ndarray, boxes: np.ndarray | None = None, reference_key: Hashable = None
    ) -> Example:
        """From whole frames [T, H, W, 3], and masks [T, H, W] if the boxes are not the objects' own."""
        crop = region.crop

        def cropped(video: np.ndarray) -> list[np.ndarray]:
            parts = (video[frame][crop.area(index).slices] for index, frame in enumerate(crop.frames))
            return [crop.shrink(index, to_float(part)).clip(0, 1) for index, part in enumerate(parts)]

        if boxes is None:
            masks = [region.boxes(index).max(0) for index in range(len(crop))]
        else:
            masks = [mask > 0.5 for mask in cropped(boxes.astype(np.float32))]
        return cls(Hints(region), cropped(truth), masks, reference_key)

    @cached_property
    def per_frame(self) -> dict[str, Any]:
        """What a batch holds for each frame."""
        indices = range(len(self.hints))
        pictures, shading = list(self.hints.pictures()), {}
        if self.hints.scope.shades:
            cells = self.hints.size[0] // self.hints.spec.downscale, self.hints.size[1] // self.hints.spec.downscale
            shading = {
                "geometry": to_batch([self.hints.geometry(index) for index in indices]),
                "gains": to_batch([true_gains(*pair, cells, self.knows_ground) for pair in zip(pictures, self.truth)]),
            }
        return {
            **shading,
            **stacked(pictures),
            "truth": to_batch(self.truth),
            "maps": to_batch([self.hints.trajectory_map(index) for index in indices]),
            "warps": to_batch([self.hints.literal_warp(index) for index in indices]),
            "boxes": to_batch(self.boxes).float(),
        }


class ExampleSource(Protocol):
    def example(self, rng: np.random.Generator, frames: int) -> Example: ...


@dataclass(frozen=True)
class ComposedExamples:
    """A cut-out in a simulated video. The truth shares the scene's change of light; the reference does not."""

    stills: Stills
    target: Target

    def example(self, rng: np.random.Generator, frames: int) -> Example:
        size = (self.target.crop_spec.size * 3 // 2, self.target.crop_spec.size)
        photo = self.stills.photo(int(rng.integers(len(self.stills.scenes))))
        scene = as_footage(filmed(photo, camera_move(rng, photo.shape[1::-1], size, frames), size), rng)
        reference_key = int(rng.integers(self.stills.reference_count))
        reference, grade = self.stills.reference(reference_key), random_grade(rng)
        clip, motion = ArrayClip(graded_frames(scene, grade)), random_motion(rng, reference, size, frames)
        try:
            region = self.target.region(Job(clip, (reference,), motion, Staging(PLAIN | {"light": 1})))
        except InputError:  # the object is never on the frame
            return self.example(rng, frames)
        if len(region) < frames:  # it left the frame
            return self.example(rng, frames)
        truth = graded_frames(as_arrays(Job(ArrayClip(scene), (reference,), motion, Staging(PLAIN)))[0], grade)
        return Example.of(region, truth, reference_key=reference_key)
