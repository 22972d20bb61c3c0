"""AnimateDiff's published motion modules: v2, v3, SDXL, Lightning and AnimateLCM."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor

from ..errors import InputError
from .architecture import SD15, SDXL, MotionLayout, NoiseSchedule, UNetLayout
from .attention import position_code
from .checkpoint import filled, read_weights
from .kinds import family_of, kind_of
from .motion_layers import MotionLayers

_LCM_LONGEST = 64
_V1_LONGEST = 24
_FROM_DIFFUSERS = {
    r"(motion_modules\.\d+)\.": r"\1.temporal_transformer.",
    r"\.attn1\.": ".attention_blocks.0.",
    r"\.attn2\.": ".attention_blocks.1.",
    r"\.norm1\.": ".norms.0.",
    r"\.norm2\.": ".norms.1.",
    r"\.norm3\.": ".ff_norm.",
}


@dataclass(frozen=True)
class MotionModule:
    layers: MotionLayers
    schedule: NoiseSchedule  # the one that it was trained with
    lightning_steps: int  # that it was distilled to; 0 for any other kind
    is_lcm: bool


def read_motion(path: Path, unet: UNetLayout, dtype: torch.dtype = torch.float32) -> MotionModule:
    return motion_from(read_weights(path), path.name, unet, dtype)


def motion_from(weights: dict[str, Tensor], name: str, unet: UNetLayout, dtype: torch.dtype) -> MotionModule:
    if (kind := kind_of(weights)) != "an AnimateDiff motion module":
        raise InputError(f"{name} is not a motion module: it is {kind}.")
    is_sdxl = not any(key.startswith("down_blocks.3.") for key in weights)
    if is_sdxl != (len(unet.channels) == 3):
        raise InputError(
            f"{name} is a motion module for {'SDXL' if is_sdxl else 'SD1.5'}, "
            f"but the model is {family_of(unet.context_width)}."
        )
    lengths = [tensor.shape[1] for key, tensor in weights.items() if key.endswith(".pe")]
    longest = lengths[0] if lengths else _LCM_LONGEST
    if longest == _V1_LONGEST:
        raise InputError(f"{name} is an AnimateDiff v1 module, which needs other norms in the U-Net. Use v2 or v3.")
    in_middle = any(key.startswith("mid_block.") for key in weights)
    layout = MotionLayout(in_middle=in_middle, longest=longest, norm_spans_frames=is_sdxl)
    layers = filled(lambda: MotionLayers(unet, layout), _completed(weights, longest), name, dtype)
    # Lightning's weights have v2's names and shapes; only the file's name tells them apart.
    distilled = re.search(r"lightning_(\d)step", name.lower())
    return MotionModule(
        layers, (SDXL if is_sdxl else SD15).schedule, int(distilled[1]) if distilled else 0, not lengths
    )


def _completed(weights: dict[str, Tensor], longest: int) -> dict[str, Tensor]:
    """With the authors' names, and the position codes that some files leave out."""
    if not any("temporal_transformer" in key for key in weights):
        weights = {key: tensor for key, tensor in weights.items() if not key.endswith("pos_embed.pe")}
        for pattern, replacement in _FROM_DIFFUSERS.items():
            weights = {re.sub(pattern, replacement, key): tensor for key, tensor in weights.items()}
    codes = {
        key.replace("to_q.weight", "pos_encoder.pe"): position_code(longest, len(tensor))[None]
        for key, tensor in weights.items()
        if key.endswith("to_q.weight")
    }
    return codes | weights
