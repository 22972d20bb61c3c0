"""A crop as latents. Each kind is encoded when first asked for, in one pass over the clip."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Literal

import numpy as np
import torch
from kornia.geometry.transform import resize
from torch import Tensor

from ..networks.autoencoder import Autoencoder
from ..progress import Progress, no_progress
from ..render.region import CropPictures
from .hints import Hints

Kind = Literal["draft", "source", "masked", "mask", "alpha", "shadow"]
CHUNK_FRAMES = 4
HOLE_GREY = 0.5


def chunks[Item](items: Iterable[Item], size: int = CHUNK_FRAMES) -> Iterator[list[Item]]:
    iterator = iter(items)
    while chunk := list(islice(iterator, size)):
        yield chunk


def to_batch(pictures: Sequence[np.ndarray]) -> Tensor:
    """[H, W, C] or [H, W] arrays as [B, C, H, W]."""
    batch = torch.from_numpy(np.stack(pictures))
    return batch.movedim(-1, 1) if batch.ndim == 4 else batch[:, None]


def at_latent_size(masks: Tensor, size: int | Sequence[int]) -> Tensor:
    """Each latent pixel's share of `masks` [..., H, W]. `size` is (height, width), or a downscale factor."""
    height, width = (side // size for side in masks.shape[-2:]) if isinstance(size, int) else size
    return resize(masks, (height, width), interpolation="area")


def stacked(frames: Sequence[CropPictures]) -> dict[str, Tensor]:
    """Each of their pictures as a batch, by name."""
    return {name: to_batch(pictures) for name, pictures in zip(CropPictures._fields, zip(*frames))}


def encode(kind: Kind, pictures: Mapping[str, Tensor], autoencoder: Autoencoder) -> Tensor:
    """[B, C, h, w], unscaled. `mask` is 1 where the model may repaint; `alpha` is the objects' cover."""
    if kind in ("alpha", "shadow"):
        return at_latent_size(pictures[kind], autoencoder.downscale)
    if kind == "mask":
        return (at_latent_size(pictures["repaint"], autoencoder.downscale) > 0).float()
    if kind == "masked":
        return autoencoder.encode(pictures["source"].masked_fill(pictures["repaint"] > 0, HOLE_GREY))
    return autoencoder.encode(pictures[kind])


def inpainting_kinds(predicts_change: bool) -> tuple[Kind, Kind]:
    """What a 9-channel U-Net gets beside the noisy latent. One that changes the draft must see the draft."""
    return ("alpha", "draft") if predicts_change else ("mask", "masked")


class Latents:
    def __init__(self, hints: Hints, autoencoder: Autoencoder, progress: Progress = no_progress) -> None:
        self.hints, self.autoencoder, self._progress = hints, autoencoder, progress
        self._latents: dict[Kind, Tensor] = {}

    def __len__(self) -> int:
        return len(self.hints)

    def prepare(self, *kinds: Kind) -> None:
        """Encode `kinds` together. The masks cost next to nothing, so they always come along."""
        wanted: set[Kind] = {*kinds, "mask", "alpha", "shadow"}
        parts: dict[Kind, list[Tensor]] = {kind: [] for kind in wanted - self._latents.keys()}
        if parts:
            for pictures in map(stacked, chunks(self._progress(self.hints.pictures(), len(self), "encoding"))):
                for kind, encoded in parts.items():
                    encoded.append(encode(kind, pictures, self.autoencoder).float().cpu())
            self._latents |= {kind: torch.cat(encoded) for kind, encoded in parts.items()}

    def __getitem__(self, kind: Kind) -> Tensor:
        """[frames, C, h, w] on the CPU, unscaled."""
        self.prepare(kind)
        return self._latents[kind]


def decoded_frames(latents: Tensor, autoencoder: Autoencoder) -> Iterator[np.ndarray]:
    """Pictures [H, W, 3], decoded a few at a time."""
    for chunk in latents.split(CHUNK_FRAMES):
        yield from autoencoder.decode(chunk).float().cpu().movedim(1, -1).contiguous().numpy()
