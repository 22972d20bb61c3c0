"""The camera's own faults at one object's place."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

# Orthonormal rows over RGB: brightness, red against blue, and green against both.
GRAIN_AXES = (np.array([[1, 1, 1], [1, 0, -1], [-1, 2, -1]]) / np.sqrt([[3], [2], [6]])).astype(np.float32)
GRAIN_TONES = np.array([0.1, 0.3, 0.5, 0.7, 0.9])  # encoded brightness


@dataclass(frozen=True, eq=False)
class Grain:
    """Noise on encoded values, independent along each of GRAIN_AXES."""

    levels: np.ndarray  # [T, 3] standard deviations
    sizes: tuple[float, ...]  # for each axis, the sigma of the Gaussian that filters white noise
    response: np.ndarray  # the gain on `levels` at each of GRAIN_TONES


@dataclass(frozen=True, eq=False)
class Optics:
    """At the object's own strengths."""

    shutter: float = 0  # the share of a frame for which it is open
    softening: np.ndarray | None = None  # [T]
    grain: Grain | None = None
    black: np.ndarray | None = None  # [T, 3] linear light

    def softening_at(self, frame: int) -> float:
        """Gaussian sigma in frame pixels."""
        return 0.0 if self.softening is None else float(self.softening[frame])
