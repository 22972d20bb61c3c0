"""The thing in the footage that is to be replaced."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from scipy.ndimage import grey_closing, maximum_filter1d

from ..errors import InputError
from ..geometry import Rect, runs_of
from ..imaging.levels import to_float
from ..media.clips import Clip
from ..media.masks import Masks, mask_bounds
from ..progress import Progress, no_progress
from ..scene.mattes import Removal
from ..tracking.cuts import find_cuts
from ..tracking.prompts import Box, Click
from ..tracks.model import Tracks

_NEARBY_FRAMES = 21
# Shares of the size nearby. A dip that recovers is a cover; a steady change has to be steep to be one.
_DIP, _SLOPE = 0.93, 0.7
_LEAST_MARGIN = 3.0  # pixels: a codec's ringing and colour bleed
_MASK_ERROR = 0.05  # of the subject's size
_BLUR = 0.3  # of its travel in a frame, either side


@dataclass(frozen=True, eq=False)
class Subject:
    """Positions are complex numbers, x + iy, in frame pixels."""

    clip: Clip
    masks: Masks
    points: Tracks
    cuts: tuple[int, ...] = ()

    def __post_init__(self) -> None:
        if not self.present.any():
            raise InputError("The masks are empty on every frame, so there is nothing to replace.")

    @cached_property
    def _moments(self) -> np.ndarray:
        moments = (cv2.moments((mask >= 0.5).view(np.uint8)) for mask in self.masks)
        return np.array([(each["m00"], each["m10"], each["m01"]) for each in moments])

    @cached_property
    def sizes(self) -> np.ndarray:
        """[T]: the side of a square with the mask's area."""
        return np.sqrt(self._moments[:, 0])

    @cached_property
    def centres(self) -> np.ndarray:
        return self._moments[:, 1:] @ [1, 1j] / np.maximum(self._moments[:, 0], 1) + 0.5 + 0.5j

    @property
    def present(self) -> np.ndarray:
        return self.sizes > 0

    @cached_property
    def runs(self) -> list[range]:
        """The frame ranges on which it shows, each within one shot."""
        return runs_of(self.present, self.cuts)

    @cached_property
    def whole(self) -> np.ndarray:
        """[T] bool: neither covered nor cut by the frame's edge, unless no frame is better."""
        areas = np.array([self.masks.area(frame) for frame in range(len(self.masks))])
        inside = (areas[:, :2] > 0).all(1) & (areas[:, 2:] < self.clip.size).all(1)
        bridged = grey_closing(np.pad(self.sizes, _NEARBY_FRAMES, "edge"), _NEARBY_FRAMES)[
            _NEARBY_FRAMES:-_NEARBY_FRAMES
        ]
        least = np.maximum(_DIP * bridged, _SLOPE * maximum_filter1d(self.sizes, _NEARBY_FRAMES))
        uncovered = self.present & (self.sizes >= least)
        return uncovered & inside if (uncovered & inside).any() else uncovered

    @cached_property
    def usual_size(self) -> float:
        return float(np.median(self.sizes[self.whole]))

    @cached_property
    def key_frame(self) -> int:
        """The first frame with a good view of it."""
        return int(np.argmax(self.whole & (self.sizes >= _SLOPE * self.usual_size)))

    def removal(self, margin: float = 1) -> Removal:
        """`margin` scales how far past its masks it is removed."""
        continues = self.present[1:] & self.present[:-1] & ~np.isin(np.arange(1, len(self.masks)), self.cuts)
        steps = np.pad(np.abs(np.diff(self.centres)) * continues, 1)
        blur = np.minimum(_BLUR * np.maximum(steps[1:], steps[:-1]), 0.1 * self.usual_size)
        usual = _LEAST_MARGIN + _MASK_ERROR * np.maximum(self.sizes, self.usual_size / 2) + blur
        return Removal(self.masks, margin * usual, self.usual_size)

    def bounds(self, frame: int) -> Rect:
        return mask_bounds(self.masks[frame] >= 0.5)

    def cut_out(self, frame: int, area: Rect) -> np.ndarray:
        """Premultiplied RGBA."""
        alpha = self.masks[frame][area.slices][..., None]
        return np.concatenate([self.picture(frame)[area.slices] * alpha, alpha], -1)

    def picture(self, frame: int) -> np.ndarray:
        return to_float(next(self.clip.frames(frame)).rgb)


def find_subject(
    clip: Clip,
    masks: Masks | None = None,
    *,
    click: Click | None = None,
    box: Box | None = None,
    frame: int = 0,
    points: Tracks | None = None,
    outline_points: bool = False,
    folders: Sequence[Path] = (),
    device: Any = "cpu",
    progress: Progress = no_progress,
) -> Subject:
    """Track whatever is not given. One mask alone marks the subject on `frame`.

    With `outline_points` and nothing else to pick it, its masks are the outlines of `points`.
    """
    from ..tracking.object import track_object

    if outline_points and points is not None and masks is None and click is None and box is None:
        masks = Masks(clip.size, (_outline(now[shown], clip) for now, shown in zip(points.positions, points.visible)))
    first, every = (masks[0], None) if masks is not None and masks.is_still else (None, masks)
    if every is not None and points is not None:
        return Subject(clip, every, points, find_cuts(clip))
    found = track_object(
        clip, first, click=click, box=box, frame=frame, masks=every, folders=folders, device=device, progress=progress
    )
    return Subject(clip, found.masks, found.dense if points is None else points, found.cuts)


def _outline(points: np.ndarray, clip: Clip) -> np.ndarray:
    mask = np.zeros(clip.size[::-1], np.uint8)
    if len(points) > 2:
        cv2.fillConvexPoly(mask, cv2.convexHull(np.rint((points - 0.5) * 16).astype(np.int32)), 255, cv2.LINE_AA, 4)
    return mask
