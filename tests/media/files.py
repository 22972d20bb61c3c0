"""Video files with known oddities, made and read back by PyAV alone."""

from contextlib import contextmanager
from fractions import Fraction

import av
import numpy as np
import pytest
from support.scenes import box, card, document, footage

from videoanydoor_core.job import Job, Staging
from videoanydoor_core.media.clips import FileClip
from videoanydoor_core.media.writers import write_clip
from videoanydoor_core.motion.document import validate_motion
from videoanydoor_core.pipeline import render
from videoanydoor_core.scene.asset import Asset
from videoanydoor_core.scene.settings import PLAIN

TAGS = "colorspace", "color_range", "color_primaries", "color_trc"
BT709 = dict.fromkeys(TAGS, 1)
COLOUR = (0.8, 0.4, 0.2)
INSIDE = np.s_[..., 16:32, 24:40, :]  # well within the card that `shot_on` places
AROUND = np.s_[..., 6:42, 14:50, :]  # the card, and any chroma that it shares
SAMPLE_RATE = 48000


def make(
    path,
    frames=None,
    pixel_format="yuv420p",
    codec="libx264",
    rate=24,
    times=None,
    tags=BT709,
    sound=None,
    click=0.5,
    prepare=None,
    options=None,
    **container_options,
):
    """`times` are in seconds. `sound` is a codec, for a track that is silent but for a burst at `click`."""
    frames = footage(6, 64, 48) if frames is None else frames
    tick = 1 / Fraction(rate) if times is None else Fraction(1, 1200)
    with av.open(str(path), "w", options=container_options) as container:
        stream = container.add_stream(codec, rate, options or ({"crf": "10"} if codec == "libx264" else {}))
        stream.codec_context.height, stream.codec_context.width = frames.shape[1:3]
        stream.codec_context.pix_fmt, stream.codec_context.time_base = pixel_format, tick
        for name, value in tags.items():
            setattr(stream.codec_context, name, value)
        if prepare:
            prepare(stream)
        if sound:
            _add_sound(container, sound, len(frames) / rate if times is None else times[-1] + 1 / rate, click)
        for index, pixels in enumerate(frames):
            deep = np.rint(pixels * 65535).astype(np.uint16)
            frame = av.VideoFrame.from_ndarray(deep, "rgba64le" if pixels.shape[-1] == 4 else "rgb48le").reformat(
                format=pixel_format, dst_colorspace=tags.get("colorspace"), dst_color_range=tags.get("color_range")
            )
            frame.pts, frame.time_base = index if times is None else round(times[index] / tick), tick
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return path


def _add_sound(container, codec, seconds, click):
    stream = container.add_stream(codec, SAMPLE_RATE, layout="mono")
    wave = np.zeros((1, round(seconds * SAMPLE_RATE)), np.float32)
    burst = wave[0, round(click * SAMPLE_RATE) :][:480]
    burst[:] = 0.8 * np.sin(np.arange(len(burst)) / 4)
    frame = av.AudioFrame.from_ndarray(wave, "fltp", "mono")
    frame.sample_rate, frame.pts, frame.time_base = SAMPLE_RATE, 0, Fraction(1, SAMPLE_RATE)
    container.mux(stream.encode(frame) + stream.encode(None))


@contextmanager
def files_limited_to(size):
    """Stands in for a full disk."""
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def decoded(path):
    with av.open(str(path)) as container:
        return list(container.decode(video=0))


def pixels_of(path, pixel_format="rgb24"):
    return np.stack([frame.to_ndarray(format=pixel_format) for frame in decoded(path)]).astype(int)


def luma_of(path):
    """[T, H, W, 1], as stored."""
    planes = [(frame.planes[0], np.uint16 if depth_of(frame) > 8 else np.uint8) for frame in decoded(path)]
    rows = [np.frombuffer(plane, kind).reshape(plane.height, -1)[:, : plane.width] for plane, kind in planes]
    return np.stack(rows)[..., None].astype(int)


def depth_of(frame):
    return frame.format.components[0].bits


def times_of(path):
    return np.array([frame.time for frame in decoded(path)])


def tags_of(path):
    first = decoded(path)[0]
    return {name: getattr(first, name) for name in TAGS}


def sound_packets(path):
    with av.open(str(path)) as container:
        return [
            bytes(packet) for stream in container.streams.audio for packet in container.demux(stream) if packet.size
        ]


def click_time(path):
    with av.open(str(path)) as container:
        resampler = av.AudioResampler("fltp")
        for frame in container.decode(audio=0):
            loud = np.flatnonzero(np.abs(resampler.resample(frame)[0].to_ndarray()[0]) > 0.3)
            if len(loud):
                return frame.time + loud[0] / frame.sample_rate


def outside(pixels):
    kept = pixels.copy()
    kept[AROUND] = 0
    return kept


def shot_on(clip, picture=None, match=PLAIN):
    reference = Asset.from_picture(card(colour=COLOUR) if picture is None else picture)
    motion = validate_motion(document({"box": [box(0, 20, 12, 24, 24)]}, size=clip.size))
    return render(Job(clip, (reference,), motion, Staging(match)))


def edit(source, target, quality="high", picture=None, **trim):
    clip = FileClip(source, **trim)
    write_clip(clip, shot_on(clip, picture).frames(), target, quality)
    return target
