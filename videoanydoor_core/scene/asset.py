"""The object to insert: a tight cut-out with premultiplied alpha."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import cv2
import numpy as np

from ..errors import InputError
from ..geometry import Rect, scale_and_shift
from ..imaging.alpha import without_overshoot
from ..imaging.filters import depth_inside
from ..imaging.resize import resized

PROPOSED_PINS = 8
CENTRED_MARGIN = 1.2
DOUBLED_BORDER = 2  # samples before the first pixel, over which the edge fades
_HALFWAY_CUBIC = np.array([-3, 0, 19, 32, 19, 0, -3], np.float32) / 32
_DOUBLINGS_KEPT = 3
_FAINTEST = 2 / 255  # lossy files leave specks of alpha that must not widen the cut-out


@dataclass(frozen=True, eq=False)
class Asset:
    pixels: np.ndarray  # [H, W, 4] float32 from 0 to 1, premultiplied, cropped to its alpha
    whole: Asset | None = None  # the picture, if it was cut out without being told what to take
    _reductions: dict[tuple[int, int], np.ndarray] = field(default_factory=dict, repr=False)
    _doublings: dict[tuple[int, ...], np.ndarray] = field(default_factory=dict, repr=False)

    @classmethod
    def from_picture(cls, picture: np.ndarray, mask: np.ndarray | None = None, source: str = "The reference") -> Asset:
        """From RGB or RGBA [H, W, C] and a `mask` [H, W] that is 1 on the object. With no alpha, all is object."""
        height, width, channels = picture.shape
        if mask is None:
            mask = picture[..., 3] if channels == 4 else np.ones((height, width), np.float32)
        if mask.shape != (height, width):
            raise InputError(f"{source} is {width}x{height} but its mask is {mask.shape[1]}x{mask.shape[0]}.")
        if not (np.isfinite(picture).all() and np.isfinite(mask).all()):
            raise InputError(f"{source} holds values that are not numbers.")
        left, top, width, height = cv2.boundingRect((mask > _FAINTEST).astype(np.uint8))
        if width == 0:
            raise InputError(f"{source} is wholly transparent, so there is nothing to insert.")
        tight = Rect(left, top, left + width, top + height).slices
        alpha = mask[tight][..., None].clip(0, 1)
        return cls(np.concatenate([picture[tight][..., :3] * alpha, alpha], -1, dtype=np.float32))

    @property
    def size(self) -> tuple[int, int]:
        return self.pixels.shape[1], self.pixels.shape[0]

    @property
    def aspect(self) -> float:
        return self.size[0] / self.size[1]

    def squeezed(self, pixel_aspect: float) -> Asset:
        """As a clip with pixels of that shape would hold it."""
        size = max(round(self.size[0] / pixel_aspect), 1), self.size[1]
        return self if size == self.size else Asset(resized(self.pixels, size))

    def reduced(self, width: float, height: float) -> np.ndarray:
        """The cut-out filtered down to just above the size it is shown at, so that warping it does not alias."""
        # Sizes step by quarter octaves: few enough to keep, close enough that a zoom shows no step in sharpness.
        steps = np.floor(4 * np.log2(np.maximum(np.divide(self.size, (max(width, 1), max(height, 1))), 1)))
        size_x, size_y = (int(side) for side in np.ceil(self.size / 2 ** (steps / 4)))
        if (size_x, size_y) not in self._reductions:
            self._reductions[size_x, size_y] = resized(self.pixels, (size_x, size_y))
        return self._reductions[size_x, size_y]

    def doubled(self, reduced: np.ndarray) -> np.ndarray:
        """One of `reduced`'s results, with a sample added between each two."""
        doubled = self._doublings.pop(reduced.shape, None)
        if doubled is None:
            spaced = np.zeros((*(2 * (side + DOUBLED_BORDER) - 1 for side in reduced.shape[:2]), 4), np.float32)
            spaced[DOUBLED_BORDER:-DOUBLED_BORDER:2, DOUBLED_BORDER:-DOUBLED_BORDER:2] = reduced
            filtered = cv2.sepFilter2D(spaced, -1, _HALFWAY_CUBIC, _HALFWAY_CUBIC, borderType=cv2.BORDER_CONSTANT)
            doubled = without_overshoot(filtered)
        self._doublings[reduced.shape] = doubled
        for stale in list(self._doublings)[:-_DOUBLINGS_KEPT]:
            self._doublings.pop(stale, None)
        return doubled

    def centred(self, width: int, height: int) -> tuple[np.ndarray, np.ndarray]:
        """The object in the middle of a white picture [H, W, 3], and the homography from UVs to its pixels."""
        scale = min(width / self.size[0], height / self.size[1]) / CENTRED_MARGIN
        fitted_x, fitted_y = (max(round(side * scale), 1) for side in self.size)
        fitted = resized(self.pixels, (fitted_x, fitted_y))
        left, top = (width - fitted_x) // 2, (height - fitted_y) // 2
        picture = np.ones((height, width, 3), np.float32)
        picture[top : top + fitted_y, left : left + fitted_x] += fitted[..., :3] - fitted[..., 3:]
        return picture.clip(0, 1), scale_and_shift(fitted_x, fitted_y, left, top)

    @cached_property
    def proposed_pins(self) -> np.ndarray:
        """[N, 2] UVs: points on the object, each as far as it can be from those before it."""
        scale = 96 / max(self.size)
        size = np.maximum(np.rint(np.multiply(self.size, scale)), 1).astype(int)
        alpha = resized(self.pixels[..., 3], tuple(size))
        depth = depth_inside(alpha >= alpha.max() / 2)
        candidates = np.argwhere(depth >= min(depth.max() / 2, 3))[:, ::-1] + 0.5
        distance = np.linalg.norm(candidates - candidates.mean(0), axis=1)
        chosen = []
        for index in range(min(PROPOSED_PINS, len(candidates))):
            chosen.append(candidates[distance.argmax()])
            from_chosen = np.linalg.norm(candidates - chosen[-1], axis=1)
            distance = np.minimum(distance, from_chosen) if index else from_chosen
        return np.array(chosen) / size


def centred_pictures(references: Sequence[Asset], side: int) -> np.ndarray:
    """[references, side, side, 3]: each on white, as an ID extractor takes them."""
    return np.stack([reference.centred(side, side)[0] for reference in references])
