"""Size from perspective, and height above the ground."""

import numpy as np
import pytest
from ground.yard import FOCAL, View, filmed, placed, standing_at, walk
from support.scenes import box, footage

from videoanydoor_core.job import Staging
from videoanydoor_core.scene.world import World

NEAR, FAR = np.array([0, 0, 3.5]), np.array([1, 0, 8])


@pytest.mark.parametrize("views", [[View()] * 3, walk()], ids=["fixed", "followed"])
def test_a_path_takes_its_size_from_perspective(views):
    keys = [standing_at(views[0], NEAR), standing_at(views[-1], FAR, -1)]
    world = World(horizon=120 - FOCAL * np.tan(np.radians(15)))
    placement = placed(
        filmed(views), {"box": keys, "perspective": True, "follow": bool(views[-1].x)}, Staging(world=world)
    )
    (foot, far), near = views[-1].sees(FAR), views[0].sees(NEAR)[1]
    assert placement.sizes[[0, -1]] == pytest.approx([40, 40 * near / far], rel=0.03)
    assert placement.bases()[-1] == pytest.approx(foot, abs=1)


def test_a_height_lifts_it_and_leaves_its_base():
    pins = [{"space": "canvas", "keys": [{"frame": 0, "x": 70, "y": 70}]}]
    heights = [{"frame": frame, "pixels": pixels} for frame, pixels in ((0, 0), (2, 30), (-1, 0))]
    placement = placed(footage(5), {"box": [box(0, 60, 60)], "heights": heights, "pins": pins})
    assert placement.corners[[0, 2, 4], 0, 1] == pytest.approx([60, 30, 60])
    assert placement.lift[2] == pytest.approx((0, -30)) and not placement.is_bent(2)
    assert placement.bases() == pytest.approx(np.tile((80, 100), (5, 1)))


def test_the_command_line_sizes_and_lifts(studio):
    options = (
        "--box",
        "0:20,70,40,40",
        "last:90,30,40,40",
        "--perspective",
        "--horizon",
        30,
        "--height",
        "0:0",
        "last:9",
    )
    masks = studio.draft(studio.pictures("clip", footage(3)), *options, "--shadow", 0, "--motion-blur", 0)[1]
    rows = np.flatnonzero(masks[-1, :, 110] > 0.5)
    assert (rows[0], rows[-1]) == pytest.approx((41, 60), abs=1)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--perspective --horizon 115", "above the horizon"),
        ("--height 0:-3", "--height"),
        ("--height 0:1 0:2", "two keys are on frame 0"),
        ("--waterline 1", "--waterline"),
        ("--flies --waterline 0.2", "does not go with --flies"),
        ("--field-of-view 400", "field of view"),
        ("--horizon nan", "horizon"),
    ],
)
def test_bad_options_are_refused(studio, options, words):
    assert (
        studio.status(studio.pictures("clip", footage(2)), "--draft", "--box", "0:20,70,40,40", *options.split()) == 2
    )
    assert words in studio.said and not (studio.folder / "out").exists()
