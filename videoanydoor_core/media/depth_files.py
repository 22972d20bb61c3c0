"""Depth maps as sensors and renderers write them: 16-bit PNG or TIFF, EXR and .npy."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from ..errors import InputError
from .numbering import files_named_by, natural_order
from .pictures import open_picture

_SUFFIXES = (".png", ".tif", ".tiff", ".exr", ".npy")
_EXR_CHANNELS = ("Z", "depth", "Depth", "V", "Y", "R")
_NO_READING = 65535


class DepthFiles:
    """The maps in a file, a folder or a pattern. Each is [H, W], 0 in a hole, and is read when it is asked for."""

    def __init__(self, path: Path) -> None:
        files = (
            [file for file in path.iterdir() if not file.name.startswith(".")]
            if path.is_dir()
            else files_named_by(path)
        )
        files = [file for file in files if file.suffix.lower() in _SUFFIXES and file.is_file()]
        # A sensor's folder holds its colour frames too.
        self._files = sorted([file for file in files if "depth" in file.name.lower()] or files, key=natural_order)
        if not self._files:
            raise InputError(f"{path} has no depth maps. Give 16-bit PNG, EXR or .npy files.")
        is_stack = len(self._files) == 1 and self._files[0].suffix.lower() == ".npy"
        self._count = len(_read_arrays(self._files[0])) if is_stack else len(self._files)

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, number: int) -> np.ndarray:
        file, within = (self._files[0], number) if len(self._files) == 1 else (self._files[number], 0)
        if file.suffix.lower() == ".exr":
            return _read_exr(file)
        depth = np.array(_read_arrays(file)[within]) if file.suffix.lower() == ".npy" else _read_picture(file)
        return np.where(depth == _NO_READING, 0, depth) if depth.dtype.kind in "iu" else depth


def _read_arrays(file: Path) -> np.ndarray:
    """[T, H, W]."""
    try:
        maps = np.lib.format.open_memmap(file, "r")
    except (OSError, ValueError, EOFError):
        raise InputError(f"Cannot read {file}: it is damaged, or not a .npy array of numbers.") from None
    shape = maps.shape[:-1] if maps.ndim > 2 and maps.shape[-1] == 1 else maps.shape
    if len(shape) not in (2, 3) or not maps.size or min(shape[-2:]) < 5 or maps.dtype.kind not in "fiu":
        raise InputError(f"{file} holds {maps.dtype} of shape {maps.shape}. Depth is numbers, [H, W] or [T, H, W].")
    return maps.reshape(-1, *shape[-2:])


def _read_picture(file: Path) -> np.ndarray:
    with open_picture(file) as picture:
        if picture.mode[0] not in "IF":
            raise InputError(
                f"{file} is not a 16-bit grey picture, so it holds no distances. "
                "A depth preview goes in --depth, with --behind-depth."
            )
        return np.asarray(picture)


def _read_exr(file: Path) -> np.ndarray:
    from .exr import _read_parts

    channels = {name: pixels for part in _read_parts(file) for name, pixels in part.channels.items()}
    named = [name for wanted in _EXR_CHANNELS for name in channels if name.rpartition(".")[2] == wanted]
    if not named and len(channels) > 1:
        raise InputError(f"{file} has no Z channel, only {', '.join(channels)}. Export the depth pass.")
    return channels[min(named or channels, key=lambda name: "depth" not in name.lower())]
