"""DINOv2 patch features: what a part looks like, whatever its pose and light."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
import torch

from ..imaging.levels import to_float
from ..imaging.resize import resized
from ..networks.dinov2 import Dinov2, load_dinov2
from .inference import fast_inference

PATCH = 14


class PatchFeatures:
    """Loads its model when first called."""

    def __init__(self, folders: Sequence[Path] = (), device: str | torch.device = "cpu") -> None:
        self._folders, self._device = folders, torch.device(device)

    @cached_property
    def _model(self) -> Dinov2:
        return load_dinov2("dinov2-small", self._folders).to(self._device)

    def __call__(self, rgb: np.ndarray, cells: int) -> np.ndarray:
        """Unit vectors [rows, columns, C] on a grid of about `cells` squared that spans the picture."""
        stretch = np.sqrt(np.clip(rgb.shape[1] / rgb.shape[0], 1 / 9, 9))
        columns, rows = round(cells * stretch), round(cells / stretch)
        model, picture = self._model, to_float(resized(rgb, (columns * PATCH, rows * PATCH)))
        with fast_inference(self._device):
            tokens = model(torch.from_numpy(picture).movedim(-1, 0)[None].to(self._device))[0, 1:]
        return torch.nn.functional.normalize(tokens.float(), dim=-1).reshape(rows, columns, -1).cpu().numpy()
