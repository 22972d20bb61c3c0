"""Between pictures [B, 3, H, W] from 0 to 1 and latents [B, 4, h, w]."""

from __future__ import annotations

from typing import Any, Protocol

import torch
from torch import Tensor
from torch.nn.functional import avg_pool2d, interpolate


class Autoencoder(Protocol):
    downscale: int  # picture pixels along each side of a latent pixel

    def encode(self, pictures: Tensor) -> Tensor: ...

    def decode(self, latents: Tensor) -> Tensor: ...


class ScaledAutoencoder(Autoencoder, Protocol):
    scale: float  # its U-Net sees latents multiplied by this. In ComfyUI the MODEL knows it instead.


class LightAutoencoder:
    """The compact model's autoencoder: each downscale's mean colour, and its contrast as a cue for the U-Net.

    It has no weights and shifts no colour. Fine detail comes back from the warp, in the composite.
    """

    downscale = 4
    scale = 4.0

    def encode(self, pictures: Tensor) -> Tensor:
        grey = pictures.mean(1, keepdim=True)
        variance = avg_pool2d(grey**2, self.downscale) - avg_pool2d(grey, self.downscale) ** 2
        return torch.cat([avg_pool2d(pictures, self.downscale) * 2 - 1, (variance + 1e-4).sqrt() * 2], 1)

    def decode(self, latents: Tensor) -> Tensor:
        means = (latents[:, :3] + 1) / 2
        smooth = interpolate(means, scale_factor=self.downscale, mode="bilinear")
        # Give each downscale its mean back, which is what the composite reads.
        return smooth + interpolate(means - avg_pool2d(smooth, self.downscale), scale_factor=self.downscale)


class DiffusersAutoencoder:
    """Stable Diffusion's VAE."""

    downscale = 8

    def __init__(self, vae: Any) -> None:
        self.vae, self.scale = vae.requires_grad_(False), vae.config.scaling_factor

    def encode(self, pictures: Tensor) -> Tensor:
        return self.vae.encode(pictures.to(self.vae.device) * 2 - 1).latent_dist.mode().to(pictures.device)

    def decode(self, latents: Tensor) -> Tensor:
        return (self.vae.decode(latents.to(self.vae.device)).sample.to(latents.device) + 1) / 2
