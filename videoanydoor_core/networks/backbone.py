"""Stable Diffusion's U-Net and VAE from a diffusers folder, for the trainer and the command line."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import torch

from ..errors import InputError
from .architecture import Architecture
from .autoencoder import DiffusersAutoencoder, ScaledAutoencoder, compact_autoencoder
from .checkpoint import filled, read_weights
from .unet import build_unet


def load_backbone(
    architecture: Architecture, folder: Path | None, device: torch.device, dtype: torch.dtype = torch.float32
) -> tuple[Any | None, ScaledAutoencoder]:
    """The pretrained U-Net, or None for the compact family, which has none; and the autoencoder."""
    if architecture.family == "compact":
        return None, compact_autoencoder(architecture)
    if folder is None:
        raise InputError(f"{architecture.family} weights need --base: the inpainting model's diffusers folder.")
    from diffusers import AutoencoderKL

    unet_file, vae_file = (_weights_file(folder / part) for part in ("unet", "vae"))
    unet = filled(lambda: build_unet(architecture.unet), read_weights(unet_file), str(unet_file), dtype)
    variant = "fp16" if ".fp16." in vae_file.name else None
    vae = AutoencoderKL.from_pretrained(vae_file.parent, variant=variant, use_safetensors=True, local_files_only=True)
    return unet, DiffusersAutoencoder(vae.to(device))


def _weights_file(folder: Path) -> Path:
    files = sorted(folder.glob("diffusion_pytorch_model*.safetensors"), key=lambda file: len(file.name))
    if not files:
        raise InputError(f"{folder} holds no diffusion_pytorch_model.safetensors.")
    return files[0]
