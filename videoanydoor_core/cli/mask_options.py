"""The option that every command with masks shares."""

from __future__ import annotations

import argparse

_POLARITIES = {"auto": "auto", "white": "object is white", "black": "object is black"}


def add_mask_polarity(parser: argparse.ArgumentParser) -> None:
    """`options.mask_polarity` is then one of the mask reader's POLARITIES."""
    parser.add_argument(
        "--mask-polarity",
        type=_polarity,
        default="auto",
        metavar="|".join(_POLARITIES),
        help="The colour of the object in masks; in one with alpha, white is opaque. Needed only if auto cannot tell.",
    )


def _polarity(text: str) -> str:
    if text not in _POLARITIES:
        raise argparse.ArgumentTypeError(f"{text!r} is not one of {', '.join(_POLARITIES)}")
    return _POLARITIES[text]
