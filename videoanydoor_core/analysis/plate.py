"""Plate analysis: one pass over a clip that finds its cuts and measures what each object must match."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from ..geometry import Rect, project, runs_of
from ..imaging.levels import grey_of, to_float
from ..imaging.statistics import STATISTICS_SHAPE, scene_statistics
from ..media.clips import Clip
from ..media.frames import Frame
from ..media.thumbnails import thumbnail
from ..progress import Progress
from ..scene.scene import PlateAnalysis, SceneObject
from ..tracking.cuts import CutDetector
from .light import UNCHANGED, LightEstimator, evidence, steady
from .texture import MOST_SOFTENING, edge_width, grain_level, live_grain

_LIGHT_STRIDE = 4  # light is smoothed over far more frames than this
_BRIEF = 32  # frames; up to this many, all are measured
_TEXTURE_FRAMES = 6
_TEXTURE_REACH = 256  # pixels either side of the object's centre
_PROBES = np.mgrid[0.2:0.8:24j, 0.2:0.8:24j].reshape(2, -1).T  # UVs
_MOST_TINT = 0.15  # more is a new colour beneath, not a new light
_CRISP = 1.0  # an edge width that needs no softening to match

Draw = Callable[[SceneObject, int, Rect], np.ndarray]  # an object's bare layer over an area of a frame


def analyse_plate(
    clip: Clip, objects: Sequence[SceneObject], estimate_light: LightEstimator, draw: Draw, progress: Progress
) -> tuple[tuple[PlateAnalysis, ...], tuple[int, ...]]:
    """An analysis for each object, and the cuts. Only the frames that have an object are read."""
    meters = [_Meter(item, clip, draw) for item in objects]
    shown = np.flatnonzero(np.any([item.placement.active for item in objects], axis=0))
    indices = range(max(shown[0] - 1, 0), shown[-1] + 1)  # grain is measured against the frame before
    previous, detector = None, CutDetector(indices.start)
    for index, frame in progress(zip(indices, clip.frames(indices.start)), len(indices), "measuring"):
        small = thumbnail(frame)
        may_be_cut = detector.add(small)
        for meter in meters:
            meter.read(index, frame, None if may_be_cut else previous, small)
        previous = frame
    cuts = detector.cuts()
    return tuple(meter.analysis(cuts, estimate_light) for meter in meters), cuts


class _Meter:
    """Measures the plate at one object's place."""

    def __init__(self, item: SceneObject, clip: Clip, draw: Draw) -> None:
        self._object, self._match, self._draw, self._size = item, item.match, draw, clip.size
        self._active, self._centres = item.placement.active, item.placement.corners.mean(1).clip(0, clip.size)
        self._statistics = np.zeros((clip.frame_count, *STATISTICS_SHAPE), np.float32)
        self._beneath = np.zeros((clip.frame_count, 3))
        self._textures: list[tuple[float, float, float]] = []
        shown = np.flatnonzero(self._active)
        self._lit = set(shown[:: _LIGHT_STRIDE if len(shown) > _BRIEF else 1])
        self._textured = set(shown[_spaced(len(shown))]) if item.match.softness or item.match.grain else set()

    def read(self, index: int, frame: Frame, previous: Frame | None, small: np.ndarray) -> None:
        """`previous` is None if the frame before may be from another shot."""
        if not self._active[index]:
            return
        centre = self._centres[index]
        if index not in self._lit and previous is not None and self._active[index - 1]:
            self._statistics[index] = self._statistics[index - 1]
        elif self._match.light:
            self._statistics[index] = scene_statistics(small, centre / self._size)
        if self._match.surface:
            probes = project(self._object.placement.to_frame[index], _PROBES)
            self._beneath[index] = _surface_colour(frame.rgb, probes)
        if index in self._textured:
            area = Rect.around(centre[None], _TEXTURE_REACH).intersect(Rect(0, 0, *self._size))
            self._textures.append(_measured(frame, previous, area, self._draw(self._object, index, area)))

    def analysis(self, cuts: Sequence[int], estimate_light: LightEstimator) -> PlateAnalysis:
        """Light is smoothed within each stretch on which the object shows, so none is carried across a cut."""
        match, runs = self._match, runs_of(self._active, cuts)
        light = np.tile(UNCHANGED, (len(self._active), 1, 1)) if match.light else None
        levels = np.zeros_like(self._beneath)
        for run in runs:
            if light is not None:
                statistics = self._statistics[run]
                change = (estimate_light(statistics) - UNCHANGED) * evidence(statistics)[:, None, None]
                light[run] += match.light * steady(change)
            if match.surface:
                levels[run] = steady(np.log(self._beneath[run] + 0.03))
        softening, grain = _texture(np.array(self._textures))
        surface_gain = _surface_gain(levels, self._active, match.surface) if match.surface and runs else None
        return PlateAnalysis(light, match.softness * softening, match.grain * grain, surface_gain)


def _spaced(count: int) -> np.ndarray:
    """A few of `count` indices. The first only if it is alone, since grain is measured against the frame before."""
    return np.linspace(min(1, count - 1), count - 1, min(count, _TEXTURE_FRAMES)).astype(int)


def _measured(frame: Frame, previous: Frame | None, area: Rect, layer: np.ndarray) -> tuple[float, float, float]:
    scene, on_grey = grey_of(frame.rgb[area.slices]), grey_of(layer[..., :3]) + 0.5 * (1 - layer[..., 3])
    grain = grain_level(scene) if previous is None else live_grain(scene, grey_of(previous.rgb[area.slices]))
    return edge_width(scene), edge_width(on_grey), grain


def _surface_colour(rgb: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Of the lighter of `points` [N, 2], which are the surface rather than its print."""
    x, y = points.clip(0, np.subtract(rgb.shape[1::-1], 1)).astype(int).T
    colours = to_float(rgb[y, x])
    return colours[colours.sum(1).argsort()[len(points) // 2 :]].mean(0)


def _surface_gain(levels: np.ndarray, active: np.ndarray, strength: float) -> np.ndarray:
    """Gains [T, 3] from the logarithms of the surface's colour. The picture is right where that is well lit."""
    change = levels - levels[active][levels[active].sum(1).argsort()[active.sum() * 3 // 4]]
    shade = change.mean(1, keepdims=True)
    return np.exp(strength * (shade.clip(-1, 0.2) + (change - shade).clip(-_MOST_TINT, _MOST_TINT)), dtype=np.float32)


def _texture(measured: np.ndarray) -> tuple[float, float]:
    """Softening and grain, from rows of (scene's edge width, object's edge width, grain)."""
    if len(measured) == 0:
        return 0, 0
    scene, own, grain = measured.T
    # The sharpest frame shows the lens; the others may show a pan.
    gap = np.fmin.reduce(scene) ** 2 - np.fmax(np.fmin.reduce(own), _CRISP) ** 2
    return float(min(np.sqrt(gap), MOST_SOFTENING) if gap > 0.1 else 0), float(np.median(grain))
