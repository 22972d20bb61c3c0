"""Sample videos for TensorBoard, made from the exported weights as a user would make them."""

from __future__ import annotations

import io
from typing import Any

import numpy as np
from PIL import Image

from ..diffusion.refiner import Refiner
from ..imaging.levels import from_float
from .examples import Example

TAG = "draft, sample, truth"


def sampled(model: Refiner, example: Example, seed: int = 0) -> np.ndarray:
    """The model's bare pictures [T, H, W, 3], before they are merged."""
    return np.stack(list(model.refine(example.hints, seed))).clip(0, 1)


def log_preview(writer: Any, model: Refiner, example: Example, step: int) -> None:
    """As an animation. The writer's own `add_video` would need moviepy."""
    from tensorboard.compat.proto.summary_pb2 import Summary

    drafts = [pixels.draft for pixels in example.hints.pictures()]
    first, *rest = map(Image.fromarray, from_float(np.concatenate([drafts, sampled(model, example), example.truth], 2)))
    first.save(encoded := io.BytesIO(), "GIF", save_all=True, append_images=rest, duration=120, loop=0)
    image = Summary.Image(height=first.height, width=first.width, encoded_image_string=encoded.getvalue())
    writer.file_writer.add_summary(Summary(value=[Summary.Value(tag=TAG, image=image)]), step)
