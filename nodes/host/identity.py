"""ID extractors, ours or IP-Adapter Plus, and their tokens' way into the host's cross-attentions."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import comfy.model_management
import numpy as np
import torch
from comfy.ldm.modules.attention import optimized_attention
from torch import Tensor, nn

from ...videoanydoor_core.diffusion.conditioning import ImagePrompt
from ...videoanydoor_core.errors import InputError
from ...videoanydoor_core.networks.checkpoint import Checkpoint, read_weights
from ...videoanydoor_core.networks.ip_adapter import ip_adapter_from
from ...videoanydoor_core.networks.weights import load_reference_encoder
from ...videoanydoor_core.scene.asset import Asset, centred_pictures
from .managed import managed, storage_dtype
from .traits import cross_attentions, layout_of, mismatch, unet_of

IMAGE_ATTENTION = "videoanydoor_image_attention"  # in the host's transformer options, for each call of the U-Net
IP_ADAPTER_STRENGTH = 0.5


@dataclass(frozen=True)
class HostExtractor:
    name: str
    keys: Any  # a ModelPatcher around ImageKeys, which is on the GPU while sampling
    encode: Callable[[Sequence[Asset]], tuple[Tensor, Tensor]]  # their tokens, and the unconditional ones
    is_ours: bool
    strength: float

    def prompt(self, references: Sequence[Asset]) -> ImagePrompt:
        tokens, unconditional = self.encode(references)
        return ImagePrompt(self.keys.model, tokens, unconditional, self.strength, self.is_ours)

    def require_fit(self, model: Any) -> None:
        keys = self.keys.model
        widths = tuple(cross_attentions(unet_of(model)).values())
        if (keys.widths, keys.context_width) != (widths, layout_of(model).context_width):
            raise mismatch(model, self.name, keys.context_width)


def load_extractor(path: Path, clip_vision: Any, folders: Sequence[Path], strength: float = 1) -> HostExtractor:
    if checkpoint := Checkpoint.open_if_ours(path):
        return _ours(checkpoint, folders, strength)
    return ip_adapter(read_weights(path), path.name, clip_vision, strength)


def _ours(checkpoint: Checkpoint, folders: Sequence[Path], strength: float) -> HostExtractor:
    encoder = load_reference_encoder(checkpoint, folders)
    keys = encoder.extractor.keys
    del encoder.extractor.keys  # managed on its own, so that DINOv2 can leave the GPU before sampling
    patcher = managed(nn.ModuleList([encoder.dinov2, encoder.extractor]))

    def encode(references: Sequence[Asset]) -> tuple[Tensor, Tensor]:
        comfy.model_management.load_models_gpu([patcher])
        return encoder(
            centred_pictures(references, encoder.side), patcher.load_device
        ).cpu(), encoder.extractor.unconditional.detach().cpu()

    return HostExtractor(checkpoint.path.name, managed(keys.to(storage_dtype())), encode, True, strength)


def ip_adapter(weights: dict[str, Tensor], name: str, clip_vision: Any, strength: float = 1) -> HostExtractor:
    resampler, keys = ip_adapter_from(weights, name, storage_dtype())
    if clip_vision is None:
        raise InputError(f"{name} is an IP-Adapter and needs `clip_vision`: CLIP ViT-H, from Load CLIP Vision.")
    if (width := clip_vision.config.get("hidden_size")) != resampler.proj_in.in_features:
        raise InputError(
            f"{name} needs a CLIP vision model that is {resampler.proj_in.in_features} wide (ViT-H), "
            f"but `clip_vision` is {width} wide."
        )
    patcher, side = managed(resampler), clip_vision.image_size

    def encode(references: Sequence[Asset]) -> tuple[Tensor, Tensor]:
        # Its authors' unconditional picture is zeros after normalising: CLIP's mean colour.
        blank = np.full((side, side, 3), clip_vision.image_mean, np.float32)
        pictures = torch.from_numpy(np.stack([*(reference.centred(side, side)[0] for reference in references), blank]))
        features = clip_vision.encode_image(pictures)["penultimate_hidden_states"]
        comfy.model_management.load_models_gpu([patcher])
        tokens = resampler(features.to(patcher.load_device, torch.float32)).cpu()
        return tokens[:-1], tokens[-1:]

    return HostExtractor(name, managed(keys), encode, False, strength * IP_ADAPTER_STRENGTH)


def add_image_attention(model: Any) -> None:
    """A site has one owner, so where another pack has it, ours runs theirs for the text."""
    owners = model.model_options["transformer_options"].get("patches_replace", {}).get("attn2", {})
    for site, place in enumerate(cross_attentions(unet_of(model))):
        model.set_model_attn2_replace(partial(_attend, site, owners.get(place) or owners.get(place[:2])), *place)


def _attend(site: int, owner: Any, query: Tensor, key: Tensor, value: Tensor, options: dict[str, Any]) -> Tensor:
    heads = options["n_heads"]
    if owner is not None:
        from_text = owner(query, key, value, options)
    else:
        from_text = optimized_attention(query, key, value, heads, attn_precision=options["attn_precision"])
    image_attention = options.get(IMAGE_ATTENTION)
    return from_text if image_attention is None else from_text + image_attention(site, query, heads)
