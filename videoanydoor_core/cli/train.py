"""`videoanydoor train`."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import Any

from ..progress import terminal_progress
from .options import whole_number_from


def add_parser(commands: Any) -> None:
    parser = commands.add_parser(
        "train",
        help="train or fine-tune weights",
        description="Trains in a folder, and resumes the run that is there. docs/training.md has the settings.",
    )
    parser.set_defaults(run=run, gives_account=False)
    add = parser.add_argument
    add("--config", required=True, metavar="NAME", help="compact, sd15, sdxl, finetune, or a JSON file of settings")
    add("-o", "--output", type=Path, required=True, metavar="DIR", help="the run's folder")
    add("--set", action="append", default=[], metavar="NAME=VALUE", help="change a setting; may be repeated")
    add("--ablate", action="append", default=[], metavar="NAME", help="a row of the paper's Tables 4 to 6")
    add(
        "--workers",
        type=whole_number_from(0, 256),
        default=0,
        metavar="N",
        help="processes that make examples for each GPU",
    )
    add("--no-previews", action="store_true", help="do not sample a video at each save")
    add = parser.add_argument_group("data").add_argument
    add("--samples", type=Path, action="append", default=[], metavar="DIR", help="from `prepare`; may be repeated")
    add("--traced", type=Path, action="append", default=[], metavar="DIR", help="from `trace`; may be repeated")
    add("--scenes", type=Path, metavar="DIR", help="photos, for the light estimator, textures and composed examples")
    add("--objects", type=Path, metavar="DIR", help="cut-outs with alpha, for composed examples")
    add = parser.add_argument_group("starting weights").add_argument
    add("--base", type=Path, metavar="DIR", help="the SD1.5 or SDXL inpainting model, as a diffusers folder")
    add("--motion-module", type=Path, metavar="FILE", help="AnimateDiff's motion layers")
    add("--weights", type=Path, metavar="FILE", help="an earlier run's (for finetune, the compact model by default)")


def run(options: argparse.Namespace) -> None:
    from ..networks.bundled import COMPACT_PATH
    from ..networks.checkpoint import Checkpoint
    from ..training.run import run_training
    from ..training.settings import FINETUNE, resolve_settings
    from ..training.sources import Data
    from ..training.start import Start

    weights = options.weights or (COMPACT_PATH if options.config == FINETUNE else None)
    checkpoint = Checkpoint.open(weights) if weights else None
    settings = resolve_settings(
        options.config, options.set, options.ablate, checkpoint.architecture if checkpoint else None
    )
    data = Data(tuple(options.samples), options.scenes, options.objects, tuple(options.traced))
    start = Start(options.base, options.motion_module, checkpoint)
    run_training(settings, data, start, options.output, options.workers, not options.no_previews, terminal_progress)
