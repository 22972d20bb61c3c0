"""The networks as one module to train: what is frozen, what starts from public weights, and the loss."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import max_pool2d, pad
from torch.utils.checkpoint import checkpoint

from ..diffusion.guides import guides
from ..diffusion.latents import encode, inpainting_kinds
from ..diffusion.schedules import clip_noise, network_target, timestep_sigmas
from ..networks.attention import attend, zeroed
from ..networks.autoencoder import ScaledAutoencoder
from ..networks.dinov2 import DinoSize, Dinov2
from ..networks.identity import IdExtractor
from ..networks.motion_layers import MotionLayers
from ..networks.unet import DECODER, VideoUNet, build_unet
from ..networks.warper import PixelWarper
from .loss import gain_costs, reweighted_loss
from .settings import TrainingSettings

PART_PREFIXES = {"unet": "video_unet.unet", "motion": "video_unet.motion", "identity": "identity", "warper": "warper"}
_MOST_CACHED_BYTES = 2**31


class TrainedNetworks(nn.Module):
    """The paper freezes a pretrained U-Net's encoder and DINOv2 up to its last stage; the rest trains."""

    def __init__(self, settings: TrainingSettings, dino_size: DinoSize, pretrained_unet: Any = None) -> None:
        super().__init__()
        layout = settings.architecture
        unet = pretrained_unet or build_unet(layout.unet)
        self.trains_whole_unet = layout.family == "compact"
        if pretrained_unet is None:
            zeroed(unet.conv_out)
        for name, parameter in unet.named_parameters():
            parameter.requires_grad_(self.trains_whole_unet or name.startswith(DECODER))
        self.warper = PixelWarper(layout.warper, layout.unet) if layout.warper else None
        if self.warper and pretrained_unet is not None:
            for part in ("time_embedding", "down_blocks", "mid_block"):
                getattr(self.warper.controlnet, part).load_state_dict(getattr(unet, part).state_dict())
            first = unet.conv_in.state_dict()
            self.warper.controlnet.conv_in.load_state_dict({**first, "weight": first["weight"][:, :4]})
        if layout.paints == "gains":
            _start_for_gains(unet, self.warper)
        self.video_unet = VideoUNet(
            unet, layout.unet, MotionLayers(layout.unet, layout.motion) if layout.motion else None
        )
        self.identity = IdExtractor(dino_size, layout.identity, layout.unet)
        self.identity.last_stage.requires_grad_(settings.tune_encoder)
        for name, parameter in self.named_parameters():
            if name.startswith(tuple(PART_PREFIXES[part] for part in settings.frozen)):
                parameter.requires_grad_(False)
        if settings.gradient_checkpointing:
            for network in (unet, *([self.warper.controlnet] if self.warper else [])):
                network.enable_gradient_checkpointing()
            # diffusers does not know of these, and they hold more activations than the rest together.
            for _, layer in self.video_unet.motion.sites() if self.video_unet.motion else ():
                layer.forward = partial(checkpoint, layer.forward, use_reentrant=False)  # type: ignore[method-assign]

    def forward(self, batch: dict[str, Tensor]) -> Tensor:
        frames = len(batch["inputs"]) // len(batch["features"])
        tokens = self.identity(batch["features"])
        in_unet, in_warper, has_warper = batch["kept"].T[..., None, None]
        keys = self.identity.keys(torch.where(in_unet, tokens, self.identity.unconditional))

        def image_attention(site: int, query: Tensor, heads: int) -> Tensor:
            # A clip's frames share their keys, so they can be one long row of queries.
            key, value = keys[site]
            return attend(query.reshape(len(tokens), -1, query.shape[-1]), key, value, heads).reshape(query.shape)

        residuals = None
        if self.warper:
            hint = self.warper.hint(batch["keypoints"], batch["maps"], batch["warps"])
            if self.warper.layout.guides:
                hint = hint + self.warper.guidance(batch["guides"], (tokens * in_warper)[:, None])
            context = (tokens * in_warper).repeat_interleave(frames, 0)
            strength = has_warper.repeat_interleave(frames, 0)[..., None]
            residuals = [
                each * strength for each in self.warper(batch["inputs"][:, :4], batch["timesteps"], context, hint)
            ]
        return self.video_unet(batch["inputs"], batch["timesteps"], frames, residuals, image_attention)

    def parts(self, weights: dict[str, Tensor]) -> dict[str, dict[str, Tensor]]:
        """This module's state as a checkpoint's parts. A pretrained U-Net's frozen half is left out."""
        parts = {
            part: {name[len(prefix) + 1 :]: tensor for name, tensor in weights.items() if name.startswith(f"{prefix}.")}
            for part, prefix in PART_PREFIXES.items()
        }
        if not self.trains_whole_unet:
            parts["unet"] = {name: tensor for name, tensor in parts["unet"].items() if name.startswith(DECODER)}
        return parts


