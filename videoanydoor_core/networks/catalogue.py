"""The public weight files that the example workflows use. A test keeps the workflows in step with this."""

from __future__ import annotations

from pathlib import PurePosixPath
from typing import NamedTuple


class PublicFile(NamedTuple):
    folder: str  # under ComfyUI's models
    repository: str
    path: str
    also_known_as: tuple[str, ...] = ()  # names that users commonly give it

    @property
    def name(self) -> str:
        """What it arrives as: a browser ignores the name that a link to another site suggests."""
        return PurePosixPath(self.path).name

    @property
    def url(self) -> str:
        return f"https://huggingface.co/{self.repository}/resolve/main/{self.path}"


_WAN = "Comfy-Org/Wan_2.1_ComfyUI_repackaged"
_CLIP_VISION = PublicFile(
    "clip_vision",
    "Comfy-Org/CLIP-ViT-H-14-laion2B-s32B-b79K_repackaged",
    "split_files/clip_vision/CLIP-ViT-H-14-laion2B-s32B-b79K.safetensors",
)
_SD15 = (
    PublicFile("checkpoints", "Comfy-Org/stable-diffusion-v1-5-archive", "v1-5-pruned-emaonly-fp16.safetensors"),
    PublicFile("ipadapter", "h94/IP-Adapter", "models/ip-adapter-plus_sd15.safetensors"),
    _CLIP_VISION,
    PublicFile(
        "controlnet", "comfyanonymous/ControlNet-v1-1_fp16_safetensors", "control_v11f1e_sd15_tile_fp16.safetensors"
    ),
)
WORKFLOW_FILES = {
    "sd15": (*_SD15, PublicFile("animatediff_models", "guoyww/animatediff", "v3_sd15_mm.ckpt")),
    "sd15_few_steps": (
        *_SD15,
        PublicFile(
            "animatediff_models", "ByteDance/AnimateDiff-Lightning", "animatediff_lightning_4step_comfyui.safetensors"
        ),
    ),
    "sdxl": (
        PublicFile("checkpoints", "stabilityai/stable-diffusion-xl-base-1.0", "sd_xl_base_1.0.safetensors"),
        PublicFile("ipadapter", "h94/IP-Adapter", "sdxl_models/ip-adapter-plus_sdxl_vit-h.safetensors"),
        _CLIP_VISION,
        PublicFile(
            "controlnet",
            "xinsir/controlnet-tile-sdxl-1.0",
            "diffusion_pytorch_model.safetensors",
            ("controlnet-tile-sdxl-1.0.safetensors",),
        ),
        PublicFile("animatediff_models", "guoyww/animatediff", "mm_sdxl_v10_beta.ckpt"),
    ),
    "wan_vace": (
        PublicFile("diffusion_models", _WAN, "split_files/diffusion_models/wan2.1_vace_1.3B_fp16.safetensors"),
        PublicFile("text_encoders", _WAN, "split_files/text_encoders/umt5_xxl_fp8_e4m3fn_scaled.safetensors"),
        PublicFile("vae", _WAN, "split_files/vae/wan_2.1_vae.safetensors"),
    ),
}
