"""The crop: a steady rectangle that follows the edit, at a model's resolution."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from ..geometry import Rect, scale_and_shift
from ..imaging.resize import resized

CONTEXT = 1.35  # the crop's side over that of what may be repainted
STILL_ENOUGH = 1.3  # a still crop may be this much wider than a moving one
SMOOTHING_FRAMES = 4


@dataclass(frozen=True)
class CropSpec:
    """The pictures that a model takes."""

    size: int = 512  # the side of a square with the crop's area, in its own pixels
    multiple: int = 64
    widest: float = 2.0  # its longer side over its shorter, at most
    downscale: int = 1  # its answer is one value for each square of this many pixels
    frame_step: int = 4  # a video model takes one frame and then whole groups of this many
    is_fixed: bool = False  # the model knows objects at this one size

    def sized(self, size: int) -> CropSpec:
        """With the user's `size`, unless that is 0 or the size is fixed."""
        return self if self.is_fixed else replace(self, size=size or self.size)

    def padded(self, length: int) -> int:
        """The least length that a video model takes and that holds `length` frames."""
        return length + (1 - length) % self.frame_step


@dataclass(frozen=True, eq=False)
class Crop:
    """Geometry only. An `index` counts the crop's own frames."""

    spec: CropSpec
    size: tuple[int, int]
    frame_size: tuple[int, int]
    frames: np.ndarray  # [S] the clip's frames on which something is edited
    rects: np.ndarray  # [S, 4] left, top, right, bottom in frame pixels; may pass the frame's edges

    @classmethod
    def steady(
        cls, frames: np.ndarray, subject: np.ndarray, needed: np.ndarray, frame_size: tuple[int, int], spec: CropSpec
    ) -> Crop:
        """It holds each of `needed` [S, 4], and has context around each of `subject` [S, 4]."""
        subject, needed = (np.clip(areas, 0, frame_size * 2) for areas in (subject, needed))
        size, rects = _steady_rects(subject, needed, frame_size, spec)
        return cls(spec, size, frame_size, frames, rects)

    def __len__(self) -> int:
        return len(self.frames)

    @cached_property
    def index_of(self) -> dict[int, int]:
        """By the clip's frame."""
        return {frame: index for index, frame in enumerate(self.frames.tolist())}

    @property
    def cells(self) -> tuple[int, int]:
        """The size of a model's answer."""
        return self.size[0] // self.spec.downscale, self.size[1] // self.spec.downscale

    def rect(self, index: int) -> Rect:
        return Rect(*self.rects[index].tolist())

    def area(self, index: int) -> Rect:
        """The part of the crop that is on the frame."""
        return self.rect(index).intersect(Rect(0, 0, *self.frame_size))

    def scale(self, index: int) -> float:
        """Crop pixels for each frame pixel."""
        return self.size[0] / self.rect(index).width

    def to_crop(self, index: int) -> np.ndarray:
        """The homography from frame pixels to crop pixels."""
        rect = self.rect(index)
        return scale_and_shift(*np.divide(self.size, rect.size)) @ scale_and_shift(1, 1, -rect.left, -rect.top)

    def shrink(self, index: int, pixels: np.ndarray, size: tuple[int, int] | None = None) -> np.ndarray:
        """Frame pixels over `area(index)` as a picture of the crop."""
        rect, inside = self.rect(index), self.area(index).within(self.rect(index))
        if inside.size != rect.size:
            borders = inside.top, rect.height - inside.bottom, inside.left, rect.width - inside.right
            pixels = cv2.copyMakeBorder(pixels, *borders, cv2.BORDER_REPLICATE)
        return resized(pixels, size or self.size, cubic=True, quick=True)

    def enlarge(self, index: int, picture: np.ndarray, cubic: bool = False, area: Rect | None = None) -> np.ndarray:
        """A picture of the crop as frame pixels over `area`, by default `area(index)`."""
        rect = self.rect(index)
        return resized(picture, rect.size, cubic, quick=True)[(area or self.area(index)).within(rect).slices]


def _steady_rects(
    subject: np.ndarray, needed: np.ndarray, frame_size: tuple[int, int], spec: CropSpec
) -> tuple[tuple[int, int], np.ndarray]:
    """The crop's size in its own pixels, and a rectangle of that shape around each of `needed` [S, 4]."""
    low, high = needed[:, :2], needed[:, 2:]
    beyond = (high - low) - (subject[:, 2:] - subject[:, :2])
    if (high.max(0) - low.min(0) <= (high - low).max(0) * STILL_ENOUGH).all():
        low, high = np.broadcast_to(low.min(0), low.shape), np.broadcast_to(high.max(0), high.shape)
    centres = _smooth((low + high) / 2)
    least = 2 * np.maximum(high - centres, centres - low)
    wanted = np.minimum(np.maximum((high - low - beyond) * CONTEXT, least), frame_size)
    aspect = np.clip(np.median(wanted[:, 0] / wanted[:, 1]), 1 / spec.widest, spec.widest)
    size = np.maximum(np.rint(spec.size * aspect ** np.array([0.5, -0.5]) / spec.multiple), 1) * spec.multiple
    zoom = (wanted / size).max(1, keepdims=True)
    # Smoothing a running maximum that is as wide as the kernel never dips below what a frame needs.
    zoom = _smooth(cv2.dilate(zoom, np.ones((6 * SMOOTHING_FRAMES + 1, 1), np.uint8)))
    if zoom.max() <= zoom.min() * STILL_ENOUGH:
        zoom[:] = zoom.max()
    sides = np.ceil(zoom * size - 1e-6)
    corners = np.clip(np.rint(centres - sides / 2), np.ceil(high) - sides, np.floor(low))
    spare = frame_size - sides
    corners = np.clip(corners, np.minimum(spare, 0), np.maximum(spare, 0))
    return (int(size[0]), int(size[1])), np.hstack([corners, corners + sides]).astype(int)


def _smooth(values: np.ndarray) -> np.ndarray:
    kernel = (1, 6 * SMOOTHING_FRAMES + 1)
    return cv2.GaussianBlur(values, kernel, 0, sigmaY=SMOOTHING_FRAMES, borderType=cv2.BORDER_REPLICATE)
