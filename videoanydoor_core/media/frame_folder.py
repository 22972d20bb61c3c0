"""Clips stored as a picture for each frame, as data sets and many tools store them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from fractions import Fraction
from pathlib import Path

from ..errors import InputError
from ..imaging.levels import from_float
from .clips import DEFAULT_RATE, SQUARE, Clip, FileClip
from .frames import Frame, RgbFrame
from .numbering import Pattern, natural_order
from .pictures import PICTURE_SUFFIXES, read_picture
from .sequence import SequenceClip


class PictureClip:
    """Any pictures of one size, in 8-bit sRGB: a data set's stills, or only those of its frames that have masks."""

    rate, pixel_aspect, first_number = DEFAULT_RATE, SQUARE, 0

    def __init__(self, files: Sequence[Path]) -> None:
        self.files, self.frame_count = files, len(files)
        height, width, _ = read_picture(files[0]).shape
        self.size = width, height

    def frames(self, first: int = 0) -> Iterator[Frame]:
        for file in self.files[first:]:
            picture = read_picture(file)
            if picture.shape[1::-1] != self.size:
                raise InputError(f"{file} is not {self.size[0]}x{self.size[1]}, as the frames before it are.")
            yield RgbFrame(from_float(picture[..., :3]))


def frame_files(folder: Path) -> list[Path]:
    pictures = (file for file in folder.iterdir() if file.suffix.lower() in PICTURE_SUFFIXES)
    files = sorted((file for file in pictures if not file.name.startswith(".")), key=natural_order)
    if not files:
        raise InputError(f"There are no pictures in {folder}.")
    return files


def open_clip(path: Path, rate: Fraction | None = None) -> Clip:
    """A video file, a folder or a pattern of numbered frames, or one EXR file. `rate` is only for frames."""
    is_sequence = path.is_dir() or (path.suffix.lower() == ".exr" if path.exists() else Pattern.of(path))
    return SequenceClip(path, rate) if is_sequence else FileClip(path)
