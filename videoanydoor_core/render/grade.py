"""The user's grade, on an object's premultiplied RGBA in linear light."""

from __future__ import annotations

from collections.abc import Sequence

import cv2
import numpy as np

from ..scene.settings import Grade, combined

_LUMA = np.array([0.2126, 0.7152, 0.0722])


def graded(layer: np.ndarray, grades: Sequence[Grade]) -> np.ndarray:
    """gain * (luma + saturation * (colour - luma)). It may pass 1, which only a linear output keeps."""
    if not grades:
        return layer
    gains, saturation = combined(list(grades))
    matrix = np.eye(4, dtype=np.float32)
    matrix[:3, :3] = np.diag(gains) @ (_LUMA + saturation * (np.eye(3) - _LUMA))
    return np.maximum(cv2.transform(layer, matrix), 0)
