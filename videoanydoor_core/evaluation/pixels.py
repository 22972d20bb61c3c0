"""Measures taken on pixels alone."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from ..imaging.levels import to_float

IDENTICAL = 100.0  # dB, in place of infinity, which JSON does not have


@dataclass
class SquaredError:
    """Summed over any number of frames."""

    total: float = 0
    count: int = 0

    def add(self, first: np.ndarray, second: np.ndarray, where: np.ndarray) -> None:
        """Pictures [..., 3], compared where the bool `where` [...] is true."""
        differences = to_float(first[where]) - to_float(second[where])
        self.total += float(np.square(differences).sum(dtype=np.float64))
        self.count += differences.size

    @property
    def psnr(self) -> float:
        """NaN if nothing was compared."""
        return -10 * math.log10(max(self.total / self.count, 10 ** (-IDENTICAL / 10))) if self.count else math.nan


def psnr(first: np.ndarray, second: np.ndarray, where: np.ndarray) -> float:
    error = SquaredError()
    error.add(first, second, where)
    return error.psnr
