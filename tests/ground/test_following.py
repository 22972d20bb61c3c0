"""`follow` against a camera whose path is known."""

from functools import cache

import numpy as np
import pytest
from ground.yard import View, filmed, placed, standing_at, walk
from support.scenes import box

SPOT = np.array([0.2, 0, 4.0])
VIEWS = walk()


@cache
def frames():
    return filmed(VIEWS)


def slide(placement, views, spot=SPOT):
    return np.linalg.norm(placement.bases() - [view.sees(spot)[0] for view in views], axis=1)


@pytest.mark.parametrize("key", [0, 9])
def test_it_stays_on_its_spot_upright_and_grows_as_the_camera_nears(key):
    placement = placed(frames(), {"follow": True, "box": [standing_at(VIEWS[key], SPOT, key)]})
    feet = placement.corners[:, 2:].mean(1)
    assert np.linalg.norm(feet - [view.sees(SPOT)[0] for view in VIEWS], axis=1).max() < 0.7
    depths = np.array([view.sees(SPOT)[1] for view in VIEWS])
    assert placement.sizes == pytest.approx(40 * depths[key] / depths, rel=0.03)
    across, down = ((placement.corners[:, corner] - placement.corners[:, 0]) @ [1, 1j] for corner in (1, 3))
    assert down == pytest.approx(1j * across)
    assert np.degrees(np.angle(across)) == pytest.approx([VIEWS[key].roll - view.roll for view in VIEWS], abs=1)


def test_the_slide_that_it_removes_is_large():
    assert slide(placed(frames(), {"box": [standing_at(VIEWS[0], SPOT)]}), VIEWS).max() > 10


def test_nearly_bare_ground_is_followed_before_a_busy_wall():
    grain = np.random.default_rng(0).normal(0, 0.003, (len(VIEWS), 240, 320, 1)).astype(np.float32)
    placement = placed(filmed(VIEWS, contrast=0.05) + grain, {"follow": True, "box": [standing_at(VIEWS[0], SPOT)]})
    assert slide(placement, VIEWS).max() < 2.5


@pytest.mark.parametrize("views", [walk(24), [View()] * 24], ids=["travelling", "fixed"])
@pytest.mark.parametrize("start", [-1.2, -0.1], ids=["walks in", "covers the key"])
def test_someone_who_crosses_the_spot_does_not_drag_it(views, start):
    lefts = start + np.arange(24) * 0.1
    crossed = np.array([view.shot(board=(left, left + 0.5, 3.2, 1.7))[0] for view, left in zip(views, lefts)])
    placement = placed(crossed, {"follow": True, "box": [standing_at(views[0], SPOT)]})
    assert slide(placement, views).max() < (2.5 if views[-1].x else 0.2)


def test_it_is_back_on_its_spot_after_leaving_the_frame():
    views = [View(0.3 * t, yaw=42 * np.sin(np.pi * t)) for t in np.linspace(0, 1, 36)]
    placement = placed(filmed(views), {"follow": True, "box": [standing_at(views[0], SPOT)]})
    assert placement.corners[18, :, 0].max() < 0 and slide(placement, views)[-3:].max() < 1.5


def test_two_keys_make_a_straight_path_over_the_ground():
    end = np.array([1.4, 0, 4.0])
    keys = [standing_at(VIEWS[0], SPOT), standing_at(VIEWS[-1], end, -1, 50)]
    feet = placed(frames(), {"follow": True, "box": keys}).corners[:, 2:].mean(1)
    truth = [view.sees(spot)[0] for view, spot in zip(VIEWS, np.linspace(SPOT, end, len(VIEWS)))]
    assert np.linalg.norm(feet - truth, axis=1).max() < 1


def test_corners_lie_on_the_ground_in_perspective():
    mat = SPOT + np.array([(-0.4, 0, 0.5), (0.4, 0, 0.5), (0.4, 0, -0.5), (-0.4, 0, -0.5)])
    truth = np.array([[view.sees(corner)[0] for corner in mat] for view in VIEWS])
    placement = placed(frames(), {"follow": True, "corners": [{"frame": 0, "points": truth[0].tolist()}]})
    assert placement.corners == pytest.approx(truth, abs=1)


def test_what_flies_keeps_to_the_far_scene():
    far = np.array([0, -1.0, 10])
    x, y = VIEWS[0].sees(far)[0]
    placement = placed(frames(), {"follow": True, "stance": "flies", "box": [box(0, x - 20, y - 20)]})
    assert placement.corners.mean(1) == pytest.approx(np.array([view.sees(far)[0] for view in VIEWS]), abs=1)


@pytest.mark.parametrize("shape", [(3, 120, 160, 3), (1, 120, 160, 3), (3, 6, 8, 3)])
def test_footage_with_nothing_to_follow_leaves_it_where_it_is(shape):
    placement = placed(np.zeros(shape, np.float32), {"follow": True, "box": [box(0, 2, 1, 4, 4)]})
    assert placement.active.all() and placement.bases() == pytest.approx(np.tile((4, 5), (shape[0], 1)))
