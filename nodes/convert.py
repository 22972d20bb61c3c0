"""The host's types to the core's."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, Any

import comfy.model_management
import comfy.utils
import numpy as np
import torch
from comfy_api.latest import InputImpl

from ..videoanydoor_core.errors import InputError
from ..videoanydoor_core.job import Job, Staging

if TYPE_CHECKING:
    from ..videoanydoor_core.media.clips import Clip


def to_numpy(tensor: torch.Tensor) -> np.ndarray:
    return tensor.detach().to("cpu", torch.float32).numpy()


def to_clip(video: Any) -> Clip:
    """A VIDEO or an IMAGE batch. A file stays on disk."""
    from ..videoanydoor_core.media.clips import DEFAULT_RATE, FileClip

    if isinstance(video, torch.Tensor):
        return _array_clip(video, DEFAULT_RATE)
    if isinstance(video, InputImpl.VideoFromFile):
        source = video.get_stream_source()
        return FileClip(Path(source) if isinstance(source, str) else source.getvalue(), *video.get_active_trim_window())
    components = video.get_components()
    return _array_clip(components.images, components.frame_rate)


def _array_clip(images: torch.Tensor, rate: Fraction) -> Clip:
    from ..videoanydoor_core.media.clips import ArrayClip

    if images.ndim != 4 or images.shape[-1] < 3 or images.numel() == 0:
        raise InputError(f"`video` has the shape {list(images.shape)}. Give one or more RGB frames.")
    return ArrayClip(to_numpy(images)[..., :3], rate)


def to_job(video: Any, reference: Any, motion: Any, staging: Staging | None) -> Job:
    return Job(to_clip(video), reference, motion, staging or Staging())


def progress[Item](items: Iterable[Item], total: int, _label: str = "") -> Iterator[Item]:
    """Show the node's progress bar, and stop when the user interrupts."""
    bar = comfy.utils.ProgressBar(int(total))  # it is sent as JSON, which refuses NumPy's integers
    for item in items:
        comfy.model_management.throw_exception_if_processing_interrupted()
        yield item
        bar.update(1)
