"""The shadow that a standing object casts on the ground."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache, partial
from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np

from ...geometry import Rect, project, runs_of, scale_and_shift
from ...imaging.filters import blur, smoothstep
from ...imaging.resize import resized
from ...scene.body import Body
from ...scene.daylight import Daylight
from ...scene.footing import Footing
from ...scene.ground import Ground
from ...scene.shadows import Plan, contact, hidden_sky, hidden_sun
from ..layers import Layers
from ..motion_blur import smeared, streak
from ..optics import blur_reach
from ..warp import outline, warp
from ..water import above_water
from .objects import ObjectPass

_SKY_LOST = 0.8  # of what the body hides; the body sends the rest back
_RIM = 0.015  # sizes
_CREASE = 0.35  # of the light that is left
_SKY_CELLS, _SUN_CELLS, _SHADE_CELLS = 64, 192, 40  # to the object's size, as each is drawn
_KEY_SPACING = 0.025  # sizes; between two poses this close, their shadows are cross-faded
_SAME = 0.001
_KNOWN_KEPT = 8


class _Cast(NamedTuple):
    sky: Plan
    crease: Plan
    sun: Plan | None
    to_frame: np.ndarray  # from the ground
    weight: float = 1

    def outline(self, *names: str) -> np.ndarray:
        return np.concatenate([plan.outline(self.to_frame) for name in names if (plan := getattr(self, name))])


class ShadowPass:
    """Its body hides part of the sky, and the sun if there is one. Shadows are worked out on key frames."""

    def __init__(self, caster: ObjectPass, ground: Ground, daylight: Sequence[Daylight]) -> None:
        assert caster.analysis.local_light
        self._caster, self._ground, self._daylight = caster, ground, daylight
        self._object, self._placement = caster.object, caster.object.placement
        self._strengths = caster.object.match.shadow * caster.analysis.local_light.grounded * self._placement.active
        self._cast_on = lru_cache(_KNOWN_KEPT)(self._worked_out)
        self._bounds: dict[int, Rect | None] = {}
        self._keys = self._key_frames()

    def bounds(self, frame: int) -> Rect | None:
        if frame not in self._bounds:
            area = None
            if casts := self._casts(frame):
                points = np.concatenate([cast.outline("sky", "crease", "sun") for cast in casts])
                pad = blur_reach(self._placement, frame, self._caster.analysis.optics) if casts[0].sun else 0
                area = Rect.around(points, pad).intersect(self._caster.frame_area)
            self._bounds[frame] = None if area is None or area.is_empty else area
        return self._bounds[frame]

    def draw(self, layers: Layers) -> None:
        index, daylight = layers.index, self._daylight[layers.index]
        if (area := self.bounds(index)) is None:
            return
        casts = self._casts(index)
        sky = _SKY_LOST * self._drawn(casts, "sky", _SKY_CELLS, index, area, np.eye(3))
        near = Rect.around(np.concatenate([cast.outline("crease") for cast in casts])).intersect(area)
        if not near.is_empty:
            part = sky[near.within(area).slices]
            part += (1 - part) * _CREASE * self._drawn(casts, "crease", _SUN_CELLS, index, near, np.eye(3))
            self._darken_rim(layers, near, part * np.float32(min(self._strengths[index], 1)))
        if daylight.sun is None:
            kept = cv2.merge([1 - sky] * 3)
        else:
            draw = partial(self._drawn, casts, "sun", _SUN_CELLS, index, area)
            travel = streak(self._placement, index, self._caster.analysis.optics.shutter)
            sun = smeared(draw, area, self._placement.corners[index], travel)
            # Ground that the sun does not reach loses only sky.
            sunlit = self._sunlit(layers, area)
            direct = [(1 - share) * sunlit for share in daylight.kept]
            kept = cv2.merge(
                [1 - (share * sky + own * sun) / (share + own) for share, own in zip(daylight.kept, direct)]
            )
        if (strength := np.float32(self._strengths[index])) != 1:
            kept **= strength
        layers.darken(area, self._caster.uncovered(kept, 1, index, area))

    def _darken_rim(self, layers: Layers, area: Rect, lost: np.ndarray) -> None:
        """The object's edge shares the crease's darkness. A loose matte would otherwise draw a bright line there."""
        element = layers.objects.get(self._placement.number)
        if element is None or (shared := element.area.intersect(area)).is_empty:
            return
        alpha = cv2.extractChannel(element.pixels, 3)
        part, sigma = shared.within(element.area).slices, max(_RIM * self._placement.sizes[layers.index], 1)
        rim = 1 - smoothstep(blur(alpha, sigma)[part] / np.maximum(alpha[part], 1e-3), 0.7, 1)
        element.pixels[part] *= cv2.cvtColor(1 - rim * lost[shared.within(area).slices], cv2.COLOR_GRAY2RGBA)

    def _drawn(
        self, casts: Sequence[_Cast], name: str, cells: int, index: int, area: Rect, shift: np.ndarray
    ) -> np.ndarray:
        """The plan of that `name`, [H, W] over `area`. It is drawn no finer than it is known."""
        small = Rect(0, 0, *self._reduced(area, index, cells))
        to_small = scale_and_shift(*np.divide(small.size, area.size)) @ scale_and_shift(1, 1, -area.left, -area.top)
        parts = [getattr(cast, name).seen(to_small @ shift @ cast.to_frame, small) for cast in casts]
        mixed = (
            parts[0] if len(parts) == 1 else cv2.addWeighted(parts[0], casts[0].weight, parts[1], casts[1].weight, 0)
        )
        return resized(mixed, area.size, quick=True)

    def _sunlit(self, layers: Layers, area: Rect) -> np.ndarray:
        """[H, W]: 0 in the footage's own shade, and in the shadows of objects drawn before."""
        daylight, part = self._daylight[layers.index], area.within(layers.area).slices
        sunlit = np.ones((area.height, area.width), np.float32)
        if daylight.steps:
            small = resized(layers.plate[part], self._reduced(area, layers.index, _SHADE_CELLS))
            shaded = daylight.shade_of(cv2.medianBlur(small, 3))[0]
            sunlit -= resized(shaded.astype(np.float32), area.size)
        if layers.shadow is not None:
            sunlit *= ((layers.shadow[part][..., 1] - daylight.kept[1]) / (1 - daylight.kept[1])).clip(0, 1)
        return sunlit

    def _reduced(self, area: Rect, index: int, cells: int) -> tuple[int, int]:
        scale = min(cells / self._placement.sizes[index], 1)
        return max(round(area.width * scale), 1), max(round(area.height * scale), 1)

    def _casts(self, frame: int) -> list[_Cast]:
        """Those of the key frames around it, carried along with the object's place on the ground."""
        return [
            cast._replace(
                to_frame=self._grounded(frame) @ np.linalg.inv(self._grounded(key)) @ cast.to_frame, weight=weight
            )
            for key, weight in self._keys.get(frame, {}).items()
            if weight and (cast := self._cast_on(key))
        ]

    def _grounded(self, frame: int) -> np.ndarray:
        """From UVs to where the object would be if it were not lifted."""
        return scale_and_shift(1, 1, *-self._object.lifts[frame]) @ self._placement.to_frame[frame]

    def _worked_out(self, frame: int) -> _Cast | None:
        placement, lift, sun = self._placement, self._object.lifts[frame], self._daylight[frame].sun
        footing, lowered = Footing.under(self._object, self._ground, frame), scale_and_shift(1, 1, *-lift)

        def silhouette(area: Rect, to_picture: np.ndarray) -> np.ndarray:
            layer = warp(self._object.asset, placement, frame, area, to_picture @ lowered)
            return cv2.extractChannel(above_water(layer, self._object, frame, area, to_picture @ lowered), 3)

        if (body := Body.of(silhouette, outline(placement, frame) - lift, footing)) is None:
            return None
        body = body.lifted(max(-lift[1], 0) / placement.sizes[frame] / np.cos(footing.depression))
        shadow = hidden_sun(body, footing.shadow_per_height(self._ground, frame, sun)) if sun else None
        return _Cast(hidden_sky(body), contact(body), shadow, footing.to_frame)

    def _key_frames(self) -> dict[int, dict[int, float]]:
        """For each frame with a shadow, its key frames and their weights."""
        keys: dict[int, dict[int, float]] = {}
        cuts = [frame for frame, pair in enumerate(pairwise(self._daylight), 1) if pair[0].sun != pair[1].sun]
        for run in runs_of(self._strengths > 1e-3, cuts):
            poses, first = {frame: self._pose(frame) for frame in run}, run[0]
            keys[first] = {first: 1}
            for last in run[1:]:
                if last == run[-1] or np.abs(poses[last + 1] - poses[first]).max() > _KEY_SPACING:
                    has_changed = np.abs(poses[last] - poses[first]).max() > _SAME
                    for frame in range(first + 1, last + 1):
                        share = has_changed * (frame - first) / (last - first)
                        keys[frame] = {first: 1 - share, last: share}
                    first = last
        return keys

    def _pose(self, frame: int) -> np.ndarray:
        """All that the shadow's shape depends on, in sizes."""
        placement, sun = self._placement, self._daylight[frame].sun
        footing = Footing.under(self._object, self._ground, frame)
        points = np.vstack([placement.corners[frame], project(placement.to_frame[frame], placement.pin_targets[frame])])
        shape = (points - points[:4].mean(0)) / placement.sizes[frame]
        parts = [shape.ravel(), self._object.lifts[frame] / placement.sizes[frame], [np.log(footing.depression) / 4]]
        if sun:
            tip = project(footing.to_frame, np.array([(0, 0), footing.shadow_per_height(self._ground, frame, sun) / 4]))
            parts.append(4 * (tip[1] - tip[0]) / placement.sizes[frame])
        return np.concatenate(parts)
