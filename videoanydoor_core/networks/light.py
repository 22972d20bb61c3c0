"""The light estimator's weights as a torch module, for training and for checkpoints."""

from __future__ import annotations

import math

import torch
from torch import Tensor, nn

from ..imaging.statistics import STATISTICS_SHAPE
from .attention import zeroed
from .light_estimator import MEMBERS, OUTPUTS, TrainedLight, colour_matrices

_WIDTH = 128


class LightNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        # The layers' names are those in released checkpoints.
        self.members = nn.ModuleList(
            nn.ModuleDict(
                {
                    "0": nn.Linear(2 * math.prod(STATISTICS_SHAPE), _WIDTH),
                    "2": nn.Linear(_WIDTH, _WIDTH),
                    "4": zeroed(nn.Linear(_WIDTH, OUTPUTS)),
                }
            )
            for _ in range(MEMBERS)
        )

    def forward(self, statistics: Tensor) -> Tensor:
        """Colour matrices [members, B, 3, 4] from statistics [B, *STATISTICS_SHAPE]."""
        return colour_matrices(dict(self.named_parameters()), statistics, torch)

    @property
    def estimate(self) -> TrainedLight:
        return TrainedLight({name: tensor.cpu().numpy() for name, tensor in self.state_dict().items()})
