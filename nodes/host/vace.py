"""Wan VACE on one segment, through the host's own conditioning node and sampler."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import comfy.model_base
import comfy.sample
import comfy.samplers
import latent_preview
import torch
from torch import Tensor

from ...videoanydoor_core.diffusion.settings import WAN, WAN_FEW_STEPS, WAN_FEW_STEPS_SHIFT
from ...videoanydoor_core.diffusion.video_model import CropClip
from ...videoanydoor_core.errors import InputError
from .anchoring import with_anchor
from .controls import Conditioning

_LATENT_CHANNELS = 16


def is_vace(model: Any) -> bool:
    return isinstance(model.model, comfy.model_base.WAN21_Vace)


@dataclass(frozen=True)
class Vace:
    model: Any
    vae: Any
    positive: Conditioning
    negative: Conditioning | None
    few_steps: bool

    def __post_init__(self) -> None:
        if (self.vae.latent_channels, self.vae.latent_dim) != (_LATENT_CHANNELS, 3):
            raise InputError("`model` is Wan VACE, but `vae` is not Wan 2.1's. Load wan_2.1_vae.safetensors.")
        width = self.model.model.diffusion_model.text_dim
        for name, conditioning in (("positive", self.positive), ("negative", self.negative or [])):
            if any(text.shape[-1] != width for text, _ in conditioning):
                raise InputError(f"`{name}` was not encoded for Wan. Load its text encoder with the type `wan`.")

    def __call__(self, clip: CropClip, reference: Tensor, seed: int) -> Tensor:
        from comfy_extras.nodes_wan import WanVaceToVideo

        settings, (length, height, width) = WAN_FEW_STEPS if self.few_steps else WAN, clip.repaint.shape
        negative = self.negative or [(torch.zeros_like(text), options) for text, options in self.positive]
        control = clip.control_video(), clip.repaint, reference[None]
        conditioned = WanVaceToVideo.execute(self.positive, negative, self.vae, width, height, length, 1, 1.0, *control)
        positive, negative, latent, reference_frames = conditioned.result
        del control
        model, empty = with_anchor(self.model, self.vae, clip, settings.hold_noise), latent["samples"]
        if self.few_steps:  # the distillation's own timesteps, whatever shift the MODEL has
            times = torch.linspace(1, 0, settings.steps + 1)
            sigmas = WAN_FEW_STEPS_SHIFT * times / (1 + (WAN_FEW_STEPS_SHIFT - 1) * times)
        else:
            sampling = model.get_model_object("model_sampling")
            sigmas = comfy.samplers.calculate_sigmas(sampling, settings.scheduler, settings.steps)
        noise, sampler = comfy.sample.prepare_noise(empty, seed), comfy.samplers.sampler_object(settings.sampler)
        report = latent_preview.prepare_callback(model, settings.steps)
        samples = comfy.sample.sample_custom(
            model, noise, settings.cfg, sampler, sigmas, positive, negative, empty, None, report, True, seed
        )
        return self.vae.decode(samples[:, :, reference_frames:])[0].float().cpu()
