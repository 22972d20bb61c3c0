"""Motion layers in the host's U-Net, and the noise schedule that they were trained with."""

from __future__ import annotations

import copy
from pathlib import Path
from typing import Any

from comfy.ldm.modules.attention import SpatialTransformer
from comfy.ldm.modules.diffusionmodules.openaimodel import ResBlock
from torch import Tensor

from ...videoanydoor_core.diffusion.schedules import timestep_sigmas
from ...videoanydoor_core.diffusion.settings import settings_for_motion
from ...videoanydoor_core.errors import InputError
from ...videoanydoor_core.networks.animatediff import read_motion
from ...videoanydoor_core.networks.architecture import NoiseSchedule
from ...videoanydoor_core.networks.checkpoint import Checkpoint
from ...videoanydoor_core.networks.motion_layers import MotionLayer, MotionLayers, Site
from ...videoanydoor_core.networks.weights import load_motion
from .managed import managed, storage_dtype
from .traits import KEY, Block, blocks_of, layout_of, require_layout, set_traits, traits_of, unet_of


def has_evolved_motion(model: Any) -> bool:
    """Whether AnimateDiff-Evolved has patched it."""
    return any("ADE" in keyed for keyed in model.wrappers.values())


def with_motion_file(model: Any, path: Path) -> Any:
    if checkpoint := Checkpoint.open_if_ours(path):
        return with_trained_motion(model, checkpoint)
    module = read_motion(path, layout_of(model), storage_dtype())
    model = with_motion(model, module.layers, path.name)
    set_schedule(model, module.schedule)
    settings = settings_for_motion(module)
    if traits_of(model).name is None or settings.grid:
        set_traits(model, settings=settings)
    return model


def with_trained_motion(model: Any, checkpoint: Checkpoint) -> Any:
    require_layout(model, checkpoint.architecture.unet, checkpoint.path.name)
    model = with_motion(model, load_motion(checkpoint, storage_dtype()), checkpoint.path.name)
    set_schedule(model, checkpoint.architecture.schedule)
    return model


def with_motion(model: Any, layers: MotionLayers, name: str) -> Any:
    if earlier := traits_of(model).motion_name or (has_evolved_motion(model) and "AnimateDiff-Evolved"):
        raise InputError(f"Cannot apply {name}: the model already has motion layers, from {earlier}.")
    blocks, per_level = blocks_of(unet_of(model)), layers.unet_layout.blocks_per_level + 1
    after: dict[tuple[Block, type], MotionLayer] = {}
    for site, layer in layers.sites():
        block = _block_of(site, per_level)
        has_attention = any(isinstance(each, SpatialTransformer) for each in blocks[block])
        after[block, SpatialTransformer if has_attention else ResBlock] = layer

    def move(features: Tensor, kind: type, options: dict[str, Any]) -> Tensor:
        if (layer := after.get((options["block"], kind))) is None:
            return features
        frames = len(features) // len(options["cond_or_uncond"])
        if frames > layers.layout.longest:
            raise InputError(
                f"{name} sees up to {layers.layout.longest} frames at once and was given {frames}. "
                "Use the VideoAnydoor Sampler, or shorter context windows."
            )
        return layer(features, frames)

    def residual_block(
        layer: Any, x: Tensor, embedding: Tensor, _text: Any, options: dict[str, Any], *_: Any
    ) -> Tensor:
        return move(layer(x, embedding), ResBlock, options)

    def transformer(layer: Any, x: Tensor, _embedding: Any, text: Tensor, options: dict[str, Any], *_: Any) -> Tensor:
        x = layer(x, text, options)
        options["transformer_index"] += 1
        return move(x, SpatialTransformer, options)

    model = model.clone()
    model.set_model_forward_timestep_embed_patch((ResBlock, residual_block))
    model.set_model_forward_timestep_embed_patch((SpatialTransformer, transformer))
    model.set_additional_models(f"{KEY}_motion", [managed(layers)])
    set_traits(model, motion_name=name, frames_at_once=layers.layout.window)
    return model


def set_schedule(model: Any, schedule: NoiseSchedule) -> None:
    sampling = copy.deepcopy(model.get_model_object("model_sampling"))

    class Unbuffered(type(sampling)):  # type: ignore[misc]
        """Under dynamic VRAM, ComfyUI 0.33 restores buffers by name onto whichever schedule is in place.

        This one has none that could be carried to the checkpoint's schedule, and accepts none from it.
        """

        def set_sigmas(self, sigmas: Tensor) -> None:
            self.sigmas, self.log_sigmas = sigmas.float(), sigmas.log().float()

        def register_buffer(self, *_: Any, **__: Any) -> None:
            pass

    sampling.__class__ = Unbuffered
    del sampling.sigmas, sampling.log_sigmas
    sampling.set_sigmas(timestep_sigmas(schedule))
    model.add_object_patch("model_sampling", sampling)


def _block_of(site: Site, per_level: int) -> Block:
    if site.side == "mid_block":
        return "middle", 0
    number = site.block * per_level + site.layer
    return ("input", number + 1) if site.side == "down_blocks" else ("output", number)
