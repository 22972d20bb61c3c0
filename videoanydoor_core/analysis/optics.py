"""Measuring the camera's shutter, and its defocus, grain and black level at an object's place, on a few frames."""

from __future__ import annotations

from collections.abc import Callable, Mapping

import cv2
import numpy as np

from ..geometry import Rect, runs_of, window_around
from ..imaging.filters import smoothstep
from ..imaging.levels import grey_of
from ..imaging.statistics import scene_statistics
from ..imaging.transfer import to_linear
from ..media.clips import Clip
from ..media.frames import Frame
from ..media.thumbnails import thumbnail
from ..scene.optics import GRAIN_TONES, Grain, Optics
from ..scene.scene import SceneObject
from .grain import GrainSample, grain_levels, grain_sizes, sample_grain
from .light import black_level
from .shutter import ShutterMeter
from .texture import edge_width

_STRIDE = 8  # frames
_FEWEST_SAMPLES = 6
_GRAIN_WINDOW = 512  # pixels
_WIDEST_WINDOW = 384
_CRISP = 1.0  # an edge width that needs no softening to match
_STRONG_EDGE = 0.2  # its height, in encoded grey
_MOST_SOFTENING = 6.0
_MOST_BORROWED = 2.0  # from further afield, a wider edge is more likely out of focus behind the object
_FAINTEST_GRAIN = 0.5 / 255

Draw = Callable[[SceneObject, int, Rect], np.ndarray]  # an object's bare layer over an area of a frame


class OpticsMeter:
    def __init__(self, item: SceneObject, clip: Clip, draw: Draw, shutter: float | None = None) -> None:
        """`shutter` is the user's angle in degrees. Without it, the angle is measured."""
        self._object, self._draw, self._size, self._count = item, draw, clip.size, clip.frame_count
        self._shutter = ShutterMeter(item, shutter)
        self._sampled = {frame for run in runs_of(item.placement.active) for frame in _spaced(run)}
        self._widths: dict[int, float] = {}
        self._grains: dict[int, GrainSample] = {}
        self._blacks: dict[int, np.ndarray] = {}

    def read(self, index: int, frame: Frame, previous: Frame | None) -> None:
        """`previous` is None if the frame before may be from another shot."""
        self._shutter.read(index, frame, previous)
        if previous is None and self._object.placement.active[index + 1 : index + 2].any():
            self._sampled.add(index + 1)  # a short shot gets a sample too, on a frame that has one before it
            return
        if index not in self._sampled and previous is not None:
            return
        match, centre = self._object.match, self._object.placement.corners[index].mean(0)
        if match.softness:
            self._widths[index] = self._scene_width(index, frame)
        if match.grain:
            area = window_around(centre, _GRAIN_WINDOW, self._size)
            if sample := sample_grain(frame.read(area), None if previous is None else previous.read(area)):
                self._grains[index] = sample
        if match.light:
            self._blacks[index] = black_level(scene_statistics(thumbnail(frame), centre / self._size))

    def result(self, runs: list[range]) -> Optics:
        black = self._over_time(self._blacks, runs)
        black = None if black is None else to_linear(black * self._object.match.light)
        return Optics(self._shutter.result(), self._softening(runs), self._grain(runs), black)

    def _over_time(self, samples: Mapping[int, float | np.ndarray], runs: list[range]) -> np.ndarray | None:
        known = {frame: value for frame, value in samples.items() if np.isfinite(value).all()}
        return _between_samples(known, runs, self._count) if known else None

    def _scene_width(self, index: int, frame: Frame) -> float:
        """Of the edges at the object's own distance: the strip of ground at its base, or the surface under it.

        Stains and soft shadows are faint and wide even in focus, so only strong edges can show that a place is softer
        than its surroundings.
        """

        def width_at(place: np.ndarray, extent: np.ndarray | float, **options: float) -> float:
            return edge_width(grey_of(frame.read(window_around(place, extent, self._size))), **options)

        corners, lift = self._object.placement.corners[index], self._object.placement.lift
        centre, own = corners.mean(0), np.nan
        place, near = centre, np.ptp(corners, axis=0).clip(40, _WIDEST_WINDOW)
        level = near
        if self._object.stance == "stands":
            place = np.array([centre[0], corners[:, 1].max()]) - (0 if lift is None else lift[index])
            near = np.clip(near * (3, 0.3), (192, 40), (_WIDEST_WINDOW, 96))
            level = np.array([2 * _WIDEST_WINDOW, near[1]])
        if self._object.stance != "flies":
            own = width_at(place, near)
            if own <= _CRISP:
                return own
            if np.isfinite(strong := width_at(place, level, faintest=_STRONG_EDGE)):
                return float(np.fmin(own, strong))
        around = width_at(centre, _WIDEST_WINDOW)
        return float(np.fmin(own, around) if np.isfinite(own) else np.minimum(around, np.hypot(_MOST_BORROWED, _CRISP)))

    def _softening(self, runs: list[range]) -> np.ndarray | None:
        scene = self._over_time(self._widths, runs)
        if scene is None or scene.max() <= _CRISP:
            return None
        gap = np.sqrt((scene**2 - self._own_widths() ** 2).clip(0, _MOST_SOFTENING**2))
        return self._object.match.softness * gap * smoothstep(gap, 0.2, 0.5)

    def _own_widths(self) -> np.ndarray:
        """[T]: the cut-out's edges are measured where it is largest, and narrow as it shrinks."""
        placement = self._object.placement
        largest = int((placement.sizes * placement.active).argmax())
        corners = placement.corners[largest]
        area = Rect.around(corners, 8).intersect(Rect.around(corners.mean(0)[None], _WIDEST_WINDOW / 2))
        layer = self._draw(self._object, largest, area)
        width = edge_width(grey_of(layer[..., :3]) + 0.5 * (1 - layer[..., 3]))
        return np.fmax(width * placement.sizes / placement.sizes[largest], _CRISP)

    def _grain(self, runs: list[range]) -> Grain | None:
        bands = self._over_time({frame: each.bands for frame, each in self._grains.items()}, runs)
        if bands is None:
            return None
        sizes = grain_sizes(np.median([each.bands for each in self._grains.values()], 0))
        levels = self._object.match.grain * grain_levels(bands, sizes)
        responses = np.array([each.response for each in self._grains.values()])
        seen = np.isfinite(responses).any(0)
        response = np.interp(GRAIN_TONES, GRAIN_TONES[seen], np.nanmedian(responses[:, seen], 0))
        strongest = np.sqrt(np.square(levels).mean(1).max()) * response.max()
        return Grain(levels, sizes, response) if strongest > _FAINTEST_GRAIN else None


