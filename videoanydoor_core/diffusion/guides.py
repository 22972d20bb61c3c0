"""All that a pixel warper is told of the draft, as planes at the latent's size."""

from __future__ import annotations

import torch
from torch import Tensor

from ..networks.autoencoder import log_light
from .latents import at_latent_size


def guides(geometry: Tensor, draft: Tensor, alpha: Tensor, shadow: Tensor, warps: Tensor) -> Tensor:
    """[B, 32, h, w], from render/guides.py's `geometry`, unscaled latents and the literal `warps`.

    Most are confined to the object or to its shadow, so that a gain is close to linear in them. Left to find such
    products by itself, a small network learns nothing for thousands of examples.
    """
    lookup, place = geometry.split([3, 11], 1)
    across, down, _, _, rise, sun_across, _, _, has_sun, _, _ = place.split(1, 1)
    light, warped, lost = draft[:, :3], at_latent_size(warps, alpha.shape[2:]), 2 * (1 - shadow)
    inside, level = (2 * alpha - 0.7).clamp(0, 1), light.mean(1, keepdim=True)
    own_level = _mean(level, inside)
    on_object = (
        place,
        across * sun_across,
        log_light(warped[:, :3] / warped[:, 3:].clamp(min=0.05)) - light,  # what the draft did to the picture
        _mean(light, 1 - alpha) - own_level,
        level - own_level,
        own_level / 2,
    )
    on_ground = lost * torch.cat([has_sun, rise, down], 1)
    return torch.cat([lookup, *(2 * inside * each for each in on_object), on_ground, 0.3 * draft, alpha, lost], 1)


def _mean(planes: Tensor, weights: Tensor) -> Tensor:
    return (planes * weights).sum((2, 3), keepdim=True) / (weights.sum((2, 3), keepdim=True) + 1e-3)
