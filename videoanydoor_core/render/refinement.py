"""A model's pictures as changes to the draft's layers: its light and shadows, with the reference's own detail."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np

from ..errors import InputError
from ..imaging.alpha import clamped, encoded_layer, layer_between, linear_layer, mix, over, scaled
from ..imaging.filters import smoothstep
from ..imaging.resize import resized
from ..imaging.transfer import to_encoded, to_linear
from ..media.frames import Frame
from ..parallel import in_parallel
from ..scene.settings import Blend
from .align import drifts, moved, novelty
from .draft import Rendered
from .layers import Element, Merged
from .region import Region, encoded_parts
from .relight import Correction, ObjectLight, background_shade, drift_correction, object_light

_ALIGNMENT_SIZE = 256  # pixels across; a VAE is faithful at this scale and coarser
_LIGHT_REDUCTION = 4
_CUBIC_REACH = 2  # pixels
_DARKEST = 1e-4  # linear light; below this, a ratio means nothing

_resized = partial(resized, quick=True)


def refined(region: Region, pictures: Iterable[np.ndarray], blend: Blend) -> Rendered:
    """Each frame of the clip and its patch, given a model's picture [H, W, 3] for each frame of the crop."""
    pictures = iter(pictures)
    jobs = (
        (number, frame, None if index is None else next(pictures))
        for number, (index, frame) in enumerate(region.frames())
    )
    return in_parallel(partial(_refined, region, blend), jobs)


def _refined(
    region: Region, blend: Blend, number: int, frame: Frame, picture: np.ndarray | None
) -> tuple[Frame, Merged | None]:
    if picture is None:
        return region.draft.rendered(number, frame)
    if not np.isfinite(picture).all():
        raise InputError("The model gave values that are not numbers. Run it or its VAE at a higher precision.")
    index = region.crop.index_of[number]
    layers = region.layers(index, frame)
    work = _Refinement(region, index, layers.within(region.crop.area(index)).merged(), blend)
    (work.take_paint if region.scope.paints else work.take_light)(picture)
    return frame, layers.merged()


