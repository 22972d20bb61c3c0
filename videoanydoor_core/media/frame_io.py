"""One frame of a sequence as a file: PNG, TIFF, JPEG, WebP, DPX or EXR, at its full depth and with its alpha."""

from __future__ import annotations

from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
from PIL import Image, ImageOps
from PIL.TiffImagePlugin import BITSPERSAMPLE, EXTRASAMPLES, TiffImageFile

from ..errors import InputError
from ..geometry import Rect
from ..imaging.levels import from_float, to_float
from .exr import ExrFrame, write_exr
from .frames import RgbFrame, rgb_format, unpremultiplied
from .numbering import Pattern
from .pictures import open_picture
from .planes import bit_depth

WRITTEN_SUFFIXES = (".exr", ".png", ".tif", ".tiff", ".dpx")
_SWAPPED_ORDER = {3: cv2.COLOR_RGB2BGR, 4: cv2.COLOR_RGBA2BGRA}
_PNG_DEPTH_OFFSET = 24
_ASSOCIATED_ALPHA = (1,)


def read_frame(path: Path) -> tuple[RgbFrame | ExrFrame, int]:
    """The frame, and how many bits a sample has in the file. A colour profile is not applied, as in a video."""
    if path.suffix.lower() == ".exr":
        return ExrFrame.open(path), 16
    if path.suffix.lower() == ".dpx":
        return _read_dpx(path)
    with open_picture(path) as stored:
        if _is_deep(path, stored):
            return RgbFrame.of(_read_deep(path, stored)), 16
        upright = ImageOps.exif_transpose(stored)
        return RgbFrame.of(np.asarray(upright.convert("RGBA" if stored.has_transparency_data else "RGB"))), 8


def write_frame(
    pattern: Path,
    number: int,
    pixels: np.ndarray,
    bits: int = 8,
    window: tuple[Rect, tuple[int, int]] | None = None,
    pixel_aspect: Fraction = Fraction(1),
) -> Path:
    """Write `pixels`, [H, W] or [H, W, 1, 3 or 4], as frame `number` of a pattern such as shadow.%04d.exr.

    No colour is converted: give EXR linear, premultiplied floats, and the others sRGB with straight alpha.
    EXR holds half floats unless `bits` is 32. The others store floats from 0 to 1 at `bits`, and integers as they are.
    `window` is the area that `pixels` cover and the frame's size. It is an EXR's data window; the rest is 0.
    """
    named = Pattern.of(pattern)
    assert named is not None and pattern.suffix.lower() in WRITTEN_SUFFIXES, pattern
    path, pixels = named.file(number), np.atleast_3d(pixels)
    height, width, channels = pixels.shape
    area, size = window or (Rect(0, 0, width, height), (width, height))
    if area.is_empty:
        area, pixels = Rect(0, 0, 1, 1), np.zeros((1, 1, channels), pixels.dtype)
    if path.suffix.lower() == ".exr":
        limits = np.finfo(np.float32 if bits == 32 else np.float16)
        write_exr(
            path, to_float(pixels).clip(limits.min, limits.max).astype(limits.dtype), area, size, float(pixel_aspect)
        )
        return path
    if pixels.dtype.kind == "f":
        pixels = from_float(to_float(pixels), np.uint16 if bits > 8 else np.uint8)
    if area.size != size:
        pixels = np.pad(pixels, ((area.top, size[1] - area.bottom), (area.left, size[0] - area.right), (0, 0)))
    # OpenCV's own file access fails on non-Latin paths under Windows.
    path.write_bytes(_as_dpx(pixels, bits) if path.suffix.lower() == ".dpx" else _encoded(pixels, path.suffix))
    return path


def _is_deep(path: Path, stored: Image.Image) -> bool:
    """Pillow reads 16-bit colour at 8 bits, and does not say so."""
    if isinstance(stored, TiffImageFile):
        return max(stored.tag_v2.get(BITSPERSAMPLE, (1,))) > 8
    return stored.format == "PNG" and np.fromfile(path, np.uint8, 1, offset=_PNG_DEPTH_OFFSET)[0] > 8


def _read_deep(path: Path, stored: Image.Image) -> np.ndarray:
    stored.load()  # OpenCV would print its complaints about a damaged file, where Pillow raises them
    pixels = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_UNCHANGED)
    if pixels is None or pixels.dtype != np.uint16:
        raise ValueError("its samples are not 8-bit or 16-bit integers. Export it as 16-bit TIFF, or as EXR.")
    pixels = cv2.cvtColor(pixels, _SWAPPED_ORDER[pixels.shape[2]] if pixels.ndim == 3 else cv2.COLOR_GRAY2RGB)
    if isinstance(stored, TiffImageFile) and stored.tag_v2.get(EXTRASAMPLES) == _ASSOCIATED_ALPHA:
        pixels[..., :3] = from_float(unpremultiplied(to_float(pixels[..., :3]), to_float(pixels[..., 3])), np.uint16)
    return pixels


def _encoded(pixels: np.ndarray, suffix: str) -> bytes:
    stored = cv2.cvtColor(pixels, _SWAPPED_ORDER[pixels.shape[2]]) if pixels.shape[2] > 1 else pixels
    return cv2.imencode(suffix, stored)[1].tobytes()


def _read_dpx(path: Path) -> tuple[RgbFrame, int]:
    try:
        (frame,) = av.CodecContext.create("dpx", "r").decode(av.Packet(path.read_bytes()))
    except (av.FFmpegError, ValueError):
        raise InputError(f"Cannot read the frame {path}: it is damaged, cut short or not a DPX file.") from None
    depth, has_alpha = bit_depth(frame.format), len(frame.format.components) == 4
    return RgbFrame.of(frame.to_ndarray(format=rgb_format(depth > 8, has_alpha))), depth


def _as_dpx(pixels: np.ndarray, bits: int) -> bytes:
    pixels = np.broadcast_to(pixels, (*pixels.shape[:2], max(pixels.shape[2], 3)))
    frame = RgbFrame.of(pixels).to_video_frame(None, with_alpha=pixels.shape[2] == 4)
    if bits in (10, 12) and frame.format.name == rgb_format(is_deep=True):
        frame = frame.reformat(format=f"gbrp{bits}be")
    encoder = av.CodecContext.create("dpx", "w")
    assert isinstance(encoder, av.VideoCodecContext)
    encoder.width, encoder.height, encoder.pix_fmt = frame.width, frame.height, frame.format.name
    return b"".join(map(bytes, encoder.encode(frame) + encoder.encode(None)))
