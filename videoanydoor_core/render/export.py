"""A job's layers as separate picture sequences, for a compositor to finish."""

from __future__ import annotations

import itertools
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np

from ..geometry import Rect
from ..imaging.alpha import premultiplied, straight
from ..imaging.transfer import to_encoded, to_linear
from ..media.clips import Clip
from ..media.frame_io import write_frame
from ..media.frames import Frame, Patch
from ..media.writers import Write
from ..scene.scene import Scene
from .layers import Element, Merged
from .nuke import nuke_script

SCRIPT_NAME = "merge.nk"


def pass_names(scene: Scene) -> list[str]:
    """From the bottom up. The shadow multiplies the clean plate, and each of the rest goes over what is below it."""
    objects = (f"object_{item.placement.number}" for item in scene.objects)
    return ["clean_plate", "shadow", "reflection", *objects, "paint", "holdout"]


@dataclass(frozen=True)
class FramePasses:
    """One frame's passes in linear light. The plate and the shadow are RGB; the rest are premultiplied RGBA."""

    scene: Scene
    size: tuple[int, int]
    index: int
    frame: Frame
    patch: Merged | None

    def whole(self, name: str) -> np.ndarray:
        """Over the whole frame."""
        element = self[name]
        return element.pixels if element.area == self._bounds else element.over_area(self._bounds)

    def __getitem__(self, name: str) -> Element:
        """Over no more of the frame than it needs."""
        layers = self.patch.layers if self.patch else None
        if name == "clean_plate":
            return Element(self._bounds, self._plate)
        if name == "shadow":
            kept = np.ones((*self.size[::-1], 3), np.float32)
            if layers and layers.shadow is not None:
                kept[layers.area.slices] = layers.shadow
            return Element(self._bounds, kept)
        if name == "holdout" and self.scene.holdout is not None:
            return Element(self._bounds, premultiplied(self._plate, self.scene.holdout[self.index]))
        if layers is not None:
            objects = {f"object_{number}": element.over_area(layers.area) for number, element in layers.objects.items()}
            if (pixels := {"reflection": layers.reflection, "paint": layers.paint, **objects}.get(name)) is not None:
                return Element(layers.area, pixels)
        return Element(Rect(0, 0, 1, 1), np.zeros((1, 1, 4), np.float32))

    @property
    def _bounds(self) -> Rect:
        return Rect(0, 0, *self.size)

    @cached_property
    def _plate(self) -> np.ndarray:
        plate = to_linear(self.frame.read(self._bounds))
        if self.patch:
            plate[self.patch.area.slices] = self.patch.layers.plate
        return plate


def straight_encoded(pixels: np.ndarray) -> np.ndarray:
    """A pass as PNG files and ComfyUI hold it: sRGB from 0 to 1, and not premultiplied."""
    if pixels.shape[2] == 3:
        return to_encoded(pixels).clip(0, 1)
    return cv2.merge([to_encoded(straight(pixels)), cv2.extractChannel(pixels, 3)]).clip(0, 1)


def passes_writer(clip: Clip, scene: Scene, folder: Path, suffix: str) -> Write:
    """Each pass goes to a folder of its own, as half-float ".exr" or 16-bit ".png" files with the clip's numbers."""
    patterns = {name: f"{name}/{name}.%05d{suffix}" for name in pass_names(scene)}
    for name in patterns:
        (folder / name).mkdir(parents=True)
    numbers = range(clip.first_number, clip.first_number + clip.frame_count)
    script = nuke_script(list(patterns.items()), clip.size, numbers, clip.rate, clip.pixel_aspect)
    (folder / SCRIPT_NAME).write_text(script, encoding="utf-8")
    indices = itertools.count()

    def write(frame: Frame, patch: Patch | None) -> None:
        assert patch is None or isinstance(patch, Merged)
        passes = FramePasses(scene, clip.size, next(indices), frame, patch)
        for name, pattern in patterns.items():
            area, pixels = passes[name]
            stored = pixels if suffix == ".exr" else straight_encoded(pixels)
            write_frame(folder / pattern, numbers[passes.index], stored, 16, (area, clip.size), clip.pixel_aspect)

    return write
