"""Measuring the camera's softness and grain at an object's place."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from ..geometry import Rect
from ..imaging.levels import grey_of
from ..media.clips import Clip
from ..media.frames import Frame
from ..scene.optics import Optics
from ..scene.scene import SceneObject
from .texture import MOST_SOFTENING, edge_width, grain_level, live_grain

_TEXTURE_FRAMES = 6
_TEXTURE_REACH = 256  # pixels either side of the object's centre
_CRISP = 1.0  # an edge width that needs no softening to match
_SHUTTER = 0.25

Draw = Callable[[SceneObject, int, Rect], np.ndarray]  # an object's bare layer over an area of a frame


class OpticsMeter:
    def __init__(self, item: SceneObject, clip: Clip, draw: Draw) -> None:
        self._object, self._draw, self._size = item, draw, clip.size
        self._textures: list[tuple[float, float, float]] = []
        shown = np.flatnonzero(item.placement.active)
        self._textured = set(shown[_spaced(len(shown))]) if item.match.softness or item.match.grain else set()

    def read(self, index: int, frame: Frame, previous: Frame | None) -> None:
        """`previous` is None if the frame before may be from another shot."""
        if index in self._textured:
            centre = self._object.placement.corners[index].mean(0).clip(0, self._size)
            area = Rect.around(centre[None], _TEXTURE_REACH).intersect(Rect(0, 0, *self._size))
            self._textures.append(_measured(frame, previous, area, self._draw(self._object, index, area)))

    def result(self, runs: list[range]) -> Optics:
        match, (softening, grain) = self._object.match, _texture(np.array(self._textures))
        return Optics(match.motion_blur * _SHUTTER, match.softness * softening, match.grain * grain)


def _spaced(count: int) -> np.ndarray:
    """A few of `count` indices. The first only if it is alone, since grain is measured against the frame before."""
    return np.linspace(min(1, count - 1), count - 1, min(count, _TEXTURE_FRAMES)).astype(int)


def _measured(frame: Frame, previous: Frame | None, area: Rect, layer: np.ndarray) -> tuple[float, float, float]:
    scene, on_grey = grey_of(frame.rgb[area.slices]), grey_of(layer[..., :3]) + 0.5 * (1 - layer[..., 3])
    grain = grain_level(scene) if previous is None else live_grain(scene, grey_of(previous.rgb[area.slices]))
    return edge_width(scene), edge_width(on_grey), grain


def _texture(measured: np.ndarray) -> tuple[float, float]:
    """Softening and grain, from rows of (scene's edge width, object's edge width, grain)."""
    if len(measured) == 0:
        return 0, 0
    scene, own, grain = measured.T
    # The sharpest frame shows the lens; the others may show a pan.
    gap = np.fmin.reduce(scene) ** 2 - np.fmax(np.fmin.reduce(own), _CRISP) ** 2
    return float(min(np.sqrt(gap), MOST_SOFTENING) if gap > 0.1 else 0), float(np.median(grain))
