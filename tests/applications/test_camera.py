"""The camera's faults, measured from footage that is simulated here without the product's own blur or grain."""

import cv2
import numpy as np
import pytest
from applications.footage import drafted
from support.scenes import box, card, document, read_video, write_video

from videoanydoor_core.analysis.optics import OpticsMeter
from videoanydoor_core.errors import InputError
from videoanydoor_core.job import Job, Staging
from videoanydoor_core.media.clips import ArrayClip
from videoanydoor_core.motion.document import validate_motion
from videoanydoor_core.pipeline import analyse, scene_objects
from videoanydoor_core.render.optics import with_grain
from videoanydoor_core.scene.asset import Asset
from videoanydoor_core.scene.settings import PLAIN
from videoanydoor_core.scene.world import World

WIDTH, HEIGHT = 256, 192
GREY = card(colour=(0.5, 0.5, 0.5))
DASH = {"box": [box(0, 20, 80), box(4, 180, 80)]}  # 40 pixels a frame


def leaves(seed=0, side=420):
    """Linear light [side, side]: overlapping discs, which have the sharp edges and the spectrum of a photo."""
    rng, picture = np.random.default_rng(seed), np.full((2 * side, 2 * side), 0.2, np.float32)
    for radius in np.sort(6 / np.sqrt(rng.uniform(0.004, 1, 3000)))[::-1]:
        cv2.circle(picture, rng.integers(2 * side, size=2).tolist(), int(radius), rng.uniform(0.02, 0.8), -1)
    return cv2.resize(picture, (side, side), interpolation=cv2.INTER_AREA)


def as_frames(light):
    return (1.055 * np.float32(light).clip(0.004, 1) ** (1 / 2.4) - 0.055)[..., None].repeat(3, -1)


