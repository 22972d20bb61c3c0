"""A clip stored as numbered frames."""

from __future__ import annotations

from collections.abc import Iterator
from fractions import Fraction
from functools import cached_property
from pathlib import Path

from ..errors import InputError
from .clips import DEFAULT_RATE, SQUARE, check_size
from .exr import ExrFrame
from .frame_io import read_frame
from .frames import RgbFrame, is_see_through
from .numbering import numbered_frames
from .timeline import check_length


class SequenceClip:
    """A folder of frames, a pattern or one frame. `rate` overrides that of an EXR header, or else 24."""

    def __init__(self, path: Path, rate: Fraction | None = None) -> None:
        self.first_number, self.files = numbered_frames(path)
        self.frame_count = len(self.files)
        check_length(str(path), self.frame_count)
        first, self.bit_depth = read_frame(self.files[0])
        self.size = first.size
        check_size(str(self.files[0]), *self.size)
        exr = first if isinstance(first, ExrFrame) else None
        self.is_linear = exr is not None
        self.rate = rate or (exr and exr.rate) or DEFAULT_RATE
        self.pixel_aspect = exr.pixel_aspect if exr else SQUARE

    @cached_property
    def has_alpha(self) -> bool:
        """Whether any frame is see-through. It may take a pass over the clip."""
        return any(frame.alpha is not None and is_see_through(frame.alpha) for frame in self.frames())

    def frames(self, first: int = 0) -> Iterator[RgbFrame | ExrFrame]:
        for file in self.files[first:]:
            frame = read_frame(file)[0]
            if frame.size != self.size:
                raise InputError(f"{file} is not {self.size[0]}x{self.size[1]}, as the frames before it are.")
            yield frame
