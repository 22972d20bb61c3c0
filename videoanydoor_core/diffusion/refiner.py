"""What the pipeline asks of a model, whichever it is."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Protocol

import numpy as np

from ..analysis.light import LightEstimator
from ..render.crop import CropSpec
from ..scene.settings import PaintScope
from .hints import Hints


class Refiner(Protocol):
    @property
    def crop_spec(self) -> CropSpec: ...

    @property
    def scope(self) -> PaintScope:
        """What it may change. That says nothing of what its network predicts."""

    @property
    def estimate_light(self) -> LightEstimator:
        """What lights the draft, so that it is the one that the model expects."""

    def refine(self, hints: Hints, seed: int) -> Iterator[np.ndarray]:
        """An encoded picture [H, W, 3] for each frame of the crop, in order."""
