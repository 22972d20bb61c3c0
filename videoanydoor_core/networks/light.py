"""The compact model's first stage: the scene's light, from statistics of the whole frame.

The U-Net sees only a crop, which is too little to tell a warm light from a warm wall.
"""

from __future__ import annotations

import math

import numpy as np
import torch
from torch import Tensor, nn

from ..imaging.statistics import STATISTICS_SHAPE
from .attention import zeroed

_WIDTH = 128
_MEMBERS = 4
_OUTPUTS = [3, 3, 1, 1, 1, 1]


class LightNetwork(nn.Module):
    """A few small networks whose mean is steadier than any one of them."""

    def __init__(self) -> None:
        super().__init__()
        self.members = nn.ModuleList(
            nn.Sequential(
                nn.Linear(2 * math.prod(STATISTICS_SHAPE), _WIDTH),
                nn.SiLU(),
                nn.Linear(_WIDTH, _WIDTH),
                nn.SiLU(),
                zeroed(nn.Linear(_WIDTH, sum(_OUTPUTS))),
            )
            for _ in range(_MEMBERS)
        )

    def forward(self, statistics: Tensor) -> Tensor:
        """Colour matrices [members, B, 3, 4] from statistics [B, *STATISTICS_SHAPE]."""
        logs = (statistics + 0.03).clamp_min(0.005).log()
        tints = logs - logs[..., :3].mean(-1, keepdim=True)
        features = torch.cat([statistics.flatten(1) * 4 - 2, tints.flatten(1) * 2], 1)
        outputs = torch.stack([member(features) for member in self.members])
        own_gain, own_lift, fading, of_level, of_tint, of_black = outputs.split(_OUTPUTS, -1)
        # Mostly it says how far to trust the scene's own white and black, which carries over to scenes it never saw.
        black, white = statistics[:, 0, 0, :3], statistics[:, 0, -1, :3].clamp_min(0.05).log()
        level = white.amax(-1, keepdim=True)
        log_gain, lift = own_gain / 4 + of_level * level + of_tint * (white - level), own_lift / 8 + of_black * black
        identity = torch.eye(3, device=statistics.device)
        mixing = identity + fading[..., None] * (1 / 3 - identity)
        return torch.cat([log_gain.clamp(-3, 1).exp()[..., None] * mixing, lift[..., None]], -1)

    @torch.no_grad()
    def estimate(self, statistics: np.ndarray) -> np.ndarray:
        """A `LightEstimator`."""
        weight = next(self.parameters())
        return self(torch.from_numpy(statistics).to(weight)).mean(0).cpu().numpy()
