"""Between pictures [B, 3, H, W] from 0 to 1 and latents [B, 4, h, w]."""

from __future__ import annotations

from typing import Any, Protocol

import torch
from kornia.color import linear_rgb_to_rgb, rgb_to_linear_rgb
from torch import Tensor
from torch.nn.functional import avg_pool2d, interpolate

from ..imaging.transfer import LOG_FLOOR
from .architecture import Architecture

_FRAMES_AT_ONCE = 4
_MIDDLE = 2.0  # brings the logarithm of middle grey to about 0


class Autoencoder(Protocol):
    downscale: int  # picture pixels along each side of a latent pixel

    def encode(self, pictures: Tensor) -> Tensor: ...

    def decode(self, latents: Tensor) -> Tensor: ...


class ScaledAutoencoder(Autoencoder, Protocol):
    scale: float  # its U-Net sees latents multiplied by this. In ComfyUI the MODEL knows it instead.


class LogAutoencoder:
    """The compact model's: each cell's light as a logarithm, so that a change is a gain, and its contrast as a cue.

    It has no weights and shifts no colour. Fine detail comes back from the warp, in the composite.
    """

    downscale = 2
    scale = 1.0

    def encode(self, pictures: Tensor) -> Tensor:
        means, contrast = _cells(pictures, self.downscale)
        return torch.cat([log_light(means), 2 * contrast], 1)

    def decode(self, latents: Tensor) -> Tensor:
        light = ((latents[:, :3] - _MIDDLE).clamp(max=3).exp() - LOG_FLOOR).clamp(min=0)
        return interpolate(linear_rgb_to_rgb(light), scale_factor=self.downscale)


class LightAutoencoder:
    """That of version-1 compact weights, with each cell's mean encoded colour."""

    downscale = 4
    scale = 4.0

    def encode(self, pictures: Tensor) -> Tensor:
        means, contrast = _cells(pictures, self.downscale)
        return torch.cat([means * 2 - 1, contrast], 1)

    def decode(self, latents: Tensor) -> Tensor:
        means = (latents[:, :3] + 1) / 2
        smooth = interpolate(means, scale_factor=self.downscale, mode="bilinear")
        # Give each cell its mean back, which is what the composite reads.
        return smooth + interpolate(means - avg_pool2d(smooth, self.downscale), scale_factor=self.downscale)


def log_light(encoded: Tensor) -> Tensor:
    return (rgb_to_linear_rgb(encoded.clamp(min=0)) + LOG_FLOOR).log() + _MIDDLE


def _cells(pictures: Tensor, side: int) -> tuple[Tensor, Tensor]:
    grey = pictures.mean(1, keepdim=True)
    variance = avg_pool2d(grey**2, side) - avg_pool2d(grey, side) ** 2
    return avg_pool2d(pictures, side), (variance + 1e-4).sqrt() * 2


def compact_autoencoder(architecture: Architecture) -> ScaledAutoencoder:
    return LogAutoencoder() if architecture.paints == "gains" else LightAutoencoder()


class DiffusersAutoencoder:
    """Stable Diffusion's VAE."""

    downscale = 8

    def __init__(self, vae: Any) -> None:
        self.vae, self.scale = vae.requires_grad_(False), vae.config.scaling_factor

    def encode(self, pictures: Tensor) -> Tensor:
        parts = (self.vae.encode(few.to(self.vae.device) * 2 - 1) for few in pictures.split(_FRAMES_AT_ONCE))
        return torch.cat([part.latent_dist.mode() for part in parts]).to(pictures.device)

    def decode(self, latents: Tensor) -> Tensor:
        return (self.vae.decode(latents.to(self.vae.device)).sample.to(latents.device) + 1) / 2