def filmed(degrees, velocity, kind="pan", frames=5):
    """Each frame is the mean of many instants. A patch is a disc that moves before a still camera."""
    scene, behind = leaves(), leaves(1)[:HEIGHT, :WIDTH]
    cover = cv2.circle(np.zeros_like(scene), (210, 210), 55, 1, -1) if kind == "patch" else np.ones_like(scene)

    def instant(time):
        shift = np.column_stack([np.eye(2), np.multiply(velocity, time - frames // 2) - (82, 114)])
        moved, alpha = (cv2.warpAffine(each, shift, (WIDTH, HEIGHT), flags=cv2.INTER_CUBIC) for each in (scene, cover))
        return behind + alpha * (moved - behind)

    times = (np.arange(24) - 11.5) / 24 * degrees / 360
    return as_frames([np.mean([instant(frame + time) for time in times], 0) for frame in range(frames)])


def job_of(frames, item, picture=GREY, **strengths):
    motion = validate_motion(document(item, size=frames.shape[2:0:-1]))
    return Job(ArrayClip(frames), (Asset.from_picture(picture),), motion, Staging(PLAIN | strengths))


def optics_of(frames, item, **strengths):
    return analyse(job_of(frames, item, **strengths)).analyses[0].optics


def drawn(frames, item, picture=GREY, **strengths):
    job = job_of(frames, item, picture, **strengths)
    return drafted(frames, job.references, job.motion, job.staging)


def ramp_length(line):
    """Of each of the two even ramps at the ends of a run of ones."""
    return np.sum(line * (1 - line)) * 3


@pytest.mark.parametrize(
    ("degrees", "velocity", "kind"),
    [(45, (28, 0), "pan"), (90, (-9, 14), "pan"), (180, (0, 9), "pan"), (360, (7, 7), "pan"), (180, (13, -5), "patch")],
)
def test_the_shutter_angle_is_measured_through_h264(tmp_path, degrees, velocity, kind):
    frames = read_video(write_video(tmp_path / "clip.mp4", filmed(degrees, velocity, kind)))
    assert optics_of(frames, DASH, motion_blur=1).shutter * 360 == pytest.approx(degrees, rel=0.25)


@pytest.mark.parametrize("strength", [1, 2])
def test_motion_blur_is_as_long_as_the_footages_and_only_along_the_path(strength):
    covered = drawn(filmed(90, (0, 16)), DASH, motion_blur=strength)[1][2]
    assert ramp_length(covered[100]) == pytest.approx(10 * strength, rel=0.2)
    assert ramp_length(covered[:, 120]) < 0.1


@pytest.mark.parametrize(("follow", "is_blurred"), [(True, True), (False, False)])
def test_blur_is_relative_to_the_camera(follow, is_blurred):
    covered = drawn(filmed(180, (-12, 0)), {"follow": follow, "box": [box(0, 120, 60)]}, motion_blur=1)[1]
    assert (ramp_length(covered[2, 80]) > 4.5) == is_blurred


@pytest.mark.parametrize(("velocity", "kind"), [((0, 0), "pan"), ((11.3, 4.6), "pan"), ((14.5, 0), "patch")])
def test_a_crisp_plate_gives_a_crisp_object_on_a_fast_path(velocity, kind):
    frames, label = filmed(0, velocity, kind), card()
    label[:, ::2, :3] = 0
    assert np.array_equal(drawn(frames, DASH, label, motion_blur=1)[0], drawn(frames, DASH, label)[0])


def test_a_shutter_angle_by_hand_replaces_the_measured_one():
    job = job_of(filmed(180, (12, 0)), DASH, motion_blur=0.5)
    meter, frames = OpticsMeter(scene_objects(job)[0], job.clip, None, World(shutter=90).shutter), [*job.clip.frames()]
    for index, frame in enumerate(frames):
        meter.read(index, frame, frames[index - 1] if index else None)
    assert meter.result([range(5)]).shutter == 0.125
    with pytest.raises(InputError, match="shutter angle is 400"):
        World(shutter=400)


def tiles(sigma):
    levels = np.kron(np.random.default_rng(0).random((6, 8)), np.ones((32, 32))).astype(np.float32)
    return cv2.GaussianBlur(levels, (0, 0), sigma)[..., None].repeat(3, -1)


def test_defocus_is_that_of_the_ground_at_the_base_and_follows_the_object():
    far, near = tiles(3), tiles(0.5)
    frames = np.vstack([far[:120], near[120:]])[None].repeat(40, 0)
    optics = optics_of(frames, {"box": [box(0, 100, 10, 60, 60), box(39, 100, 100, 60, 60)]}, softness=1)
    assert optics.softening_at(0) == pytest.approx(np.sqrt(3**2 - 1), rel=0.2)
    assert optics.softening_at(39) < 0.05


def test_a_sharp_background_does_not_sharpen_an_object_on_soft_ground():
    frames = np.vstack([tiles(0.5)[:120], tiles(2)[120:]])[None]
    assert optics_of(frames, {"box": [box(0, 100, 60, 60, 100)]}, softness=1).softening_at(0) > 1.4


def test_stains_on_the_ground_are_not_taken_for_defocus():
    stained = 0.4 + 0.2 * tiles(3)
    item = {"box": [box(0, 100, 60, 60, 100)]}
    assert optics_of(np.vstack([tiles(0.5)[:100], stained[100:]])[None], item, softness=1).softening_at(0) == 0
    assert optics_of(np.vstack([tiles(3)[:100], stained[100:]])[None], item, softness=1).softening_at(0) > 1.4


def test_softening_follows_a_focus_pull_without_flicker():
    sigmas = np.linspace(1.3, 4, 48)
    frames = np.stack([tiles(sigma) for sigma in sigmas])
    frames += np.random.default_rng(0).normal(0, 0.01, (*frames.shape[:3], 1)).astype(np.float32)
    softening = optics_of(frames, {"box": [box(0, 100, 60)]}, softness=1).softening
    assert np.hypot(softening, 1) == pytest.approx(sigmas, rel=0.2)
    assert np.abs(np.diff(softening, 2)).max() < 0.03


def test_a_pan_is_not_taken_for_defocus():
    frames = cv2.blur(tiles(0.5), (9, 1))[None]
    assert optics_of(frames, {"box": [box(0, 100, 60)]}, softness=1).softening_at(0) == 0


def noise(frames, size=0.0, channels=1):
    white = np.random.default_rng(1).standard_normal((frames, HEIGHT, WIDTH, channels), np.float32)
    shaped = np.stack([np.atleast_3d(cv2.GaussianBlur(each, (0, 0), size)) for each in white]) if size else white
    return shaped / shaped.std() * np.ones(3, np.float32)


def grain_on(frames, picture=GREY):
    """[T, H, W, 3]: what grain adds inside a still object."""
    item = {"box": [box(0, 96, 64, 64, 64)]}
    return (drawn(frames, item, picture, grain=1)[0] - drawn(frames, item, picture)[0])[:, 68:124, 100:156]


def correlation(first, second):
    return np.corrcoef(first.ravel(), second.ravel())[0, 1]


@pytest.mark.parametrize(("size", "channels"), [(0, 1), (0, 3), (0.6, 3), (1.0, 1)])
def test_grain_has_the_footages_strength_size_and_colour(size, channels):
    truth = 0.02 * noise(6, size, channels)
    grain = grain_on(0.5 + truth)
    assert grain.std((0, 1, 2)) == pytest.approx([0.02] * 3, rel=0.15)
    for first, second in ((np.s_[:, 1:], np.s_[:, :-1]), (np.s_[..., 0], np.s_[..., 2]), (np.s_[1:], np.s_[:-1])):
        wanted = correlation(truth[first], truth[second])
        assert correlation(grain[first], grain[second]) == pytest.approx(wanted, abs=0.12)


def test_grain_on_light_that_rounding_left_below_zero_is_a_number():
    optics = optics_of(0.5 + 0.02 * noise(6), {"box": [box(0, 96, 64, 64, 64)]}, grain=1)
    layer = np.full((8, 8, 4), (-1e-9, 0.2, 0.2, 1), np.float32)
    grainy = with_grain(layer, optics, 0)
    assert np.isfinite(grainy).all() and grainy[..., 1].std() > 0.005


def test_grain_depends_on_brightness_as_the_footages_does():
    tones = np.where(np.arange(WIDTH) < WIDTH // 2, 0.3, 0.7).astype(np.float32)[:, None]
    frames = tones + np.where(tones < 0.5, 0.024, 0.012).astype(np.float32) * noise(6)
    dark, bright = (grain_on(frames, card(colour=(tone,) * 3)).std() for tone in (0.3, 0.7))
    assert (dark, bright) == pytest.approx((0.024, 0.012), rel=0.15)


def test_grain_rises_with_the_cameras_gain():
    levels = np.linspace(0.008, 0.03, 32, dtype=np.float32)
    assert grain_on(0.5 + levels[:, None, None, None] * noise(32)).std((1, 2, 3)) == pytest.approx(levels, rel=0.25)


def test_gravel_in_a_pan_is_not_grain():
    gravel = 0.5 + 0.04 * noise(1, 0.7)[0]
    assert grain_on(np.stack([np.roll(gravel, 5 * frame, 1) for frame in range(6)])).std() < 0.004
