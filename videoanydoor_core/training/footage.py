"""Examples from real footage: an object is taken out of its clip and asked for again, from another view of it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..applications.reinsertion import Excerpt, reinsertion
from ..errors import InputError
from ..media.masks import mask_bounds
from ..tracking.keypoints import choose_key_points, path_lengths
from .boxes import box_masks, loose_boxes
from .examples import Example, Target
from .excerpts import still_excerpt, video_excerpt
from .samples import Sample, open_sample
from .settings import Guides

_ATTEMPTS = 100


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
    """A model that paints gets the paper's boxes. One that relights gets the outline, as it does in a swap."""
    tight = [mask_bounds(mask) for mask in excerpt.masks]
    boxes = box_masks(loose_boxes(tight, rng) if guides.loose_boxes else tight, excerpt.size)
    job = reinsertion(excerpt.with_points(key_points(excerpt, guides, rng)), boxes if target.scope.paints else None)
    return Example.of(target.region(job), excerpt.frames, boxes)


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
