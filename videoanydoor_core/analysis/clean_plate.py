"""The footage without what a job removes."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..geometry import Rect
from ..imaging.fill import seam_matched
from ..media.clips import Clip
from ..media.disk_cache import DiskCache
from ..media.frames import Patch
from ..progress import Progress, no_progress
from ..scene.mattes import CleanPlate, Matte, Removal, union
from .holes import Holes
from .key_plates import KeyPlates

_RIM = 12  # pixels around a hole in which its fill is matched to the frame


def clean_plate(
    clip: Clip, removals: Sequence[Removal], holdouts: Sequence[Matte] = (), progress: Progress = no_progress
) -> CleanPlate:
    """All removals are filled together, or each fill would bring back what another took out."""
    made, key = removals[-1].plates, (*removals[:-1], *holdouts)
    if key not in made:
        made.clear()
        made[key] = _Filled(clip, Holes(removals), union(holdouts), progress)
    return made[key]


class _Filled:
    """A CleanPlate whose fills are worked out at once, and wait on disk."""

    def __init__(self, clip: Clip, holes: Holes, holdout: Matte | None, progress: Progress) -> None:
        plates = KeyPlates(clip, holes, holdout, progress)
        self.invented = plates.invented
        self._areas, self._fills = [holes.area(frame) for frame in range(clip.frame_count)], DiskCache()
        for index, frame in progress(enumerate(clip.frames()), clip.frame_count, "filling"):
            if hole := self._areas[index]:
                area = hole.grown(_RIM).intersect(Rect(0, 0, *clip.size))
                distance = holes.distance(index, area)
                rim = (distance > 0) & (distance < _RIM)
                if holdout is not None:
                    rim &= holdout[index][area.slices] == 0
                pixels = seam_matched(plates.background(index, area), frame.read(area), rim)
                fill = np.dstack([pixels.clip(0), holes.cover(index, distance)])[hole.within(area).slices]
                self._fills[index] = fill.astype(np.float16)  # not integers: linear footage passes 1

    def area(self, frame: int) -> Rect | None:
        return self._areas[frame]

    def fill(self, frame: int) -> Patch | None:
        if (area := self._areas[frame]) is None:
            return None
        fill = self._fills[frame]
        return Patch(area, fill[..., :3].astype(np.float32), fill[..., 3].astype(np.float32))
