"""A checkpoint's parts as networks, ready to run."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from ..errors import InputError
from .checkpoint import Checkpoint
from .dinov2 import Dinov2, load_dinov2
from .identity import IdExtractor
from .motion_layers import MotionLayers
from .warper import PixelWarper


@dataclass(frozen=True)
class ReferenceEncoder:
    """Frozen DINOv2 and the trained extractor on top of it."""

    dinov2: Dinov2
    extractor: IdExtractor

    @property
    def side(self) -> int:
        return self.extractor.layout.size

    def __call__(self, pictures: np.ndarray, device: torch.device) -> Tensor:
        """Tokens [references, N, C] from pictures [references, side, side, 3]."""
        batch = torch.from_numpy(pictures).movedim(-1, 1).to(device)
        return self.extractor(self.dinov2(batch, self.extractor.layout.tuned_layers))


def load_reference_encoder(checkpoint: Checkpoint, folders: Sequence[Path] = ()) -> ReferenceEncoder:
    layout = checkpoint.architecture
    checkpoint.require("identity")
    dinov2 = load_dinov2(layout.identity.encoder, folders)
    return ReferenceEncoder(
        dinov2, checkpoint.load("identity", lambda: IdExtractor(dinov2.size, layout.identity, layout.unet))
    )


def load_warper(checkpoint: Checkpoint, dtype: torch.dtype = torch.float32) -> PixelWarper:
    layout, unet = checkpoint.architecture.warper, checkpoint.architecture.unet
    if layout is None:
        raise InputError(f"{checkpoint.path.name} was trained without a pixel warper.")
    return checkpoint.load("warper", lambda: PixelWarper(layout, unet), dtype)


def load_motion(checkpoint: Checkpoint, dtype: torch.dtype = torch.float32) -> MotionLayers:
    layout, unet = checkpoint.architecture.motion, checkpoint.architecture.unet
    if layout is None:
        raise InputError(f"{checkpoint.path.name} was trained without motion layers.")
    return checkpoint.load("motion", lambda: MotionLayers(unet, layout), dtype)
