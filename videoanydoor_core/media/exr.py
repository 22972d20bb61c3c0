"""OpenEXR frames: linear light with premultiplied alpha, of which an edit changes only the samples under its mask."""

from __future__ import annotations

import errno
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import av
import numpy as np
import OpenEXR

from ..errors import InputError
from ..geometry import Rect
from ..imaging.transfer import to_encoded, to_linear
from .frames import Patch, RgbFrame, tightened, unpremultiplied

_LARGEST = float(np.finfo(np.float16).max)
_MOST_PIXELS = 16384**2
_EXACT = {getattr(OpenEXR, f"{name}_COMPRESSION") for name in ("NO", "RLE", "ZIPS", "ZIP", "PIZ")}
# These describe how the source was stored, or what it showed.
_OUTDATED = "channels", "tiles", "chunkCount", "lineOrder", "preview", "dwaCompressionLevel"


class _Part(NamedTuple):
    header: dict[str, Any]
    channels: dict[str, np.ndarray]  # each [H, W], over the data window


@dataclass(frozen=True)
class ExrFrame:
    """The frame is the display window. `rgb` and `read` give its colours as stored, so over black if it has alpha."""

    parts: tuple[_Part, ...]
    part_index: int  # of the part that holds the picture
    layer: str  # what the names of its channels start with

    @classmethod
    def open(cls, path: Path) -> ExrFrame:
        parts = _read_parts(path)
        layers = [
            (index, name[:-1])
            for index, part in enumerate(parts)
            for name in part.channels
            if name.rpartition(".")[2] == "R" and {name[:-1] + "G", name[:-1] + "B"} <= part.channels.keys()
        ]
        if layers:
            # Blender has no plain R, G and B in a file of several layers, and calls the picture Combined.
            return cls(parts, *min(layers, key=lambda found: (found[1] != "", "Combined" not in found[1])))
        header, channels = parts[0]
        if "Y" not in channels:
            raise InputError(f"{path} has no R, G and B channels, only {', '.join(channels)}. Export it as RGB.")
        channels |= dict.fromkeys("RGB", channels.pop("Y"))
        return cls((_Part(header, channels), *parts[1:]), 0, "")

    @property
    def size(self) -> tuple[int, int]:
        return _rect(self._part.header["displayWindow"]).size

    @property
    def pixel_aspect(self) -> Fraction:
        return Fraction(self._part.header["pixelAspectRatio"]).limit_denominator(1000)

    @property
    def rate(self) -> Fraction | None:
        rate = self._part.header.get("framesPerSecond")
        return rate if isinstance(rate, Fraction) and rate > 0 else None

    @cached_property
    def rgb(self) -> np.ndarray:
        return self.read(self._bounds).clip(0, 1)

    @property
    def signal(self) -> np.ndarray:
        return self.rgb

    @cached_property
    def alpha(self) -> np.ndarray | None:
        return self._samples("A", self._bounds)[..., 0].clip(0, 1) if self._has_alpha else None

    def read(self, area: Rect) -> np.ndarray:
        """`rgb` over `area`, not clipped."""
        return to_encoded(self._samples("RGB", area.intersect(self._bounds)))

    def light(self, area: Rect) -> np.ndarray:
        return self._samples("RGB", area.intersect(self._bounds))

    def in_signal(self, patch: Patch) -> Patch:
        return replace(patch, pixels=patch.pixels.clip(0, 1))

    def finished(self, patch: Patch | None) -> np.ndarray:
        edited = self._with(patch)
        if edited.alpha is None:
            return edited.rgb
        straight = unpremultiplied(edited._samples("RGB", self._bounds), edited.alpha)
        return np.dstack([to_encoded(straight).clip(0, 1), edited.alpha])

    def to_video_frame(self, patch: Patch | None, with_alpha: bool = False) -> av.VideoFrame:
        pixels = self.finished(patch) if with_alpha else self._with(patch).rgb
        return RgbFrame.of(pixels).to_video_frame(None, with_alpha)

    def save(self, path: Path, patch: Patch | None) -> None:
        """Every part, channel and attribute, each sample in its own type."""
        _write_parts(path, self._with(patch).parts)

    @property
    def _part(self) -> _Part:
        return self.parts[self.part_index]

    @property
    def _has_alpha(self) -> bool:
        return self.layer + "A" in self._part.channels

    @property
    def _bounds(self) -> Rect:
        return Rect(0, 0, *self.size)

    @property
    def _data_window(self) -> Rect:
        return _rect(self._part.header["dataWindow"]).within(_rect(self._part.header["displayWindow"]))

    def _samples(self, names: str, area: Rect) -> np.ndarray:
        """Finite float32 [H, W, C], and 0 outside the data window."""
        samples = np.zeros((area.height, area.width, len(names)), np.float32)
        if not (held := area.intersect(self._data_window)).is_empty:
            for index, name in enumerate(names):
                stored = self._part.channels[self.layer + name][held.within(self._data_window).slices]
                samples[held.within(area).slices][..., index] = stored
        return np.nan_to_num(samples, copy=False, posinf=_LARGEST, neginf=-_LARGEST)

    def _with(self, patch: Patch | None) -> ExrFrame:
        if patch is None or (patch := tightened(patch)) is None:
            return self
        old, display = self._data_window, _rect(self._part.header["displayWindow"])
        window = Rect.union([old, patch.area])
        margins = (old.top - window.top, window.bottom - old.bottom), (old.left - window.left, window.right - old.right)
        channels = {name: np.pad(samples, margins) for name, samples in self._part.channels.items()}
        new = dict(zip("RGB", np.moveaxis(to_linear(patch.pixels), -1, 0)))
        if self._has_alpha:
            new["A"] = 1 - (1 - patch.mask) * (1 - self._samples("A", patch.area)[..., 0])
        for name, values in new.items():
            samples = channels[self.layer + name][patch.area.within(window).slices]
            most = np.finfo(np.float16 if samples.dtype == np.float16 else np.float32).max
            np.copyto(samples, values.clip(-most, most), "unsafe", where=patch.mask > 0)
        in_file = window.within(Rect(-display.left, -display.top, 0, 0))
        parts = list(self.parts)
        parts[self.part_index] = _Part(self._part.header | {"dataWindow": _box(in_file)}, channels)
        return replace(self, parts=tuple(parts))


