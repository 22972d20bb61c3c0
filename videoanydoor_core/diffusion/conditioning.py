"""Everything that a U-Net is given beside its noisy latent and text, for any run of a crop's frames."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from ..errors import InputError
from ..networks.attention import attend
from ..networks.identity import ImageKeys
from ..networks.unet import ImageAttention
from ..networks.warper import PixelWarper
from ..scene.settings import PaintScope
from .guides import guides
from .latents import Kind, Latents, at_latent_size, chunks, inpainting_kinds, to_batch


@dataclass(frozen=True)
class ImagePrompt:
    """The references as tokens."""

    keys: ImageKeys
    tokens: Tensor  # [references, N, C]
    unconditional: Tensor  # [1, N, C]
    strength: float = 1
    suits_warper: bool = True  # they come from our ID extractor, which a pixel warper is trained with


@dataclass(frozen=True)
class Conditions:
    identity: ImagePrompt | None = None
    warper: PixelWarper | None = None
    warper_strength: float = 1
    trajectory_maps: Tensor | None = None  # [frames, 3, H, W], in place of the crop's own
    keypoint_reference: Tensor | None = None  # [1, 3, H, W], likewise


@dataclass(frozen=True)
class Backbone:
    """What the sampling logic must know of a U-Net."""

    name: str
    predicts_change: bool
    scope: PaintScope
    inpaints: bool  # it takes 9 channels
    frames_at_once: int
    latent_scale: float  # it sees latents multiplied by this
    downscale: int

    @property
    def kinds(self) -> tuple[Kind, ...]:
        return inpainting_kinds(self.predicts_change) if self.inpaints else ()

    def require_fit(self, encoded: Latents) -> None:
        if (downscale := encoded.autoencoder.downscale) != self.downscale:
            raise InputError(f"The VAE does not fit {self.name}: it shrinks by {downscale}, not {self.downscale}.")
        if (self.scope.paints, self.scope.shades) != (encoded.hints.scope.paints, encoded.hints.scope.shades):
            raise InputError(f"The window was not cropped for {self.name}. Wire that model to Crop Window's `model`.")


class Conditioning:
    """For one segment of a clip, on the U-Net's device. What does not change between steps is computed once."""

    def __init__(
        self,
        encoded: Latents,
        conditions: Conditions,
        backbone: Backbone,
        device: torch.device,
        dtype: torch.dtype,
    ) -> None:
        self.encoded, self.conditions, self.backbone = encoded, conditions, backbone
        self.device, self.dtype = device, dtype
        self._runs: dict[tuple[int, ...], RunConditioning] = {}

    def at(self, indices: Sequence[int]) -> RunConditioning:
        if (key := tuple(indices)) not in self._runs:
            self._runs[key] = RunConditioning(self, list(indices))
        return self._runs[key]

    def cast(self, tensor: Tensor) -> Tensor:
        return tensor.to(self.device, self.dtype)

    @cached_property
    def image_keys(self) -> list[tuple[Tensor, Tensor]]:
        """For each site, keys and values [references + 1, N, C]; the last is the unconditional one."""
        identity = self.conditions.identity
        assert identity is not None
        unconditional = identity.unconditional.to(identity.tokens).expand(-1, identity.tokens.shape[1], -1)
        pairs = identity.keys(self.cast(torch.cat([identity.tokens, unconditional])))
        return [(keys, values * identity.strength) for keys, values in pairs]


