"""A video model such as Wan VACE as a refiner, at any length: overlapping segments, each continuing the last."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import islice

import numpy as np
import torch
from torch import Tensor

from ..analysis.light import LightEstimator, bundled_light
from ..progress import Progress, no_progress
from ..render.crop import CropSpec
from ..scene.settings import PaintScope
from .colour_lock import ColourLock
from .hints import Hints
from .video_model import CropClip

SEGMENT_FRAMES = 81  # the length that Wan was trained on
CONTEXT_FRAMES = 13  # a first frame and three whole latents: enough to carry on a movement

# (the clip, a reference picture [H, W, 3], a seed) to pictures [T, H, W, 3]
Generate = Callable[[CropClip, Tensor, int], Tensor]


@dataclass(frozen=True)
class VideoRefiner:
    generate: Generate
    crop_spec: CropSpec
    progress: Progress = no_progress
    scope: PaintScope = field(default_factory=PaintScope)
    estimate_light: LightEstimator = field(default=bundled_light)

    def refine(self, hints: Hints, seed: int) -> Iterator[np.ndarray]:
        """As in VACE's own extension, a segment opens with finished frames under an empty mask. Only one is held."""
        pictures, reference = hints.pictures(), torch.from_numpy(hints.keypoint_reference(marked=False))
        parts = [(shot, part) for shot in hints.shots for part in new_frames(shot)]
        for shot, part in self.progress(parts, len(parts), "sampling"):
            if part.start == shot.start:
                context, lock = torch.empty(0, *hints.size[::-1], 3), ColourLock()
            length = hints.spec.padded(len(context) + len(part))
            clip = CropClip.of(islice(pictures, len(part)), hints.size, length, context)
            new = slice(len(context), len(context) + len(part))
            generated = self.generate(clip, reference, (seed + part.start) % 2**64)[new]
            generated = lock.corrected(generated, clip[new])
            yield from (picture.numpy().copy() for picture in generated)
            # The background goes on as the footage has it, so that what the VAE does to it never adds up.
            last = clip[new][-CONTEXT_FRAMES:]
            context = torch.where(last.repaint[..., None] > 0, generated[-CONTEXT_FRAMES:].clamp(0, 1), last.draft)
            del clip, generated, last


def new_frames(shot: range) -> list[range]:
    """The frames that each segment adds."""
    stride = SEGMENT_FRAMES - CONTEXT_FRAMES
    return [
        shot[:SEGMENT_FRAMES],
        *(shot[start : start + stride] for start in range(SEGMENT_FRAMES, len(shot), stride)),
    ]
