"""Where the sun is, from one thing and its shadow."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product

import cv2
import numpy as np

from ..account import note
from ..errors import InputError
from ..geometry import UNIT_SQUARE, Rect, on_frame, project, scale_and_shift, split_at
from ..imaging.resize import resized, warped
from ..media.clips import Clip
from ..media.frames import Frame
from ..media.masks import Masks
from ..scene.body import Body
from ..scene.daylight import Daylight, ShadeStep, opponent
from ..scene.footing import Footing
from ..scene.ground import Ground
from ..scene.shadows import hidden_sun
from ..scene.world import LOWEST_SUN, ShadowMark, Sun, World
from ..tracking.cuts import find_cuts

_VIEWS = 4
_CELLS = 56  # to a caster's size
_WINDOW = 3.0  # sizes around its base
_SMALLEST = 12  # pixels
_ELEVATIONS = (10, 18, 28, 40, 53, 67)
_HIGHEST = 85
_LEAST_STEP = 0.6  # in the logarithm of light
_LEAST_AREA = 0.015  # square sizes of shadow in sight
_LEAST_EDGE = 0.7  # the share of the step that is made at the shadow's outline; a sky's shadow has no outline
_HUES = 0.9, 0.35  # how far its warmth and its green may stray
_RING = np.ones((5, 5), np.uint8)


def find_daylight(clip: Clip, world: World, casters: Sequence[Masks], ground: Ground) -> list[Daylight]:
    """For each frame, the sun as it was given, marked or shown by the shadows of `casters`, in that one shot."""
    if world.sun is not None or not (casters or world.shadow_mark):
        return [Daylight(world.sun if isinstance(world.sun, Sun) else None)] * clip.frame_count
    shots = split_at(clip.frame_count, find_cuts(clip))
    if mark := world.shadow_mark:
        found, shot = Daylight(sun_from_mark(mark, clip, ground)), next(shot for shot in shots if mark.frame in shot)
    else:
        shot = max(shots, key=lambda shot: sum(len(_shown(masks, shot)) for masks in casters))
        found = _from_views([view for masks in casters for view in _views(clip, masks, shot, ground)])
    if found.sun:
        note(f"The shadow shows a sun at azimuth {found.sun.azimuth:.0f} and elevation {found.sun.elevation:.0f}.")
    elif world.casters:
        note("No clear shadow shows where the sun is, so the shadow is an overcast one. Mark one, or give the sun.")
    return [found if frame in shot else Daylight() for frame in range(clip.frame_count)]


def sun_from_mark(mark: ShadowMark, clip: Clip, ground: Ground) -> Sun:
    """The line from the shadow's tip to the top of the thing points at the sun."""
    points = np.array([mark.base, mark.top, mark.tip], float)
    if not 0 <= mark.frame < clip.frame_count:
        raise InputError(f"The shadow is marked on frame {mark.frame}, but the clip has {clip.frame_count} frames.")
    if not on_frame(points, clip.size).all():
        raise InputError(f"A point of the marked shadow lies outside the {clip.size[0]}x{clip.size[1]} frame.")
    if (height := points[0, 1] - points[1, 1]) < 2:
        raise InputError("The marked thing's top is not above its base. Give base, top and the shadow's tip, in order.")
    footing = Footing.at(ground, mark.frame, points[0], height)
    top, tip = footing.rays(project(footing.to_view, points[1:]))
    if tip[2] >= 0:
        raise InputError("The marked shadow's tip is above the horizon. Check the points, or give the horizon.")
    top, tip = footing.camera - top * footing.camera[1] / top[1], footing.camera - tip * footing.camera[2] / tip[2]
    right, ahead, _ = footing.to_camera[:, :2] @ (top - tip)[:2] @ ground.axes[mark.frame]
    elevation = np.degrees(np.arctan2(top[2], np.linalg.norm((top - tip)[:2])))
    return Sun(float(np.degrees(np.arctan2(right, -ahead))), max(float(elevation), LOWEST_SUN))


@dataclass(frozen=True, eq=False)
class _View:
    """One caster on one frame, in a small picture of the ground around it."""

    body: Body
    footing: Footing
    ground: Ground
    frame: int
    to_picture: np.ndarray  # from the footing's ground
    colours: np.ndarray  # [H, W, 3] opponent
    is_ground: np.ndarray  # [H, W] float32
    lit: float  # the usual level of the ground
    darkness: np.ndarray  # [H, W] from 0 to 1

    def shadow(self, sun: Sun) -> tuple[np.ndarray, np.ndarray]:
        """What would show of its shadow, and a ring around that."""
        plan = hidden_sun(self.body, self.footing.shadow_per_height(self.ground, self.frame, sun), _CELLS)
        shadow = plan.seen(self.to_picture, Rect(0, 0, *self.is_ground.shape[::-1]))
        return shadow * self.is_ground, (cv2.dilate(shadow, _RING) - shadow) * self.is_ground

    def fit(self, sun: Sun) -> float:
        """Dark ground inside the shadow counts for it. Lit ground inside and dark ground around it count against."""
        shadow, ring = self.shadow(sun)
        return float(np.vdot(shadow, self.darkness - 0.45) - 0.3 * np.vdot(ring, self.darkness - 0.2)) / _CELLS**2

    def step(self, sun: Sun) -> ShadeStep | None:
        """None unless a shadow with an outline lies there."""
        shadow, ring = self.shadow(sun)
        inside, around = shadow > 0.7, ring > 0.6
        if inside.sum() < _LEAST_AREA * _CELLS**2 or not around.any():
            return None
        # The true shadow may be wider than this one, so only the lighter part of the ring is taken for lit.
        around &= self.colours[..., 0] >= np.percentile(self.colours[around, 0], 30)
        shaded, lit = np.median(self.colours[inside], axis=0), np.median(self.colours[around], axis=0)
        drop, is_dark = lit[0] - shaded[0], self.darkness[inside].mean() > 0.6
        is_shadow = is_dark and drop > _LEAST_STEP and drop > _LEAST_EDGE * (self.lit - shaded[0])
        return ShadeStep(lit, shaded - lit) if is_shadow else None


