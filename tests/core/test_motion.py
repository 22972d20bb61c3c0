import json

import numpy as np
import pytest
from scipy.interpolate import PchipInterpolator
from support.scenes import box, document

from videoanydoor_core.errors import InputError
from videoanydoor_core.motion.document import STARTER, parse_motion, validate_motion
from videoanydoor_core.motion.maps import pin_colour, trajectory_map
from videoanydoor_core.motion.mls import mls_warp
from videoanydoor_core.motion.placement import place


def placed(item, frames, aspect=1.0, size=(160, 120)):
    return place(validate_motion(document(item)), [aspect], size, frames)[0]


def lefts(keys, frames, **rest):
    return placed({"box": keys, **rest}, frames).corners[:, 0, 0]


def test_two_boxes_give_even_motion_and_hold_past_both_ends():
    assert lefts([box(2, 10, 0), box(6, 50, 0)], 9) == pytest.approx([10, 10, 10, 20, 30, 40, 50, 50, 50])


@pytest.mark.parametrize("frames", [1, 2, 50])
def test_the_starter_spans_a_clip_of_any_length(frames):
    corners = place(STARTER, [1], (640, 360), frames)[0].corners
    assert corners[0, 0] == pytest.approx([80, 150])
    assert corners[-1, 0] == pytest.approx([420 if frames > 1 else 80, 150])


@pytest.mark.parametrize("seed", range(20))
def test_splines_pass_through_keys_without_overshoot_as_pchip_does(seed):
    rng = np.random.default_rng(seed)
    frames = np.sort(rng.choice(60, 6, replace=False))
    values = rng.choice([0.0, 30, 30, 80, 100], 6)
    path = lefts([box(int(frame), value, 0) for frame, value in zip(frames, values)], 60)
    assert path[frames] == pytest.approx(values)
    for index in range(5):
        between, ends = path[frames[index] : frames[index + 1]], values[index : index + 2]
        assert ends.min() - 1e-9 <= between.min() and between.max() <= ends.max() + 1e-9
    inner = np.arange(frames[1], frames[-2])  # SciPy chooses the two end slopes differently
    assert path[inner] == pytest.approx(PchipInterpolator(frames, values)(inner))


def test_easing_and_holds():
    assert lefts([box(0, 0, 0, ease="ease"), box(4, 64, 0)], 5) == pytest.approx([0, 10, 32, 54, 64])
    assert lefts([box(0, 0, 0, ease="hold"), box(3, 60, 0), box(5, 80, 0)], 6) == pytest.approx([0, 0, 0, 60, 70, 80])


def test_constant_speed_ignores_when_the_middle_keys_fall():
    keys = [box(0, 0, 0), box(2, 60, 50), box(39, 120, 0)]
    strides = np.linalg.norm(np.diff(placed({"box": keys, "constant_speed": True}, 40).corners[:, 0], axis=0), axis=1)
    assert np.ptp(strides) < 0.05 * strides.mean()  # a chord is shorter than its arc


def test_handles_are_a_bezier_curve():
    keys = [box(0, 0, 0, handle_out=[0, 40]), box(2, 80, 0, handle_in=[0, 40])]
    assert placed({"box": keys}, 3).corners[1, 0] == pytest.approx([40, 30])


def test_the_object_keeps_its_shape_in_a_turned_and_rescaled_box():
    corners = placed({"box": [box(0, 20, 20, 40, 40, angle=90)]}, 1, aspect=2, size=(320, 240)).corners[0]
    assert corners == pytest.approx(np.array([[100, 40], [100, 120], [60, 120], [60, 40]]))


def test_pins_in_either_space_land_where_their_keys_say():
    pins = [
        {"point": [0.25, 0.5]},
        {"point": [0.5, 0.5], "keys": [{"frame": 0, "x": 1, "y": 0}], "hidden": [[1, 1]]},
        {"space": "canvas", "keys": [{"frame": 0, "x": 30, "y": 30}, {"frame": 2, "x": 99, "y": 7}]},
    ]
    result = placed({"box": [box(0, 20, 20), box(2, 60, 20)], "pins": pins}, 3)
    assert result.pin_positions[2] == pytest.approx(np.array([[70, 40], [100, 20], [99, 7]]))
    assert result.pin_points[2] == pytest.approx([0.25, 0.25])
    assert result.pin_visible[:, 1].tolist() == [True, False, True]


def test_a_lost_canvas_pin_rides_on_the_box():
    pin = {"space": "canvas", "keys": [{"frame": 0, "x": 30, "y": 30}], "hidden": [[1, -1]]}
    result = placed({"box": [box(0, 20, 20), box(2, 100, 20)], "pins": [pin]}, 3)
    assert result.pin_positions[2, 0] == pytest.approx([110, 30]) and not result.is_bent(2)


@pytest.mark.parametrize("count", [1, 2, 3, 8])
def test_bending_is_exact_at_the_pins_and_for_rigid_motion(count):
    rng = np.random.default_rng(count)
    held, moved, points = rng.random((count, 2)), rng.random((count, 2)), rng.random((30, 2))
    assert mls_warp(held, held, moved, 1.7) == pytest.approx(moved, abs=1e-6)
    turn = np.array([[0.6, 0.8], [-0.8, 0.6]]) if count > 1 else np.eye(2)
    assert mls_warp(points, held, held @ turn + 0.3, 1) == pytest.approx(points @ turn + 0.3, abs=1e-6)
    assert np.isfinite(mls_warp(points, np.zeros((count, 2)), moved, 1)).all()


def test_a_map_has_a_trail_and_a_disc_in_each_visible_pins_colour():
    pins = [{"point": [0.5, 0.25]}, {"point": [0.5, 0.75], "hidden": [[4, 4]]}]
    result = placed({"box": [box(0, 0, 20), box(4, 80, 20)], "pins": pins}, 5)
    third, last = (trajectory_map([result], frame, np.eye(3), (160, 120)) * 255 for frame in (3, 4))
    assert third[30, 80] == pytest.approx(pin_colour(0)) and third[50, 80] == pytest.approx(pin_colour(1))
    assert third[29:31, 50].any() and not third[:, 90:].any() and not last[45:].any()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{", "not valid JSON"),
        ("[" * 100_000, "not valid JSON"),
        ('{"version": 3}', "version 3.*Update"),
        (document({"box": [box(0, float("nan"), 0)]}), r"objects\[0\]\.box\[0\]\.x: .*finite"),
        (document({"box": [box(0, 0, 0, width=0)]}), r"box\[0\]\.width"),
        (document({"box": [box(3, 0, 0), box(3, 1, 1)]}), "two keys are on frame 3"),
        (document({"box": [box(0, 0, 0)], "range": [5, 2]}), "before it starts"),
        (document({"boxes": []}), "boxes"),
        (document(*[{"box": [box(0, 0, 0)]}] * 33), "at most 32"),
    ],
    ids=range(9),
)
def test_a_bad_document_is_refused_with_the_place(text, message):
    with pytest.raises(InputError, match=message):
        parse_motion(text if isinstance(text, str) else json.dumps(text))


def test_crossed_corners_and_a_missing_reference_are_named():
    with pytest.raises(InputError, match="corners cross"):
        placed({"corners": [{"frame": 0, "points": [[0, 0], [9, 0], [0, 9], [9, 9]]}]}, 1)
    with pytest.raises(InputError, match="'cat' shows reference 1"):
        placed({"name": "cat", "reference": 1, "box": [box(0, 0, 0)]}, 1)
