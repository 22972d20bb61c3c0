"""The compact model, SD1.5 and SDXL as refiners, in ComfyUI or outside it."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ..analysis.light import LightEstimator, bundled_light
from ..networks.architecture import Architecture
from ..networks.autoencoder import Autoencoder
from ..networks.checkpoint import Checkpoint
from ..networks.light import LightNetwork
from ..progress import Progress, no_progress
from ..render.crop import CropSpec
from ..scene.asset import Asset
from ..scene.settings import PaintScope
from .conditioning import Conditions
from .hints import Hints
from .latents import Latents, decoded_frames
from .sampling import Adapter, sample_latents
from .settings import SamplerSettings


@dataclass(frozen=True)
class UNetRefiner:
    adapter: Adapter
    autoencoder: Autoencoder
    crop_spec: CropSpec
    scope: PaintScope
    estimate_light: LightEstimator
    conditions: Callable[[Sequence[Asset]], Conditions]
    settings: SamplerSettings
    progress: Progress = no_progress

    def refine(self, hints: Hints, seed: int) -> Iterator[np.ndarray]:
        """Only the latents are held whole."""
        latents = Latents(hints, self.autoencoder, self.progress)
        samples = sample_latents(self.adapter, latents, self.conditions(hints.references), self.settings, seed)
        return decoded_frames(samples, self.autoencoder)


def crop_spec_for(architecture: Architecture) -> CropSpec:
    if architecture.family != "compact":
        return CropSpec(architecture.window_size)
    multiple = architecture.downscale * 2 ** (len(architecture.unet.channels) - 1)
    is_fixed = architecture.paints == "gains"
    return CropSpec(architecture.window_size, multiple, 1, architecture.downscale, is_fixed=is_fixed)


def scope_for(architecture: Architecture) -> PaintScope:
    if architecture.paints == "gains":
        return PaintScope(paints=False, margin=0.3, shades=True)
    margin = 0.04 if architecture.family == "compact" else PaintScope.margin
    return PaintScope(architecture.paints_pixels, margin)


def light_estimator(checkpoint: Checkpoint) -> LightEstimator:
    """What lights the draft for these weights: their own estimator, or else the bundled one."""
    return checkpoint.load("light", LightNetwork).estimate if "light" in checkpoint.parts else bundled_light
