"""All that a model is told of a job, at its own resolution. A refiner sees nothing else."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ..geometry import Rect, on_frame, project, scale_and_shift, split_at
from ..motion.maps import mark_pins, trajectory_map
from ..render.guides import geometry
from ..render.region import CropPictures, Region
from ..render.warp import stacked_warp
from ..tracks.model import Tracks


class Hints:
    """An `index` counts the crop's frames. Pictures are made when they are asked for, and never held."""

    def __init__(self, region: Region) -> None:
        self._region, self._crop, self._objects = region, region.crop, region.subjects
        self._placements = [item.placement for item in self._objects]
        self.size, self.spec, self.scope = region.crop.size, region.crop.spec, region.scope
        self.references = list(dict.fromkeys(item.asset for item in self._objects))
        self.reference_of = [self.references.index(item.asset) for item in self._objects]  # back to front

    def __len__(self) -> int:
        return len(self._crop)

    @property
    def shots(self) -> list[range]:
        """The indices of each shot. A model must carry nothing from one to the next."""
        return split_at(len(self), np.searchsorted(self._crop.frames, self._region.draft.scene.cuts).tolist())

    def pictures(self) -> Iterator[CropPictures]:
        """In one pass over the clip."""
        return self._region.pictures()

    def boxes(self, index: int) -> np.ndarray:
        """[objects, H, W] bool: the quadrilateral around each object."""
        return self._region.boxes(index)

    def trajectory_map(self, index: int) -> np.ndarray:
        return trajectory_map(self._placements, int(self._crop.frames[index]), self._crop.to_crop(index), self.size)

    def literal_warp(self, index: int) -> np.ndarray:
        """The references as they were shot, moved into place: premultiplied RGBA, with no need to read the clip."""
        area = Rect(0, 0, *self.size)
        return stacked_warp(self._objects, int(self._crop.frames[index]), area, self._crop.to_crop(index))

    def geometry(self, index: int) -> np.ndarray:
        """[h, w, C] at the latent's size: where each reference lies, its form, and the sun."""
        return geometry(self._region, index, self.reference_of)

    def keypoint_reference(self, marked: bool = True) -> np.ndarray:
        """[H, W, 3]: the references side by side on white, each pin a disc in its trajectory's colour."""
        width, height = self.size
        edges = np.linspace(0, width, len(self._objects) + 1).astype(int)
        pictures, positions = [], []
        for item, left, right in zip(self._objects, edges, edges[1:]):
            picture, to_picture = item.asset.centred(right - left, height)
            pictures.append(picture)
            positions.append(project(scale_and_shift(1, 1, left) @ to_picture, item.placement.pin_points))
        return mark_pins(np.hstack(pictures), np.concatenate(positions)) if marked else np.hstack(pictures)

    def tracks(self, length: int) -> Tracks:
        """Every pin in the crop's pixels, with the last frame repeated up to `length`."""
        indices = np.minimum(np.arange(length), len(self) - 1)
        frames, to_crop = self._crop.frames[indices], np.array([self._crop.to_crop(index) for index in indices])
        positions = project(to_crop, np.concatenate([item.pin_positions[frames] for item in self._placements], 1))
        visible = np.concatenate([item.pin_visible[frames] for item in self._placements], 1)
        return Tracks(positions, visible & on_frame(positions, self.size), self.size)
