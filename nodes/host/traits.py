"""What we know of a MODEL: what our nodes have put on it, and what its own U-Net shows."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any

import comfy.model_sampling
from comfy.ldm.modules.attention import SpatialTransformer
from comfy.ldm.modules.diffusionmodules.openaimodel import UNetModel

from ...videoanydoor_core.analysis.light import LightEstimator, bundled_light
from ...videoanydoor_core.diffusion.settings import PUBLIC, SamplerSettings
from ...videoanydoor_core.errors import InputError
from ...videoanydoor_core.networks.architecture import UNetLayout
from ...videoanydoor_core.networks.kinds import family_of
from ...videoanydoor_core.render.crop import CropSpec
from ...videoanydoor_core.scene.settings import PaintScope

KEY = "videoanydoor"
Block = tuple[str, int]  # as the host names them, such as ("input", 4)
VIDEO_MODEL_SIZE = 624  # the area of Wan's 832x480


@dataclass(frozen=True)
class Traits:
    name: str | None = None  # of our weights in its U-Net
    crop_spec: CropSpec | None = None
    scope: PaintScope = field(default_factory=PaintScope)
    predicts_change: bool = False
    estimate_light: LightEstimator = bundled_light
    settings: SamplerSettings = PUBLIC
    motion_name: str | None = None
    frames_at_once: int = 16


def traits_of(model: Any) -> Traits:
    return model.get_attachment(KEY) or Traits()


def set_traits(model: Any, **changes: Any) -> None:
    model.set_attachments(KEY, replace(traits_of(model), **changes))


def crop_spec_of(model: Any) -> CropSpec:
    if crop_spec := traits_of(model).crop_spec:
        return crop_spec
    latent_format = model.get_model_object("latent_format")
    if latent_format.latent_dimensions == 3:
        return CropSpec(VIDEO_MODEL_SIZE, multiple=32, frame_step=latent_format.temporal_downscale_ratio)
    return CropSpec(1024 if model.model.adm_channels else 512)


def unet_of(model: Any) -> Any:
    unet = model.model.diffusion_model
    unet = getattr(unet, "_orig_mod", unet)  # while it runs, the compile node has it wrapped
    if not isinstance(unet, UNetModel):
        raise InputError(
            f"`model` is {type(model.model.model_config).__name__}, and this node needs SD1.5, SDXL or the compact "
            "model. Insert takes Wan VACE too. For other video models, use Guide Video Model with the stock sampler."
        )
    return unet


def name_of(model: Any) -> str:
    return traits_of(model).name or family_of(layout_of(model).context_width)


def layout_of(model: Any) -> UNetLayout:
    unet, config = unet_of(model), model.model.model_config.unet_config
    channels = tuple(config["model_channels"] * multiple for multiple in config["channel_mult"])
    per_level = unet.num_res_blocks[0]
    return UNetLayout(
        channels=channels,
        blocks_per_level=per_level,
        transformer_depth=tuple(config["transformer_depth"][::per_level]),
        heads=tuple(unet.num_heads if unet.num_heads > 0 else width // unet.num_head_channels for width in channels),
        context_width=config["context_dim"],
        norm_groups=unet.out[0].num_groups,
    )


def blocks_of(unet: Any) -> dict[Block, Any]:
    """In running order."""
    groups = {"input": unet.input_blocks, "middle": [unet.middle_block], "output": unet.output_blocks}
    return {(side, number): block for side, blocks in groups.items() for number, block in enumerate(blocks)}


def cross_attentions(unet: Any) -> dict[tuple[str, int, int], int]:
    """The width of each, by its place as the host's patches name it, in running order."""
    return {
        (*place, index): layer.in_channels
        for place, block in blocks_of(unet).items()
        for layer in block
        if isinstance(layer, SpatialTransformer)
        for index in range(len(layer.transformer_blocks))
    }


def require_layout(model: Any, theirs: UNetLayout, name: str) -> None:
    ours = layout_of(model)
    if any(getattr(ours, size) != getattr(theirs, size) for size in ("channels", "blocks_per_level", "context_width")):
        raise mismatch(model, name, theirs.context_width)


def mismatch(model: Any, name: str, context_width: int) -> InputError:
    is_same_family = context_width == layout_of(model).context_width
    made_for = "a U-Net of other sizes" if is_same_family else family_of(context_width)
    return InputError(f"{name} is for {made_for}, but the model is {name_of(model)}.")


def is_flow_model(model: Any) -> bool:
    """Its sigmas are noise levels already."""
    return isinstance(model.get_model_object("model_sampling"), comfy.model_sampling.CONST)
