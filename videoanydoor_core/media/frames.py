"""One frame of a clip, kept in the form it came in so that untouched pixels are never converted."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Protocol

import av
import cv2
import numpy as np

from ..geometry import Rect
from ..imaging.levels import from_float, to_float
from ..imaging.transfer import to_encoded, to_linear
from .hdr import Hdr
from .planes import bit_depth, chroma_steps, cropped, from_planes, has_whole_blocks, planes_of, rgb_to_samples

_MOST_DECODER_BIAS = 2  # 8-bit levels
_TILE = 32  # pixels; a crop on this grid converts just as the whole frame does
_CHROMA_REACH = 8


@dataclass(frozen=True)
class Patch:
    """New pixels for part of a frame. Where `mask` is 0 they equal the old ones."""

    area: Rect
    pixels: np.ndarray  # [H, W, 3] float32
    mask: np.ndarray  # [H, W] float32


class Frame(Protocol):
    @property
    def rgb(self) -> np.ndarray:
        """The picture to work on: [H, W, 3] as uint8, uint16 or float from 0 to 1. Not to be written to."""

    @property
    def signal(self) -> np.ndarray:
        """The file's own RGB values. They differ from `rgb` only in HDR."""

    def read(self, area: Rect) -> np.ndarray:
        """`rgb` over `area` as float32. From a linear file, values beyond 0 and 1 are not clipped."""

    def light(self, area: Rect) -> np.ndarray:
        """`read(area)` in linear light."""

    def in_signal(self, patch: Patch) -> Patch:
        """A patch of `rgb` as a patch of `signal`."""

    def finished(self, patch: Patch | None) -> np.ndarray:
        """What an RGB output holds: the patched signal, with straight alpha if the frame has any."""

    def to_video_frame(self, patch: Patch | None, with_alpha: bool = False) -> av.VideoFrame:
        """The frame with `patch` applied, for an encoder."""


def is_see_through(alpha: np.ndarray) -> bool:
    return bool(to_float(alpha.min(keepdims=True)).item() < 254.5 / 255)


def with_alpha_channel(pixels: np.ndarray) -> np.ndarray:
    """RGBA as it is, and RGB made opaque."""
    return pixels if pixels.shape[2] == 4 else cv2.cvtColor(pixels, cv2.COLOR_RGB2RGBA)


