"""Taking a real object out of its footage and asking for it again, from another view. Training and tests use it."""

from __future__ import annotations

from dataclasses import dataclass, replace

import cv2
import numpy as np

from ..geometry import Rect
from ..imaging.fill import push_pull
from ..imaging.levels import from_float, to_float
from ..job import Job, Staging
from ..media.clips import ArrayClip
from ..media.frames import Patch
from ..media.masks import mask_bounds
from ..motion.document import motion_from_boxes
from ..scene.asset import Asset
from ..tracks.model import Tracks
from ..tracks.to_motion import motion_from_tracks

_RIM = 0.03  # of the object's size: what a mask may have missed
_SHADOW_REACH, _FLATNESS = 1.2, 0.35  # of its height; and the ground's foreshortening


@dataclass(frozen=True, eq=False)
class Excerpt:
    """T frames of one object, another view of it, and N points that show in that view and on the first frame."""

    frames: np.ndarray  # [T, H, W, 3] uint8
    masks: np.ndarray  # [T, H, W] bool
    positions: np.ndarray  # [T, N, 2]
    visible: np.ndarray  # [T, N] bool
    on_grid: np.ndarray  # [N] bool
    view: np.ndarray  # [H', W', 3] uint8
    view_mask: np.ndarray  # [H', W'] bool
    view_points: np.ndarray  # [N, 2]

    @property
    def size(self) -> tuple[int, int]:
        return self.masks.shape[2], self.masks.shape[1]

    @property
    def tracks(self) -> Tracks:
        return Tracks(self.positions.astype(float), self.visible, self.size)

    def with_points(self, chosen: np.ndarray) -> Excerpt:
        tracks = {"positions": self.positions[:, chosen], "visible": self.visible[:, chosen]}
        return replace(self, on_grid=self.on_grid[chosen], view_points=self.view_points[chosen], **tracks)


def reinsertion(excerpt: Excerpt, holes: np.ndarray | None = None) -> Job:
    """The other view, cut out, with its points taken along their tracks. Nothing in the job holds the answer.

    `holes` [T, H, W] are taken out of the frames; by default, the object with a rim.
    """
    plate = EmptiedClip.cut(excerpt.frames, _with_rim(excerpt.masks) if holes is None else holes)
    reference = Asset.from_picture(to_float(excerpt.view), excerpt.view_mask.astype(np.float32))
    bounds = mask_bounds(excerpt.view_mask)
    on_reference = ((excerpt.view_points - bounds[:2]) / bounds.size).tolist()
    paths = motion_from_tracks(excerpt.tracks).objects[0].pins
    pins = tuple(pin.model_copy(update={"point": tuple(point)}) for pin, point in zip(paths, on_reference))
    boxes = [(frame, *box[:2], *box.size) for frame, box in enumerate(map(mask_bounds, excerpt.masks))]
    motion = motion_from_boxes(boxes, excerpt.size).with_objects(pins=pins)
    return Job(plate.clip, (reference,), motion, Staging(clean_plate=plate))


@dataclass(frozen=True, eq=False)
class EmptiedClip:
    """A clip whose holes have been filled from their rims. As a CleanPlate, it marks them as edited."""

    clip: ArrayClip
    masks: np.ndarray  # [T, H, W] bool
    invented = 1.0

    @classmethod
    def cut(cls, frames: np.ndarray, masks: np.ndarray) -> EmptiedClip:
        """From `frames` [T, H, W, 3] uint8."""
        return cls(ArrayClip(np.stack([_emptied(frame, mask) for frame, mask in zip(frames, masks)])), masks)

    def area(self, frame: int) -> Rect | None:
        area = mask_bounds(self.masks[frame])
        return None if area.is_empty else area

    def fill(self, frame: int) -> Patch | None:
        if (area := self.area(frame)) is None:
            return None
        pixels, mask = self.clip.pixels[frame][area.slices], self.masks[frame][area.slices]
        return Patch(area, to_float(pixels), mask.astype(np.float32))


def shadow_holes(masks: np.ndarray) -> np.ndarray:
    """[T, H, W]: the ground on which each mask's shadow may lie, whichever way the light falls.

    The hole is the same for any light, so its shape does not give the answer away.
    """
    holes = np.zeros(masks.shape, np.uint8)
    for hole, box in zip(holes, map(mask_bounds, masks)):
        reach = _SHADOW_REACH * box.height
        axes = round(box.width / 2 + reach), round(reach * _FLATNESS + box.height / 8)
        cv2.ellipse(hole, ((box.left + box.right) // 2, box.bottom - box.height // 8), axes, 0, 0, 360, 1, cv2.FILLED)
    return holes > 0


def _with_rim(masks: np.ndarray) -> np.ndarray:
    radius = 1 + int(_RIM * np.sqrt(masks.sum((1, 2)).max()))
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius + 1,) * 2)
    return np.stack([cv2.dilate(mask.view(np.uint8), disc) > 0 for mask in masks])


def _emptied(frame: np.ndarray, hole: np.ndarray) -> np.ndarray:
    frame, bounds = frame.copy(), mask_bounds(hole)
    if not bounds.is_empty:
        part = bounds.grown(max(bounds.size) / 8).intersect(Rect(0, 0, *hole.shape[::-1])).slices
        frame[part] = from_float(push_pull(to_float(frame[part]), ~hole[part]))
    return frame