def _from_views(views: Sequence[_View]) -> Daylight:
    """Analysis by synthesis: a grid over the sky, then steps that halve."""
    if not views:
        return Daylight()

    def fit(sun: Sun) -> float:
        return sum(view.fit(sun) for view in views)

    sun = max((Sun(*angles) for angles in product(range(-180, 180, 15), _ELEVATIONS)), key=fit)
    for stride in (8, 4, 4, 2):
        nearby = product(sun.azimuth + stride * np.arange(-1, 2), sun.elevation + 0.7 * stride * np.arange(-1, 2))
        sun = max((Sun(float(turn), float(np.clip(rise, LOWEST_SUN, _HIGHEST))) for turn, rise in nearby), key=fit)
    steps = sorted(filter(None, (view.step(sun) for view in views)), key=lambda each: each.step[0])
    if len(steps) < len(views) / 2 or fit(sun) <= 0:
        return Daylight()
    return Daylight(sun, (steps[len(steps) // 2],))


def _shown(masks: Masks, shot: range) -> list[int]:
    """One mask alone marks the caster on the first frame."""
    return [frame for frame in shot if not (masks.area(frame).is_empty or (masks.is_still and frame))]


def _views(clip: Clip, masks: Masks, shot: range, ground: Ground) -> Iterator[_View]:
    shown = _shown(masks, shot)
    for index in sorted({shown[int(at)] for at in (np.arange(_VIEWS) + 0.5) * len(shown) / _VIEWS} if shown else ()):
        solid = (masks[index] >= 0.5).view(np.uint8)
        _, parts, boxes, _ = cv2.connectedComponentsWithStats(cv2.dilate(solid, _RING))
        # One that the frame's edge cuts has a shadow that its outline does not explain.
        is_whole = (boxes[:, :2] > 0).all(1) & (boxes[:, :2] + boxes[:, 2:4] < clip.size).all(1)
        if (sizes := boxes[:, 4] * is_whole)[1:].max(initial=0) >= _SMALLEST**2:
            caster = masks[index] * (parts == 1 + sizes[1:].argmax())
            if view := _view(next(clip.frames(index)), index, caster, solid, ground):
                yield view


def _view(frame: Frame, index: int, caster: np.ndarray, others: np.ndarray, ground: Ground) -> _View | None:
    left, top, width, height = cv2.boundingRect((caster > 0.25).view(np.uint8))
    base, size, centred = (
        np.array([left + width / 2, top + height]),
        np.sqrt(width * height),
        scale_and_shift(1, 1, 0.5, 0.5),
    )
    footing = Footing.at(ground, index, base, size)

    def silhouette(area: Rect, to_picture: np.ndarray) -> np.ndarray:
        return warped(caster, np.linalg.solve(to_picture @ centred, centred), area.size)

    if (body := Body.of(silhouette, UNIT_SQUARE * (width, height) + (left, top), footing, _CELLS)) is None:
        return None
    near = project(footing.to_frame, np.array([[0, _WINDOW], [0, max(-_WINDOW, 0.6 * footing.camera[1])]]))
    area = Rect.around(np.vstack([near, base + np.outer((-1, 1), (_WINDOW * size, 0))]))
    area = area.intersect(Rect(0, 0, *caster.shape[::-1]))
    small = max(round(area.width * _CELLS / size), 1), max(round(area.height * _CELLS / size), 1)
    colours = opponent(cv2.GaussianBlur(resized(frame.light(area), small), (0, 0), 0.6))
    is_ground = cv2.dilate(resized(others[area.slices].astype(np.float32), small), None) < 0.2
    if is_ground.sum() < _CELLS:
        return None
    levels = colours[..., 0]
    lit = float(np.percentile(levels[is_ground], 55))
    darkness = ((lit - levels) / np.clip(lit - np.percentile(levels[is_ground], 2), 0.6, 1.1)).clip(0, 1)
    # A shadow has about the ground's hue, and starts at what casts it.
    warmth, green = np.moveaxis(colours[..., 1:] - np.median(colours[is_ground, 1:], axis=0), -1, 0)
    darkness *= (np.abs(warmth + _HUES[0] / 2) < _HUES[0]) & (np.abs(green) < _HUES[1])
    own = cv2.dilate(resized(caster[area.slices], small), _RING) > 0.2
    is_dark = cv2.morphologyEx((darkness > 0.5).view(np.uint8), cv2.MORPH_OPEN, _RING[:2, :2])
    parts = cv2.connectedComponents(cv2.dilate(is_dark, _RING) | own)[1]
    darkness *= np.isin(parts, parts[own])
    to_picture = scale_and_shift(*np.divide(small, area.size)) @ scale_and_shift(1, 1, -area.left, -area.top)
    return _View(
        body,
        footing,
        ground,
        index,
        to_picture @ footing.to_frame,
        colours,
        is_ground.astype(np.float32),
        lit,
        darkness,
    )
