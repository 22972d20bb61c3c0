"""`videoanydoor demo`."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import Any

from . import insert

ASSETS = Path(__file__).parents[1] / "assets"
BOXES = ("0:70,315,150,150", "24:250,335,135,135", "last:440,320,150,150")


def add_parser(commands: Any) -> None:
    parser = commands.add_parser("demo", help="slide a coffee cup across a table, with the files that ship in the pack")
    parser.add_argument("-o", "--output", default="demo.mp4", metavar="OUT", help="default: demo.mp4")
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> None:
    parser = argparse.ArgumentParser()
    insert.add_arguments(parser)
    inputs = [str(ASSETS / "demo_clip.mp4"), str(ASSETS / "demo_object.png")]
    insert.run(parser.parse_args([*inputs, f"--output={options.output}", "--box", *BOXES]))
    print(f"Wrote {options.output}")
