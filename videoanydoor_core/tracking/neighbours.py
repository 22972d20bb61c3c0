"""How the surface around each point has moved, judged from the points near it."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..similarity import fit_similarity

_NEAREST = 12
_ROUNDS = 4
_NOISE = 0.5  # pixels


class LocalMotion(NamedTuple):
    positions: np.ndarray  # [N, 2] where its neighbours put each point
    linear: np.ndarray  # [N, 2, 2] what becomes of a small row vector there
    misfit: np.ndarray  # [N] pixels by which the neighbours typically disagree
    distance: np.ndarray  # [N] to the nearest of them


def local_motion(before: np.ndarray, after: np.ndarray, trusted: np.ndarray) -> LocalMotion:
    """A robust affine fit around every point of `before` [N, 2], to the `trusted` ones (at least one)."""
    offsets = before[trusted] - before[:, None]
    distances = np.linalg.norm(offsets, axis=-1)
    nearest = np.argsort(distances, axis=1)[:, : 2 * _NEAREST]
    offsets, distances = np.take_along_axis(offsets, nearest[..., None], 1), np.take_along_axis(distances, nearest, 1)
    reach = distances[:, min(_NEAREST, nearest.shape[1]) - 1, None] + 1
    closeness = 1 / (1 + (distances / reach) ** 4)

    # Few or collinear neighbours leave part of the fit open. The whole object's turn and scale fill that in.
    overall = fit_similarity(before[trusted], after[trusted]).matrix[:2, :2].T
    targets = after[trusted][nearest] - offsets @ overall
    design = np.concatenate([offsets / reach[..., None], np.ones_like(distances)[..., None]], -1)
    errors = np.linalg.norm(targets - np.median(targets, axis=1, keepdims=True), axis=-1)
    for _ in range(_ROUNDS):
        tolerance = _NOISE + np.median(errors, axis=1, keepdims=True)
        weighted = (design * (closeness / (1 + (errors / tolerance) ** 2) ** 2)[..., None]).swapaxes(1, 2)
        fit = np.linalg.solve(weighted @ design + np.diag([0.03, 0.03, 1e-12]), weighted @ targets)
        errors = np.linalg.norm(design @ fit - targets, axis=-1)
    return LocalMotion(fit[:, 2], overall + fit[:, :2] / reach[..., None], np.median(errors, axis=1), distances[:, 0])
