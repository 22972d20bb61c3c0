"""The paper's measures of an edit, and flicker, for any tool's output."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import torch

from ..errors import InputError
from ..media.clips import Clip
from ..media.masks import Masks
from ..progress import Progress, no_progress
from ..scene.asset import Asset
from ..tracks.model import Tracks
from .embeddings import Embedder, dino_embedder, mean_cosine, regions
from .flicker import flicker
from .following import follow_points
from .pixels import SquaredError
from .tapvid import score_tracks

OUTSIDE = "PSNR outside"
TRACKING = ("AJ", "delta-avg", "OA")


@dataclass
class Scores:
    values: dict[str, float | None] = field(default_factory=dict)
    missing: dict[str, str] = field(default_factory=dict)  # why, for each value that is None

    def add(self, name: str, value: float, why_missing: str) -> None:
        """`value` is NaN if it could not be measured."""
        self.values[name] = None if math.isnan(value) else value
        if math.isnan(value):
            self.missing[name] = why_missing

    @property
    def table(self) -> dict[str, dict[str, float | None]]:
        return {name: {"score": value} for name, value in self.values.items()}

    @property
    def notes(self) -> list[str]:
        return [f"{name} is missing: {cause}" for name, cause in self.missing.items()]


@dataclass(frozen=True)
class Judges:
    """The models behind the similarity scores, by name. A string in place of one says why it is missing."""

    embedders: dict[str, Embedder | str]

    @classmethod
    def load(cls, clip: Embedder | None, device: torch.device, folders: Sequence[Path] = ()) -> Judges:
        try:
            dino: Embedder | str = dino_embedder(folders, device)
        except InputError as error:
            dino = str(error)
        return cls({"CLIP": clip or "no CLIP model was given.", "DINO": dino})

    def rate(self, scores: Scores, found: Sequence[Asset], wanted: Sequence[Asset], suffix: str = "") -> None:
        for name, embed in self.embedders.items():
            if isinstance(embed, str) or not wanted:
                scores.add(name + suffix, math.nan, embed if isinstance(embed, str) else "no object was given.")
            else:
                scores.add(name + suffix, mean_cosine(embed, found, wanted), "the mask is empty.")


def score_edit(
    source: Clip,
    edited: Clip,
    masks: Masks,
    judges: Judges,
    reference: Asset | None = None,
    intended: Tracks | None = None,
    tracked: Tracks | None = None,
    progress: Progress = no_progress,
) -> Scores:
    """`masks` are above 0 where the edit was allowed. `tracked` is another tracker's answer for `intended`."""
    if (source.size, source.frame_count) != (edited.size, edited.frame_count):
        raise InputError(f"The source is {_shape(source)}, but the edited clip is {_shape(edited)}.")
    scores, outside = Scores(), SquaredError()
    for before, after, mask in progress(zip(source.frames(), edited.frames(), masks), len(masks), "scoring"):
        outside.add(before.rgb, after.rgb, mask == 0)
    scores.add(OUTSIDE, outside.psnr, "the mask covers every pixel.")
    judges.rate(scores, regions(edited, masks), [reference] if reference else [])
    if intended is None:
        figures, cause = (math.nan,) * 3, "no motion was given."
    else:
        figures = score_tracks(tracked or follow_points(edited, intended), intended, edited.size)
        cause = "no point shows on two frames."
    for name, figure in zip(TRACKING, figures):
        scores.add(name, 100 * figure, cause)
    scores.add("flicker", flicker(edited, masks), "the mask is empty after the first frame.")
    return scores


def _shape(clip: Clip) -> str:
    return f"{clip.frame_count} frames of {clip.size[0]}x{clip.size[1]}"
