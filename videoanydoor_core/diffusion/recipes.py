"""How to sample. docs/weights.md gives the source of each default."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Literal

from ..errors import InputError

if TYPE_CHECKING:
    from ..networks.architecture import Architecture
    from .steering import Backbone

PRESETS = ("default", "paper")
SPEEDS = ("auto", "exact", "fast")


@dataclass(frozen=True)
class Recipe:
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


PAPER = Recipe(steps=50, cfg=10, start_from="source", invert=True)
COMPACT = Recipe(steps=1, cfg=1, fast=True)
TRAINED = Recipe(steps=20, cfg=5)
PUBLIC = Recipe(steps=20, cfg=8, start_noise=0.75, hold_noise=0.62)
ANIMATE_LCM = replace(PUBLIC, steps=6, cfg=1.5, sampler="lcm", grid=50)


def lightning(steps: int) -> Recipe:
    """For AnimateDiff-Lightning, as distilled to `steps`."""
    # With one or two, only the last step lies below the starting noise. Holding it would return the draft.
    return replace(PUBLIC, steps=steps, cfg=1, grid=steps, hold_noise=PUBLIC.hold_noise if steps > 2 else 1)


def recipe_for(architecture: Architecture) -> Recipe:
    """For weights from our trainer."""
    return COMPACT if architecture.predicts == "change" else TRAINED


def choose_recipe(default: Recipe, preset: str, speed: str, backbone: Backbone, **overrides: Any) -> Recipe:
    """Overrides that are 0 or None are unset."""
    if preset == "paper" and backbone.predicts_change:
        raise InputError(
            f"Preset `paper` needs weights that predict the picture, but {backbone.name} predicts a change "
            "to the draft. Use preset `default`, or SD1.5 or SDXL weights."
        )
    recipe = replace(PAPER, grid=default.grid) if preset == "paper" else default
    recipe = replace(recipe, **{name: value for name, value in overrides.items() if value})
    return recipe if speed == "auto" else replace(recipe, fast=speed == "fast")