class RunConditioning:
    """For the frames that go through the U-Net together."""

    def __init__(self, conditioning: Conditioning, indices: list[int]) -> None:
        self._conditioning, self.indices = conditioning, indices
        self._encoded, self._conditions = conditioning.encoded, conditioning.conditions
        self._hints = conditioning.encoded.hints

    @cached_property
    def base(self) -> Tensor | None:
        """The draft, if the U-Net predicts a change to it: take it from the input, and add it to the result."""
        return (
            self._latents("draft").to(self._conditioning.device)
            if self._conditioning.backbone.predicts_change
            else None
        )

    @cached_property
    def inpainting_channels(self) -> Tensor:
        mask, context = self._conditioning.backbone.kinds
        return self._conditioning.cast(torch.cat([self._encoded[mask][self.indices], self._latents(context)], 1))

    def residuals(self, scaled_noisy: Tensor, timesteps: Tensor) -> list[Tensor] | None:
        """The pixel warper's answer for one branch of guidance, which serves all of them."""
        warper, strength = self._conditions.warper, self._conditions.warper_strength
        if warper is None or not strength:
            return None
        residuals = warper(self._conditioning.cast(scaled_noisy), timesteps, self._warper_tokens, self._hint)
        return residuals if strength == 1 else [residual * strength for residual in residuals]

    def image_attention(self, is_conditional: Sequence[bool]) -> ImageAttention | None:
        """For a batch that holds these frames once for each branch."""
        if self._conditions.identity is None or not self._conditions.identity.strength:
            return None
        # Worked out here, so that a compiled U-Net meets nothing but tensors and numbers.
        references = self._hints.reference_of
        image_keys, regions = self._conditioning.image_keys, self._regions if len(references) > 1 else None

        def attention(site: int, query: Tensor, heads: int) -> Tensor:
            rows = query.reshape(len(is_conditional), -1, query.shape[-1])
            parts = []
            for reference in references:
                chosen = [reference if conditional else -1 for conditional in is_conditional]
                keys, values = (torch.stack([each[row] for row in chosen]) for each in image_keys[site])
                parts.append(attend(rows, keys.to(rows.dtype), values.to(rows.dtype), heads))
            if regions is not None:
                return (torch.stack(parts) * _per_token(regions, query.shape[1])[:, None]).sum(0).reshape(query.shape)
            return parts[0].reshape(query.shape)

        return attention

    def _latents(self, kind: Kind) -> Tensor:
        return self._encoded[kind][self.indices] * self._conditioning.backbone.latent_scale

    @cached_property
    def _regions(self) -> Tensor:
        """[objects, frames, h, w]: each object's box, less those in front of it."""
        boxes = to_batch([np.dstack(list(self._hints.boxes(index))) for index in self.indices]).transpose(0, 1)
        covers = at_latent_size(boxes.to(self._conditioning.device).float(), self._encoded["mask"].shape[2:])
        regions = torch.zeros_like(covers)
        for number, cover in enumerate(covers):
            regions *= 1 - cover
            regions[number] = cover
        return self._conditioning.cast(regions)

    @cached_property
    def _warper_tokens(self) -> Tensor:
        identity, warper = self._conditions.identity, self._conditions.warper
        assert warper is not None
        if identity is None or not (identity.suits_warper and identity.strength):
            tokens = torch.zeros(1, 1, warper.unet_layout.context_width)
        else:
            tokens = identity.tokens.flatten(0, 1)[None]
        return self._conditioning.cast(tokens).expand(len(self.indices), -1, -1)

    @cached_property
    def _hint(self) -> Tensor:
        given, conditions, cast = self._hints, self._conditions, self._conditioning.cast
        warper, reference, given_maps = conditions.warper, conditions.keypoint_reference, conditions.trajectory_maps
        assert warper is not None
        if reference is None:
            reference = to_batch([given.keypoint_reference(warper.layout.key_points)])
        hints = []
        for indices in chunks(self.indices):
            maps = (
                to_batch([given.trajectory_map(index) for index in indices])
                if given_maps is None
                else given_maps[indices]
            )
            warps = to_batch([given.literal_warp(index) for index in indices]) if warper.layout.literal_warp else None
            hint = warper.hint(cast(reference), cast(maps), None if warps is None else cast(warps))
            hints.append(
                hint + self._guidance(warper, indices, warps) if warper.layout.guides and warps is not None else hint
            )
        return torch.cat(hints)

    def _guidance(self, warper: PixelWarper, indices: list[int], warps: Tensor) -> Tensor:
        identity, encoded, cast = self._conditions.identity, self._encoded, self._conditioning.cast
        geometry = to_batch([self._hints.geometry(index) for index in indices])
        planes = guides(
            geometry, encoded["draft"][indices], encoded["alpha"][indices], encoded["shadow"][indices], warps
        )
        tokens = cast(identity.tokens * identity.strength)[None] if identity and identity.suits_warper else None
        return warper.guidance(cast(planes), tokens)


def _per_token(regions: Tensor, tokens: int) -> Tensor:
    height, width = regions.shape[2:]
    while height * width > tokens:
        height, width = -(-height // 2), -(-width // 2)
    return at_latent_size(regions, (height, width)).flatten(1)[..., None]
