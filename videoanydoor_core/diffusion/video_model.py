"""A crop as the inputs of a video model such as Wan VACE, whose VAE also compresses time."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import pad

from ..progress import Progress, no_progress
from ..render.region import CropPictures
from .anchor import Anchor
from .hints import Hints
from .latents import at_latent_size

VACE_GREY = 0.5


@dataclass(frozen=True)
class CropClip:
    """[T, H, W, ...], with the last frame repeated up to `length`."""

    draft: Tensor
    repaint: Tensor
    alpha: Tensor

    @classmethod
    def read(cls, hints: Hints, length: int, progress: Progress = no_progress) -> CropClip:
        return cls.of(progress(hints.pictures(), len(hints), "cropping"), hints.size, length)

    @classmethod
    def of(
        cls, pictures: Iterable[CropPictures], size: tuple[int, int], length: int, context: Tensor | None = None
    ) -> CropClip:
        """`context` [T, H, W, 3] are finished frames that go before `pictures`, with nothing to paint."""
        shape, row = (length, size[1], size[0]), 0 if context is None else len(context)
        clip = cls(torch.empty(*shape, 3), torch.zeros(shape), torch.zeros(shape))
        if context is not None:
            clip.draft[:row] = context
        for each in pictures:
            clip.draft[row], clip.repaint[row], clip.alpha[row] = map(
                torch.from_numpy, (each.draft, each.repaint, each.alpha)
            )
            row += 1
        for frames in (clip.draft, clip.repaint, clip.alpha):
            frames[row:] = frames[row - 1]
        return clip

    def __getitem__(self, frames: slice) -> CropClip:
        return CropClip(self.draft[frames], self.repaint[frames], self.alpha[frames])

    def control_video(self) -> Tensor:
        """Grey where the model paints, as in VACE's training. It would take colour there for a picture to follow."""
        return torch.where(self.repaint[..., None] > 0, VACE_GREY, self.draft)


def latent_anchor(clip: CropClip, target: Tensor, release: float) -> Anchor:
    """For the draft's latents `target`: [1, C, t, h, w] from a video VAE, or [T, C, h, w] from a picture's."""
    repaint, alpha = (at_latent_size(mask, target.shape[-2:]) for mask in (clip.repaint, clip.alpha))
    if target.ndim == 4:
        return Anchor(target, (repaint == 0).float()[:, None], alpha[:, None], release)
    # The first frame has a latent of its own; the rest share theirs in groups.
    step = (len(alpha) - 1) // max(target.shape[2] - 1, 1) or 1
    repaint, alpha = (
        torch.cat([mask[:1]] * (step - 1) + [mask]).unflatten(0, (-1, step)).mean(1) for mask in (repaint, alpha)
    )
    return Anchor(target, (repaint == 0).float()[None, None], alpha[None, None], release)


def after_leading_frames(anchor: Anchor, count: int) -> Anchor:
    """`anchor` for latents that start with `count` frames of something else, as VACE's reference is."""
    padded = (pad(tensor, (0, 0, 0, 0, count, 0)) for tensor in (anchor.target, anchor.background, anchor.objects))
    target, background, objects = padded
    return Anchor(target, background, objects, anchor.release)
