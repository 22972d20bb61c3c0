"""The smooth deformation that pins make."""

from __future__ import annotations

import numpy as np


def mls_warp(points: np.ndarray, held: np.ndarray, moved: np.ndarray, aspect: float) -> np.ndarray:
    """Carry `points` [..., 2] along as the pins go from `held` to `moved` [N, 2].

    Moving least squares with similarity transforms (Schaefer, McPhail and Warren, 2006): exact at the pins, and
    defined for one pin, for pins in a line and for pins that coincide. All are UVs of a cut-out whose width
    over height is `aspect`.
    """
    to_complex = np.array([aspect, 1j])
    z, before, after = (points @ to_complex)[..., None], held @ to_complex, moved @ to_complex
    weights = 1 / (np.abs(z - before) ** 2 + 1e-12)
    weights /= weights.sum(-1, keepdims=True)
    centre_before, centre_after = (weights @ before)[..., None], (weights @ after)[..., None]
    spread = before - centre_before
    # The same small term above and below makes a lone pin a plain shift.
    turn = ((weights * spread.conj() * (after - centre_after)).sum(-1) + 1e-18) / (
        (weights * np.abs(spread) ** 2).sum(-1) + 1e-18
    )
    result = centre_after[..., 0] + turn * (z - centre_before)[..., 0]
    return np.stack([result.real / aspect, result.imag], -1)
