"""What `fast` skips. Both shortcuts stop at their authors' published settings."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Generic, TypeVar

GUIDED_SIGMAS = (0.28, 5.42)  # Kynkaanniemi et al., 2024
CACHE_INTERVAL = 3  # DeepCache (Ma, Fang and Wang, 2023), on the outermost skip connection

Features = TypeVar("Features")


def is_guided(sigma: float, fast: bool) -> bool:
    return not fast or GUIDED_SIGMAS[0] < sigma <= GUIDED_SIGMAS[1]


class FeatureCache(Generic[Features]):
    """Deep features from a full pass, for each window over time and each branch of guidance."""

    def __init__(self) -> None:
        self._reuses: dict[Hashable, int] = {}
        self._features: dict[Hashable, dict[Hashable, Features]] = {}

    def start_step(self, window: Hashable, branches: Sequence[Hashable]) -> bool:
        """Whether this step may reuse features. If not, they are dropped, and the step must store new ones."""
        stored = self._features.get(window, {})
        if all(branch in stored for branch in branches) and self._reuses[window] < CACHE_INTERVAL - 1:
            self._reuses[window] += 1
            return True
        self._features[window], self._reuses[window] = {}, 0
        return False

    def stored(self) -> list[Features]:
        return [features for branches in self._features.values() for features in branches.values()]

    def __getitem__(self, window: Hashable) -> dict[Hashable, Features]:
        return self._features[window]
