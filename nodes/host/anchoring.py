"""Our anchor as a MODEL patch, for the host's stock samplers."""

from __future__ import annotations

from typing import Any

from torch import Tensor

from ...videoanydoor_core.diffusion.schedules import sigma_of
from ...videoanydoor_core.diffusion.video_model import CropClip, after_leading_frames, latent_anchor
from ...videoanydoor_core.errors import InputError
from .traits import is_flow_model


def with_anchor(model: Any, vae: Any, clip: CropClip, hold_noise: float) -> Any:
    target = model.get_model_object("latent_format").process_in(vae.encode(clip.draft).float())
    anchor = latent_anchor(clip, target, hold_noise if is_flow_model(model) else sigma_of(hold_noise))

    def hold(step: dict[str, Any]) -> Tensor:
        denoised = step["denoised"]
        fitted = anchor
        if denoised.ndim == target.ndim == 5 and denoised.shape[2] == target.shape[2] + 1:
            fitted = after_leading_frames(anchor, 1)
        batch_axes = int(target.ndim == 5)
        if denoised.shape[batch_axes:] != fitted.target.shape[batch_axes:]:
            raise InputError(
                f"The latent being sampled is {list(denoised.shape)}, but the window's is {list(target.shape)}. "
                "Take width, height and length from Guide Video Model."
            )
        return fitted.to(denoised.device)(denoised, step["sigma"])

    model = model.clone()
    model.set_model_sampler_post_cfg_function(hold)
    return model
