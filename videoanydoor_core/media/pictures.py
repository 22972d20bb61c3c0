"""Still pictures, as float32 arrays from 0 to 1."""

from __future__ import annotations

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
from PIL import Image, ImageCms, ImageOps, UnidentifiedImageError

from ..errors import InputError
from ..imaging.levels import to_float

MAX_SIDE = 16384
PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".webp", ".tif", ".tiff", ".heic", ".heif")


def read_picture(path: Path) -> np.ndarray:
    """Upright sRGB with alpha, [H, W, 4], not premultiplied."""
    with open_picture(path) as stored:
        upright = ImageOps.exif_transpose(stored)
        if upright.mode.startswith("I"):
            return _deep_grey(upright)
        return to_float(np.asarray(in_srgb(upright, colour_profile(upright))))


@contextmanager
def open_picture(path: Path) -> Iterator[Image.Image]:
    """The picture as it is stored. What Pillow raises in the block is blamed on the file."""
    try:
        with _open(path) as stored:
            if max(stored.size) > MAX_SIDE:
                raise ValueError(f"it is {stored.width}x{stored.height}; the limit is {MAX_SIDE} pixels a side.")
            yield stored
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError, Image.DecompressionBombError) as error:
        cause = str(getattr(error, "strerror", None) or error).strip()
        raise InputError(f"Cannot read the picture {path}: {cause}") from None


def _open(path: Path) -> Image.Image:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", Image.DecompressionBombWarning)  # phones take photos that large
        warnings.filterwarnings("ignore", "Corrupt EXIF")  # a cut TIFF gets its own message
        try:
            return Image.open(path)
        except UnidentifiedImageError:
            import pi_heif

            if not pi_heif.is_supported(path):
                raise
            # Not registered with Pillow, where it would replace another pack's reader for the whole process.
            return pi_heif.HeifImageFile(io.BytesIO(path.read_bytes()))


def _deep_grey(picture: Image.Image) -> np.ndarray:
    """Pillow's own conversion clips 16-bit grey instead of scaling it."""
    levels = np.asarray(picture)
    grey = to_float(levels.clip(0, 65535).astype(np.uint16))
    return np.dstack([grey, grey, grey, levels != picture.info.get("transparency", -1)])


def colour_profile(picture: Image.Image) -> bytes | None:
    """None for a grey picture, which is often a mask or depth, and whose levels must stay."""
    return None if picture.mode in ("1", "L", "LA") or picture.mode.startswith("I") else picture.info.get("icc_profile")


def in_srgb(picture: Image.Image, profile: bytes | None) -> Image.Image:
    """As RGBA. A broken profile is ignored, as viewers do."""
    rgba = picture.convert("RGBA")
    if profile:
        with suppress(ImageCms.PyCMSError):
            colours = picture if picture.mode == "CMYK" else rgba.convert("RGB")
            srgb = ImageCms.profileToProfile(
                colours, io.BytesIO(profile), ImageCms.createProfile("sRGB"), outputMode="RGB"
            )
            assert srgb is not None
            return Image.merge("RGBA", (*srgb.split(), rgba.getchannel("A")))
    return rgba


def has_alpha(path: Path) -> bool:
    """Whether the file says what is object, even if it says that all of it is."""
    with open_picture(path) as stored:
        return stored.has_transparency_data
