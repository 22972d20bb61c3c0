"""What a job holds at once, counted in frames."""

import tracemalloc
from dataclasses import dataclass, field

import numpy as np
from support.scenes import box, disc, footage
from support.shots import region_of, shot_of

from videoanydoor_core.job import Staging
from videoanydoor_core.media.clips import DEFAULT_RATE
from videoanydoor_core.media.frames import RgbFrame
from videoanydoor_core.render.crop import CropSpec
from videoanydoor_core.render.refinement import refined
from videoanydoor_core.scene.settings import Blend


@dataclass(eq=False)
class StreamedClip:
    """Hands out a new copy of one picture each time, as a decoder would."""

    picture: np.ndarray
    frame_count: int
    read: list[int] = field(default_factory=list)
    rate, pixel_aspect = DEFAULT_RATE, 1

    @property
    def size(self):
        return self.picture.shape[1::-1]

    def frames(self, first=0):
        for index in range(first, self.frame_count):
            self.read.append(index)
            yield RgbFrame(self.picture.copy())


def edited_and_peak(clip, item):
    """The frames that got a patch, and the most bytes held on the way through crop and composite."""
    tracemalloc.start()
    region = region_of(shot_of(clip, [disc()], item, staging=Staging()), CropSpec(128))
    decoded = [pixels.draft for pixels in region.pictures()]
    edited = [index for index, (_, patch) in enumerate(refined(region, decoded, Blend())) if patch]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return edited, peak


def test_81_uhd_frames_are_stitched_with_only_a_few_in_memory():
    clip = StreamedClip(np.tile(np.uint8(footage(1, 240, 240)[0] * 255), (9, 16, 1)), 81)
    edited, peak = edited_and_peak(clip, {"box": [box(0, 900, 900, 200, 200), box(-1, 1200, 900, 200, 200)]})
    assert clip.size == (3840, 2160) and edited == list(range(81))
    assert peak < 12 * clip.picture.nbytes


def test_two_seconds_of_a_three_minute_clip_cost_the_rest_one_read():
    clip = StreamedClip(np.uint8(footage(1, 640, 360)[0] * 255), 180 * 24)
    edited, peak = edited_and_peak(clip, {"box": [box(0, 200, 100, 80, 80)], "range": [3000, 3047]})
    assert edited == list(range(3000, 3048))
    assert peak < 0.02 * clip.frame_count * clip.picture.nbytes
    assert set(np.delete(np.bincount(clip.read), range(2999, 3048))) == {1}