@torch.no_grad()
def _start_for_gains(unet: Any, warper: PixelWarper | None) -> None:
    """Deaf to the noise, and open to the guides. Zero convolutions protect a pretrained U-Net, and this one is not."""
    unet.conv_in.weight *= torch.tensor([0] * 4 + [6] + [0.3] * 4)[:, None, None]
    if warper is not None:
        warper.controlnet.conv_in.weight.zero_()
        for layer in warper.controlnet.controlnet_down_blocks:
            layer.reset_parameters()
        for layer in warper.guide_encoder if warper.layout.guides else ():
            if isinstance(layer, nn.Conv2d):
                nn.init.normal_(layer.weight, std=2.8 / layer.in_channels**0.5)


class Objective:
    """Turns clips into what the networks take, with the frozen autoencoder and encoder, and scores their answer."""

    def __init__(
        self, settings: TrainingSettings, autoencoder: ScaledAutoencoder, dinov2: Dinov2, device: torch.device
    ) -> None:
        self.settings, self.autoencoder, self.dinov2, self.device = settings, autoencoder, dinov2.to(device), device
        self.sigmas = timestep_sigmas(settings.architecture.schedule)
        self._features: dict[Hashable, Tensor] = {}

    def loss(self, networks: nn.Module, clips: Mapping[str, Any]) -> Tensor:
        """`clips` is a micro-batch from `Batches`."""
        settings, batch = self.settings, self._batch(clips)
        target, boxes = batch.pop("target"), batch.pop("boxes")
        trails = max_pool2d((batch["maps"].amax(1, keepdim=True) > 0).float(), self.autoencoder.downscale)
        if not settings.reweight:
            boxes, trails = torch.zeros_like(boxes), torch.zeros_like(trails)
        errors = networks(batch).float() - target
        if "gains" in batch:
            costs = gain_costs(errors, batch["gains"][:, 3:], len(batch["kept"]), settings.steadiness)
        else:
            costs = errors.square()
        return reweighted_loss(costs, boxes, trails, settings.loss_weight, settings.outlier_loss)

    @torch.no_grad()
    def _batch(self, clips: Mapping[str, Any]) -> dict[str, Tensor]:
        architecture, autoencoder = self.settings.architecture, self.autoencoder
        batch = {name: each.to(self.device).float() for name, each in clips.items() if torch.is_tensor(each)}
        predicts_change, frames = architecture.predicts == "change", len(batch["truth"]) // len(batch["kept"])
        mask, context = (encode(kind, batch, autoencoder) for kind in inpainting_kinds(predicts_change))
        if "gains" in batch:
            batch["guides"] = guides(
                batch["geometry"], context, mask, encode("shadow", batch, autoencoder), batch["warps"]
            )
            clean = pad(batch["gains"][:, :3], (0, 0, 0, 0, 0, 1))
        else:
            clean = (autoencoder.encode(batch["truth"]) - (context if predicts_change else 0)) * autoencoder.scale
        shape, period = torch.Size((frames, *clean.shape[1:])), 1 if predicts_change else frames
        noise = torch.cat([clip_noise(shape, seed, period) for seed in clips["noise_seed"]]).to(self.device)
        timesteps = torch.tensor(clips["timestep"]).repeat_interleave(frames)
        sigma = self.sigmas[timesteps, None, None, None].to(self.device)
        noisy = (clean + sigma * noise) / (1 + sigma**2).sqrt() * (not clips["is_muted"])
        return {
            **batch,
            "inputs": torch.cat([noisy, mask, context * autoencoder.scale], 1),
            "target": network_target(architecture.schedule, clean, noise, sigma),
            "timesteps": timesteps.to(self.device),
            "boxes": max_pool2d(batch["boxes"], autoencoder.downscale),
            "features": self._frozen_features(batch["reference"], clips["reference_key"]),
            "kept": batch["kept"] > 0,
        }

    def _frozen_features(self, references: Tensor, keys: Sequence[Hashable]) -> Tensor:
        features = {row: self._features[key] for row, key in enumerate(keys) if key in self._features}
        if new := [row for row in range(len(keys)) if row not in features]:
            # On a CPU, a batch's sums depend on its size, and a resumed run has other references to encode.
            parts = references[new].split(1 if self.device.type == "cpu" else len(new))
            layers_left = self.settings.architecture.identity.tuned_layers
            for row, made in zip(new, torch.cat([self.dinov2(part, layers_left) for part in parts])):
                features[row] = made
                if keys[row] is not None and len(self._features) * made.nbytes < _MOST_CACHED_BYTES:
                    self._features[keys[row]] = made.clone()
        return torch.stack([features[row] for row in range(len(keys))])
