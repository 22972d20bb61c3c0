"""Where in the host's folders Insert writes, and what it hands on."""

from __future__ import annotations

import glob
import uuid
import weakref
from dataclasses import replace
from pathlib import Path
from typing import Any

import folder_paths
import numpy as np
import torch
from comfy_api.latest import InputImpl

from ..videoanydoor_core.delivery import Outputs
from ..videoanydoor_core.media.clips import Clip, FileClip
from ..videoanydoor_core.media.encodings import fits_lossless_h264


def saved_outputs(
    clip: Clip, prefix: str, prores: bool, layer_suffix: str | None, passes_suffix: str | None
) -> Outputs:
    if not prores and layer_suffix is None and passes_suffix is None:
        return Outputs()
    # The host refuses a prefix that leads out of its output folder.
    folder, name, number, *_ = folder_paths.get_save_image_path(prefix, folder_paths.get_output_directory(), *clip.size)
    # In the name of a folder of frames, a dot would be taken for a suffix.
    while any(Path(folder).glob(glob.escape(stem := f"{name.replace('.', '_')}_{number:05}_") + "*")):
        number += 1
    return Outputs(
        videos=((Path(folder, f"{stem}prores.mov"), "prores"),) if prores else (),
        layer=None if layer_suffix is None else Path(folder, f"{stem}layer{layer_suffix}"),
        passes=None if passes_suffix is None else Path(folder, f"{stem}passes"),
        passes_suffix=passes_suffix or Outputs.passes_suffix,
    )


def records(outputs: Outputs) -> list[dict[str, str]]:
    """Every file that was written, as the host's history lists them."""
    places = filter(None, (*(path for path, _ in outputs.videos), outputs.layer, outputs.passes))
    files = (file for place in places for file in (sorted(place.rglob("*.*")) if place.is_dir() else [place]))
    root = folder_paths.get_output_directory()
    return [
        {"filename": file.name, "subfolder": file.parent.relative_to(root).as_posix(), "type": "output"}
        for file in files
    ]


def temporary_video(clip: Clip, quality: str) -> tuple[Path, str]:
    """A file and its quality. Only FFV1 carries alpha through Save Video."""
    has_alpha = isinstance(clip, FileClip) and clip.has_alpha
    suffix = ".mkv" if has_alpha or (quality == "lossless" and not fits_lossless_h264(clip)) else ".mp4"
    path = Path(folder_paths.get_temp_directory()) / "videoanydoor" / f"{uuid.uuid4().hex}{suffix}"
    return path, "lossless" if has_alpha else quality


def as_video(source: Any, edited: Path | np.ndarray) -> Any:
    """The VIDEO `source` with new frames: a `temporary_video`, or pixels [T, H, W, 3]."""
    if isinstance(edited, np.ndarray):
        components = replace(source.get_components(), images=torch.from_numpy(edited))
        return InputImpl.VideoFromComponents(components, source.get_bit_depth())
    video = InputImpl.VideoFromFile(str(edited))
    # A long queue would otherwise fill the disk: the host empties its temp folder only when it starts and stops.
    weakref.finalize(video, edited.unlink, missing_ok=True)
    return video
