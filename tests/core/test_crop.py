import numpy as np
import pytest
from support.scenes import box, card
from support.shots import region_of, shot_of


def window_of(keys, frames, size=(640, 360)):
    still = np.broadcast_to(np.float32(0.5), (frames, size[1], size[0], 3))
    return region_of(shot_of(still, [card(keys[0]["width"], keys[0]["height"])], {"box": keys}))


def test_a_trembling_box_gets_a_still_window():
    noise = np.random.default_rng(0).uniform(-3, 3, (30, 2))
    region = window_of([box(frame, 200 + x, 100 + y, 80, 80) for frame, (x, y) in enumerate(noise)], 30)
    assert (region.crop.rects == region.crop.rects[0]).all()


def test_a_moving_box_gets_a_small_window_that_moves_smoothly():
    noise = np.random.default_rng(0).uniform(-3, 3, 60)
    region = window_of([box(frame, 60 + 7 * frame + x, 100, 60, 60) for frame, x in enumerate(noise)], 60)
    assert np.abs(np.diff(region.crop.rects[:, 0], 2)).max() <= 2
    assert np.ptp(region.crop.rects[:, 2] - region.crop.rects[:, 0]) == 0 and region.crop.rect(0).width < 130


@pytest.mark.parametrize("seed", range(25))
def test_the_window_always_holds_the_edit_in_the_models_shape(seed):
    rng = np.random.default_rng(seed)
    size = tuple(rng.integers(50, 700, 2).tolist())
    keys = [box(frame, *rng.uniform(-6, size).tolist(), *rng.integers(8, 400, 2).tolist()) for frame in (0, 9, 12, 29)]
    region = window_of(keys, 30, size)
    assert region.crop.size[0] % 64 == region.crop.size[1] % 64 == 0
    for index, frame in enumerate(region.crop.frames):
        edited, rect = region.draft.bounds(frame), region.crop.rect(index)
        assert edited is None or edited.intersect(rect) == edited
        assert abs(rect.width - rect.height * region.crop.size[0] / region.crop.size[1]) <= 3
