"""Keeping a long run's colour, when each segment is conditioned on the one before and their errors would add up."""

from __future__ import annotations

import torch
from torch import Tensor

from .video_model import CropClip

_SEAM_FRAMES = 4  # measured on each side of a seam
_FADE_FRAMES = 16
_FLOOR = 0.02  # keeps the ratios of black or flat regions near 1
_FEWEST_PIXELS = 16


class ColourLock:
    """Statistical colour transfer, relative to the draft, which already follows the scene's own light.

    Each later segment's level and contrast against its draft are brought to the first segment's, for the objects and
    for the repainted ground apart. At the seam they start from where the last segment ended.
    """

    def __init__(self) -> None:
        self._first: list[Tensor] = []
        self._ends: list[Tensor] = []

    def corrected(self, generated: Tensor, clip: CropClip) -> Tensor:
        """`generated` [T, H, W, 3] is changed in place. The first segment is left as it is."""
        regions, is_first, ends = (clip.alpha, (clip.repaint - clip.alpha).clamp(min=0)), not self._first, []
        for number, weights in enumerate(regions):
            own, draft = _moments(generated, weights), _moments(clip.draft, weights)
            ratios = ((own + _FLOOR) / (draft + _FLOOR)).log()
            ratios[weights.sum((1, 2)) < _FEWEST_PIXELS] = torch.nan
            if is_first:
                self._first.append(ratios.nanmean(0))
            else:
                whole = (self._first[number] - ratios.nanmean(0)).nan_to_num()
                at_seam = self._ends[number] - ratios[:_SEAM_FRAMES].nanmean(0)
                fade = (torch.arange(len(generated)) / _FADE_FRAMES).clamp(max=1)[:, None, None]
                change = torch.lerp(torch.where(at_seam.isnan(), whole, at_seam), whole, fade)
                _transfer(generated, weights, own, change.exp())
                ratios += change
            ends.append(ratios[-_SEAM_FRAMES:].nanmean(0))
        self._ends = ends
        return generated


def _moments(pictures: Tensor, weights: Tensor) -> Tensor:
    """[T, mean and deviation, 3]."""
    rows = []
    for picture, weight in zip(pictures, weights):
        share, colours = weight.flatten() / weight.sum().clamp(min=1e-6), picture.flatten(0, 1)
        mean = share @ colours
        rows.append(torch.stack([mean, (share @ (colours - mean).square()).sqrt()]))
    return torch.stack(rows)


def _transfer(pictures: Tensor, weights: Tensor, moments: Tensor, gains: Tensor) -> None:
    for picture, weight, (mean, _), (level, contrast) in zip(pictures, weights, moments, gains):
        picture.lerp_((picture - mean) * contrast + (mean + _FLOOR) * level - _FLOOR, weight[..., None])
