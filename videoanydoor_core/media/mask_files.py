"""The pictures in a file, a folder, a pattern or a video that holds masks or depth."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..imaging.levels import from_float, to_float
from .clips import FileClip
from .frame_folder import frame_files
from .mask_colours import is_coloured
from .mask_levels import Named
from .numbering import files_named_by, natural_order
from .pictures import PICTURE_SUFFIXES, read_picture

_OTHER_STILLS = (".bmp", ".pgm", ".pbm", ".tga")
_DEEP_LABELS = 64 / 65535


class Pictures:
    """Each is float RGBA [H, W, 4], read when it is asked for."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._files: list[Path] = []
        self._video: FileClip | None = None
        if path.is_dir():
            self._files = frame_files(path)
        elif path.suffix.lower() in (*PICTURE_SUFFIXES, *_OTHER_STILLS):
            self._files = sorted(files_named_by(path), key=natural_order)
        elif path.suffix.lower() == ".exr":
            raise InputError(f"{path}: masks and depth are not read from EXR. Export them as 16-bit PNG or TIFF.")
        else:
            self._video = FileClip(path)

    def __len__(self) -> int:
        return self._video.frame_count if self._video else len(self._files)

    def starting_at(self, first: int) -> Iterator[tuple[str, np.ndarray]]:
        """Each picture with its name."""
        yield from ((str(file), read_picture(file)) for file in self._files[first:])
        for frame in self._video.frames(first) if self._video else ():
            pixels = to_float(frame.finished(None))
            yield str(self.path), pixels if pixels.shape[-1] == 4 else np.dstack([pixels, np.ones_like(pixels[..., 0])])

    def in_8_bits(self) -> Iterator[Named]:
        for name, picture in self.starting_at(0):
            # Labels 1, 2, 3 in a 16-bit file would round to 0.
            is_deep_labels = bool(self._files) and picture[..., :3].max() < _DEEP_LABELS
            yield name, from_float(picture * (257, 257, 257, 1) if is_deep_labels else picture)


class Levels:
    """`levels[frame]` is a grey picture as it is stored, float32 [H, W] from 0 to 1."""

    def __init__(self, pictures: Pictures) -> None:
        self._pictures = pictures

    def __len__(self) -> int:
        return len(self._pictures)

    def __getitem__(self, frame: int) -> np.ndarray:
        return _grey(*next(self._pictures.starting_at(range(len(self))[frame])))

    def __iter__(self) -> Iterator[np.ndarray]:
        return (_grey(name, picture) for name, picture in self._pictures.starting_at(0))


def _grey(name: str, picture: np.ndarray) -> np.ndarray:
    if is_coloured(from_float(picture[..., :3])):
        raise InputError(f"{name} is a false-colour picture. Export the depth map in grey.")
    return picture[..., 1].copy()
