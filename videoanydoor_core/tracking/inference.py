"""What SAM 2 and DINOv2 share: their input scaling and the precision they run at."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch

from ..imaging.levels import to_float
from ..imaging.resize import resized
from ..networks.devices import quickest_kernels

FLOAT32_SWITCH = "VIDEOANYDOOR_TRACK_FLOAT32"
_IMAGENET_MEAN = np.array([0.485, 0.456, 0.406], np.float32)
_IMAGENET_DEVIATION = np.array([0.229, 0.224, 0.225], np.float32)


def network_input(rgb: np.ndarray, size: tuple[int, int], device: torch.device) -> torch.Tensor:
    """[1, 3, H, W] from a picture of any size and type."""
    normalised = (to_float(resized(rgb, size)) - _IMAGENET_MEAN) / _IMAGENET_DEVIATION
    return torch.from_numpy(normalised).permute(2, 0, 1)[None].to(device)


def uses_bfloat16(device: torch.device) -> bool:
    """Only where the hardware has it: emulated, it is hundreds of times slower than float32."""
    if os.environ.get(FLOAT32_SWITCH):
        return False
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device)[0] >= 8
    has_instructions = getattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)
    if device.type != "cpu" or not (has_instructions() and torch.backends.mkldnn.is_available()):
        return False
    return bool(torch.backends.mkldnn.enabled and torch.ops.mkldnn._is_mkldnn_bf16_supported())


@contextmanager
def fast_inference(device: torch.device) -> Iterator[None]:
    kernels = torch.autocast(device.type, torch.bfloat16) if uses_bfloat16(device) else quickest_kernels(device)
    with torch.inference_mode(), kernels:
        yield