def write_exr(path: Path, pixels: np.ndarray, area: Rect, size: tuple[int, int], pixel_aspect: float = 1) -> None:
    """Half or single floats [H, W, C] as Y, RGB or RGBA, in the data window `area` of a frame of `size`."""
    names = {1: "Y", 3: "RGB", 4: "RGBA"}[pixels.shape[2]]
    header = {"dataWindow": _box(area), "displayWindow": _box(Rect(0, 0, *size)), "pixelAspectRatio": pixel_aspect}
    _write_parts(path, (_Part(header, dict(zip(names, np.moveaxis(pixels, -1, 0)))),))


def _read_parts(path: Path) -> tuple[_Part, ...]:
    damaged = InputError(f"Cannot read the frame {path}: it is damaged, cut short or not an EXR file.")
    try:
        headers = [dict(part.header) for part in OpenEXR.File(str(path), header_only=True).parts]
        for header in headers:
            _check_header(path, header)
        parts = OpenEXR.File(str(path), separate_channels=True).parts
    except (RuntimeError, OpenEXR.error, UnicodeError):
        raise damaged from None
    if not parts or len(parts) < len(headers):  # the library skips a part that it cannot read
        raise damaged
    return tuple(
        _Part(dict(part.header), {name: each.pixels for name, each in part.channels.items()}) for part in parts
    )


def _check_header(path: Path, header: dict[str, Any]) -> None:
    is_deep = header.get("type") in (OpenEXR.deepscanline, OpenEXR.deeptile)
    if is_deep or any(channel.xSampling * channel.ySampling > 1 for channel in header["channels"]):
        raise InputError(f"{path} holds deep or subsampled channels. Export it as a flat RGB picture.")
    for window in (_rect(header["dataWindow"]), _rect(header["displayWindow"])):
        if window.width * window.height > _MOST_PIXELS:
            raise InputError(f"{path} is {window.width}x{window.height}, which is too large. Scale it down.")


def _write_parts(path: Path, parts: tuple[_Part, ...]) -> None:
    stored = []
    for header, channels in parts:
        kept = {name: value for name, value in header.items() if name not in _OUTDATED}
        kept["type"] = OpenEXR.scanlineimage
        if kept.get("compression") not in _EXACT:
            kept["compression"] = OpenEXR.ZIP_COMPRESSION  # a lossy method would change untouched samples again
        # The library ignores an array's strides.
        arrays = {name: np.ascontiguousarray(samples) for name, samples in channels.items()}
        stored.append(OpenEXR.Part(kept, arrays, header.get("name", "")))
    try:
        OpenEXR.File(stored).write(str(path))
    except (RuntimeError, OpenEXR.error) as error:
        raise OSError(errno.EIO, str(error).rstrip(".").rpartition(". ")[2], str(path)) from None
    finally:
        _check_room(path)


def _check_room(path: Path) -> None:
    """Raise if the file cannot grow. The library gives no error number, and ignores a write that fails on closing."""
    with path.open("ab", buffering=0) as file:
        size = file.tell()
        file.write(b"\0")
        file.truncate(size)


def _rect(box: Any) -> Rect:
    (left, top), (last_column, last_row) = np.asarray(box).tolist()
    return Rect(left, top, last_column + 1, last_row + 1)


def _box(area: Rect) -> tuple[np.ndarray, np.ndarray]:
    return np.array([area.left, area.top], np.int32), np.array([area.right - 1, area.bottom - 1], np.int32)
