"""The folder that holds one clip and its truth. docs/training.md describes it."""

from __future__ import annotations

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from ..errors import InputError
from ..geometry import Rect
from ..imaging.levels import from_float
from ..media.masks import mask_bounds
from ..motion.document import motion_from_boxes

VERSION = 1
_FAINTEST = 3  # of 255; a reference is cropped to alpha that is at least this


def clip_folders(paths: Sequence[Path]) -> list[Path]:
    """The clips at or under each of `paths`."""
    folders = []
    for path in paths:
        found = [file.parent for file in sorted(path.rglob("scene.json"))]
        # A hidden folder holds a clip that is still being written.
        found = [each for each in found if not any(part.startswith(".") for part in each.relative_to(path).parts)]
        if not found:
            raise InputError(f"There are no clips in {path}. Make some with `videoanydoor trace` or `eval lift`.")
        folders += found
    return list(dict.fromkeys(folders))


def read_scene(folder: Path) -> dict[str, Any]:
    try:
        scene = json.loads((folder / "scene.json").read_bytes())
        version = scene["version"]
    except (OSError, ValueError, KeyError, TypeError):
        raise InputError(f"{folder} is not a clip with its truth: it has no readable scene.json.") from None
    if version != VERSION:
        raise InputError(f"{folder} is in format {version}, and this release reads {VERSION}. Update videoanydoor.")
    return scene


def write_frame(folder: Path, frame: int, pixels: np.ndarray) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    Image.fromarray(from_float(pixels)).save(folder / f"{frame:05}.png")


def write_cutout(folder: Path, rgba: np.ndarray) -> Rect:
    """Save the object from a whole frame of straight RGBA, and say where it was."""
    pixels = from_float(rgba)
    area = mask_bounds(pixels[..., 3] >= _FAINTEST)
    Image.fromarray(pixels[area.slices]).save(folder / "object.png")
    return area


def write_documents(folder: Path, size: tuple[int, int], boxes: Sequence[Any], scene: dict[str, Any]) -> None:
    """`boxes` are the cut-out's left, top, right and bottom on each frame."""
    corners = np.round(boxes, 3).tolist()
    keys = [(frame, left, top, right - left, bottom - top) for frame, (left, top, right, bottom) in enumerate(corners)]
    (folder / "motion.json").write_text(motion_from_boxes(keys, size).to_json(), encoding="utf-8")
    text = json.dumps({"version": VERSION, **scene}, indent=1, default=lambda array: array.tolist())
    (folder / "scene.json").write_text(text + "\n", encoding="utf-8")
