"""The sRGB transfer function (IEC 61966-2-1), extended: its curve goes on above 1, and its linear toe below 0."""

from __future__ import annotations

import cv2
import numpy as np

from .levels import to_float

LOG_FLOOR = 0.004  # linear light; below it, a colour is mostly noise
_GAMMA, _TOE_SLOPE = 2.4, np.float32(12.92)
_GAIN = np.float32(1.055)
_OFFSET = _GAIN - np.float32(1)  # rounded as the gain is, so that white stays exactly 1
_LINEAR_KNEE = np.float32(0.0031308)
_ENCODED_KNEE = _LINEAR_KNEE * _TOE_SLOPE


def to_linear(encoded: np.ndarray) -> np.ndarray:
    """sRGB values of any shape, float or 8-bit, to linear light as a new float32 array."""
    if getattr(encoded, "dtype", None) == np.uint8 and encoded.size:
        return cv2.LUT(encoded, _LIGHT_OF_BYTES)
    values = _as_row(encoded)
    linear = values.clip(_ENCODED_KNEE, np.inf)  # three times as quick as np.maximum
    linear += _OFFSET
    linear /= _GAIN
    if values.size:
        cv2.copyTo(values / _TOE_SLOPE, (values <= _ENCODED_KNEE).view(np.uint8), _power(linear, _GAMMA))
    return linear.reshape(np.shape(encoded))


def to_encoded(linear: np.ndarray) -> np.ndarray:
    """Linear light of any shape to sRGB values, as a new float32 array. Nothing is clipped."""
    values = _as_row(linear)
    encoded = values.clip(_LINEAR_KNEE, np.inf)
    if values.size:
        _power(encoded, 1 / _GAMMA)
        encoded *= _GAIN
        encoded -= _OFFSET
        cv2.min(encoded, values * _TOE_SLOPE, encoded)
    return encoded.reshape(np.shape(linear))


def to_log(encoded: np.ndarray) -> np.ndarray:
    """The logarithm of light, in which a gain is a step. It levels off in the blacks."""
    return np.log(to_linear(encoded).clip(0) + np.float32(LOG_FLOOR))


def _power(values: np.ndarray, exponent: float) -> np.ndarray:
    """In place, for positive values. It takes half the time of OpenCV's own."""
    cv2.log(values, values)
    values *= np.float32(exponent)
    return cv2.exp(values, values)


def _as_row(values: np.ndarray) -> np.ndarray:
    return np.asarray(values, np.float32).reshape(1, -1)


_LIGHT_OF_BYTES = to_linear(to_float(np.arange(256, dtype=np.uint8)))
