"""The region of a draft that a model works on."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import islice
from typing import NamedTuple

import cv2
import numpy as np

from ..geometry import Rect, project
from ..imaging.alpha import encoded_layer
from ..imaging.resize import resized
from ..imaging.transfer import to_encoded
from ..media.frames import Frame
from ..media.masks import mask_bounds
from ..parallel import in_parallel
from ..scene.scene import SceneObject
from ..scene.settings import PaintScope
from .crop import Crop, CropSpec
from .draft import Draft, passes_for
from .layers import Layers, Merged
from .passes.objects import ObjectPass
from .warp import outline

_TOWARDS_THE_GROUND = np.array([1, 0.4, 1, 1.6])  # left, top, right, bottom


class CropPictures(NamedTuple):
    """One frame as a model sees it: [H, W, C] float32, encoded, from 0 to 1."""

    source: np.ndarray
    draft: np.ndarray
    alpha: np.ndarray  # [H, W]: what shows of the objects
    repaint: np.ndarray  # [H, W], 1 where the model may change things
    shadow: np.ndarray  # [H, W]: the share of its light that the ground keeps


@dataclass(frozen=True, eq=False)
class Region:
    draft: Draft
    crop: Crop
    scope: PaintScope
    subjects: tuple[SceneObject, ...]  # the objects that the model is told of, back to front
    _cells: dict[int, np.ndarray] = field(default_factory=dict, repr=False)

    @classmethod
    def around(cls, draft: Draft, spec: CropSpec, scope: PaintScope, subjects: Sequence[SceneObject] = ()) -> Region:
        """The crop holds every pass's bounds, and all that the model may paint beyond them.

        A model that shades or only relights needs just its `subjects`, by default all the objects. A shadow may leave
        its crop.
        """
        subjects = tuple(subjects) or draft.scene.objects
        bounds = draft.bounds if scope.paints or scope.shadow_reach else _of_objects(draft).bounds
        bounds = partial(_object_bounds, draft, subjects) if scope.shades else bounds
        edited = {frame: area for frame in range(draft.clip.frame_count) if (area := bounds(frame))}
        frames, areas = np.array(list(edited)), np.array(list(edited.values()), dtype=float)
        outwards = np.array([_object_size(subjects, frame) for frame in edited])[:, None] * [-1, -1, 1, 1]
        if scope.shades:
            outwards = outwards * _TOWARDS_THE_GROUND
        # A shadow is context enough, so only the objects get more.
        own = np.array([_object_bounds(draft, subjects, frame) or area for frame, area in edited.items()], dtype=float)
        subject, needed = own + outwards * scope.margin, areas + outwards * scope.reach
        return cls(draft, Crop.steady(frames, subject, needed, draft.clip.size, spec), scope, subjects)

    @classmethod
    def for_shading(cls, draft: Draft, spec: CropSpec, scope: PaintScope) -> Iterator[Region]:
        """One for each object that takes shading and shows."""
        for item in draft.scene.objects:
            if item.takes_shading and any(
                _object_bounds(draft, [item], frame) for frame in range(draft.clip.frame_count)
            ):
                yield cls.around(draft, spec, scope, [item])

    def __len__(self) -> int:
        return len(self.crop)

    def frames(self, first: int = 0) -> Iterator[tuple[int | None, Frame]]:
        """Every frame of the clip from `first` on, with its index in the crop if it has one."""
        frames = enumerate(self.draft.clip.frames(first), first)
        return ((self.crop.index_of.get(number), frame) for number, frame in frames)

    def layers(self, index: int, frame: Frame) -> Layers:
        """The draft as the model sees it, over its own bounds and the crop's area."""
        number, area = int(self.crop.frames[index]), self.crop.area(index)
        return self._seen.layers(number, frame, Rect.union([area, self._seen.bounds(number) or area]))

    def merged(self, index: int, frame: Frame) -> Merged:
        """The same, over the crop's area alone."""
        return self.layers(index, frame).within(self.crop.area(index)).merged()

    @cached_property
    def _seen(self) -> Draft:
        """A model that shades would undo the user's grades and strengths, so it is not shown them."""
        scene = self.draft.scene
        if not self.scope.shades or all(not item.grades and item.match.shadow in (0, 1) for item in scene.objects):
            return self.draft
        plain = (
            replace(each, grades=(), match=replace(each.match, shadow=bool(each.match.shadow)))
            for each in scene.objects
        )
        scene = replace(scene, objects=tuple(plain))
        return Draft(self.draft.clip, scene, passes_for(scene, self.draft.clip.size))

    def pictures(self) -> Iterator[CropPictures]:
        """In one pass over the clip."""
        edited = (job for job in self.frames(int(self.crop.frames[0])) if job[0] is not None)
        return in_parallel(self._pictures, islice(edited, len(self)))

    def _pictures(self, index: int, frame: Frame) -> CropPictures:
        draft = self.merged(index, frame)
        layers, numbers = draft.layers, [item.placement.number for item in self.subjects]
        alpha = cv2.extractChannel(layers.held_out(layers.stacked_objects(numbers)), 3)
        shadow = np.ones_like(alpha) if layers.shadow is None else cv2.extractChannel(layers.shadow, 1)
        source, pixels, alpha, shadow = (
            self.crop.shrink(index, each).clip(0, 1) for each in (layers.source, draft.pixels, alpha, shadow)
        )
        if self.scope.shades:
            self._cells[index] = resized(cv2.merge([pixels, alpha]), self.crop.cells)
            return CropPictures(source, pixels, alpha, np.ones_like(alpha), shadow)
        return CropPictures(source, pixels, alpha, self.within(index, draft.mask, self.scope.reach), shadow)

    def cells(self, index: int) -> np.ndarray:
        """[h, w, 4]: the draft and the alpha that a model that shades was shown, and that its gains are against."""
        if index not in self._cells:
            deque(self.pictures(), maxlen=0)
        return self._cells[index]

    def within(self, index: int, edit_mask: np.ndarray, distance: float) -> np.ndarray:
        """[H, W] in the crop, 0 or 1: up to `distance` object sizes from the draft's `edit_mask`.

        A model that paints gets loose boxes too, as in the paper.
        """
        held = self.crop.shrink(index, (edit_mask > 0).astype(np.float32)) > 0
        if self.scope.paints:
            held |= self.boxes(index).any(0)
        pixels = distance * _object_size(self.subjects, int(self.crop.frames[index])) * self.crop.scale(index)
        return (cv2.distanceTransform((~held).view(np.uint8), cv2.DIST_L2, 3) <= pixels).astype(np.float32)

    def boxes(self, index: int) -> np.ndarray:
        """[objects, H, W] bool: the quadrilateral around each object."""
        frame, objects = int(self.crop.frames[index]), self.subjects
        boxes = np.zeros((len(objects), *self.crop.size[::-1]), np.uint8)
        for box, item in zip(boxes, objects):
            if item.placement.active[frame]:
                corners = project(self.crop.to_crop(index), outline(item.placement, frame)) - 0.5
                cv2.fillConvexPoly(box, np.rint(corners.clip(-3e4, 3e4)).astype(np.int32), 1)
        return boxes > 0


