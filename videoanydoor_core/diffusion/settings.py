"""How to sample. docs/weights.md gives the source of each default."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Literal

from ..errors import InputError

if TYPE_CHECKING:
    from ..networks.animatediff import MotionModule
    from ..networks.architecture import Architecture
    from .conditioning import Backbone

PRESETS = ("default", "paper")
FEW_STEPS = "few steps"  # a preset for Wan alone
SPEEDS = ("auto", "exact", "fast")
GUIDANCE_INTERVAL = (0.28, 5.42)  # sigmas (Kynkaanniemi et al., 2024)


@dataclass(frozen=True)
class SamplerSettings:
    steps: int
    cfg: float
    start_noise: float = 1  # the noise level at which sampling starts
    hold_noise: float = 1  # the object is held to the draft while the level is above this
    start_from: Literal["draft", "source"] = "draft"
    invert: bool = False  # reach the start by DDIM inversion instead of adding noise
    sampler: str = "euler"
    scheduler: str = "simple"
    fast: bool = False  # guide only at the levels where it matters, and reuse deep features between steps
    grid: int = 0  # distilled weights know only this many timesteps, evenly spaced from the noisiest; 0: all


PAPER = SamplerSettings(steps=50, cfg=10, start_from="source", invert=True)
COMPACT = SamplerSettings(steps=1, cfg=1, fast=True)
TRAINED = SamplerSettings(steps=20, cfg=5)
PUBLIC = SamplerSettings(steps=20, cfg=8, start_noise=0.75, hold_noise=0.62)
ANIMATE_LCM = replace(PUBLIC, steps=6, cfg=1.5, sampler="lcm", grid=50)
WAN = SamplerSettings(steps=20, cfg=6, hold_noise=0.95)
WAN_FEW_STEPS, WAN_FEW_STEPS_SHIFT = replace(WAN, steps=4, cfg=1), 5.0


def lightning(steps: int) -> SamplerSettings:
    """For AnimateDiff-Lightning, as distilled to `steps`."""
    # With one or two, only the last step lies below the starting noise. Holding it would return the draft.
    return replace(PUBLIC, steps=steps, cfg=1, grid=steps, hold_noise=PUBLIC.hold_noise if steps > 2 else 1)


def settings_for_motion(module: MotionModule) -> SamplerSettings:
    return lightning(module.lightning_steps) if module.lightning_steps else ANIMATE_LCM if module.is_lcm else PUBLIC


def settings_for(architecture: Architecture) -> SamplerSettings:
    """For weights from our trainer."""
    return COMPACT if architecture.predicts == "change" else TRAINED


def choose_settings(
    default: SamplerSettings, preset: str, speed: str, backbone: Backbone, **overrides: Any
) -> SamplerSettings:
    """Overrides that are 0 or None are unset."""
    if preset == FEW_STEPS:
        raise InputError(
            f"Preset `{FEW_STEPS}` is for Wan with a distillation LoRA. With {backbone.name}, use preset `default`: "
            "Lightning and AnimateLCM motion layers bring their own few steps."
        )
    if preset == "paper" and backbone.predicts_change:
        raise InputError(
            f"Preset `paper` needs weights that predict the picture, but {backbone.name} predicts a change "
            "to the draft. Use preset `default`, or SD1.5 or SDXL weights."
        )
    settings = replace(PAPER, grid=default.grid) if preset == "paper" else default
    settings = replace(settings, **{name: value for name, value in overrides.items() if value})
    return settings if speed == "auto" else replace(settings, fast=speed == "fast")


def is_guided(sigma: float, fast: bool) -> bool:
    return not fast or GUIDANCE_INTERVAL[0] < sigma <= GUIDANCE_INTERVAL[1]
