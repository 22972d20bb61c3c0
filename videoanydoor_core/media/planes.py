"""A YUV frame's planes as arrays, and the arithmetic between them and RGB."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import av
import numpy as np
from av.video.reformatter import ChromaLocation, ColorRange

from ..geometry import Rect

COLOUR_TAGS = ("colorspace", "color_range", "color_primaries", "color_trc")
# Red's and blue's shares of luma, by matrix code (ITU-T H.273). FFmpeg reads any other code as BT.601.
_LUMA_SHARES = {1: (0.2126, 0.0722), 4: (0.30, 0.11), 7: (0.212, 0.087), 9: (0.2627, 0.0593), 10: (0.2627, 0.0593)}
_BT601_SHARES = 0.299, 0.114
BT709, UNSPECIFIED, BT601 = 1, 2, 6


def bit_depth(pixel_format: av.VideoFormat) -> int:
    return max(component.bits for component in pixel_format.components)


def is_planar_yuv(pixel_format: av.VideoFormat) -> bool:
    return pixel_format.name.startswith("yuv") and not pixel_format.is_big_endian


def assumed_matrix(width: int, height: int) -> int:
    """What players take a video with no matrix tag for: BT.709 if it is larger than standard definition."""
    return BT709 if width >= 1280 or height > 576 else BT601


def chroma_steps(pixel_format: av.VideoFormat) -> tuple[int, int]:
    """How many pixels across and down share a chroma sample."""
    return 4 // pixel_format.chroma_width(4), 4 // pixel_format.chroma_height(4)


def chroma_site(frame: av.VideoFrame) -> int:
    """Where chroma samples sit in their blocks. With no tag, FFmpeg's scaler takes the centre."""
    return frame.chroma_location or ChromaLocation.CENTER


def has_whole_blocks(frame: av.VideoFrame) -> bool:
    """Whether every chroma sample covers as many pixels as the others."""
    across, down = chroma_steps(frame.format)
    return frame.width % across == frame.height % down == 0


def planes_of(frame: av.VideoFrame, count: int = 3) -> list[np.ndarray]:
    """Views of Y, U and V, and as a fourth alpha."""
    dtype = np.dtype(np.uint16 if bit_depth(frame.format) > 8 else np.uint8)
    planes: Any = frame.planes[:count]
    return [
        np.ndarray((plane.height, plane.width), dtype, plane, strides=(plane.line_size, dtype.itemsize))
        for plane in planes
    ]


def from_planes(planes: Sequence[np.ndarray], like: av.VideoFrame, pixel_format: str | None = None) -> av.VideoFrame:
    """A new frame with a copy of `planes`, and the time and colour tags of `like`."""
    height, width = planes[0].shape
    frame = av.VideoFrame(width, height, (pixel_format or like.format.name).replace("yuva", "yuv"))
    for target, plane in zip(planes_of(frame), planes):
        target[:] = plane
    for name in ("pts", "chroma_location", *COLOUR_TAGS):
        setattr(frame, name, getattr(like, name))
    return frame


def cropped(frame: av.VideoFrame, area: Rect) -> av.VideoFrame:
    """`area` lies on whole chroma blocks."""
    (across, down), (luma, *chroma) = chroma_steps(frame.format), planes_of(frame)
    part = Rect(area.left // across, area.top // down, area.right // across, area.bottom // down)
    return from_planes([luma[area.slices], *(plane[part.slices] for plane in chroma)], frame)


def with_full_chroma(frame: av.VideoFrame) -> av.VideoFrame:
    """The same samples as 4:4:4, each repeated over the pixels that shared it."""
    (across, down), (luma, *chroma) = chroma_steps(frame.format), planes_of(frame)
    spread = [plane.repeat(down, 0).repeat(across, 1)[: frame.height, : frame.width] for plane in chroma]
    family, _, depth = frame.format.name.partition("p")
    return from_planes([luma, *spread], frame, f"{family[:-3]}444p{depth}")


def rgb_to_samples(frame: av.VideoFrame) -> np.ndarray:
    """The [3, 4] matrix from RGB, 0 to 1, to the numbers in this frame's planes."""
    red, blue = _LUMA_SHARES.get(frame.colorspace, _BT601_SHARES)
    luma = np.array([red, 1 - red - blue, blue])
    rows = np.stack([luma, ((0, 0, 1) - luma) / (2 - 2 * blue), ((1, 0, 0) - luma) / (2 - 2 * red)])
    level = 2 ** (bit_depth(frame.format) - 8)
    if frame.color_range == ColorRange.JPEG or frame.format.name.startswith("yuvj"):
        return np.column_stack([rows * (256 * level - 1), (0, 128 * level, 128 * level)])
    return np.column_stack([rows * [[219], [224], [224]], (16, 128, 128)]) * level
