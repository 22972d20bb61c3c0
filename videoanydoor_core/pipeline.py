"""One job, from the user's request to its edited frames: place, analyse, render, refine."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from .account import note
from .analysis.ground import find_ground
from .analysis.light import LightEstimator, bundled_light
from .analysis.placing import as_shown, placements
from .analysis.plate import Told, analyse_plate
from .analysis.sun import find_daylight
from .diffusion.hints import Hints
from .errors import InputError
from .geometry import Rect
from .job import Job
from .media.clips import Clip
from .media.disk_cache import DiskCache
from .media.writers import to_arrays
from .progress import Progress, no_progress
from .render.draft import Draft, Rendered, passes_for
from .render.refinement import refined
from .render.region import Region
from .render.shading import ShadingPass, with_shading
from .render.visibility import require_visible
from .render.warp import warp
from .scene.mattes import union
from .scene.scene import Scene, SceneObject
from .scene.settings import Blend, MatchSettings
from .scene.world import OVERCAST
from .tracking.cuts import note_cuts

if TYPE_CHECKING:
    from .diffusion.refiner import Refiner

_ON_SURFACE = {"surface": 1.0}
_AFLOAT = {"reflection": 1.0, "shadow": 0.5}
_WORTH_TELLING = 0.02  # of a fill


def run(job: Job, refiner: Refiner | None = None, progress: Progress = no_progress) -> Result:
    """Analyse and sample now. Frames are drawn as the result is read. With no `refiner`, the result is the draft."""
    if refiner is None:
        return Result(render(job, progress=progress))
    scope = refiner.scope.reaching(job.shadow_reach)
    draft, spec = render(job, refiner.estimate_light, progress), refiner.crop_spec.sized(job.crop_size)
    if scope.shades:
        regions = Region.for_shading(draft, spec, scope)
        return Result(
            with_shading(draft, [ShadingPass.read(each, refiner.refine(Hints(each), job.seed)) for each in regions])
        )
    region, pictures = Region.around(draft, spec, scope), DiskCache()
    for index, picture in enumerate(refiner.refine(Hints(region), job.seed)):
        pictures[index] = picture.astype(np.float16)
    return Result(region.draft, Refinement(region, pictures, job.blend))


def as_arrays(job: Job, refiner: Refiner | None = None) -> tuple[np.ndarray, np.ndarray]:
    """The result's pixels [T, H, W, 3] and edit masks [T, H, W], for a clip that fits in memory."""
    return to_arrays(job.clip, run(job, refiner).frames())


def render(job: Job, estimate_light: LightEstimator = bundled_light, progress: Progress = no_progress) -> Draft:
    scene = analyse(job, estimate_light, progress)
    return Draft(job.clip, scene, passes_for(scene, job.clip.size))


def analyse(job: Job, estimate_light: LightEstimator = bundled_light, progress: Progress = no_progress) -> Scene:
    clip, staging, objects = job.clip, job.staging, scene_objects(job, progress)
    holdout, plate = union(staging.holdouts), staging.clean_plate
    require_visible(objects, holdout, clip)
    if plate is None and staging.removals:
        from .analysis.clean_plate import clean_plate  # most jobs remove nothing, and start sooner without it

        plate = clean_plate(clip, staging.removals, staging.holdouts, progress)
    if plate is not None and plate.invented > _WORTH_TELLING:
        note(f"No frame shows {plate.invented:.0%} of the background behind what was removed, so that was invented.")
    scene = _on_the_ground(Scene(objects, (), (), holdout, plate), job, progress)
    not_ground = (*staging.holdouts, *(removal.masks for removal in staging.removals))
    scene = analyse_plate(clip, scene, Told(estimate_light, _drawn, staging.world.shutter, not_ground), progress)
    note_cuts(scene.cuts)
    return scene


def _on_the_ground(scene: Scene, job: Job, progress: Progress) -> Scene:
    """With its ground and its sun, and what covers each object, if anything needs them."""
    clip, world, objects = job.clip, job.staging.world, scene.objects
    if world.geometry is None and not any(item.needs_ground for item in objects):
        return scene
    casters = (*world.casters, *(removal.masks for removal in job.staging.removals))
    may_have_sun = world.sun != OVERCAST and bool(world.sun or world.shadow_mark or casters)
    ground = find_ground(clip, replace(world, casters=casters), objects, may_have_sun, progress)
    if world.geometry is not None:
        from .analysis.occlusion import occluders

        objects = tuple(replace(item, cover=occluders(world.geometry, item, ground, clip)) for item in objects)
    return replace(scene, objects=objects, ground=ground, daylight=find_daylight(clip, world, casters, ground))


def _drawn(item: SceneObject, frame: int, area: Rect) -> np.ndarray:
    return warp(item.asset, item.placement, frame, area)


def scene_objects(job: Job, progress: Progress = no_progress) -> tuple[SceneObject, ...]:
    """Back to front. Each has its own defaults, under the settings that the job names."""
    staging, count, objects = job.staging, len(job.motion.objects), []
    references = as_shown(job.references, job.motion)
    for grade in staging.grades:
        if grade.target is not None and grade.target >= count:
            raise InputError(f"A grade is for object {grade.target}, but the motion has objects 0 to {count - 1}.")
    for placement in placements(job.clip, job.motion, job.references, progress, staging.world):
        item, fitting = job.motion.objects[placement.number], staging.fittings.get(placement.name)
        own = fitting.match if fitting else _ON_SURFACE if item.on_surface else _AFLOAT if item.waterline else {}
        match = MatchSettings(**{**own, **staging.match})
        grades = tuple(grade for grade in staging.grades if grade.target in (None, placement.number))
        stance = "lies" if fitting or item.on_surface else item.stance
        objects.append(
            SceneObject(references[item.reference], placement, match, grades, fitting, stance, item.waterline)
        )
    return tuple(objects)


@dataclass(frozen=True)
class Refinement:
    """A model's answer for a region: a picture [H, W, 3] for each frame of its crop."""

    region: Region
    pictures: DiskCache | np.ndarray
    blend: Blend


@dataclass(frozen=True, eq=False)
class Result:
    """A finished job. It holds no frames, and can be read again."""

    draft: Draft
    refinement: Refinement | None = None

    @classmethod
    def of(cls, region: Region, pictures: np.ndarray, blend: Blend) -> Result:
        """From a model's pictures of a crop, which were sampled elsewhere."""
        if region.scope.shades:
            return cls(with_shading(region.draft, [ShadingPass.read(region, pictures[: len(region)])]))
        return cls(region.draft, Refinement(region, pictures, blend))

    def frames(self, clip: Clip | None = None) -> Rendered:
        """Each frame and its patch. `clip` is the job's own clip from another decoder."""
        draft = replace(self.draft, clip=clip or self.draft.clip)
        if self.refinement is None:
            return draft.frames()
        region, pictures = replace(self.refinement.region, draft=draft), self.refinement.pictures
        each = (np.ascontiguousarray(pictures[index], np.float32) for index in range(len(region)))
        return refined(region, each, self.refinement.blend)
