"""Encoding a clip's edited frames with its own timestamps, colour tags and sound."""

from __future__ import annotations

import errno
import math
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from fractions import Fraction
from pathlib import Path
from typing import Any

import av

from .audio import SoundCopier
from .clips import Clip, FileClip
from .encodings import Encoding
from .planes import COLOUR_TAGS, UNSPECIFIED, assumed_matrix, chroma_site


@contextmanager
def video_writer(
    clip: Clip, path: Path, encoding: Encoding, with_sound: bool = True
) -> Iterator[Callable[[av.VideoFrame], None]]:
    """Yield a function that takes each frame of `clip` in turn."""
    with ExitStack() as stack:
        source = stack.enter_context(clip.open()) if with_sound and isinstance(clip, FileClip) else None
        try:
            with av.open(str(path.absolute()), "w", container_options=_muxer_options(path)) as target:
                track = _Track(clip, source, target, encoding)
                yield track.write
                track.finish()
        except av.FFmpegError as error:
            raise OSError(error.errno if isinstance(error, OSError) else errno.EIO, error.strerror, str(path)) from None


def _muxer_options(path: Path) -> dict[str, str]:
    if path.suffix.lower() in (".mp4", ".mov"):
        return {"movie_timescale": "90000"}  # by default a late start is rounded to a millisecond
    return {"avoid_negative_ts": "disabled"}  # by default the sound's lead-in delays every frame


class _Track:
    def __init__(self, clip: Clip, source: Any, target: Any, encoding: Encoding) -> None:
        self._clip, self._source, self._target, self._encoding = clip, source, target, encoding
        self._file = clip if isinstance(clip, FileClip) else None
        self._time_base = self._file.time_base if self._file else 1 / Fraction(clip.rate)
        self._times = _times(clip)
        self._durations: deque[int] = deque()
        self._stream: Any = None
        self._sound: SoundCopier | None = None

    def write(self, picture: av.VideoFrame) -> None:
        picture = self._encoding.encodable(picture, self._file.bit_depth if self._file else 8)
        if self._stream is None:
            self._add_streams(picture)
        pts, duration = next(self._times)
        picture.pts, picture.time_base = pts, self._time_base
        self._durations.append(duration)
        self._encode(picture)
        if self._sound:
            self._sound.copy_until(float(pts * self._time_base))

    def finish(self) -> None:
        if self._stream is not None:
            self._encode(None)
        if self._sound:
            self._sound.copy_until(math.inf)

    def _encode(self, picture: av.VideoFrame | None) -> None:
        for packet in self._stream.encode(picture):
            # No encoding here reorders frames. Without this, the last would not last as long as it did.
            packet.duration = self._durations.popleft()
            self._target.mux(packet)

    def _add_streams(self, picture: av.VideoFrame) -> None:
        codec, options = self._encoding.codec_for(picture)
        if self._file and self._file.mastering and codec == "libx264":
            options["x264-params"] = ":".join(self._file.mastering)
        self._stream = self._target.add_stream(codec, self._clip.rate, options)
        encoder = self._stream.codec_context
        encoder.width, encoder.height, encoder.pix_fmt = picture.width, picture.height, picture.format.name
        encoder.time_base = self._stream.time_base = self._time_base
        encoder.thread_type = "AUTO"
        if not picture.format.is_rgb:
            encoder.chroma_sample_location = chroma_site(picture)
            for tag in COLOUR_TAGS:
                setattr(encoder, tag, getattr(picture, tag))
            # Tagged, the same samples would differ from the source's in any program that assumes another matrix.
            is_assumed = picture.colorspace == assumed_matrix(picture.width, picture.height)
            if is_assumed and self._file and self._file.is_yuv and not self._file.has_matrix_tag:
                encoder.colorspace = UNSPECIFIED
        if self._file and self._file.timecode:
            self._stream.metadata["timecode"] = self._file.timecode
        encoder.sample_aspect_ratio = self._clip.pixel_aspect
        if self._file and self._source:
            self._sound = SoundCopier(self._file, self._source, self._target)


def _times(clip: Clip) -> Iterator[tuple[int, int]]:
    """Each frame's timestamp and duration in the output."""
    if not isinstance(clip, FileClip):
        yield from ((index, 1) for index in range(clip.frame_count))
        return
    pts = clip.stamps[0].pts - clip.origin - 1
    for stamp in clip.stamps:
        pts = max(stamp.pts - clip.origin, pts + 1)  # screen recorders repeat a time, which muxers refuse
        yield pts, stamp.duration
