"""The paper's reweighted reconstruction loss."""

from __future__ import annotations

import torch
from torch import Tensor
from torch.nn.functional import huber_loss

_LARGE_GAIN = 0.3  # in the logarithm of light


def reweighted_loss(costs: Tensor, boxes: Tensor, trails: Tensor, weight: float, outlier_loss: float = 0) -> Tensor:
    """Equation 2, on squared errors. `boxes` and `trails` [B, 1, h, w] are 1 inside the boxes and on the trajectories.

    Past `outlier_loss`, a frame's loss grows by its logarithm, so that hopeless frames do not tint the easy ones.
    """
    losses = ((weight * (boxes + trails) + (1 - boxes)) * costs).mean((1, 2, 3))
    return (outlier_loss * (losses / outlier_loss).log1p() if outlier_loss else losses).mean()


def gain_costs(errors: Tensor, visibility: Tensor, clips: int, steadiness: float) -> Tensor:
    """In place of squared errors, for gains. Huber's loss keeps a model from smearing a shadow that it cannot place."""
    costs = 2 * huber_loss(errors, torch.zeros_like(errors), reduction="none", delta=_LARGE_GAIN) * visibility
    if steadiness and len(errors) > clips:
        errors, visibility = (each.unflatten(0, (clips, -1)) for each in (errors, visibility))
        flicker = (errors - errors.roll(1, 1)).square() * torch.minimum(visibility, visibility.roll(1, 1))
        costs = costs + steadiness * flicker.flatten(0, 1)
    return costs