def unpremultiplied(colour: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    return colour / np.where(alpha > 0, np.maximum(alpha, 1e-6), 1)[..., None]


def _light_of(samples: np.ndarray) -> np.ndarray:
    return to_linear(samples if samples.dtype == np.uint8 else to_float(samples))


def _patched(pixels: np.ndarray, patch: Patch | None) -> np.ndarray:
    if patch is None:
        return pixels
    pixels = pixels.copy()
    pixels[patch.area.slices] = from_float(patch.pixels, pixels.dtype)
    return pixels


def _over_transparency(frame: Frame, alpha: np.ndarray, patch: Patch) -> Patch:
    """The patch as RGBA, without the colour that it took from where the frame is see-through."""
    old = frame.read(patch.area)
    clear = ((1 - patch.mask) * (1 - to_float(alpha[patch.area.slices])))[..., None]
    own = to_encoded((to_linear(patch.pixels) - clear * to_linear(old)) / np.maximum(1 - clear, 1e-6))
    colour = np.where((patch.mask[..., None] > 0) & (clear < 1), own, old)
    return replace(patch, pixels=np.dstack([colour, 1 - clear]))


@dataclass(frozen=True)
class RgbFrame:
    rgb: np.ndarray
    pts: int | None = None
    alpha: np.ndarray | None = None  # [H, W], of the same type as `rgb`

    @classmethod
    def of(cls, pixels: np.ndarray, pts: int | None = None) -> RgbFrame:
        """From RGB or RGBA."""
        return cls(np.ascontiguousarray(pixels[..., :3]), pts, pixels[..., 3] if pixels.shape[2] == 4 else None)

    @property
    def size(self) -> tuple[int, int]:
        return self.rgb.shape[1], self.rgb.shape[0]

    @property
    def signal(self) -> np.ndarray:
        return self.rgb

    def read(self, area: Rect) -> np.ndarray:
        return to_float(self.rgb[area.slices])

    def light(self, area: Rect) -> np.ndarray:
        return _light_of(self.rgb[area.slices])

    def in_signal(self, patch: Patch) -> Patch:
        return patch

    def finished(self, patch: Patch | None) -> np.ndarray:
        if self.alpha is None:
            return _patched(self.rgb, patch)
        return _patched(np.dstack([self.rgb, self.alpha]), patch and _over_transparency(self, self.alpha, patch))

    def to_video_frame(self, patch: Patch | None, with_alpha: bool = False) -> av.VideoFrame:
        pixels = self.finished(patch) if with_alpha else _patched(self.rgb, patch)
        pixels = from_float(pixels, np.uint16) if pixels.dtype.kind == "f" else pixels
        pixels = with_alpha_channel(pixels) if with_alpha else pixels
        frame = av.VideoFrame.from_ndarray(pixels, rgb_format(pixels.dtype == np.uint16, with_alpha))
        frame.pts = self.pts
        return frame


def rgb_format(is_deep: bool, has_alpha: bool = False) -> str:
    return (("rgb24", "rgba"), ("rgb48le", "rgba64le"))[is_deep][has_alpha]


@dataclass(frozen=True)
class YuvFrame:
    """A decoded frame in three planes."""

    planar: av.VideoFrame
    hdr: Hdr | None = None
    _tiles: dict[Rect, np.ndarray] = field(default_factory=dict, repr=False)

    @cached_property
    def signal(self) -> np.ndarray:
        return _to_rgb(self.planar)

    @cached_property
    def rgb(self) -> np.ndarray:
        return self.signal if self.hdr is None else self.hdr.to_picture(self.signal)

    def read(self, area: Rect) -> np.ndarray:
        """`rgb` over `area` as float32, without converting the rest of the frame."""
        signal = self._signal_in(area)
        return to_float(signal) if self.hdr is None or area.is_empty else self.hdr.to_picture(signal)

    def light(self, area: Rect) -> np.ndarray:
        return _light_of(self._signal_in(area) if self.hdr is None else self.read(area))

    def _signal_in(self, area: Rect) -> np.ndarray:
        bounds = Rect(0, 0, self.planar.width, self.planar.height)
        # The scaler stretches chroma over a whole frame of odd size, and converts fields apart.
        can_crop = has_whole_blocks(self.planar) and not self.planar.interlaced_frame
        if "signal" in vars(self) or not can_crop or area.intersect(bounds).is_empty:
            return self.signal[area.slices]
        left, top, right, bottom = area.grown(_CHROMA_REACH)
        tile = Rect(left & -_TILE, top & -_TILE, -(-right & -_TILE), -(-bottom & -_TILE)).intersect(bounds)
        tile = next((held for held in self._tiles if held.intersect(tile) == tile), tile)
        if tile not in self._tiles:
            self._tiles[tile] = _to_rgb(cropped(self.planar, tile))
        return self._tiles[tile][area.within(tile).slices]

    def in_signal(self, patch: Patch) -> Patch:
        if self.hdr is None:
            return patch
        old, mask = to_float(self._signal_in(patch.area)), patch.mask[..., None]
        # Highlights that the working picture clipped still show through whatever the patch does not cover.
        clipped = old - self.hdr.to_signal(self.read(patch.area))
        return replace(patch, pixels=np.where(mask > 0, self.hdr.to_signal(patch.pixels) + (1 - mask) * clipped, old))

    def finished(self, patch: Patch | None) -> np.ndarray:
        return _patched(self.signal, patch and self.in_signal(patch))

    def to_video_frame(self, patch: Patch | None, with_alpha: bool = False) -> av.VideoFrame:
        if with_alpha:
            return RgbFrame(self.finished(patch), self.planar.pts).to_video_frame(None, with_alpha)
        copy = from_planes(planes_of(self.planar), self.planar)
        if patch is not None and (covered := tightened(patch)):
            self._write(self.in_signal(covered), copy)
        return copy

    def _write(self, patch: Patch, target: av.VideoFrame) -> None:
        """Change only the samples under the mask, so that decoding them gives the patch."""
        area, steps, depth = patch.area, chroma_steps(target.format), bit_depth(target.format)
        # Whole chroma blocks under any subsampling.
        blocks = Rect(area.left & ~3, area.top & ~3, (area.right + 3) & ~3, (area.bottom + 3) & ~3)
        old = to_float(self._signal_in(blocks))
        new, mask = old.copy(), np.zeros(old.shape[:2], np.float32)
        part = area.within(blocks).slices
        patch.pixels.clip(0, 1, out=new[part])
        mask[part] = patch.mask
        matrix, most = rgb_to_samples(target), _MOST_DECODER_BIAS << (depth - 8)
        # Chroma is linear in RGB, so the pictures can be averaged first.
        coarse = [_averaged(values, steps) for values in (old, new, mask)]
        for plane, row, step in zip(planes_of(target), matrix[:, None], ((1, 1), steps, steps)):
            *pictures, cover = (old, new, mask) if step == (1, 1) else coarse
            before, after = (cv2.transform(picture, row) for picture in pictures)
            samples = plane[blocks.top // step[1] :, blocks.left // step[0] :][: cover.shape[0], : cover.shape[1]]
            # What decoding lost (rounding, values past white) stays where the frame shows through.
            # Under the object only its average does, which cancels the decoder's bias.
            lost = samples - before
            after += lost + cover * (lost[::3, ::3].clip(-most, most).mean() - lost)
            samples[:] = np.rint(after).clip(0, 2**depth - 1)


def _to_rgb(planar: av.VideoFrame) -> np.ndarray:
    return planar.to_ndarray(format=rgb_format(bit_depth(planar.format) > 8), threads=1)


def tightened(patch: Patch) -> Patch | None:
    """The part of `patch` that its mask reaches."""
    left, top, width, height = cv2.boundingRect((patch.mask > 0).view(np.uint8))
    part, corner = Rect(left, top, left + width, top + height), patch.area
    area = Rect(corner.left + left, corner.top + top, corner.left + part.right, corner.top + part.bottom)
    return None if part.is_empty else Patch(area, patch.pixels[part.slices], patch.mask[part.slices])


def _averaged(values: np.ndarray, step: tuple[int, int]) -> np.ndarray:
    """Means over cells of `step` pixels; the last may be cut by the frame's edge."""
    if step == (1, 1):
        return values
    extra_rows, extra_columns = -values.shape[0] % step[1], -values.shape[1] % step[0]
    if extra_rows or extra_columns:
        values = cv2.copyMakeBorder(values, 0, extra_rows, 0, extra_columns, cv2.BORDER_REPLICATE)
    method = cv2.INTER_LINEAR if max(step) == 2 else cv2.INTER_AREA  # the same over two pixels, and quicker
    return cv2.resize(values, (values.shape[1] // step[0], values.shape[0] // step[1]), interpolation=method)
