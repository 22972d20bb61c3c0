"""The camera's own faults at one object's place."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Optics:
    """At the object's own strengths."""

    shutter: float = 0  # the share of a frame for which it is open
    softening: float = 0  # Gaussian sigma in frame pixels
    grain: float = 0  # standard deviation of encoded values

    def softening_at(self, frame: int) -> float:
        """Gaussian sigma in frame pixels."""
        return self.softening
