"""The region of a draft that a model works on."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import cv2
import numpy as np

from ..geometry import project
from ..imaging.alpha import encoded_layer
from ..imaging.transfer import to_encoded
from ..media.frames import Frame
from ..parallel import in_parallel
from ..scene.settings import PaintScope
from .crop import Crop, CropSpec
from .draft import Draft
from .layers import Layers, Merged
from .warp import outline


class CropPictures(NamedTuple):
    """One frame as a model sees it: [H, W, C] float32, encoded, from 0 to 1."""

    source: np.ndarray
    draft: np.ndarray
    alpha: np.ndarray  # [H, W]: what shows of the objects
    repaint: np.ndarray  # [H, W], 1 where the model may change things


@dataclass(frozen=True, eq=False)
class Region:
    draft: Draft
    crop: Crop
    scope: PaintScope

    @classmethod
    def around(cls, draft: Draft, spec: CropSpec, scope: PaintScope) -> Region:
        """The crop holds every pass's bounds, and all that the model may paint beyond them."""
        edited = {frame: area for frame in range(draft.clip.frame_count) if (area := draft.bounds(frame))}
        frames, areas = np.array(list(edited)), np.array(list(edited.values()), dtype=float)
        outwards = np.array([_object_size(draft, frame) for frame in edited])[:, None] * [-1, -1, 1, 1]
        subject, needed = (areas + outwards * distance for distance in (scope.margin, scope.reach))
        return cls(draft, Crop.steady(frames, subject, needed, draft.clip.size, spec), scope)

    def __len__(self) -> int:
        return len(self.crop)

    def frames(self, first: int = 0) -> Iterator[tuple[int | None, Frame]]:
        """Every frame of the clip from `first` on, with its index in the crop if it has one."""
        index_of = {frame: index for index, frame in enumerate(self.crop.frames.tolist())}
        return ((index_of.get(number), frame) for number, frame in enumerate(self.draft.clip.frames(first), first))

    def merged(self, index: int, frame: Frame) -> Merged:
        """The draft over the crop's area."""
        return self.draft.layers(int(self.crop.frames[index]), frame, self.crop.area(index)).merged()

    def pictures(self) -> Iterator[CropPictures]:
        """In one pass over the clip."""
        edited = (job for job in self.frames(int(self.crop.frames[0])) if job[0] is not None)
        return in_parallel(self._pictures, islice(edited, len(self)))

    def _pictures(self, index: int, frame: Frame) -> CropPictures:
        draft = self.merged(index, frame)
        alpha = cv2.extractChannel(draft.layers.held_out(draft.layers.stacked_objects()), 3)
        source, pixels, alpha = (
            self.crop.shrink(index, each).clip(0, 1) for each in (draft.layers.source, draft.pixels, alpha)
        )
        return CropPictures(source, pixels, alpha, self.within(index, draft.mask, self.scope.reach))

    def within(self, index: int, edit_mask: np.ndarray, distance: float) -> np.ndarray:
        """[H, W] in the crop, 0 or 1: up to `distance` object sizes from the draft's `edit_mask`.

        A model that paints gets loose boxes too, as in the paper.
        """
        held = self.crop.shrink(index, (edit_mask > 0).astype(np.float32)) > 0
        if self.scope.paints:
            held |= self.boxes(index).any(0)
        pixels = distance * _object_size(self.draft, int(self.crop.frames[index])) * self.crop.scale(index)
        return (cv2.distanceTransform((~held).view(np.uint8), cv2.DIST_L2, 3) <= pixels).astype(np.float32)

    def boxes(self, index: int) -> np.ndarray:
        """[objects, H, W] bool: the quadrilateral around each object."""
        frame, objects = int(self.crop.frames[index]), self.draft.scene.objects
        boxes = np.zeros((len(objects), *self.crop.size[::-1]), np.uint8)
        for box, item in zip(boxes, objects):
            if item.placement.active[frame]:
                corners = project(self.crop.to_crop(index), outline(item.placement, frame)) - 0.5
                cv2.fillConvexPoly(box, np.rint(corners.clip(-3e4, 3e4)).astype(np.int32), 1)
        return boxes > 0


def encoded_parts(layers: Layers) -> tuple[np.ndarray, np.ndarray]:
    """What shows of the objects [H, W, 4] and what lies around them [H, W, 3], in a model's terms."""
    return encoded_layer(layers.held_out(layers.stacked_objects())), to_encoded(layers.with_holdout(layers.ground()))


def _object_size(draft: Draft, frame: int) -> float:
    """The largest object's, in frame pixels."""
    placements = (item.placement for item in draft.scene.objects)
    return max((each.sizes[frame] for each in placements if each.active[frame]), default=0)
