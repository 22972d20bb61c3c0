"""The edit alone, as a layer that gives the result when laid over the source in linear light."""

from __future__ import annotations

import numpy as np

from ..imaging.alpha import layer_between, scaled
from ..imaging.levels import from_float, to_float
from ..imaging.transfer import to_encoded, to_linear
from .frames import Frame, Patch, YuvFrame


def layer_of(frame: Frame, patch: Patch | None, size: tuple[int, int], dtype: type = np.uint8) -> np.ndarray:
    """Straight RGBA [H, W, 4], encoded as the frame is. In light, colour * alpha + source * (1 - alpha) gives it."""
    layer: np.ndarray = np.zeros((size[1], size[0], 4), dtype)
    if patch is None:
        return layer
    hdr, patch = frame.hdr if isinstance(frame, YuvFrame) else None, frame.in_signal(patch)
    decode, encode = (hdr.decode, hdr.encode) if hdr else (to_linear, to_encoded)
    old, new = decode(to_float(frame.signal[patch.area.slices])), decode(patch.pixels.clip(0, 1))
    # The colour is solved for the alpha that will be stored.
    top = np.iinfo(dtype).max
    alpha = np.ceil(layer_between(old, new, patch.mask)[..., 3].clip(0, 1) * top) * (patch.mask > 0) / np.float32(top)
    colour = scaled(old + scaled(new - old, 1 / np.maximum(alpha, 1 / top)), np.sign(alpha))
    layer[patch.area.slices] = from_float(np.dstack([encode(colour), alpha]), dtype)
    return layer
