"""An edited clip as the host's IMAGE and MASK batches."""

from __future__ import annotations

import io
import math
from pathlib import Path

import torch
from comfy_api.latest import InputImpl

from ..videoanydoor_core.media.clips import ArrayClip, Clip, FileClip
from ..videoanydoor_core.media.writers import to_arrays
from ..videoanydoor_core.pipeline import Result
from .convert import progress, to_numpy


def edited_images(result: Result) -> tuple[torch.Tensor, torch.Tensor]:
    clip = as_the_host_decodes(result.draft.clip)
    pixels, masks = to_arrays(clip, progress(result.frames(clip), clip.frame_count))
    return torch.from_numpy(pixels), torch.from_numpy(masks)


def as_the_host_decodes(clip: Clip) -> Clip:
    if isinstance(clip, FileClip) and getattr(next(clip.frames()), "hdr", None) is None:
        # The host decodes to slightly other values, and untouched pixels must equal those of Get Video Components.
        # HDR stays with our decoder, which knows how bright the object should be in it.
        source = str(clip.source) if isinstance(clip.source, Path) else io.BytesIO(clip.source)
        duration = clip.end - clip.start if math.isfinite(clip.end) else 0
        images = InputImpl.VideoFromFile(source, start_time=clip.start, duration=duration).get_components().images
        if images.shape[:3] == (clip.frame_count, clip.size[1], clip.size[0]):
            return ArrayClip(to_numpy(images), clip.rate, clip.pixel_aspect)
    return clip
