"""Examples from real footage: an object is taken out of its clip and asked for again, from another view of it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ..applications.reinsertion import Excerpt, reinsertion, shadow_holes
from ..errors import InputError
from ..geometry import centre_of
from ..imaging.levels import from_float
from ..imaging.transfer import to_encoded, to_linear
from ..media.masks import mask_bounds
from ..tracking.keypoints import choose_key_points, path_lengths
from .boxes import box_masks, loose_boxes
from .examples import Example, Target
from .excerpts import still_excerpt, video_excerpt
from .samples import Sample, open_sample
from .settings import Guides

_ATTEMPTS = 100
_WARM = np.array([1, 0, -1])


@dataclass(frozen=True)
class FootageExamples:
    files: Sequence[Path]
    are_stills: bool
    guides: Guides
    target: Target

    def example(self, rng: np.random.Generator, frames: int) -> Example:
        for _ in range(_ATTEMPTS):
            with open_sample(self.files[int(rng.integers(len(self.files)))]) as sample:
                label = int(rng.choice(sample.labels))
                if self.are_stills:
                    excerpt = still_excerpt(sample, label, frames, rng)
                else:
                    excerpt = video_excerpt(sample, label, frames, rng.random())
            if excerpt is not None:
                return footage_example(excerpt, self.guides, self.target, rng)
        raise InputError(f"{_ATTEMPTS} draws from {self.files[0].parents[1]} found no object that stays in sight.")


def footage_example(excerpt: Excerpt, guides: Guides, target: Target, rng: np.random.Generator) -> Example:
    """A model that paints gets the paper's boxes, with the shadow hidden too. One that relights gets the outline."""
    tight = [mask_bounds(mask) for mask in excerpt.masks]
    boxes = box_masks(loose_boxes(tight, rng) if guides.loose_boxes else tight, excerpt.size)
    excerpt = excerpt.with_points(key_points(excerpt, guides, rng))
    if not target.scope.paints:
        excerpt = replace(excerpt, view=_in_other_light(excerpt, rng))
    job = reinsertion(excerpt, boxes | shadow_holes(excerpt.masks) if target.scope.paints else None)
    return replace(Example.of(target.region(job, rng), excerpt.frames, boxes), knows_ground=False)


def _in_other_light(excerpt: Excerpt, rng: np.random.Generator) -> np.ndarray:
    """Its view, half the time brighter, warmer or lit from another side, and most often with a lighter underside."""
    if rng.random() < 0.5:
        return excerpt.view
    bounds = mask_bounds(excerpt.view_mask)
    places = (np.indices(excerpt.view_mask.shape).T.swapaxes(0, 1)[..., ::-1] - centre_of(bounds)) / bounds.size
    gains = rng.normal(0.1, 0.25) + (places @ rng.normal((0, 0.5), 0.4))[..., None] + rng.normal(0, 0.1) * _WARM
    return from_float(to_encoded(to_linear(excerpt.view) * np.exp(gains)))


def first_excerpt(sample: Sample, frames: int) -> Excerpt:
    """The sample's largest object on the first frames that show it, with the key points that training would pick."""
    excerpt = video_excerpt(sample, sample.labels[0], frames, start=0)
    if excerpt is None:
        raise InputError("No other frame shows the same points of the object, so there is no reference.")
    return excerpt.with_points(key_points(excerpt, Guides(), np.random.default_rng(0)))


def key_points(excerpt: Excerpt, guides: Guides, rng: np.random.Generator) -> np.ndarray:
    """Indices of the points that guide the motion, in the order of their colours."""
    pool = np.flatnonzero(excerpt.on_grid == (guides.points == "grid"))
    if len(pool) < 2:
        pool = np.arange(len(excerpt.on_grid))
    # Shuffled, so that equal paths, as in a translated still, do not always give the same points.
    pool = rng.permutation(pool)
    positions, visible = excerpt.positions[:, pool], excerpt.visible[:, pool]
    if not guides.longest_paths:
        positions, visible = positions[:1], visible[:1]  # all paths equal, which leaves the shuffled order
    if guides.nms:
        return pool[choose_key_points(positions, visible, guides.point_count)]
    return pool[np.argsort(-path_lengths(positions, visible), kind="stable")[: guides.point_count]]
