"""Replacing an object, a garment or a face, each as a job for the one pipeline."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from ..errors import InputError
from ..job import Job, Staging
from ..scene.asset import Asset
from ..scene.mattes import Fitting
from .face import swap_face
from .garment import Garment, garment_motion
from .matching import Features
from .settings import Settings
from .subject import Subject
from .swap import swap_motion

_MOST_COVER = 0.9  # of the frame


def replacement(
    kind: str,
    subject: Subject,
    references: Sequence[Asset],
    features: Features,
    settings: Settings | None = None,
    staging: Staging | None = None,
) -> Job:
    """The last of `references` in the `subject`'s place, added to `staging`. `kind` is one of KINDS."""
    settings, staging, clip = settings or Settings(), staging or Staging(), subject.clip
    *earlier, reference = references
    # A face is found in the whole portrait, and what surrounds it is never used.
    squeezed = ((reference.whole or reference) if kind == "face" else reference).squeezed(float(clip.pixel_aspect))
    fitting: Fitting
    if kind == "object":
        if subject.sizes.min() ** 2 > _MOST_COVER * clip.size[0] * clip.size[1]:
            raise InputError("The mask leaves almost no background to fill from. It must be white on the old object.")
        motion = swap_motion(subject, squeezed, len(earlier), features, settings)
        removals = (*staging.removals, subject.removal(settings.margin))
        return Job(clip, tuple(references), motion, replace(staging, removals=removals))
    if kind == "garment":
        motion, fitting = garment_motion(subject, squeezed, len(earlier), settings), Garment(subject.masks)
    else:
        motion, fitting, reference = swap_face(subject, squeezed, len(earlier), features, settings)
    fittings = {**staging.fittings, motion.objects[0].name: fitting}
    return Job(clip, (*earlier, reference), motion, replace(staging, fittings=fittings))
