"""Options that several commands share."""

from __future__ import annotations

import argparse
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..diffusion.settings import PRESETS, SPEEDS, choose_settings
from ..errors import InputError
from ..progress import terminal_progress

if TYPE_CHECKING:
    from ..diffusion.refiner import Refiner


def add_model_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("model")
    group.add_argument("--weights", type=Path, metavar="FILE", help="from `train` (default: the compact model)")
    group.add_argument("--base", type=Path, metavar="DIR", help="the diffusers model under SD1.5 or SDXL weights")
    group.add_argument("--preset", choices=PRESETS, default="default")
    group.add_argument("--speed", choices=SPEEDS, default="auto", help="auto is fast where its cost has been measured")
    group.add_argument(
        "--steps", type=whole_number_from(1, 1000), metavar="N", help="sampling steps (default: the preset's)"
    )
    group.add_argument("--seed", type=whole_number_from(0, 2**64 - 1), default=0, metavar="N")


def model_from(options: argparse.Namespace) -> Refiner:
    from ..diffusion.standalone import load_model
    from ..networks.bundled import COMPACT_PATH
    from ..networks.checkpoint import Checkpoint

    model = load_model(Checkpoint.open(options.weights or COMPACT_PATH), options.base, progress=terminal_progress)
    settings = choose_settings(
        model.settings, options.preset, options.speed, model.adapter.backbone, steps=options.steps
    )
    return replace(model, settings=settings)


def whole_number_from(least: int, most: int) -> Callable[[str], int]:
    def whole_number(text: str) -> int:
        if not least <= int(text) <= most:
            raise argparse.ArgumentTypeError(f"{text} is not from {least} to {most}")
        return int(text)

    return whole_number


def typed(parse: Callable[[str], Any]) -> Callable[[str], Any]:
    def checked(text: str) -> Any:
        try:
            return parse(text)
        except InputError as error:
            raise argparse.ArgumentTypeError(str(error)) from None

    return checked
