"""Which codec each quality and container gets, and the pixel format that loses least in it."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

import av
from av.video.reformatter import ChromaLocation, ColorRange, Colorspace

from ..errors import InputError
from .clips import Clip, FileClip
from .frame_io import WRITTEN_SUFFIXES
from .numbering import Pattern
from .planes import BT709, UNSPECIFIED, bit_depth, chroma_site, chroma_steps, has_whole_blocks, with_full_chroma
from .sequence import SequenceClip


@dataclass(frozen=True)
class Encoding:
    codec: str
    options: dict[str, str] = field(default_factory=dict)
    is_exact: bool = False
    holds_alpha: bool = False

    def encodable(self, picture: av.VideoFrame, depth: int) -> av.VideoFrame:
        """`picture` itself if the codec takes it, or else in the nearest format. `depth` is the source's."""
        if picture.format.is_rgb:
            return self._from_rgb(picture, depth)
        across, down = chroma_steps(picture.format)
        if self.codec == "libx264" and (not has_whole_blocks(picture) or across > 2 or down > across):
            picture = with_full_chroma(picture)
        layout = {(2, 2): "420", (2, 1): "422"}.get(chroma_steps(picture.format), "444")
        if self is _PRORES:
            name = "yuv444p10le" if layout == "444" else "yuv422p10le"
            # ProRes has no flag for full range.
            return picture.reformat(format=name, dst_color_range=ColorRange.MPEG)
        supported = {option.name for option in av.Codec(self.codec, "w").video_formats or ()}
        nearest = picture.format.name.replace("yuvj", "yuv"), f"yuv{layout}p10le", f"yuv{layout}p"
        name = next(name for name in nearest if name in supported)
        return picture.reformat(format=name)

    def codec_for(self, picture: av.VideoFrame) -> tuple[str, dict[str, str]]:
        """The encoder and its options, for a picture from `encodable`."""
        if self is _PRORES:
            return self.codec, self.options | {"profile": "4444" if "444" in picture.format.name else "hq"}
        if picture.format.is_rgb:
            return "libx264rgb" if self is _EXACT_H264 else self.codec, dict(self.options)
        # H.264 cannot say that 4:2:2 chroma is centred, so the same samples would decode to other colours.
        is_centred = chroma_site(picture) == ChromaLocation.CENTER
        if self is _EXACT_H264 and chroma_steps(picture.format) == (2, 1) and is_centred:
            return "libx265", {"preset": "ultrafast", "x265-params": "lossless=1:bframes=0:log-level=none"}
        return self.codec, dict(self.options)

    def _from_rgb(self, picture: av.VideoFrame, depth: int) -> av.VideoFrame:
        has_alpha = len(picture.format.components) == 4
        if self is _FFV1:
            names = ("bgr0", "bgra") if bit_depth(picture.format) == 8 else ("gbrp16le", "gbrap16le")
            return picture.reformat(format=names[has_alpha])
        if self.is_exact:
            return picture.reformat(format="rgb24")
        if self is _PRORES:
            name = "yuva444p10le" if has_alpha else "yuv444p10le"
        elif has_alpha:
            name = "yuva420p"
        else:
            name = "yuv444p" if picture.width % 2 or picture.height % 2 else "yuv420p"
            name += "10le" if depth > 8 and self.codec == "libx264" else ""
        converted = picture.reformat(format=name, dst_colorspace=Colorspace.ITU709, dst_color_range=ColorRange.MPEG)
        for tag in ("color_primaries", "color_trc"):
            setattr(converted, tag, BT709 if getattr(picture, tag) == UNSPECIFIED else getattr(picture, tag))
        return converted


# With B-frames, MP4 cuts the end off a clip whose frame rate varies.
_H264 = Encoding("libx264", {"crf": "15", "preset": "veryfast", "bf": "0"})
_EXACT_H264 = Encoding("libx264", {"qp": "0", "preset": "veryfast"}, is_exact=True)
_FFV1 = Encoding("ffv1", {"level": "3"}, is_exact=True, holds_alpha=True)
_VP9 = Encoding("libvpx-vp9", {"crf": "15", "b": "0", "cpu-used": "4", "row-mt": "1"}, holds_alpha=True)
_PRORES = Encoding("prores_ks", holds_alpha=True)
ENCODINGS = {
    "high": {".mp4": _H264, ".mov": _H264, ".mkv": _H264, ".webm": _VP9},
    "lossless": {".mp4": _EXACT_H264, ".mov": _EXACT_H264, ".mkv": _FFV1},
    "prores": {".mov": _PRORES},
}


def fits_lossless_h264(clip: Clip) -> bool:
    if isinstance(clip, SequenceClip):
        return clip.bit_depth <= 8 or clip.is_linear  # no video holds linear values, so they are encoded for display
    return not isinstance(clip, FileClip) or clip.bit_depth in ((8, 10) if clip.is_yuv else range(9))


def encoding_for(path: Path, quality: str, clip: Clip | None = None) -> Encoding | None:
    """None for a folder or a pattern of frames. Given `clip`, also refuses a lossless file that could not hold it."""
    if not path.suffix or (path.suffix.lower() in WRITTEN_SUFFIXES and Pattern.of(path)):
        return None
    if path.suffix.lower() not in ENCODINGS[quality]:
        raise InputError(
            f"Cannot write {path.name} at quality {quality!r}: use {', '.join(ENCODINGS[quality])}, no suffix for a "
            "folder of frames, or a pattern such as shot.%04d.exr for numbered EXR, PNG, TIFF or DPX files."
        )
    encoding = ENCODINGS[quality].get(path.suffix.lower())
    if encoding is _EXACT_H264 and clip and not fits_lossless_h264(clip):
        raise InputError(f"A lossless {path.suffix} file cannot hold this clip's bit depth. Write a .mkv file.")
    return encoding
