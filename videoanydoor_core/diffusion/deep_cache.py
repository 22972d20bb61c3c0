"""DeepCache (Ma, Fang and Wang, 2023) on the outermost skip connection, at its authors' published setting."""

from __future__ import annotations

from collections.abc import Hashable, Sequence

CACHE_INTERVAL = 3


class DeepCache[Features]:
    """Deep features from a full pass, for each context window and each branch of guidance."""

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
