"""The shading and sheen that an object takes from the surface that it lies on."""

from __future__ import annotations

import cv2
import numpy as np

from ..imaging.alpha import clamped, encoded_layer, linear_layer
from ..imaging.filters import blur, smoothstep, weighted_blur
from ..imaging.levels import grey_of
from .sheen import sheen

_PRINTED = (0.06, 0.085)  # mean fine contrast


def with_surface_shading(
    layer: np.ndarray, beneath: np.ndarray, clear: np.ndarray | None, size: float, strength: float, glossy: bool = True
) -> np.ndarray:
    """Premultiplied RGBA, lit and shaded as the pixels `beneath` it are against their mean, where they are `clear`.

    A `glossy` layer takes their sheen too.
    """
    alpha = cv2.extractChannel(layer, 3) * (1 if clear is None else clear)
    if alpha.sum() < 1:
        return clamped(layer)
    # At its rim an object may overhang the surface, and would take a dark outline from what lies beyond.
    alpha = alpha * (smoothstep(blur(alpha / alpha.max(), 1 + size * 0.015), 0.8, 0.97) + 1e-3)
    grey = grey_of(beneath) + 0.03
    # Shading scales all three channels alike. Where the hue differs from the usual one, it is print, not shade.
    hue = beneath / grey[..., None]
    usual = np.median(hue[alpha >= alpha.max() / 2][::7], axis=0)
    plain = alpha * (np.exp(-((hue - usual) ** 2).sum(-1) / 0.25**2) + 1e-4)
    log_grey = np.log(grey)
    broad = weighted_blur(log_grey, plain, size * 0.08)
    # A surface that is printed all over hides its folds, and only its broadest light can be read.
    busyness = (np.minimum(np.abs(log_grey - blur(log_grey, size * 0.03)), 0.15) * alpha).sum() / alpha.sum()
    printed = float(smoothstep(busyness, *_PRINTED))
    widest = weighted_blur(log_grey, plain, size * 0.5) if printed else 0
    # Folds are gentle; a sharp step in brightness is print too.
    plain *= np.exp(-(((log_grey - broad) / 0.35) ** 2)) + 1e-3
    shading = weighted_blur(log_grey, plain, size * 0.008, fallback=broad)
    shading += printed * (widest - shading)
    gain = np.exp(strength * (shading - (shading * plain).sum() / plain.sum()).clip(-0.9, 0.4))
    layer = clamped(layer * cv2.merge([gain] * 3 + [np.ones_like(gain)]))
    if not glossy or printed == 1:
        return layer
    # Specular light is reflected before it reaches the ink, so it adds, and shows on black too.
    added = strength * (1 - printed) * sheen(beneath, alpha / alpha.max()) * cv2.extractChannel(layer, 3)
    if not added.any():
        return layer
    return clamped(encoded_layer(linear_layer(layer) + cv2.merge([added] * 3 + [np.zeros_like(added)])))
