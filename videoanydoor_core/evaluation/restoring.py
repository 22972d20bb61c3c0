"""The restoring test: a real object is taken out of its clip, and put back from the frame farthest from it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..applications.reinsertion import Excerpt, reinsertion
from ..diffusion.refiner import Refiner
from ..imaging.levels import from_float
from ..media.clips import ArrayClip
from ..media.masks import Masks
from ..pipeline import as_arrays
from ..scene.settings import PLAIN
from .embeddings import regions
from .pixels import psnr
from .score import OUTSIDE, Judges, Scores, score_edit

INSIDE = "PSNR inside"


@dataclass(frozen=True)
class Restored:
    scores: dict[str, Scores]  # by method. The truth's own show what the tracker and the flow can reach.
    videos: dict[str, ArrayClip]


def restore(excerpt: Excerpt, model: Refiner | None, judges: Judges, seed: int = 0) -> Restored:
    job = replace(reinsertion(excerpt), seed=seed)
    paste = replace(job, motion=job.motion.with_objects(pins=()), staging=replace(job.staging, match=PLAIN))
    runs = {"paste": (paste, None), "draft": (job, None), **({} if model is None else {"model": (job, model)})}
    videos = {method: ArrayClip(from_float(as_arrays(*run)[0])) for method, run in runs.items()}

    truth = videos["truth"] = ArrayClip(excerpt.frames)

    masks = Masks(excerpt.size, excerpt.masks)
    scores = {}
    for method, video in videos.items():
        edit = score_edit(truth, video, masks, judges, job.references[0], excerpt.tracks)
        scores[method] = Scores({INSIDE: psnr(video.pixels, truth.pixels, excerpt.masks)}, edit.missing)
        judges.rate(scores[method], regions(video, masks), regions(truth, masks), " to truth")
        # These masks are the true object's, which an edit is free to pass.
        scores[method].values |= {name: value for name, value in edit.values.items() if name != OUTSIDE}
    return Restored(scores, videos)


def restoring_table(cases: Sequence[Mapping[str, Scores]]) -> dict[str, dict[str, float | None]]:
    """Means by method and measure, over the clips on which the measure could be taken."""

    def mean(method: str, measure: str) -> float | None:
        taken = [value for case in cases if (value := case[method].values[measure]) is not None]
        return float(np.mean(taken)) if taken else None

    return {method: {name: mean(method, name) for name in scores.values} for method, scores in cases[0].items()}
