"""The pixel warper: key points on the reference and their trajectories, fused, into a ControlNet (equation 1)."""

from __future__ import annotations

import math
from itertools import pairwise

import torch
from diffusers import ControlNetModel
from einops import rearrange
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d, grid_sample

from .architecture import LATENT_CHANNELS, UNetLayout, WarperLayout
from .attention import Attention, position_code, zeroed
from .unet import encoder_arguments

GUIDE_PLANES = 32  # from diffusion/guides.py
_LOOKUP_PLANES = 3
_FEATURES = 24


def _encoder(in_channels: int, channels: tuple[int, ...]) -> nn.Sequential:
    layers: list[nn.Module] = []
    for before, after in pairwise((in_channels, *channels)):
        layers += [nn.Conv2d(before, after, 4, stride=2, padding=1), nn.SiLU()]
    return nn.Sequential(*layers, nn.Conv2d(channels[-1], channels[-1], 3, padding=1))


class _CrossAttention(nn.Module):
    """One feature map looks things up in another."""

    def __init__(self, width: int, layout: WarperLayout) -> None:
        super().__init__()
        self.key_pooling = layout.key_pooling
        self.norm, self.context_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        self.attention = Attention(width, layout.heads)

    def forward(self, features: Tensor, context: Tensor) -> Tensor:
        _, channels, height, width = context.shape
        rows, columns = position_code(height, channels // 2), position_code(width, channels // 2)
        where = torch.cat([rows[:, None].expand(-1, width, -1), columns.expand(height, -1, -1)], -1).movedim(-1, 0)
        keys = rearrange(avg_pool2d(context + where.to(context), self.key_pooling), "b c h w -> b (h w) c")
        found = self.attention(self.norm(rearrange(features, "b c h w -> b (h w) c")), self.context_norm(keys))
        return features + rearrange(found, "b (h w) c -> b c h w", h=height)


class PixelWarper(nn.Module):
    def __init__(self, layout: WarperLayout, unet: UNetLayout) -> None:
        super().__init__()
        self.layout, self.unet_layout = layout, unet
        width = layout.channels[-1]
        self.content_encoder, self.motion_encoder = _encoder(3, layout.channels), _encoder(3, layout.channels)
        self.content_attention, self.motion_attention = _CrossAttention(width, layout), _CrossAttention(width, layout)
        self.warp_encoder = _encoder(4, layout.channels) if layout.literal_warp else None
        self.zero_conv = zeroed(nn.Conv2d(width, unet.channels[0], 3, padding=1))
        if layout.guides:
            self.features = nn.Linear(unet.context_width, _FEATURES)
            self.guide_encoder = nn.Sequential(
                nn.Conv2d(GUIDE_PLANES - _LOOKUP_PLANES + _FEATURES, 2 * unet.channels[0], 1),
                nn.SiLU(),
                nn.Conv2d(2 * unet.channels[0], unet.channels[0], 1),
            )
        self.controlnet = ControlNetModel(in_channels=LATENT_CHANNELS, **encoder_arguments(unet))
        self.controlnet.controlnet_cond_embedding = nn.Identity()  # `hint` does its work, once for all steps

    def hint(self, keypoint_references: Tensor, trajectory_maps: Tensor, warps: Tensor | None) -> Tensor:
        """[clips x frames, C, h, w], from a reference for each clip, and a map and an RGBA warp for each frame."""
        motion = self.motion_encoder(trajectory_maps)
        content = self.content_encoder(keypoint_references)
        content = content.repeat_interleave(len(motion) // len(content), dim=0)
        fused = self.motion_attention(motion, content) + self.content_attention(content, motion)
        return self.zero_conv(fused if self.warp_encoder is None else fused + self.warp_encoder(warps))

    def guidance(self, guides: Tensor, tokens: Tensor | None) -> Tensor:
        """More of the hint, from `guides` [clips x frames, C, h, w] and ID `tokens` [clips, references, 1 + N, C].

        The patch tokens are carried along the warp, so each place is told what part of the object lies there.
        """
        lookup, mirror, planes = guides.split([2, 1, guides.shape[1] - _LOOKUP_PLANES], 1)
        carried = guides.new_zeros(len(guides), _FEATURES, *guides.shape[2:])
        if tokens is not None:
            side = math.isqrt(tokens.shape[2] - 1)
            patches = rearrange(self.features(tokens[:, :, 1:]), "b r (h w) c -> b c h (r w)", h=side)
            patches = patches.repeat_interleave(len(guides) // len(patches), 0).float()
            carried = grid_sample(patches, lookup.movedim(1, -1).float(), padding_mode="border", align_corners=False)
            # Some features change sign in a mirror, as a normal's sideways part does.
            odd, even = (carried.to(guides) * guides[:, -2:-1]).split([_FEATURES // 4, 3 * _FEATURES // 4], 1)
            carried = torch.cat([odd * mirror, even], 1)
        return self.guide_encoder(torch.cat([planes, carried], 1))

    def forward(self, noisy: Tensor, timesteps: Tensor, tokens: Tensor, hint: Tensor) -> list[Tensor]:
        """Residuals for the U-Net's skip connections, shallow to deep, then for its middle."""
        skips, middle = self.controlnet(noisy, timesteps, tokens, hint, return_dict=False)
        return [*skips, middle]
