"""A window as the inputs of a video model such as Wan VACE, whose VAE also compresses time."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import adaptive_avg_pool2d, pad

from ..compositing.window import Window
from ..geometry import project
from ..progress import Progress, no_progress
from ..tracks.model import Tracks
from .anchor import Anchor

VACE_GREY = 0.5


@dataclass(frozen=True)
class WindowClip:
    """[T, H, W, ...], with the last frame repeated up to `length`."""

    draft: Tensor
    repaint: Tensor
    alpha: Tensor

    @classmethod
    def read(cls, window: Window, length: int, progress: Progress = no_progress) -> WindowClip:
        shape = (length, window.size[1], window.size[0])
        draft, repaint, alpha = np.empty((*shape, 3), np.float32), *np.empty((2, *shape), np.float32)
        for slot, pixels in enumerate(progress(window.pixels(), len(window), "cropping")):
            rows = slice(slot, None if slot == len(window) - 1 else slot + 1)
            draft[rows], repaint[rows], alpha[rows] = pixels.draft, pixels.repaint, pixels.layer[..., 3]
        return cls(*map(torch.from_numpy, (draft, repaint, alpha)))

    def control_video(self) -> Tensor:
        """Grey where the model paints, as in VACE's training. It would take colour there for a picture to follow."""
        return torch.where(self.repaint[..., None] > 0, VACE_GREY, self.draft)


def window_tracks(window: Window, length: int) -> Tracks:
    """Every pin, in window pixels."""
    slots = np.minimum(np.arange(length), len(window) - 1)
    frames, placements = window.frames[slots], window.shot.placements
    to_window = np.array([window.to_window(slot) for slot in slots])
    positions = project(to_window, np.concatenate([item.pin_positions[frames] for item in placements], 1))
    visible = np.concatenate([item.pin_visible[frames] for item in placements], 1)
    return Tracks(positions, visible & ((positions >= 0) & (positions < window.size)).all(-1), window.size)


def latent_anchor(clip: WindowClip, target: Tensor, release: float) -> Anchor:
    """For the draft's latents `target`: [1, C, t, h, w] from a video VAE, or [T, C, h, w] from a picture's."""
    repaint, alpha = (
        adaptive_avg_pool2d(mask, (target.shape[-2], target.shape[-1])) for mask in (clip.repaint, clip.alpha)
    )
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
