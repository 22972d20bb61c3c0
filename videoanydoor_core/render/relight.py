"""Reading the light out of a model's picture, as smooth fields that can be laid on full-resolution pixels."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

from ..imaging.filters import blur, smoothstep, weighted_blur

_GAIN_RIDGE, _LIFT_RIDGE = 2e-5, 2e-4  # a change is read as a gain before it is read as a lift
_LOCAL_RIDGE = 0.01
_LARGEST_DRIFT = 0.06  # a larger change of the held background is light, not an autoencoder's error
_FAINTEST_SHADE = (0.012, 0.04)


class ObjectLight(NamedTuple):
    """[H, W, 3] each: the object's colour times `gain`, plus `lift` where it is opaque."""

    gain: np.ndarray
    lift: np.ndarray

    def on(self, layer: np.ndarray) -> np.ndarray:
        """`layer` is encoded, premultiplied RGBA of the fields' size."""
        alpha = cv2.extractChannel(layer, 3)
        colour = cv2.cvtColor(layer, cv2.COLOR_RGBA2RGB) * self.gain + self.lift * cv2.merge([alpha] * 3)
        brightest = np.maximum(cv2.cvtColor(layer, cv2.COLOR_RGBA2RGB), cv2.merge([alpha] * 3))  # a grade may pass 1
        return cv2.merge([np.minimum(colour.clip(0), brightest), alpha])


def object_light(change: np.ndarray, layer: np.ndarray, sigma: float) -> ObjectLight:
    """Explain `change` [H, W, 3] to a draft by relighting its `layer`, so that none of it spills past the edge.

    A least-squares fit over the whole object, then a correction within `sigma` pixels.
    """
    colour, alpha = layer[..., :3], np.repeat(layer[..., 3:], 3, -1)
    # Edge pixels mix in whatever happened to the background, so they count for less.
    weight = alpha**2 / max(float((alpha[..., 0] ** 4).sum()), 1e-6)
    moments = [weight * colour * colour, weight * colour * alpha, weight * alpha * alpha]

    def fit(
        pool: Callable[[np.ndarray], np.ndarray], residual: np.ndarray, ridge: float
    ) -> tuple[np.ndarray, np.ndarray]:
        cc, ca, aa, cr, ar = map(pool, [*moments, weight * colour * residual, weight * alpha * residual])
        cc, aa = cc + _GAIN_RIDGE + ridge, aa + _LIFT_RIDGE + 4 * ridge
        determinant = cc * aa - ca * ca
        return (cr * aa - ar * ca) / determinant, (ar * cc - cr * ca) / determinant

    gain, lift = fit(lambda values: values.sum((0, 1), dtype=np.float64), change, 0)
    gain, lift = gain.astype(np.float32), lift.astype(np.float32)
    densest = max(float(moments[2].max()), 1e-9)
    local = fit(lambda values: blur(values / densest, sigma), change - gain * colour - lift * alpha, _LOCAL_RIDGE)
    return ObjectLight(1 + gain + local[0], lift + local[1])


class Correction(NamedTuple):
    """[H, W, 3] each: a model's picture times `gain`, plus `offset`."""

    gain: np.ndarray
    offset: np.ndarray

    def on(self, picture: np.ndarray) -> np.ndarray:
        return picture * self.gain + self.offset


def drift_correction(decoded: np.ndarray, draft: np.ndarray, held: np.ndarray, alpha: np.ndarray) -> Correction:
    """What takes `decoded` back to the source where it was `held` [H, W], carried smoothly across the rest.

    The object gets it only while it is small enough to be an autoencoder's doing.
    """
    share = held[..., None] / max(float(held.sum()), 1)
    error = draft - decoded
    centred = decoded - (share * decoded).sum((0, 1))
    slope = ((share * centred * error).sum((0, 1)) / ((share * centred**2).sum((0, 1)) + 1e-4)).clip(-0.5, 2)
    offset = weighted_blur(error - slope * decoded, held, max(held.shape) / 10)
    is_light = smoothstep((share * np.abs(error)).sum((0, 1)).max(), _LARGEST_DRIFT, 2 * _LARGEST_DRIFT)
    applies = 1 - np.float32(is_light) * alpha[..., None]
    return Correction(1 + applies * slope, applies * offset)


def background_shade(change: np.ndarray, background: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    """[H, W, 3]: the gain that the model gave the background, such as a shadow. A faint one is noise, and is 1."""
    open_ground = (1 - cv2.dilate(alpha, None)).clip(0, 1) ** 4
    shade = weighted_blur(change * background / (background**2 + 0.05**2), open_ground, 1.0, fallback=0)
    shade *= smoothstep(np.abs(shade * (background + 0.05)).max(-1, keepdims=True), *_FAINTEST_SHADE)
    return 1 + shade.clip(-1, 1)
