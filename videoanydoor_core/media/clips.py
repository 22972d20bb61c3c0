"""Clips: frames that can be read again, from a file or from memory."""

from __future__ import annotations

import io
import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any, Protocol

import av
import numpy as np
from av.container import InputContainer

from ..errors import InputError
from .frames import Frame, RgbFrame, YuvFrame, is_see_through, rgb_format
from .hdr import HLG, PQ, Hdr, mastering_parameters
from .orientation import Orientation
from .planes import COLOUR_TAGS, UNSPECIFIED, assumed_matrix, bit_depth, is_planar_yuv, planes_of
from .timecode import advanced, read_timecode
from .timeline import Stamp, fraction, has_broadcast_clock, read_stamps

DEFAULT_RATE = Fraction(24)
SQUARE = Fraction(1)
MAX_SIDE = 8192
_PLAYLISTS = {"concat", "dash", "hls", "imf"}
# WebM keeps alpha in a second picture beside each frame, which only libvpx decodes.
_ALPHA_DECODERS = {"vp8": "libvpx", "vp9": "libvpx-vp9"}


class Clip(Protocol):
    @property
    def size(self) -> tuple[int, int]: ...

    @property
    def frame_count(self) -> int: ...

    @property
    def rate(self) -> Fraction: ...

    @property
    def pixel_aspect(self) -> Fraction:
        """A pixel's width over its height, as a player shows it."""

    @property
    def first_number(self) -> int:
        """The number in the name of a sequence's first file; 0 for a video. Frames are always counted from 0."""

    def frames(self, first: int = 0) -> Iterator[Frame]:
        """Every frame from `first` on, upright, in order."""


@dataclass(frozen=True, eq=False)
class ArrayClip:
    pixels: np.ndarray  # [T, H, W, 3] uint8, uint16, or float from 0 to 1
    rate: Fraction = DEFAULT_RATE
    pixel_aspect: Fraction = SQUARE
    first_number: int = 0

    @property
    def size(self) -> tuple[int, int]:
        return self.pixels.shape[2], self.pixels.shape[1]

    @property
    def frame_count(self) -> int:
        return len(self.pixels)

    def frames(self, first: int = 0) -> Iterator[Frame]:
        return (RgbFrame(rgb) for rgb in self.pixels[first:])


