"""`find_ground` against a camera whose pose is known."""

import numpy as np
import pytest
from ground.yard import FOCAL, View, degrees_between, filmed, standing_at, walk
from support.scenes import box, card, footage
from support.shots import job_of

from videoanydoor_core.analysis.ground import find_ground
from videoanydoor_core.media.clips import ArrayClip
from videoanydoor_core.media.masks import Masks
from videoanydoor_core.pipeline import scene_objects
from videoanydoor_core.scene.world import World


def ground_of(frames, item, with_pan=False, **known):
    job = job_of(frames, [card()], item)
    return find_ground(job.clip, World(**known), scene_objects(job), with_pan)


def row_of(ground, x=160):
    across, down, constant = ground.horizons[0]
    return -(across * x + constant) / down


def test_parallax_shows_the_horizon_and_the_axes_turn_with_the_camera():
    views = walk()
    ground = ground_of(filmed(views), {"box": [standing_at(views[0], (0, 0, 4))]}, with_pan=True)
    assert ground.source == "measured"
    for found, axis in zip(ground.axes.transpose(2, 0, 1), [(1, 0, 0), (0, 0, 1), (0, -1, 0)]):
        assert degrees_between(found, np.array([axis @ view.turn for view in views])).max() < 2


def test_a_pan_turns_the_axes_but_shows_no_horizon():
    views = [View(yaw=yaw) for yaw in range(0, 24, 2)]
    frames, item = filmed(views), {"box": [standing_at(views[0], (0, 0, 4))]}
    assert ground_of(frames, item, with_pan=True).source == "default"
    ground = ground_of(frames, item, with_pan=True, horizon=120 - FOCAL * np.tan(np.radians(15)))
    assert ground.source == "supplied" and degrees_between(ground.axes[-1, :, 1], views[-1].turn[2]) < 2


def test_straight_lines_show_the_horizon():
    squares = np.kron(np.indices((32, 32)).sum(0) % 2, np.ones((32, 32)))[..., None].repeat(3, -1).astype(np.float32)
    planks = np.broadcast_to(squares[:1], squares.shape).copy()
    view = View(z=5, pitch=24, yaw=20, roll=4)
    ground = ground_of(filmed([view], ground=squares, wall=planks), {"box": [box(0, 140, 170)]})
    assert ground.source == "measured" and degrees_between(ground.up[0], view.up) < 2.5


def test_something_that_shrinks_as_it_leaves_shows_the_horizon():
    masks = np.zeros((12, 240, 320), bool)
    for mask, row in zip(masks, range(230, 110, -10)):
        mask[row - (row + 30) // 3 : row, 100:130] = True
    frames, casters = footage(1, 320, 240).repeat(12, 0), (Masks((320, 240), masks),)
    ground = ground_of(frames, {"box": [box(0, 140, 170)]}, casters=casters)
    assert ground.source == "measured" and row_of(ground) == pytest.approx(-30, abs=6)


@pytest.mark.parametrize("top", [-10, 20, 150])
def test_with_no_evidence_the_horizon_is_above_the_object(top):
    ground = ground_of(footage(2, 320, 240, seed=top + 10), {"box": [box(0, 140, top)]})
    assert ground.source == "default" and row_of(ground) < top + 40 - 24


def test_the_users_horizon_and_lens_are_kept():
    ground = ground_of(footage(2, 320, 240), {"box": [box(0, 140, 170)]}, horizon=-75, field_of_view=90)
    assert (row_of(ground), ground.lens[0, 0]) == pytest.approx((-75, 160))


@pytest.mark.parametrize(("follow", "with_pan", "frames_read"), [(False, False, 1), (True, True, 7)])
def test_the_clip_is_read_through_once_at_most(follow, with_pan, frames_read):
    read = []

    class Counted(ArrayClip):
        def frames(self, first=0):
            return (read.append(1) or frame for frame in super().frames(first))

    ground_of(Counted(footage(6)), {"follow": follow, "box": [box(0, 60, 60)]}, with_pan)
    assert len(read) == frames_read
