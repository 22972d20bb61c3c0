"""Plate analysis: one pass over a clip that finds its cuts and measures what each object must match."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..geometry import runs_of
from ..media.clips import Clip
from ..media.frames import Frame
from ..media.thumbnails import thumbnail
from ..progress import Progress
from ..scene.scene import PlateAnalysis, SceneObject
from ..tracking.cuts import CutDetector
from .light import LightEstimator, LightMeter
from .optics import Draw, OpticsMeter
from .surface import SurfaceMeter


def analyse_plate(
    clip: Clip, objects: Sequence[SceneObject], estimate_light: LightEstimator, draw: Draw, progress: Progress
) -> tuple[tuple[PlateAnalysis, ...], tuple[int, ...]]:
    """An analysis for each object, and the cuts. Only the frames that have an object are read."""
    meters = [_Meters(item, clip, estimate_light, draw) for item in objects]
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
    return tuple(meter.analysis(cuts) for meter in meters), cuts


class _Meters:
    """All that is measured at one object's place."""

    def __init__(self, item: SceneObject, clip: Clip, estimate_light: LightEstimator, draw: Draw) -> None:
        self._active = item.placement.active
        self._light, self._optics = LightMeter(item, clip, estimate_light), OpticsMeter(item, clip, draw)
        self._surface = SurfaceMeter(item)

    def read(self, index: int, frame: Frame, previous: Frame | None, small: np.ndarray) -> None:
        """`previous` is None if the frame before may be from another shot."""
        if self._active[index]:
            self._light.read(index, small, previous is None)
            self._optics.read(index, frame, previous)
            self._surface.read(index, frame)

    def analysis(self, cuts: Sequence[int]) -> PlateAnalysis:
        """Each stretch on which the object shows is smoothed by itself, so nothing is carried across a cut."""
        runs = runs_of(self._active, cuts)
        return PlateAnalysis(self._light.result(runs), self._optics.result(runs), self._surface.result(runs))
