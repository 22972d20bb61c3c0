"""Our checkpoints' U-Net weights as the host's MODEL: whole for the compact family, else a decoder for the user's."""

from __future__ import annotations

from typing import Any

import comfy.latent_formats
import comfy.model_base
import comfy.model_management
import comfy.model_patcher
import comfy.model_sampling
import comfy.supported_models_base
import comfy.utils
import torch
from torch import Tensor, nn

from ...videoanydoor_core.diffusion.settings import settings_for
from ...videoanydoor_core.diffusion.unet_refiner import crop_spec_for, light_estimator, scope_for
from ...videoanydoor_core.errors import InputError
from ...videoanydoor_core.networks.architecture import INPAINTING_CHANNELS, LATENT_CHANNELS, UNetLayout
from ...videoanydoor_core.networks.autoencoder import ScaledAutoencoder, compact_autoencoder
from ...videoanydoor_core.networks.checkpoint import Checkpoint, require_fit
from .motion import set_schedule, with_trained_motion
from .traits import name_of, require_layout, set_traits, traits_of, unet_of


class LightLatents(comfy.latent_formats.LatentFormat):
    def __init__(self, autoencoder: ScaledAutoencoder) -> None:
        self.scale_factor, self.spacial_downscale_ratio = autoencoder.scale, autoencoder.downscale
        self.latent_rgb_factors = (torch.eye(LATENT_CHANNELS, 3) / max(autoencoder.scale, 2)).tolist()


class _SampleSampling(comfy.model_sampling.ModelSamplingDiscrete, comfy.model_sampling.X0):
    """The host has this kind of prediction, but no model type for it."""


class _CompactConfig(comfy.supported_models_base.BASE):
    unet_extra_config: dict[str, Any] = {}
    memory_usage_factor = 0.2


def host_unet_config(layout: UNetLayout, in_channels: int = INPAINTING_CHANNELS) -> dict[str, Any]:
    per_level, depths = layout.blocks_per_level, layout.transformer_depth
    has_one_head_count = len(set(layout.heads)) == 1
    return {
        "image_size": 32,
        "in_channels": in_channels,
        "out_channels": LATENT_CHANNELS,
        "model_channels": layout.channels[0],
        "channel_mult": [width // layout.channels[0] for width in layout.channels],
        "num_res_blocks": [per_level] * len(layout.channels),
        "transformer_depth": [depth for depth in depths for _ in range(per_level)],
        "transformer_depth_output": [depth for depth in depths for _ in range(per_level + 1)],
        "transformer_depth_middle": max(depths[-1], 1),
        "context_dim": layout.context_width,
        "use_spatial_transformer": True,
        "use_linear_in_transformer": layout.linear_projection,
        "legacy": False,
        "num_heads": layout.heads[0] if has_one_head_count else -1,
        "num_head_channels": -1 if has_one_head_count else layout.channels[0] // layout.heads[0],
    }


def with_host_names(weights: dict[str, Tensor], unet_config: dict[str, Any]) -> dict[str, Tensor]:
    names = comfy.utils.unet_to_diffusers(unet_config)
    return {names.get(name, name): tensor for name, tensor in weights.items()}


def compact_model(checkpoint: Checkpoint, motion_layers: bool = True) -> Any:
    layout, name = checkpoint.architecture, checkpoint.path.name
    if layout.family != "compact":
        raise InputError(f"{name} holds {layout.family} weights, not a compact model. Use Apply Trained U-Net.")
    management, config = comfy.model_management, _CompactConfig(host_unet_config(layout.unet))
    config.latent_format = LightLatents(compact_autoencoder(layout))
    device = management.get_torch_device()
    # Not bfloat16: the change of light is too small for its eight bits.
    config.set_inference_dtype(torch.float16 if management.should_use_fp16(device) else torch.float32, None)
    kinds = comfy.model_base.ModelType
    host = comfy.model_base.BaseModel(
        config, kinds.EPS if layout.schedule.prediction == "epsilon" else kinds.V_PREDICTION
    )
    if layout.schedule.prediction == "sample":
        host.model_sampling = _SampleSampling(config)
    host.set_inpaint()
    weights = {key: tensor.to(host.get_dtype()) for key, tensor in checkpoint.weights("unet").items()}
    # Checked by loading: under dynamic VRAM the host's layers have no weights to compare with until then.
    report = host.diffusion_model.load_state_dict(with_host_names(weights, config.unet_config), strict=False)
    if faults := report.missing_keys + report.unexpected_keys:
        raise InputError(f"{name} does not fit the network that it is for: {faults[0]}.")
    for layer in host.diffusion_model.modules():
        if isinstance(layer, nn.GroupNorm):
            layer.num_groups = layout.unet.norm_groups  # the host's U-Net has no setting for this
    model = comfy.model_patcher.ModelPatcher(host, device, management.unet_offload_device())
    _adopt(model, checkpoint)
    return with_trained_motion(model, checkpoint) if motion_layers and layout.motion else model


def with_trained_decoder(model: Any, checkpoint: Checkpoint) -> Any:
    name = checkpoint.path.name
    require_layout(model, checkpoint.architecture.unet, name)
    if unet_of(model).in_channels != INPAINTING_CHANNELS:
        raise InputError(f"{name} was trained on an inpainting model, but this {name_of(model)} model is not one.")
    weights = with_host_names(checkpoint.weights("unet"), model.model.model_config.unet_config)
    expected = {
        key: tensor for key, tensor in unet_of(model).state_dict().items() if key.startswith(("out.", "output_"))
    }
    require_fit(expected, weights, name)
    model = model.clone()
    for key in model.add_patches({f"diffusion_model.{key}": ("set", (tensor,)) for key, tensor in weights.items()}):
        model.patches[key].insert(0, model.patches[key].pop())  # beneath any LoRA, which it would otherwise wipe out
    _adopt(model, checkpoint)
    return model


def _adopt(model: Any, checkpoint: Checkpoint) -> None:
    layout, earlier = checkpoint.architecture, traits_of(model).settings
    set_schedule(model, layout.schedule)
    set_traits(
        model,
        name=checkpoint.path.name,
        crop_spec=crop_spec_for(layout),
        scope=scope_for(layout),
        predicts_change=layout.predicts == "change",
        estimate_light=light_estimator(checkpoint),
        settings=earlier if earlier.grid else settings_for(layout),  # distilled motion layers keep their timesteps
    )
