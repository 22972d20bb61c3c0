"""One job, from the user's request to its edited frames: place, analyse, render, refine."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from .account import note
from .analysis.clean_plate import clean_plate
from .analysis.light import LightEstimator, closed_form_light
from .analysis.plate import analyse_plate
from .diffusion.hints import Hints
from .errors import InputError
from .job import Job
from .media.clips import Clip
from .media.disk_cache import DiskCache
from .media.writers import to_arrays
from .motion.document import Motion
from .motion.placement import Placement, place
from .progress import Progress, no_progress
from .render.draft import Draft, Rendered, passes_for
from .render.refinement import refined
from .render.region import Region
from .render.visibility import require_visible
from .render.warp import warp
from .scene.asset import Asset
from .scene.mattes import union
from .scene.scene import Scene, SceneObject
from .scene.settings import Blend, MatchSettings
from .tracking.camera import track_camera
from .tracking.cuts import note_cuts
from .tracks.from_motion import place_without_references

if TYPE_CHECKING:
    from .diffusion.refiner import Refiner

_ON_SURFACE = {"surface": 1.0}
_WORTH_TELLING = 0.02  # of a fill


def run(job: Job, refiner: Refiner | None = None, progress: Progress = no_progress) -> Result:
    """Analyse and sample now. Frames are drawn as the result is read. With no `refiner`, the result is the draft."""
    if refiner is None:
        return Result(render(job, progress=progress))
    scope = refiner.scope.reaching(job.shadow_reach)
    region = Region.around(render(job, refiner.estimate_light, progress), refiner.crop_spec.sized(job.crop_size), scope)
    pictures = DiskCache()
    for index, picture in enumerate(refiner.refine(Hints(region), job.seed)):
        pictures[index] = picture.astype(np.float16)
    return Result(region.draft, Refinement(region, pictures, job.blend))


def as_arrays(job: Job, refiner: Refiner | None = None) -> tuple[np.ndarray, np.ndarray]:
    """The result's pixels [T, H, W, 3] and edit masks [T, H, W], for a clip that fits in memory."""
    return to_arrays(job.clip, run(job, refiner).frames())


def render(job: Job, estimate_light: LightEstimator = closed_form_light, progress: Progress = no_progress) -> Draft:
    scene = analyse(job, estimate_light, progress)
    return Draft(job.clip, scene, passes_for(scene, job.clip.size))


def analyse(job: Job, estimate_light: LightEstimator = closed_form_light, progress: Progress = no_progress) -> Scene:
    clip, staging, objects = job.clip, job.staging, scene_objects(job, progress)
    holdout, plate = union(staging.holdouts), staging.clean_plate
    require_visible(objects, holdout, clip)
    if plate is None and staging.removals:
        plate = clean_plate(clip, staging.removals, staging.holdouts, progress)
    if plate is not None and plate.invented > _WORTH_TELLING:
        note(f"No frame shows {plate.invented:.0%} of the background behind what was removed, so that was invented.")
    analyses, cuts = analyse_plate(
        clip, objects, estimate_light, lambda item, frame, area: warp(item.asset, item.placement, frame, area), progress
    )
    note_cuts(cuts)
    return Scene(objects, analyses, cuts, holdout, plate)


def scene_objects(job: Job, progress: Progress = no_progress) -> tuple[SceneObject, ...]:
    """Back to front. Each has its own defaults, under the settings that the job names."""
    staging, count, objects = job.staging, len(job.motion.objects), []
    references = _as_shown(job.references, job.motion)
    for grade in staging.grades:
        if grade.target is not None and grade.target >= count:
            raise InputError(f"A grade is for object {grade.target}, but the motion has objects 0 to {count - 1}.")
    for placement in placements(job.clip, job.motion, job.references, progress):
        item, fitting = job.motion.objects[placement.number], staging.fittings.get(placement.name)
        match = MatchSettings(
            **{**(fitting.match if fitting else _ON_SURFACE if item.on_surface else {}), **staging.match}
        )
        grades = tuple(grade for grade in staging.grades if grade.target in (None, placement.number))
        objects.append(SceneObject(references[item.reference], placement, match, grades, fitting))
    return tuple(objects)


def placements(
    clip: Clip, motion: Motion, references: Sequence[Asset] = (), progress: Progress = no_progress
) -> list[Placement]:
    """Where each object goes. The clip is read only if one follows the camera.

    One with no pins gets well-spread ones, since the pixel warper needs key points.
    """
    camera = track_camera(clip, progress=progress) if any(item.follow for item in motion.objects) else None
    to_frame, cuts = (camera.to_frame, camera.cuts) if camera else (None, ())
    note_cuts(cuts)
    if not references:
        return place_without_references(motion, clip.size, clip.frame_count, to_frame, cuts)
    references = _as_shown(references, motion)
    aspects = [reference.aspect / clip.pixel_aspect for reference in references]
    return [
        item if len(item.pin_points) else item.with_riding_pins(references[item.reference].proposed_pins)
        for item in place(motion, aspects, clip.size, clip.frame_count, to_frame, cuts)
    ]


def _as_shown(references: Sequence[Asset], motion: Motion) -> list[Asset]:
    """A poster or a label is wanted whole, whatever its main subject is."""
    on_surface = motion.surface_references
    return [each.whole if each.whole and number in on_surface else each for number, each in enumerate(references)]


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

    def frames(self, clip: Clip | None = None) -> Rendered:
        """Each frame and its patch. `clip` is the job's own clip from another decoder."""
        draft = replace(self.draft, clip=clip or self.draft.clip)
        if self.refinement is None:
            return draft.frames()
        region, pictures = replace(self.refinement.region, draft=draft), self.refinement.pictures
        each = (np.ascontiguousarray(pictures[index], np.float32) for index in range(len(region)))
        return refined(region, each, self.refinement.blend)
