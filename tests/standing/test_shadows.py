import cv2
import numpy as np
import pytest
from standing.stage import SIZE, SKY, Stage, half_shaded, plain_ground, removed
from support.scenes import box, card, centroid, texture
from support.shots import draft_of, shot_of

from videoanydoor_core.imaging.transfer import to_linear
from videoanydoor_core.job import Staging
from videoanydoor_core.media.clips import ArrayClip
from videoanydoor_core.media.masks import Masks
from videoanydoor_core.scene.settings import PLAIN
from videoanydoor_core.scene.world import Sun, World

STAGE, LEFTWARDS = Stage(), Sun(90, 35)


def still(frames):
    return plain_ground()[None].repeat(frames, 0)


@pytest.mark.parametrize("pitch", [12, 25, 45])
def test_a_ball_hides_as_much_of_an_overcast_sky_as_it_should(pitch):
    stage = Stage(pitch)
    assert removed(stage.lost(), stage.hidden_sky, stage.open_ground) > 0.8


@pytest.mark.parametrize("seed", range(8))
def test_a_balls_shadow_falls_where_the_sun_puts_it(seed):
    rng = np.random.default_rng(seed)
    stage = Stage(rng.uniform(15, 40), aside=rng.uniform(-1.5, 1.5))
    sun = Sun(rng.choice([-1, 1]) * rng.uniform(60, 180), rng.uniform(25, 60))
    truth = (1 - SKY[1]) * stage.hidden_sun(sun) + SKY[1] * stage.hidden_sky
    assert removed(stage.lost(sun=sun), truth, stage.open_ground) > 0.7


def test_it_is_on_by_default_and_no_sun_is_guessed():
    pixels = draft_of(shot_of(still(1), [card()], {"box": [box(0, 100, 90)]}, staging=Staging()))[0]
    lost = plain_ground()[..., 1] - pixels[0, ..., 1]
    assert lost[131, 120] > 0.03
    assert lost[:, :98].sum() == pytest.approx(lost[:, 142:].sum(), rel=0.15)


def test_the_shadow_is_crisp_at_the_feet_and_softer_with_distance():
    pole, sun = {"box": [box(0, 190, 40, 20, 90)]}, Sun(90, 30)
    staging = Staging(PLAIN | {"shadow": 1}, world=World(sun=sun, horizon=-80))
    green = draft_of(shot_of(still(1), [card(20, 90)], pole, staging=staging))[0][0, ..., 1]
    near, far = (np.abs(np.diff(green[:, x])).max() for x in (180, 90))
    assert near > 1.5 * far > 0.01


def test_depth_and_colour_come_from_the_footages_own_shade():
    kept = np.array([0.08, 0.12, 0.2], np.float32)
    light = STAGE.inserted(half_shaded(kept, 50)[None], sun=Sun(-90, 35))[0][0]
    core = cv2.erode(np.uint8(STAGE.hidden_sun(Sun(-90, 35)) & STAGE.open_ground), np.ones((7, 7))) > 0
    assert np.median(light[core], axis=0) / 0.4 == pytest.approx(kept, rel=0.25)


def test_ground_that_is_in_shade_loses_only_sky():
    plate = half_shaded(edge=80)
    light, shadow = STAGE.inserted(plate[None], sun=LEFTWARDS)[0][0], STAGE.hidden_sun(LEFTWARDS)
    assert (light / plate)[:, :76][shadow[:, :76]].min() > 0.85
    assert np.median((light / plate)[:, 84:92][shadow[:, 84:92]]) < 0.35


def test_two_shadows_are_no_darker_than_one():
    ball = np.dstack([plain_ground(), STAGE.alpha])
    staging = Staging(PLAIN | {"shadow": 1}, world=World(sun=LEFTWARDS, horizon=STAGE.horizon))
    one, two = (draft_of(shot_of(still(1), [ball], *[STAGE.item] * count, staging=staging))[0] for count in (1, 2))
    assert to_linear(two)[0, :, :85].min() > 0.8 * to_linear(one)[0, :, :85].min()


def test_it_does_not_fall_on_what_stands_in_front():
    post = np.zeros(SIZE[::-1], np.float32)
    post[:, 70:80] = 1
    holdouts = (Masks.from_array(post, ArrayClip(still(1))),)
    lost = STAGE.lost(staging={"holdouts": holdouts}, sun=LEFTWARDS)
    assert np.abs(lost[:, 70:80]).max() < 1e-5
    assert min(lost[:, 69].max(), lost[:, 80].max()) > 0.5


@pytest.mark.parametrize("sun", [None, LEFTWARDS])
def test_it_glides_without_flicker(sun):
    (key,) = STAGE.item["box"]
    path = {"box": [key, key | {"frame": 23, "x": key["x"] + 30.3, "y": key["y"] + 14.7}]}
    staging = Staging(PLAIN | {"shadow": 1}, world=World(sun=sun, horizon=STAGE.horizon))
    draft = shot_of(still(24), [np.dstack([plain_ground(), STAGE.alpha])], path, staging=staging)
    lost = np.array([(1 - patch.layers.shadow).sum() for _, patch in draft.frames()])
    assert np.abs(np.diff(lost, 2)).max() < 0.03 * lost.mean()


