"""Our autoencoder as the host's VAE, and the host's VAE as our autoencoder."""

from __future__ import annotations

from typing import Any

from torch import Tensor

from ...videoanydoor_core.errors import InputError
from ...videoanydoor_core.networks.architecture import LATENT_CHANNELS, Architecture
from ...videoanydoor_core.networks.autoencoder import Autoencoder, compact_autoencoder


class LightVae:
    """The part of the host's VAE that its nodes use. With no weights, there is nothing to load or to tile."""

    latent_channels, latent_dim, output_channels = LATENT_CHANNELS, 2, 3

    def __init__(self, architecture: Architecture) -> None:
        self.autoencoder = compact_autoencoder(architecture)
        self.downscale_ratio = self.upscale_ratio = self.autoencoder.downscale

    def encode(self, pixels: Tensor, **_tiling: Any) -> Tensor:
        return self.autoencoder.encode(pixels[..., :3].float().movedim(-1, 1))

    def decode(self, latents: Tensor, **_tiling: Any) -> Tensor:
        return self.autoencoder.decode(latents.float()).clamp(0, 1).movedim(1, -1)

    def spacial_compression_encode(self) -> int:
        return self.autoencoder.downscale

    def temporal_compression_decode(self) -> None:
        return None

    encode_tiled, decode_tiled, spacial_compression_decode = encode, decode, spacial_compression_encode


class HostAutoencoder:
    def __init__(self, vae: Any) -> None:
        self.vae, self.downscale = vae, vae.spacial_compression_encode()

    def encode(self, pictures: Tensor) -> Tensor:
        return self.vae.encode(pictures.movedim(1, -1))

    def decode(self, latents: Tensor) -> Tensor:
        return self.vae.decode(latents).movedim(-1, 1)


def autoencoder_of(vae: Any) -> Autoencoder:
    if isinstance(vae, LightVae):
        return vae.autoencoder
    if (vae.latent_channels, vae.latent_dim) != (LATENT_CHANNELS, 2):
        raise InputError(
            "`vae` is not SD1.5's, SDXL's or the compact model's. For a video model, use Guide Video Model."
        )
    return HostAutoencoder(vae)
