"""Plate analysis: one pass over a clip that finds its cuts and measures what each object must match."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..geometry import runs_of
from ..media.clips import Clip
from ..media.frames import Frame
from ..media.thumbnails import thumbnail
from ..progress import Progress
from ..scene.daylight import Daylight
from ..scene.mattes import Matte, union
from ..scene.scene import PlateAnalysis, Scene, SceneObject
from ..tracking.cuts import CutDetector
from .light import LightEstimator, LightMeter
from .local_light import LocalLightMeter
from .optics import Draw, OpticsMeter
from .shade import ShadeMeter
from .surface import SurfaceMeter


class Told(NamedTuple):
    """What the analysis takes from the rest of the job."""

    estimate_light: LightEstimator
    draw: Draw
    shutter: float | None  # the user's angle in degrees
    not_ground: Sequence[Matte]  # things in the footage that are known to cover it


def analyse_plate(clip: Clip, scene: Scene, told: Told, progress: Progress) -> Scene:
    """`scene` with its analyses, cuts and shade. Only the frames that have an object are read."""
    meters = [_Meters(item, clip, scene, told) for item in scene.objects]
    shown = np.flatnonzero(np.any([item.placement.active for item in scene.objects], axis=0))
    indices = range(max(shown[0] - 1, 0), shown[-1] + 1)  # grain is measured against the frame before
    previous, detector = None, CutDetector(indices.start)
    shade = scene.ground and ShadeMeter(shown, scene.ground, clip.size)
    for index, frame in progress(zip(indices, clip.frames(indices.start)), len(indices), "measuring"):
        small = thumbnail(frame)
        may_be_cut = detector.add(small)
        for meter in meters:
            meter.read(index, frame, None if may_be_cut else previous, small)
        if shade:
            shade.read(index, frame, may_be_cut)
        previous = frame
    cuts = detector.cuts()
    daylight = shade.result(scene.daylight, cuts) if shade else ()
    analyses = tuple(meter.analysis(cuts, daylight) for meter in meters)
    return replace(scene, analyses=analyses, cuts=cuts, daylight=daylight)


class _Meters:
    """All that is measured at one object's place."""

    def __init__(self, item: SceneObject, clip: Clip, scene: Scene, told: Told) -> None:
        self._active = item.placement.active
        self._light = LightMeter(item, clip, told.estimate_light)
        self._optics = OpticsMeter(item, clip, told.draw, told.shutter)
        self._surface, self._local = SurfaceMeter(item), None
        if scene.ground and item.needs_ground:
            hidden = union([*told.not_ground, *([] if item.cover is None else [item.cover])])
            self._local = LocalLightMeter(item, clip.size, scene.ground, scene.daylight, hidden)

    def read(self, index: int, frame: Frame, previous: Frame | None, small: np.ndarray) -> None:
        """`previous` is None if the frame before may be from another shot."""
        if self._active[index]:
            self._light.read(index, small, previous is None)
            self._optics.read(index, frame, previous)
            self._surface.read(index, frame)
            if self._local:
                self._local.read(index, frame)

    def analysis(self, cuts: Sequence[int], daylight: Sequence[Daylight]) -> PlateAnalysis:
        """Each stretch on which the object shows is smoothed by itself, so nothing is carried across a cut."""
        runs = runs_of(self._active, cuts)
        local = self._local.result(runs, daylight) if self._local else None
        return PlateAnalysis(self._light.result(runs), self._optics.result(runs), self._surface.result(runs), local)