def _spaced(run: range) -> list[int]:
    count = min(len(run), max(len(run) // _STRIDE, _FEWEST_SAMPLES))
    return np.linspace(run[0], run[-1], count).round().astype(int).tolist()


def _between_samples(samples: Mapping[int, float | np.ndarray], runs: list[range], count: int) -> np.ndarray:
    """[count, ...], smooth within each run. A running median drops a stray sample, and keeps a ramp or a step."""
    frames, values = np.array(list(samples)), np.array(list(samples.values()), np.float32)
    flat = values.reshape(len(frames), -1)
    result = np.zeros((count, flat.shape[1]), np.float32)
    for run in runs:
        inside = (frames >= run.start) & (frames < run.stop)
        if inside.any():
            lines = np.column_stack([np.interp(run, frames[inside], each) for each in _medians(flat[inside]).T])
            result[run] = cv2.GaussianBlur(lines, (1, 0), 0.01, sigmaY=_STRIDE / 3, borderType=cv2.BORDER_REPLICATE)
    return result.reshape(count, *values.shape[1:])


def _medians(values: np.ndarray) -> np.ndarray:
    """Running medians of three down [N, C], with Tukey's rule for the two ends."""
    if len(values) < 4:
        return np.broadcast_to(np.median(values, 0), values.shape)
    inner = np.median([values[:-2], values[1:-1], values[2:]], 0)
    ends = np.median([values[[0, -1]], inner[[0, -1]], 3 * inner[[0, -1]] - 2 * inner[[1, -2]]], 0)
    return np.vstack([ends[0], inner, ends[1]])