@dataclass(frozen=True)
class _Refinement:
    """Changes one frame's layers in place. A model's picture is read in encoded values, as the model saw them."""

    region: Region
    index: int
    draft: Merged
    blend: Blend

    def take_light(self, picture: np.ndarray) -> None:
        """From a model that gives light alone: the draft's own pixels under that light."""
        crop, layers = self.region.crop, self.draft.layers
        draft, layer = (
            _resized(crop.shrink(self.index, pixels).clip(0, 1), crop.cells)
            for pixels in (self.draft.pixels, encoded_layer(layers.held_out(layers.stacked_objects())))
        )
        strength = min(max(item.match.light for item in self.region.draft.scene.objects), 1)
        change = _resized(picture, crop.cells) - draft
        self._relight(object_light(change * strength, layer, sigma=3))
        if self.region.scope.shadow_reach:
            layers.repaint = self._allowed(self.region.scope.shadow_reach)
            self._shade(background_shade(change, draft, cv2.extractChannel(layer, 3)), layers.repaint)

    def take_paint(self, picture: np.ndarray) -> None:
        """Each pixel comes from the relit, aligned draft or from the model, never both, so no edge doubles."""
        crop, scope, layers = self.region.crop, self.region.scope, self.draft.layers
        scale = _ALIGNMENT_SIZE / np.sqrt(np.prod(crop.size)) / _LIGHT_REDUCTION
        coarse = max(round(crop.size[0] * scale), 8), max(round(crop.size[1] * scale), 8)
        size = coarse[0] * _LIGHT_REDUCTION, coarse[1] * _LIGHT_REDUCTION
        layer, background, draft = (
            crop.shrink(self.index, pixels, size).clip(0, 1) for pixels in (*encoded_parts(layers), self.draft.pixels)
        )
        edges = draft - over(layer, background)  # what merging in linear light adds to a blend of encoded values
        decoded = _resized(picture, size)
        held = 1 - _resized(self.region.within(self.index, self.draft.mask, scope.reach), size).clip(0, 1)

        shift, flow = drifts(draft, decoded, cv2.extractChannel(layer, 3), held)
        decoded, layer = moved(decoded, -shift) - moved(edges, flow), clamped(moved(layer, flow))

        small_layer, small_background = _resized(layer, coarse), _resized(background, coarse)
        small_draft, small_decoded = _resized(over(layer, background), coarse), _resized(decoded, coarse)
        alpha = cv2.extractChannel(small_layer, 3)
        correction = drift_correction(small_decoded, small_draft, _resized(held, coarse), alpha)
        change = correction.on(small_decoded) - small_draft
        light, shade = object_light(change, small_layer, sigma=2), background_shade(change, small_background, alpha)

        lit_layer = ObjectLight(*(_resized(field, size) for field in light)).on(layer)
        corrected = Correction(*(_resized(field, size) for field in correction)).on(decoded)
        expected = over(lit_layer, background * _resized(shade, size))
        novel = 1 - self.blend.detail * (1 - novelty(corrected, expected))

        paintable = self._allowed(scope.margin)
        layers.repaint = paintable if scope.reach == scope.margin else self._allowed(scope.reach)
        self._relight(light, self._lifted(flow) * (crop.rect(self.index).width / size[0]) if flow.any() else None)
        self._shade(shade, layers.repaint)
        if novel.any() or shade.max() > 1:
            painted = crop.enlarge(self.index, moved(picture, -shift * picture.shape[1] / size[0]), cubic=True)
            painted = Correction(*map(self._lifted, correction)).on(painted).clip(0, 1)
            self._paint(to_linear(painted), self._lifted(novel) * paintable, self._gain(shade.clip(1), paintable))

    def _lifted(self, field: np.ndarray) -> np.ndarray:
        return self.region.crop.enlarge(self.index, field)

    def _relight(self, light: ObjectLight, flow: np.ndarray | None = None) -> None:
        layers, light = self.draft.layers, ObjectLight(*map(self._lifted, light))
        reach = 0 if flow is None else float(np.abs(flow).max()) + _CUBIC_REACH
        for number, element in layers.objects.items():
            if (area := element.area.grown(reach).intersect(layers.area)).is_empty:
                continue
            part, layer = area.within(layers.area).slices, encoded_layer(element.over_area(area))
            layer = layer if flow is None else clamped(moved(layer, flow[part]))
            lit = ObjectLight(*(field[part] for field in light)).on(layer)
            layers.objects[number] = Element(area, linear_layer(lit))

    def _shade(self, shade: np.ndarray, allowed: np.ndarray) -> None:
        if shade.min() < 1:
            self.draft.layers.darken(self.draft.area, self._gain(shade.clip(0, 1), allowed))

    def _gain(self, shade: np.ndarray, allowed: np.ndarray) -> np.ndarray:
        """A gain on the ground's encoded values, as a gain on its light [H, W, 3]."""
        ground = np.maximum(self.draft.layers.ground(), _DARKEST)
        gain = 1 + scaled(self._lifted(shade - 1), allowed)
        return np.where(gain == 1, gain, to_linear(to_encoded(ground) * gain) / ground)

    def _paint(self, painted: np.ndarray, cover: np.ndarray, brightening: np.ndarray) -> None:
        """Light that the model adds to the ground is paint too, since a shadow only takes away."""
        layers = self.draft.layers
        objects, ground = layers.stacked_objects(), layers.ground()
        lit = np.minimum(ground * brightening, np.maximum(ground, 1))
        layers.paint = layer_between(over(objects, ground), mix(over(objects, lit), painted, cover), cover)

    def _allowed(self, distance: float) -> np.ndarray:
        """[H, W] over the frame's area: 1 up to `distance` object sizes from the draft's edit, then feathered."""
        area, bounds = self.draft.area, self.region.draft.frame_area
        inside = (self._lifted(self.region.within(self.index, self.draft.mask, distance)) > 0.5) | (self.draft.mask > 0)
        if not self.blend.feather:
            return inside.astype(np.float32)
        outside = cv2.distanceTransform((~inside).view(np.uint8), cv2.DIST_L2, 3)
        # Where the crop ends inside the frame, the feather has only the room that is left.
        room = np.minimum.outer(
            _room(area.height, area.top > bounds.top, area.bottom < bounds.bottom),
            _room(area.width, area.left > bounds.left, area.right < bounds.right),
        )
        return smoothstep(1 - outside / np.minimum(self.blend.feather + 1, outside + room + 1e-3), 0, 1)


def _room(length: int, ends_before: bool, ends_after: bool) -> np.ndarray:
    steps = np.arange(length, dtype=np.float32)
    return np.minimum(steps if ends_before else steps + 1e6, steps[::-1] if ends_after else steps + 1e6)