def test_the_shadow_of_a_lifted_object_stays_below():
    lifted, sun = Stage(height=1.2), Sun(90, 70)
    rise = STAGE.pixel(STAGE.centre)[1] - lifted.pixel(lifted.centre)[1]
    light = STAGE.inserted(item={"heights": [{"frame": 0, "pixels": rise}]}, sun=sun)[0]
    found = centroid((1 - light[0, ..., 1] / 0.4 > 0.4).astype(np.float32))
    assert found == pytest.approx(centroid(lifted.hidden_sun(sun).astype(np.float32)), abs=5)


def test_the_shadow_bends_with_the_pins():
    def tip(lean):
        pins = [{"point": [x, 1]} for x in (0, 1)] + [{"point": [0.5, 0], "keys": [{"frame": 0, "x": lean, "y": 0}]}]
        staging = Staging(PLAIN | {"shadow": 1}, world=World(sun=Sun(180, 50), horizon=-60))
        item = {"box": [box(0, 110, 30, 20, 70)], "pins": pins}
        green = draft_of(shot_of(still(1), [card(20, 70)], item, staging=staging))[0][0, 120:, :, 1]
        return centroid(0.4 - green)[0]

    assert tip(1.5) - tip(-0.5) > 15


@pytest.mark.parametrize("item", [{"stance": "flies"}, {"on_surface": True}])
def test_what_flies_or_lies_on_a_surface_has_none(item):
    assert np.abs(STAGE.lost(item=item, sun=LEFTWARDS)).max() < 1e-5


def test_nor_has_what_is_above_the_horizon_or_against_the_sky():
    assert np.abs(STAGE.lost(horizon=170)).max() < 1e-5
    sky = plain_ground()
    sky[:140] = 0.25, 0.45, 0.9
    light = STAGE.inserted(sky[None], horizon=None)[0][0]
    assert np.abs(light - sky)[STAGE.open_ground].max() < 1e-5


def test_a_cap_shades_the_brow_beneath_it_and_nothing_beside_it():
    cap = {"box": [box(0, 80, 40, 80, 40)], "stance": "worn"}
    green = draft_of(shot_of(still(1), [card(80, 40)], cap, staging=Staging(PLAIN | {"shadow": 1})))[0][0, ..., 1]
    assert green[81, 120] < 0.35
    for untouched in (green[:, :78], green[:, 162:], green[100:], green[:38]):
        assert np.abs(untouched - 0.4).max() < 1e-5


def test_the_sun_stays_put_as_the_camera_pans():
    """Looking down, a pan turns the picture. The sun is first behind the camera, and ends on its right."""
    stage, pans, sun = Stage(50), np.radians(np.linspace(0, 60, 25)), Sun(0, 30)
    ground = cv2.blur(to_linear(texture(900, 900, grain=5)).mean(-1), (2, 2))[..., None].repeat(3, -1) / 2 + 0.25
    places = [((stage.ground - stage.camera) @ [1, 1j, 0]) * np.exp(-1j * pan) * 20 + 450 + 450j for pan in pans]
    light = np.stack([cv2.remap(ground, *np.float32([at.real, at.imag]), cv2.INTER_LINEAR) for at in places])
    lost = (1 - stage.inserted(light, sun=sun)[0] / light)[-1, ..., 1]
    turned = max((Sun(turn, 30) for turn in range(-180, 180, 10)), key=lambda each: fit(stage, lost, each))
    assert turned.azimuth == pytest.approx(60, abs=15)


def fit(stage, lost, sun):
    return (lost - 0.35)[stage.hidden_sun(sun) & stage.open_ground].sum()


@pytest.mark.parametrize("seed", range(12))
def test_any_outline_anywhere_gives_a_shadow_that_only_darkens(seed):
    rng = np.random.default_rng(seed)
    picture = card(*rng.integers(1, 60, 2), colour=(0, 0, 0))
    picture[..., 3] = rng.random(picture.shape[:2]) ** rng.choice([0, 1, 8])
    side = np.exp(rng.uniform(1, 6.5))
    item = {"box": [box(0, 120 - side * rng.random(), 90 - side * rng.random(), side, side, angle=rng.uniform(0, 360))]}
    world = World(sun=Sun(rng.uniform(-360, 360), rng.choice([2, 30, 90])), horizon=rng.choice([-1e5, -50, 80]))
    staging = Staging(PLAIN | {"shadow": 2, "reflection": 1}, world=world)
    pixels, masks = draft_of(shot_of(still(1), [picture], item, staging=staging))
    assert pixels.min() >= 0 and pixels.max() <= 0.4 + 1e-5
    assert (pixels[masks == 0] == np.float32(0.4)).all()


def test_a_loose_matte_draws_no_bright_line_along_the_base():
    loose = card(60, 60, (0.1,) * 3)
    loose[-1, :, :3] = 0.4  # the ground's own grey
    green = draft_of(
        shot_of(still(1), [loose], {"box": [box(0, 90, 70, 60, 60)]}, staging=Staging(PLAIN | {"shadow": 1}))
    )[0][0, :, 120, 1]
    assert green[129] < 1.2 * green[130] and green[100] == pytest.approx(0.1, abs=1e-3)
