"""The light estimator's arithmetic, written once for NumPy and torch, so that a draft runs it without torch.

It is an ensemble of small multilayer perceptrons, which read statistics of the whole frame. A U-Net sees only a crop,
which is too little to tell a warm light from a warm wall.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
from safetensors import safe_open

MEMBERS = 4
OUTPUTS = 10
_PART = "light."

Array = Any  # of the module `xp`


def colour_matrices(weights: Mapping[str, Array], statistics: Array, xp: ModuleType = np) -> Array:
    """[MEMBERS, B, 3, 4] from statistics [B, *STATISTICS_SHAPE]. `xp` is numpy or torch."""
    logs = xp.log((statistics + 0.03).clip(0.005))
    tints = logs - logs[..., :3].mean(-1)[..., None]
    features = xp.hstack([each.reshape(len(statistics), -1) for each in (statistics * 4 - 2, tints * 2)])
    outputs = xp.stack([_perceptron(weights, f"members.{member}", features, xp) for member in range(MEMBERS)])
    own_gain, own_lift = outputs[..., :3], outputs[..., 3:6]
    fading, of_level, of_tint, of_black = (outputs[..., index, None] for index in range(6, OUTPUTS))
    # Mostly it says how far to trust the scene's own white and black, which carries over to scenes it never saw.
    black, white = statistics[:, 0, 0, :3], xp.log(statistics[:, 0, -1, :3].clip(0.05))
    level = xp.amax(white, -1)[:, None]
    log_gain, lift = own_gain / 4 + of_level * level + of_tint * (white - level), own_lift / 8 + of_black * black
    identity = xp.eye(3, dtype=statistics.dtype)
    mixing = identity + fading[..., None] * (1 / 3 - identity)
    return xp.concatenate([xp.exp(log_gain.clip(-3, 1))[..., None] * mixing, lift[..., None]], -1)


def _perceptron(weights: Mapping[str, Array], name: str, values: Array, xp: ModuleType) -> Array:
    for layer in (0, 2, 4):
        if layer:
            values = values * (1 + xp.tanh(values / 2)) / 2  # SiLU
        values = values @ weights[f"{name}.{layer}.weight"].T + weights[f"{name}.{layer}.bias"]
    return values


@dataclass(frozen=True, eq=False)
class TrainedLight:
    """A `LightEstimator`: the mean of the members, which is steadier than any one of them."""

    weights: Mapping[str, np.ndarray]

    @classmethod
    def read(cls, path: Path) -> TrainedLight:
        with safe_open(path, "np") as file:
            names = [name for name in file.keys() if name.startswith(_PART)]  # noqa: SIM118
            return cls({name.removeprefix(_PART): file.get_tensor(name).astype(np.float32) for name in names})

    def __call__(self, statistics: np.ndarray) -> np.ndarray:
        return colour_matrices(self.weights, statistics).mean(0)
