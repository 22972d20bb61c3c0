"""Clips of any length, through motion layers that see a few frames at once."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

WINDOWS_IN_A_SEGMENT = 5


def overlap_of(length: int) -> int:
    return length // 4


def context_windows(count: int, length: int) -> list[range]:
    """Runs of `length` that cover `count` frames, evenly spaced, sharing at least a quarter with each neighbour."""
    if count <= length:
        return [range(count)]
    gaps = -(-(count - length) // (length - overlap_of(length)))
    return [range(start, start + length) for start in ((count - length) * gap // gaps for gap in range(gaps + 1))]


def segments(shots: Sequence[range], length: int) -> list[range]:
    """Parts of a clip that are sampled one after another, so that memory does not grow with it. None spans a cut."""
    overlap = overlap_of(length)
    stride = WINDOWS_IN_A_SEGMENT * (length - overlap)
    return [
        shot[max(min(start, len(shot) - length), 0) : start + stride + overlap]
        for shot in shots
        for start in range(0, max(len(shot) - overlap, 1), stride)
    ]


def blend_windows(predict: Callable[[range], list[Tensor]], count: int, length: int) -> list[Tensor]:
    """Whole-clip results [count, ...] from each window's, which fade into one another where they overlap."""
    windows = context_windows(count, length)
    if len(windows) == 1:
        return predict(windows[0])
    totals: list[Tensor] = []
    for window in windows:
        parts = predict(window)
        if not totals:
            totals = [part.new_zeros(count, *part.shape[1:]) for part in parts]
            weights = parts[0].new_zeros(count, *[1] * (parts[0].ndim - 1))
            ramp = torch.arange(1, length + 1, device=weights.device).view(-1, *weights.shape[1:])
            weight = torch.minimum(ramp, ramp.flip(0))
        for total, part in zip(totals, parts):
            total[window.start : window.stop] += part * weight
        weights[window.start : window.stop] += weight
    return [total / weights for total in totals]
