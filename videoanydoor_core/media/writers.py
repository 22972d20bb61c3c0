"""Writing an edited clip, a frame at a time."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import av
import numpy as np

from ..errors import InputError
from ..imaging.levels import to_float
from ..imaging.transfer import to_linear
from .clips import Clip, FileClip
from .encodings import ENCODINGS, encoding_for
from .exr import ExrFrame
from .frame_io import write_frame
from .frames import Frame, Patch, RgbFrame, YuvFrame, with_alpha_channel
from .layer import layer_of
from .numbering import Pattern
from .sequence import SequenceClip
from .video_file import video_writer

Edited = Iterable[tuple[Frame, Patch | None]]
Write = Callable[[Frame, Patch | None], None]
_IN_FOLDER = "%05d"


def write_clip(clip: Clip, edited: Edited, path: Path, quality: str = "high") -> None:
    with clip_writer(clip, path, quality) as write:
        for frame, patch in edited:
            write(frame, patch)


@contextmanager
def clip_writer(clip: Clip, path: Path, quality: str = "high") -> Iterator[Write]:
    """The result, keeping the clip's timestamps or frame numbers, sound, colour tags, bit depth and alpha."""
    encoding = encoding_for(path, quality, clip)
    if encoding is None:
        yield _sequence_writer(clip, path)
        return
    has_alpha = isinstance(clip, FileClip | SequenceClip) and encoding.holds_alpha and clip.has_alpha
    # Its opaque frames may come as YUV, but all of a video's frames must have one format.
    as_rgb = isinstance(clip, FileClip) and clip.has_alpha

    def picture(frame: Frame, patch: Patch | None) -> av.VideoFrame:
        if as_rgb and isinstance(frame, YuvFrame):
            frame, patch = RgbFrame(frame.finished(patch)), None
        return frame.to_video_frame(patch, has_alpha)

    with video_writer(clip, path, encoding) as write:
        yield lambda frame, patch: write(picture(frame, patch))


def check_layer_path(path: Path) -> None:
    if path.suffix and path.suffix.lower() not in ENCODINGS["prores"]:
        raise InputError(f"Cannot write the layer as {path.name}: use .mov, or no suffix for a folder of PNG files.")


@contextmanager
def layer_writer(clip: Clip, path: Path) -> Iterator[Write]:
    """The edit alone with straight alpha, as PNG files or ProRes 4444."""
    check_layer_path(path)
    encoding = encoding_for(path, "prores")
    if encoding is None:
        dtype = np.uint16 if _bit_depth(clip) > 8 else np.uint8
        yield _folder_writer(path, lambda frame, patch: layer_of(frame, patch, clip.size, dtype), clip.first_number)
        return
    with video_writer(clip, path, encoding, with_sound=False) as write:
        yield lambda frame, patch: write(_layer_frame(frame, layer_of(frame, patch, clip.size, np.uint16)))


def mask_writer(clip: Clip, folder: Path) -> Write:
    """The edit masks as PNG files. A pixel that may have changed is never 0."""

    def levels(_frame: Frame, patch: Patch | None) -> np.ndarray:
        mask = np.zeros(clip.size[::-1], np.uint8)
        if patch is not None:
            mask[patch.area.slices] = np.ceil(patch.mask.clip(0, 1) * 255)
        return mask

    return _folder_writer(folder, levels, clip.first_number)


def passing_through(edited: Edited, write: Write) -> Iterator[tuple[Frame, Patch | None]]:
    """Pass `edited` on and write it on the way, so that several outputs take one pass."""
    for frame, patch in edited:
        write(frame, patch)
        yield frame, patch


def to_arrays(clip: Clip, edited: Edited) -> tuple[np.ndarray, np.ndarray]:
    """Pixels [T, H, W, 3] and edit masks [T, H, W] as float32."""
    width, height = clip.size
    pixels = np.empty((clip.frame_count, height, width, 3), np.float32)
    masks = np.zeros((clip.frame_count, height, width), np.float32)
    for index, (frame, patch) in enumerate(edited):
        if frame.signal.dtype.kind == "f":
            pixels[index] = frame.signal
        else:
            np.divide(frame.signal, np.iinfo(frame.signal.dtype).max, out=pixels[index], dtype=np.float32)
        if patch is not None:
            pixels[index][patch.area.slices] = frame.in_signal(patch).pixels
            masks[index][patch.area.slices] = patch.mask
    return pixels, masks


def write_png(folder: Path, number: int, pixels: np.ndarray) -> None:
    write_frame(folder / f"{_IN_FOLDER}.png", number, pixels)


def _folder_writer(folder: Path, pixels_of: Callable[[Frame, Patch | None], np.ndarray], first_number: int) -> Write:
    folder.mkdir()
    numbers = itertools.count(first_number)
    return lambda frame, patch: write_png(folder, next(numbers), pixels_of(frame, patch))


def _sequence_writer(clip: Clip, path: Path) -> Write:
    """`path` is a pattern, or a folder, which gets EXR files from a linear clip and PNG files from any other."""
    is_linear = isinstance(clip, SequenceClip) and clip.is_linear
    named = path if path.suffix else path / f"{_IN_FOLDER}{'.exr' if is_linear else '.png'}"
    named.parent.mkdir(exist_ok=bool(path.suffix))
    pattern, numbers, bits = Pattern.of(named), itertools.count(clip.first_number), _bit_depth(clip)
    assert pattern is not None
    has_alpha = isinstance(clip, FileClip) and clip.has_alpha

    def write(frame: Frame, patch: Patch | None) -> None:
        number, is_exr = next(numbers), named.suffix.lower() == ".exr"
        if is_exr and isinstance(frame, ExrFrame):
            frame.save(pattern.file(number), patch)
            return
        pixels = frame.finished(patch)
        pixels = with_alpha_channel(pixels) if has_alpha else pixels
        if is_exr:
            # A half float has 11 significant bits.
            write_frame(named, number, _as_light(frame, pixels), 32 if bits > 10 else 16, None, clip.pixel_aspect)
        else:
            write_frame(named, number, pixels, bits)

    return write


def _as_light(frame: Frame, pixels: np.ndarray) -> np.ndarray:
    """A frame's finished pixels as EXR holds them: linear, and premultiplied."""
    hdr = frame.hdr if isinstance(frame, YuvFrame) else None
    light = hdr.to_light(pixels[..., :3]) if hdr else to_linear(to_float(pixels[..., :3]))
    alpha = to_float(pixels[..., 3:])
    return np.dstack([light * alpha, alpha]) if alpha.size else light


def _bit_depth(clip: Clip) -> int:
    return clip.bit_depth if isinstance(clip, FileClip | SequenceClip) else 8


def _layer_frame(source: Frame, layer: np.ndarray) -> av.VideoFrame:
    picture = av.VideoFrame.from_ndarray(layer, "rgba64le")
    if isinstance(source, YuvFrame):
        picture.color_primaries, picture.color_trc = source.planar.color_primaries, source.planar.color_trc
    return picture
