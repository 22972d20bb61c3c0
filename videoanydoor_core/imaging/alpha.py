"""Arithmetic on premultiplied RGBA."""

from __future__ import annotations

from collections.abc import Callable

import cv2
import numpy as np

from .transfer import to_encoded, to_linear


def over(layer: np.ndarray, background: np.ndarray) -> np.ndarray:
    """`layer` over RGB, or over more premultiplied RGBA."""
    channels = background.shape[-1]
    shown = cv2.merge([1 - cv2.extractChannel(layer, 3)] * channels)
    shown *= background
    shown += layer if channels == 4 else cv2.cvtColor(layer, cv2.COLOR_RGBA2RGB)
    return shown


def clamped(layer: np.ndarray) -> np.ndarray:
    """`layer` held within 0 and its alpha, in place. Overshoot would show as a bright or dark fringe."""
    alpha = cv2.threshold(cv2.extractChannel(layer, 3), 1e-4, 0, cv2.THRESH_TOZERO)[1]
    alpha = cv2.threshold(alpha, 1, 1, cv2.THRESH_TRUNC, alpha)[1]
    cv2.threshold(layer, 0, 0, cv2.THRESH_TOZERO, layer)
    return cv2.min(layer, cv2.merge([alpha] * 4), layer)


def without_overshoot(layer: np.ndarray) -> np.ndarray:
    """After a cubic filter. Where that overshoots alpha it overshoots colour too, which would be a bright rim."""
    excess = np.maximum(cv2.extractChannel(layer, 3), 1)
    return clamped(cv2.divide(layer, cv2.merge([excess] * 4), layer))


def scaled(pixels: np.ndarray, share: np.ndarray) -> np.ndarray:
    """`pixels` [H, W, C] times `share` [H, W]. NumPy's broadcasting over the last axis is far slower."""
    return pixels * cv2.merge([share] * pixels.shape[2])


def mix(first: np.ndarray, second: np.ndarray, share: np.ndarray) -> np.ndarray:
    """`share` [H, W] of the way from `first` to `second`."""
    return first + scaled(second - first, share)


def straight(layer: np.ndarray) -> np.ndarray:
    """The RGB of `layer` divided by its alpha."""
    return scaled(cv2.cvtColor(layer, cv2.COLOR_RGBA2RGB), 1 / np.maximum(cv2.extractChannel(layer, 3), 1e-12))


def premultiplied(rgb: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    return cv2.insertChannel(alpha, cv2.cvtColor(scaled(rgb, alpha), cv2.COLOR_RGB2RGBA), 3)


def linear_layer(layer: np.ndarray) -> np.ndarray:
    """From premultiplied encoded values to premultiplied linear light."""
    return _converted(layer, to_linear)


def encoded_layer(layer: np.ndarray) -> np.ndarray:
    return _converted(layer, to_encoded)


def _converted(layer: np.ndarray, transfer: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """Alpha over itself is 1, which a transfer function keeps, so no channel has to be taken out."""
    alpha = cv2.extractChannel(layer, 3)
    spread = cv2.merge([alpha.clip(1e-12, np.inf)] * 4)
    converted = transfer(np.divide(layer, spread, out=spread))
    converted *= cv2.merge([alpha] * 4, spread)
    return converted


def layer_between(below: np.ndarray, result: np.ndarray, least_alpha: np.ndarray) -> np.ndarray:
    """A layer that gives the RGB `result` over `below`. Its alpha rises wherever its colour would pass 0 or 1."""
    change = result - below
    room = np.where(change > 0, np.maximum(1 - below, change), np.maximum(below, -change))
    alpha = np.maximum(least_alpha, (np.abs(change) / np.maximum(room, 1e-6)).max(-1))
    return cv2.merge([change + scaled(below, alpha), alpha])
