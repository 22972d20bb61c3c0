import cv2
import numpy as np
import pytest
from applications.footage import backgrounds, cameras, drafted
from support.scenes import box, card, centroid, disc, document

from videoanydoor_core.analysis.texture import edge_width
from videoanydoor_core.applications.holdouts import nearer_than
from videoanydoor_core.applications.several import stacked
from videoanydoor_core.errors import InputError
from videoanydoor_core.geometry import project
from videoanydoor_core.imaging.levels import grey_of
from videoanydoor_core.job import Staging
from videoanydoor_core.media.clips import ArrayClip
from videoanydoor_core.media.masks import Masks
from videoanydoor_core.motion.document import validate_motion
from videoanydoor_core.scene.asset import Asset
from videoanydoor_core.scene.settings import PLAIN

GREY = card(colour=(0.5, 0.5, 0.5))
STILL = {"box": [box(0, 60, 40)]}


def flat(frames, level=0.5):
    return np.full((frames, 120, 160, 3), level, np.float32)


def tiles(sigma):
    levels = np.kron(np.random.default_rng(0).random((5, 7)), np.ones((24, 24)))[:, :160].astype(np.float32)
    return cv2.GaussianBlur(levels, (0, 0), sigma)[None, ..., None].repeat(3, -1)


def staged(frames, item=STILL, picture=GREY, **strengths):
    motion = validate_motion(document(item, size=frames.shape[2:0:-1]))
    return drafted(frames, [Asset.from_picture(picture)], motion, Staging(PLAIN | strengths))


def test_a_followed_object_slips_under_a_pixel_in_a_pan_and_zoom():
    views = cameras(48, pan=(3.3, 1.2), zoom=1.3)
    covered = staged(backgrounds(views, (320, 240)), {"follow": True, "box": [box(0, 180, 110)]})[1]
    truth = project(views @ np.linalg.inv(views[0]), np.array([[200, 130]]))[:, 0]
    slip = np.linalg.norm([centroid(each) for each in covered] - truth, axis=1).max()
    print(f"{slip:.2f} px")
    assert slip < 0.5
    assert covered[-1].sum() / covered[0].sum() == pytest.approx(1.3**2, rel=0.02)


@pytest.mark.parametrize("sigma", [1.3, 2.0])
@pytest.mark.parametrize("noise", [0, 0.02])
def test_the_objects_edge_becomes_about_as_soft_as_the_footage(sigma, noise):
    scene = tiles(sigma) + np.random.default_rng(0).normal(0, noise, (1, 120, 160, 1)).astype(np.float32)
    assert edge_width(grey_of(scene[0])) == pytest.approx(sigma, abs=0.2)
    assert sigma - 0.5 < edge_width(staged(scene, softness=1)[1][0]) < sigma + 0.1


def test_sharp_footage_leaves_the_object_sharp():
    assert np.array_equal(staged(tiles(0.5), softness=1)[0], staged(tiles(0.5))[0])


@pytest.mark.parametrize("level", [0.01, 0.03])
def test_live_grain_is_matched(level):
    frames = flat(8) + np.random.default_rng(1).normal(0, level, (8, 120, 160, 1)).astype(np.float32)
    assert staged(frames, grain=1)[0][:, 45:75, 65:95].std(0, ddof=1).mean() == pytest.approx(level, rel=0.15)


def test_grain_that_a_codec_froze_does_not_make_the_object_flicker():
    frames = flat(8) + np.random.default_rng(1).normal(0, 0.03, (1, 120, 160, 1)).astype(np.float32)
    assert np.ptp(staged(frames, grain=1)[0], axis=0).max() == 0


def test_softness_grain_and_blur_do_not_move_the_object():
    pan = [cv2.blur(np.roll(tiles(2)[0], 12 * frame, 1), (9, 1)) for frame in range(9)]
    frames = pan + np.random.default_rng(0).normal(0, 0.02, (9, 120, 160, 1)).astype(np.float32)
    path = {"box": [box(0, 15.3, 20.6), box(8, 101.9, 58.2)]}
    plain, finished = (
        np.array([centroid(each) for each in staged(frames, path, disc(), **look)[1]])
        for look in ({}, {"softness": 1, "grain": 1, "motion_blur": 1})
    )
    assert np.abs(plain - finished).max() < 0.05


def test_a_logo_takes_the_surfaces_shading():
    frames = flat(2) * np.linspace(0.5, 1.5, 160, dtype=np.float32)[:, None]
    logo = staged(frames, surface=1)[0][0, 60, :, 0]
    assert logo[94] / logo[66] == pytest.approx(frames[0, 60, 94, 0] / frames[0, 60, 66, 0], rel=0.03)


def test_a_logo_dims_as_its_surface_passes_into_shade():
    frames = np.concatenate([flat(30, 0.8), flat(30, 0.4)])
    assert staged(frames, surface=1)[0][[5, 55], 60, 80, 0] == pytest.approx([0.5, 0.25], abs=0.02)


def test_print_on_the_surface_does_not_show_through_a_logo():
    frames = flat(1, 0.8)
    frames[:, :, np.arange(160) // 3 % 2 == 0] = 0.5
    assert np.ptp(staged(frames, surface=1)[0][0, 45:75, 65:95]) < 0.02


def test_what_is_in_front_is_the_sources_bit_for_bit():
    frames = backgrounds(cameras(4, pan=(2, 0)), (160, 120))
    clip, post, depth = ArrayClip(frames), np.zeros((120, 160), np.float32), np.zeros((1, 30, 40), np.float32)
    post[:, 70:80], depth[:, 18:] = 1, 0.8
    staging = Staging({"shadow": 1, "surface": 1}).with_holdout(Masks.from_array(post, clip))
    staging = staging.with_holdout(nearer_than(depth, 0.5, True, clip))
    motion = validate_motion(document({"box": [box(0, 50, 40), box(3, 70, 40)]}))
    result, edited = drafted(frames, [Asset.from_picture(card())], motion, staging)
    for hidden in (np.s_[:, :, 70:80], np.s_[:, 74:]):
        assert np.array_equal(result[hidden], frames[hidden])
        assert not edited[hidden].any()
    assert (edited[:, 55, 84] > 0.9).all()


def test_depth_may_run_either_way_and_must_fit_the_clip():
    clip, ramp = ArrayClip(flat(3)), np.linspace(0, 1, 160, dtype=np.float32)[None, None].repeat(120, 1)
    assert nearer_than(ramp, 0.25, False, clip)[2].mean() == pytest.approx(0.25, abs=0.01)
    with pytest.raises(InputError, match="2 depth maps but the clip has 3 frames"):
        nearer_than(ramp.repeat(2, 0), 0.5, True, clip)


def test_stacked_motions_cross_in_order_within_their_own_ranges():
    back = validate_motion(document({"order": 5, "box": [box(0, 20, 40), box(4, 100, 40)]}))
    front = {"range": [1, 3], "box": [box(0, 200, 80, 80, 80), box(4, 40, 80, 80, 80)]}
    motion = stacked(back, validate_motion(document(front, size=(320, 240))), 1)
    references = [Asset.from_picture(card(colour=colour)) for colour in ((1, 0, 0), (0, 0, 1))]
    frames = drafted(flat(5, 0), references, motion, Staging(PLAIN))[0]
    assert frames[..., 0].sum((1, 2)) == pytest.approx([1600, 1600, 0, 1600, 1600], abs=1)
    assert frames[..., 2].sum((1, 2)) == pytest.approx([0, 1600, 1600, 1600, 0], abs=1)