class FileClip:
    """A video file, or the part of it from `start` that lasts `duration` seconds (0: to the end)."""

    first_number = 0

    def __init__(self, source: Path | bytes, start: float = 0, duration: float = 0) -> None:
        self.source = source
        self.name = str(source) if isinstance(source, Path) else "in memory"
        self.start, self.end = start, start + duration if duration else math.inf
        with self.open() as container:
            first = self._first_frame(container)
            stream = container.streams.video[0]
            self.rate = fraction(stream.guessed_rate or stream.average_rate) or DEFAULT_RATE
            self.time_base = fraction(stream.time_base) or 1 / self.rate
            self.pixel_aspect = fraction(stream.sample_aspect_ratio) or SQUARE
            clock_start = Fraction(container.start_time or 0, av.time_base) if has_broadcast_clock(container) else 0
            is_indexed = bool({"mp4", "matroska"} & set(container.format.name.split(",")))
            self.timecode = read_timecode(container)
        self.bit_depth = bit_depth(first.format)
        self._may_have_alpha = _has_alpha_channel(first.format)
        self._is_planar_yuv = is_planar_yuv(first.format)
        self.has_matrix_tag = first.colorspace != UNSPECIFIED
        self.mastering = mastering_parameters(first)
        self._orientation = Orientation.of(first)
        self.size = self._stored_size = first.width, first.height
        if self._orientation.swaps_axes:
            self.size = first.height, first.width
            self.pixel_aspect = 1 / self.pixel_aspect
        self.stamps = self._stamps_from(first)
        self.frame_count = len(self.stamps)
        self._can_seek = is_indexed and len({stamp.pts for stamp in self.stamps}) == self.frame_count
        # The timestamp that is time 0 in an edited copy.
        self.origin = self.stamps[0].pts if start else round(clock_start / self.time_base)
        if self.timecode and start:
            skipped = round((self.origin - (first.pts or 0)) * self.time_base * self.rate)
            self.timecode = advanced(self.timecode, skipped, self.rate)

    @cached_property
    def has_alpha(self) -> bool:
        """Whether any frame is see-through. It may take a pass over the clip."""
        return self._may_have_alpha and any(map(_is_see_through, islice(self._decode(0), self.frame_count)))

    @property
    def is_yuv(self) -> bool:
        return self._is_planar_yuv and not self.has_alpha

    @contextmanager
    def open(self) -> Iterator[InputContainer]:
        # An absolute path cannot be mistaken for a network address.
        source = str(self.source.absolute()) if isinstance(self.source, Path) else io.BytesIO(self.source)
        local_only = {"protocol_whitelist": "file"}
        with self.reading(), av.open(source, "r", container_options=local_only) as container:
            yield container

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Blame this clip for what FFmpeg raises in the block."""
        try:
            yield
        except av.FFmpegError as error:
            mend = " It is damaged, cut short or not a video." if isinstance(error, av.InvalidDataError) else ""
            raise InputError(f"Cannot read the video {self.name}: {error.strerror}.{mend}") from None

    def frames(self, first: int = 0) -> Iterator[Frame]:
        count, sought = first, first if self._can_seek else 0
        decoding = islice(self._decode(sought), first - sought, None)
        # Times come from the sorted packets, since AVI gives decoded frames theirs out of order.
        for count, (stamp, decoded) in enumerate(zip(self.stamps[first:], decoding), first + 1):
            if (decoded.width, decoded.height) != self._stored_size:
                raise InputError(f"{self.name} changes size at frame {count - 1}. Convert it to one size.")
            decoded.pts = stamp.pts
            yield self._upright(decoded)
        if count < self.frame_count:
            raise InputError(f"{self.name} is damaged: only {count} of its {self.frame_count} frames decode.")

    def _first_frame(self, container: InputContainer) -> av.VideoFrame:
        if container.format.name in _PLAYLISTS:
            raise InputError(f"{self.name} is a playlist that names other files. Give a video file.")
        if not container.streams.video:
            raise InputError(f"{self.name} holds no video.")
        stream = container.streams.video[0]
        codec = stream.codec_context
        if codec is None:
            raise InputError(f"{self.name} is in a codec that PyAV cannot decode. Export it as H.264 or ProRes.")
        check_size(self.name, codec.width, codec.height)
        first = next(_decoded(container), None)
        if first is None:
            raise InputError(f"{self.name} holds no frames.")
        return first

    def _stamps_from(self, first: av.VideoFrame) -> list[Stamp]:
        # Frames before the first that decodes belong to a group of pictures that was cut off.
        first_pts = max(first.pts or 0, int(self.start / self.time_base)) if self.start else first.pts or 0
        end_pts = math.inf if math.isinf(self.end) else int(self.end / self.time_base)
        step = max(round(1 / self.rate / self.time_base), 1)
        with self.open() as container:
            # An interlaced stream may hold a packet for each field.
            stamps = read_stamps(container, self.name, step, end_pts, by_decoding=first.interlaced_frame)
        stamps = [stamp for stamp in stamps if first_pts <= stamp.pts < end_pts]
        if not stamps:
            raise InputError(f"{self.name} has no frames from {self.start:g} s to {self.end:g} s.")
        return stamps

    def _decode(self, first: int, may_seek: bool = True) -> Iterator[av.VideoFrame]:
        with self.open() as container:
            stream, first_pts = container.streams.video[0], self.stamps[first].pts
            starts_late = bool(self.start or first)
            has_sought = may_seek and starts_late and not has_broadcast_clock(container)
            if has_sought:
                container.seek(first_pts, stream=stream)
            for frame in _decoded(container, threads=True):
                # With no index, or in an open group of pictures, a seek can land after the frame that it wanted.
                if has_sought and frame.pts is not None and frame.pts > first_pts:
                    break
                has_sought = False
                if not starts_late or frame.pts is None or frame.pts >= first_pts:
                    yield frame
        if has_sought:
            yield from self._decode(first, may_seek=False)

    def _upright(self, frame: av.VideoFrame) -> Frame:
        if frame.colorspace == UNSPECIFIED and not frame.format.is_rgb and len(frame.format.components) >= 3:
            frame.colorspace = assumed_matrix(*self._stored_size)
        has_alpha = _is_see_through(frame)
        if is_planar_yuv(frame.format) and not has_alpha:
            hdr = Hdr(frame.color_trc, frame.color_primaries) if frame.color_trc in (PQ, HLG) else None
            return YuvFrame(self._orientation.upright_planes(frame), hdr)
        pixels = frame.to_ndarray(format=rgb_format(self.bit_depth > 8, has_alpha))
        return RgbFrame.of(self._orientation.upright(pixels), frame.pts)


def check_size(name: str, width: int, height: int) -> None:
    if max(width, height) > MAX_SIDE:
        raise InputError(f"{name} is {width}x{height}; the limit is {MAX_SIDE} pixels a side. Scale it down.")


def _decoded(container: InputContainer, threads: bool = False) -> Iterator[av.VideoFrame]:
    stream = container.streams.video[0]
    codec = stream.codec_context
    if codec.name in _ALPHA_DECODERS and any(name.lower() == "alpha_mode" for name in stream.metadata):
        decoder: Any = av.CodecContext.create(_ALPHA_DECODERS[codec.name], "r")
        for tag in COLOUR_TAGS:
            setattr(decoder, tag, getattr(codec, tag))
        return (frame for packet in container.demux(stream) for frame in decoder.decode(packet))
    if threads:
        codec.thread_type = "AUTO"
    return container.decode(stream)


def _has_alpha_channel(pixel_format: av.VideoFormat) -> bool:
    return pixel_format.has_palette or any(component.is_alpha for component in pixel_format.components)


def _is_see_through(frame: av.VideoFrame) -> bool:
    """By its pixels, since every GIF and most ProRes 4444 decode with an alpha channel that says nothing."""
    if not _has_alpha_channel(frame.format):
        return False
    if is_planar_yuv(frame.format):
        return bool(planes_of(frame, 4)[3].min() >> (bit_depth(frame.format) - 8) < 255)
    return is_see_through(frame.to_ndarray(format="rgba")[..., 3])
