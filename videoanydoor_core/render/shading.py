"""A model's gains on the light of standing objects and of the ground near them, lifted to full size."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace

import cv2
import numpy as np

from ..errors import InputError
from ..geometry import Rect
from ..imaging.alpha import straight
from ..imaging.fill import push_pull
from ..imaging.filters import smoothstep
from ..imaging.levels import grey_of
from ..imaging.resize import resized
from ..imaging.transfer import to_log
from ..media.disk_cache import DiskCache
from .draft import Draft
from .layers import Element, Layers
from .passes.objects import ObjectPass
from .passes.reflection import ReflectionPass
from .region import Region

_GAINS = (-2.5, 1.2)  # in the logarithm of light
_FAINTEST = (0.01, 0.04)  # a fainter change to the ground is noise
_BORDER = 3  # cells, over which the ground's gain fades out
_FEWEST_CELLS = (2, 5)  # across an object; the model cannot see the form of a smaller one
# An object's own colours are a poor guide to its light, so they get a stiff fit. A shadow is a good guide to itself.
_OBJECT_RIDGE, _SHADOW_RIDGE = 0.3, 0.01
_MOST_DETAIL = 0.7
_DARKEST = np.float32(0.01)


def purity(alpha: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How far a cell with this cover speaks for the object, and how far for the ground. None speaks for both."""
    return smoothstep(alpha, 0.35, 0.55), 1 - smoothstep(alpha, 0.1, 0.3)


def with_shading(draft: Draft, shadings: Iterable[ShadingPass]) -> Draft:
    """A reflection is drawn last, so that it shows the shaded object."""
    passes = sorted([*draft.passes, *shadings], key=lambda each: isinstance(each, ReflectionPass))
    return replace(draft, passes=passes)


@dataclass(frozen=True, eq=False)
class ShadingPass:
    region: Region
    gains: DiskCache  # by frame, [h, w, 6] logarithms: the object's, then the ground's

    @classmethod
    def read(cls, region: Region, pictures: Iterable[np.ndarray]) -> ShadingPass:
        """From a model's picture [H, W, 3] for each frame of the crop."""
        gains, cells = DiskCache(), region.crop.cells
        rows, columns = (np.minimum(np.arange(side), np.arange(side)[::-1]) for side in cells[::-1])
        fade = smoothstep(np.minimum.outer(rows, columns), 0, _BORDER)[..., None]
        for index, picture in enumerate(pictures):
            if not np.isfinite(picture).all():
                raise InputError("The model gave values that are not numbers. Run it at a higher precision.")
            seen = region.cells(index)
            change = (to_log(resized(np.ascontiguousarray(picture), cells)) - to_log(seen[..., :3])).clip(*_GAINS)
            own, ground = (push_pull(change, weights) for weights in purity(seen[..., 3]))
            ground *= fade * smoothstep(np.abs(ground).max(-1, keepdims=True), *_FAINTEST)
            gains[index] = np.dstack([own, ground]).astype(np.float16)
        return cls(region, gains)

    def bounds(self, frame: int) -> Rect | None:
        index = self.region.crop.index_of.get(frame)
        return None if index is None else self.region.crop.area(index)

    def draw(self, layers: Layers) -> None:
        frame = layers.index
        if (index := self.region.crop.index_of.get(frame)) is None:
            return
        gains, crop, ground_strength = self.gains[index].astype(np.float32), self.region.crop, 0.0
        casters = [each for each in self.region.draft.passes if isinstance(each, ObjectPass)]
        casters = [each for each in casters if each.object in self.region.subjects and each.object.takes_shading]
        for caster in casters:
            item, local = caster.object, caster.analysis.local_light
            if local and item.placement.number in layers.objects:
                cells = item.placement.sizes[frame] * crop.scale(index) / crop.spec.downscale
                trust = float(smoothstep(cells, *_FEWEST_CELLS) * local.grounded[frame])
                if strength := trust * item.match.local_light * min(item.match.light, 1):
                    self._shade_object(layers, index, item.placement.number, strength * gains[..., :3])
                ground_strength = max(ground_strength, trust * min(item.match.shadow, 1) * (not item.waterline))
        if ground_strength:
            self._shade_ground(layers, index, ground_strength * gains[..., 3:], casters)

    def _shade_object(self, layers: Layers, index: int, number: int, gains: np.ndarray) -> None:
        area = self.region.crop.area(index)
        element = layers.objects[number]
        if (shared := element.area.intersect(area)).is_empty:
            return
        part = element.pixels[shared.within(element.area).slices]
        guide = np.log(grey_of(straight(part)) + _DARKEST)
        gain = self._lifted(index, gains, shared, guide, cv2.extractChannel(part, 3), _OBJECT_RIDGE)
        pixels = element.pixels.copy()
        pixels[shared.within(element.area).slices] *= cv2.cvtColor(gain, cv2.COLOR_RGB2RGBA)
        layers.objects[number] = Element(element.area, pixels)

    def _shade_ground(self, layers: Layers, index: int, gains: np.ndarray, casters: list[ObjectPass]) -> None:
        """It may take back some of the draft's shadow, but adds no light."""
        area = self.region.crop.area(index)
        part = area.within(layers.area).slices
        shadow = np.ones((area.height, area.width, 3), np.float32) if layers.shadow is None else layers.shadow[part]
        guide = np.log(np.maximum(cv2.extractChannel(shadow, 1), _DARKEST))
        gain = self._lifted(index, gains, area, guide, np.ones_like(guide), _SHADOW_RIDGE)
        for caster in casters:
            gain = caster.uncovered(gain, 1, layers.index, area)
        layers.darken(area, gain)
        assert layers.shadow is not None
        np.minimum(layers.shadow[part], 1, out=layers.shadow[part])

    def _lifted(
        self, index: int, gains: np.ndarray, area: Rect, guide: np.ndarray, weights: np.ndarray, ridge: float
    ) -> np.ndarray:
        """`gains` [h, w, 3] as factors over `area`, with the edges of `guide`, by He and Sun's fast guided filter."""
        crop = self.region.crop
        inner = area.within(crop.area(index)).slices
        whole = np.zeros((*crop.area(index).size[::-1], 2), np.float32)
        whole[inner] = cv2.merge([guide * weights, weights])
        sums, cover = cv2.split(crop.shrink(index, whole, crop.cells))
        cover = cover.clip(0) + np.float32(1e-4)
        coarse, level = sums / cover, gains.mean(-1)

        def mean(values: np.ndarray) -> np.ndarray:
            return cv2.GaussianBlur(values * cover, (3, 3), 0) / cv2.GaussianBlur(cover, (3, 3), 0)

        slope = (mean(coarse * level) - mean(coarse) * mean(level)) / (mean(coarse**2) - mean(coarse) ** 2 + ridge)
        fields = cv2.merge(
            [gains, slope.clip(-1, 1) * (level != 0), mean(coarse) + cover.clip(0, 1) * (coarse - mean(coarse))]
        )
        lifted = cv2.split(crop.enlarge(index, fields, area=area))
        detail = lifted[3] * (guide - lifted[4]).clip(-_MOST_DETAIL, _MOST_DETAIL)
        return np.exp(cv2.merge([each + detail for each in lifted[:3]]))
