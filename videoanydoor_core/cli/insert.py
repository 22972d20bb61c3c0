"""`videoanydoor insert`."""

from __future__ import annotations

import argparse
from collections import deque
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..applications.settings import Settings
from ..errors import InputError
from ..job import Job, Staging
from ..progress import terminal_progress
from ..scene.settings import Blend, MatchSettings
from ..tracking.prompts import CORNERS, parse_numbers
from .ground_arguments import motion_with, world_from
from .insert_arguments import add_arguments, check, given
from .options import model_from
from .sun_arguments import with_sun

if TYPE_CHECKING:
    from ..applications.subject import Subject
    from ..media.clips import Clip
    from ..motion.document import Motion
    from ..scene.asset import Asset


def add_parser(commands: Any) -> None:
    parser = commands.add_parser("insert", help="put an object into a video")
    add_arguments(parser)
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> None:
    from .. import pipeline
    from ..delivery import Outputs, delivering
    from ..media.frame_folder import open_clip

    check(options)
    masks = (
        options.replace,
        options.ride_on,
        *(options.behind or ()),
        options.depth,
        options.geometry,
        options.sun_from,
    )
    inputs = filter(None, (options.video, *options.objects, options.motion, *masks, options.weights))
    extras = options.mask_out, options.layer_out, options.passes, f".{options.passes_format or 'exr'}"
    clip = open_clip(options.video, options.rate)
    with delivering(Outputs(((options.output, options.quality),), *extras), clip, inputs, terminal_progress) as written:
        sampling = {name: getattr(options, name) for name in ("seed", "shadow_reach", "crop_size")}
        job = replace(_job(options, clip), blend=Blend(**given(options, Blend)), **sampling)
        deque(written(pipeline.run(job, None if options.draft else model_from(options), terminal_progress)), maxlen=0)


def _job(options: argparse.Namespace, clip: Clip) -> Job:
    staging = _staging(options, clip)
    if options.replace is not None:
        from ..applications.replace import replacement
        from ..networks.devices import best_device
        from ..tracking.features import PatchFeatures

        reference = read_reference(options.objects[0], options.whole_picture or options.kind == "face")
        subject, features = _subject(options.replace, options, clip), PatchFeatures(device=best_device())
        settings = Settings(**given(options, Settings))
        job = replacement(options.kind or "object", subject, [reference], features, settings, staging)
        return replace(job, motion=motion_with(options, job.motion, clip.size[1]))
    motion = motion_with(options, _motion(options, clip), clip.size[1])
    references = tuple(
        read_reference(path, options.whole_picture or number in motion.surface_references)
        for number, path in enumerate(options.objects)
    )
    if options.ride_on:
        from ..applications.riding import riding

        motion = riding(motion, references, _subject(options.ride_on, options, clip))
    return Job(clip, references, motion, staging)


def _staging(options: argparse.Namespace, clip: Clip) -> Staging:
    from ..applications.holdouts import nearer_than
    from ..media.masks import read_levels, read_masks

    holdouts = [read_masks(path, clip, options.mask_polarity, "holdout") for path in options.behind or ()]
    if options.depth:
        holdouts.append(nearer_than(read_levels(options.depth, clip), options.behind_depth, True, clip))
    world = with_sun(replace(world_from(options, clip), shutter=options.shutter), options, clip)
    return Staging(given(options, MatchSettings), tuple(holdouts), grades=tuple(options.grades or ()), world=world)


def _subject(path: Path, options: argparse.Namespace, clip: Clip) -> Subject:
    from ..applications.subject import find_subject
    from ..media.masks import read_masks
    from ..networks.devices import best_device

    masks = read_masks(path, clip, options.mask_polarity)
    return find_subject(clip, masks, device=best_device(), progress=terminal_progress)


def _motion(options: argparse.Namespace, clip: Clip) -> Motion:
    from ..motion.document import motion_from_boxes
    from ..tracks.load import load_motion

    if options.surface_corners is not None:
        import numpy as np

        from ..tracking.planar import corner_motion, track_plane

        corners = np.reshape(parse_numbers(options.surface_corners, CORNERS, "--surface-corners") or (), (-1, 2))
        return corner_motion(track_plane(clip, corners, progress=terminal_progress), clip)
    if options.motion:
        motion = load_motion(options.motion, clip.size, clip.frame_count, clip.first_number)
    else:
        motion = motion_from_boxes(options.box, clip.size, "--box")
    if len(options.objects) > 1 + max(item.reference for item in motion.objects):
        raise InputError(f"The motion does not use {options.objects[-1]}. Several objects need a motion document.")
    return motion.with_objects(follow=True) if options.follow else motion


def read_reference(path: Path, whole_picture: bool) -> Asset:
    from ..media.pictures import has_alpha, read_picture
    from ..scene.asset import Asset

    picture = read_picture(path)
    if not whole_picture and not has_alpha(path):
        from ..networks.devices import best_device
        from ..tracking.cutout import cut_out

        picture = cut_out(picture, device=best_device())
    return Asset.from_picture(picture, source=str(path))