def encoded_parts(layers: Layers) -> tuple[np.ndarray, np.ndarray]:
    """What shows of the objects [H, W, 4] and what lies around them [H, W, 3], in a model's terms."""
    objects = layers.held_out(layers.stacked_objects()).copy()
    if not (shown := mask_bounds(cv2.extractChannel(objects, 3) > 0)).is_empty:  # far smaller than their shadows
        objects[shown.slices] = encoded_layer(objects[shown.slices])
    return objects, to_encoded(layers.with_holdout(layers.ground()))


def _of_objects(draft: Draft) -> Draft:
    return replace(draft, passes=[each for each in draft.passes if isinstance(each, ObjectPass)])


def _object_size(objects: Sequence[SceneObject], frame: int) -> float:
    """The largest one's, in frame pixels."""
    return max((item.placement.sizes[frame] for item in objects if item.placement.active[frame]), default=0)


def _object_bounds(draft: Draft, objects: Sequence[SceneObject], frame: int) -> Rect | None:
    """On the frame, with the ground under any that is lifted."""
    corners = ((outline(item.placement, frame), item) for item in objects if item.placement.active[frame])
    areas = (
        Rect.around(np.vstack([each, each - item.lifts[frame]])).intersect(draft.frame_area) for each, item in corners
    )
    shown = [area for area in areas if not area.is_empty]
    return Rect.union(shown) if shown else None
