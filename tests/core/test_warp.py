import numpy as np
import pytest
from support.scenes import box, card, centroid, disc, footage
from support.shots import draft_of, shot_of


def black(frames=1, width=160, height=120):
    return np.zeros((frames, height, width, 3), np.float32)


def dotted(points, side=200):
    """A black card with a soft white dot at each of `points`, in fractions."""
    y, x = (np.mgrid[:side, :side] + 0.5) / side
    picture = card(side, side, (0, 0, 0))
    picture[..., :3] = sum(np.exp(-((x - u) ** 2 + (y - v) ** 2) / 0.012**2) for u, v in points)[..., None]
    return picture


def found_near(frame, position, reach=8):
    left, top = np.rint(position).astype(int) - reach
    return centroid(frame[top : top + 2 * reach, left : left + 2 * reach, 0]) + np.array([left, top])


@pytest.mark.parametrize("seed", range(12))
def test_the_object_fills_its_box_to_a_fraction_of_a_pixel(seed):
    rng = np.random.default_rng(seed)
    (x, y), (width, height), (wide, high) = rng.uniform(15, 40, 2), rng.uniform(15, 60, 2), rng.integers(20, 400, 2)
    mask = draft_of(shot_of(black(), [card(wide, high)], {"box": [box(0, x, y, width, height)]}))[1][0]
    scale = min(width / wide, height / high)
    assert centroid(mask) == pytest.approx([x + width / 2, y + height / 2], abs=0.15)
    assert [mask.sum(1).max(), mask.sum(0).max()] == pytest.approx([wide * scale, high * scale], abs=0.5)


def test_slow_motion_is_smooth():
    masks = draft_of(shot_of(black(40), [disc(200)], {"box": [box(0, 30, 30), box(-1, 33.9, 30)]}))[1]
    assert np.diff([centroid(mask)[0] for mask in masks]) == pytest.approx(0.1, abs=0.03)


@pytest.mark.parametrize("seed", range(8))
def test_pinned_points_land_on_their_pins(seed):
    rng = np.random.default_rng(seed)
    points = np.array([[0.2, 0.2], [0.8, 0.25], [0.5, 0.55], [0.2, 0.8], [0.75, 0.8]])
    targets = points + rng.uniform(-0.1, 0.1, points.shape)
    pins = [{"point": [*point], "keys": [{"frame": 0, "x": x, "y": y}]} for point, (x, y) in zip(points, targets)]
    shot = shot_of(black(1, 640, 480), [dotted(points)], {"box": [box(0, 150, 80, 300, 300, angle=20)], "pins": pins})
    pixels, masks = draft_of(shot)
    for position in shot.scene.objects[0].placement.pin_positions[0]:
        assert found_near(pixels[0], position, 14) == pytest.approx(position, abs=1)
    area = shot.bounds(0)
    assert not masks[0][area.slices][[0, -1]].any() and not masks[0][area.slices][:, [0, -1]].any()


def test_a_corner_pin_is_in_perspective():
    corners = np.array([[20, 30], [140, 10], [130, 110], [30, 80]])
    pixels, _ = draft_of(
        shot_of(black(), [dotted([(0.5, 0.5)])], {"corners": [{"frame": 0, "points": corners.tolist()}]})
    )
    along = np.linalg.solve(
        np.column_stack([corners[2] - corners[0], corners[1] - corners[3]]), corners[1] - corners[0]
    )
    assert centroid(pixels[0, ..., 0]) == pytest.approx(corners[0] + along[0] * (corners[2] - corners[0]), abs=0.3)


@pytest.mark.parametrize(("x", "covered"), [(-25, 15 * 40), (150, 10 * 40)])
def test_a_box_may_leave_the_frame(x, covered):
    frames = footage(2)
    pixels, masks = draft_of(shot_of(frames, [card()], {"box": [box(0, x, 30)]}))
    assert masks[0].sum() == pytest.approx(covered)
    assert np.array_equal(pixels[masks == 0], frames[masks == 0])


def test_shrinking_does_not_alias():
    stripes = card(900, 900)
    stripes[..., :3] = (np.arange(900) % 6 < 3)[:, None]
    inside = draft_of(shot_of(black(), [stripes], {"box": [box(0, 20.3, 20, 53, 53)]}))[0][0, 25:65, 25:65]
    assert np.abs(inside - 0.5).max() < 0.08


def test_the_colour_of_transparent_pixels_leaves_no_fringe():
    picture = disc()
    picture[..., :3] = np.where(picture[..., 3:] > 0, 1, [0, 1, 0])
    pixels, _ = draft_of(shot_of(black() + 1, [picture], {"box": [box(0, 20.4, 20.7, 90, 90, angle=13)]}))
    assert pixels.min() > 0.999


def test_an_enlarged_hard_edge_has_no_bright_rim():
    pixels, _ = draft_of(shot_of(black(), [card(10, 10, (0.5, 0.5, 0.5))], {"box": [box(0, 20.3, 20.3, 80, 80)]}))
    assert pixels.max() == pytest.approx(0.5, abs=1e-4)


def test_mirroring_and_stacking_order():
    pixels, _ = draft_of(shot_of(black(), [dotted([(0.25, 0.5)])], {"box": [box(0, 20, 10, 100, 100)], "mirror": True}))
    assert centroid(pixels[0, ..., 0]) == pytest.approx([95, 60], abs=0.2)
    red, blue = {"box": [box(0, 20, 20)], "order": 1}, {"box": [box(0, 40, 20)], "reference": 1}
    pixels, _ = draft_of(shot_of(black(), [card(), card(colour=(0, 0, 1))], red, blue))
    assert pixels[0, 40, [50, 70]] == pytest.approx(np.array([[1, 0, 0], [0, 0, 1]]))
