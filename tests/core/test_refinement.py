"""A model's pictures merged into the draft, given pictures whose truth is known."""

import cv2
import numpy as np
import pytest
from support.scenes import box, card, centroid, disc, footage, psnr
from support.shots import draft_of, region_of, shot_of

from videoanydoor_core.job import Staging
from videoanydoor_core.media.writers import to_arrays
from videoanydoor_core.render.crop import CropSpec
from videoanydoor_core.render.refinement import refined
from videoanydoor_core.scene.settings import PLAIN, Blend

FRAMES = footage(1, 640, 480)
WARM = np.array([0.9, 0.7, 0.5], np.float32)


def lettered(gain=1):
    picture, ink = disc(240), np.zeros((240, 240), np.uint8)
    for row in range(3):
        cv2.putText(ink, "LOGO 42", (45, 85 + 45 * row), cv2.FONT_HERSHEY_SIMPLEX, 1.1, 255, 2)
    picture += (1 - picture) * (cv2.GaussianBlur(ink, (0, 0), 0.6) / np.float32(255))[..., None]
    picture[..., :3] *= gain
    return picture


def shot_with(picture, shift=(0, 0), frames=FRAMES, **options):
    return shot_of(frames, [picture], {"box": [box(0, 200 + shift[0], 120 + shift[1], 240, 240)]}, **options)


def as_decoded(region, frame, blur=1.0):
    """What a VAE would make of a whole `frame`: the region, softer and a little noisy."""
    picture = region.crop.shrink(0, frame[region.crop.area(0).slices])
    noise = np.random.default_rng(0).normal(0, 0.01, picture.shape).astype(np.float32)
    return cv2.GaussianBlur(picture + noise, (0, 0), blur) if blur else picture


def composited(region, decoded, **blend):
    pixels, masks = to_arrays(region.draft.clip, refined(region, [decoded], Blend(**blend)))
    source = next(region.draft.clip.frames()).rgb
    assert np.array_equal(pixels[0][masks[0] == 0], source[masks[0] == 0])
    return pixels[0], masks[0]


@pytest.mark.parametrize("size", [256, 512, 1024])
def test_a_soft_tinted_copy_of_the_draft_gives_the_draft(size):
    region = region_of(shot_with(lettered()), CropSpec(size))
    (draft,), (alpha,) = draft_of(region.draft)
    result, mask = composited(region, as_decoded(region, draft * 0.98 + [0.03, 0.01, 0], size / 512).astype(np.float32))
    assert psnr(result[alpha == 1], draft[alpha == 1]) > 38
    around = (mask > 0) & (alpha == 0)
    assert np.percentile(np.abs(result - draft)[around], 99) < 1.5 / 255


@pytest.mark.parametrize("shift", [(0, 0), (1.5, -1), (3, 2), (-6, 4)])
def test_a_relit_and_shifted_object_keeps_its_light_and_doubles_no_edge(shift):
    region = region_of(shot_with(lettered()))
    (truth,), (alpha,) = draft_of(shot_with(lettered(WARM), shift))
    decoded = as_decoded(region, truth, 2.0)
    result, mask = composited(region, decoded)
    plain, _ = composited(region, decoded, detail=0)
    inside = alpha == 1
    assert result[inside].mean(0) == pytest.approx(truth[inside].mean(0), abs=0.01)
    # A second copy of an edge would be far from the truth, and so would a blurred one.
    figures = (
        psnr(result[inside], truth[inside]),
        psnr(plain[inside], truth[inside]),
        psnr(result[mask > 0], truth[mask > 0]),
    )
    print(shift, np.round(figures, 1))
    assert figures[0] > max(figures[1] + 3, 32) and figures[2] > 33


def test_a_window_that_is_relit_and_shifted_whole_relights_only_the_object():
    region = region_of(shot_with(lettered()))
    (draft,), (alpha,) = draft_of(region.draft)
    result, _ = composited(region, as_decoded(region, np.roll(draft, (2, 3), (0, 1)) * WARM * 0.8))
    assert psnr(result[alpha == 1], (draft * WARM * 0.8)[alpha == 1]) > 32
    assert psnr(result[alpha == 0], draft[alpha == 0]) > 40


def test_what_the_model_paints_anew_is_kept():
    region = region_of(shot_with(lettered()))
    (truth,), _ = draft_of(region.draft)
    cv2.circle(truth, (320, 240), 25, (0, 0, 1), -1)
    shadow = np.zeros(truth.shape[:2], np.float32)
    cv2.circle(shadow, (215, 345), 12, 0.5, -1)
    truth *= 1 - cv2.GaussianBlur(shadow, (0, 0), 4)[..., None]
    result, _ = composited(region, as_decoded(region, truth))
    assert np.abs(result - truth)[225:255, 305:335].max() < 0.06
    shaded = np.s_[338:352, 208:222]
    assert np.abs(result - truth)[shaded].mean() < 0.35 * np.abs(draft_of(region.draft)[0][0] - truth)[shaded].mean()


@pytest.mark.parametrize("feather", [0, 16, 400])
def test_a_large_box_on_a_gradient_leaves_no_step(feather):
    gradient = np.broadcast_to(np.linspace(0.2, 0.8, 640, dtype=np.float32)[:, None], (1, 480, 640, 3))
    region = region_of(shot_with(disc(240), frames=gradient))
    (draft,), (alpha,) = draft_of(region.draft)
    result, mask = composited(region, as_decoded(region, draft + 0.04), feather=feather)
    clear = cv2.dilate(alpha, np.ones((9, 9))) == 0
    assert np.abs(result - draft)[clear].max() < 1 / 255
    assert ((mask > 0) & (mask < 1)).any() == bool(feather)


def test_crop_then_paste_in_a_portrait_clip_is_the_draft():
    shot = shot_of(footage(1, 181, 321), [card(20, 90)], {"box": [box(0, 120, -10, 70, 340)]})
    region, draft = region_of(shot), draft_of(shot)[0][0]
    assert psnr(composited(region, next(region.pictures()).draft)[0], draft) > 50


def test_what_is_in_front_stays_the_sources_whatever_the_model_paints():
    front = np.zeros((1, 480, 640), np.float32)
    front[:, :, 300:330] = 1
    region = region_of(shot_with(lettered(), staging=Staging(PLAIN, (front,))))
    result, _ = composited(region, np.zeros((*region.crop.size[::-1], 3), np.float32))
    assert np.array_equal(result[:, 300:330], FRAMES[0][:, 300:330])


def test_a_light_model_relights_the_object_and_nothing_else():
    shot = shot_with(lettered(), staging=Staging(PLAIN | {"light": 1}))
    region = region_of(shot, CropSpec(128, 16, 1, downscale=4), paints=False)
    (draft,), (alpha,) = draft_of(region.draft)
    ramp = np.linspace(0.3, 1, 640, dtype=np.float32)[:, None] * WARM
    truth = FRAMES[0] * (1 - alpha[..., None]) + (draft - FRAMES[0] * (1 - alpha[..., None])) * ramp
    result, mask = composited(region, as_decoded(region, truth, 0))
    assert psnr(result[alpha == 1], truth[alpha == 1]) > 36
    assert np.array_equal(mask, alpha) and centroid(mask) == pytest.approx([320, 240], abs=0.1)


def test_a_light_models_crop_leaves_out_the_shadow_and_the_result_keeps_it():
    shot = shot_with(lettered(), staging=Staging(PLAIN | {"light": 1, "shadow": 1}))
    region = region_of(shot, CropSpec(128, 16, 1, downscale=4), paints=False)
    (draft,), (edited,) = draft_of(region.draft)
    outside = np.ones(edited.shape, bool)
    outside[region.crop.area(0).slices] = False
    assert edited[outside].max() > 0.02
    result, mask = composited(region, as_decoded(region, draft * WARM, 0))
    assert np.array_equal(result[outside], draft[outside]) and np.array_equal(mask, edited)
    assert result[240, 230] == pytest.approx(draft[240, 230] * WARM, abs=0.03)


def test_a_small_striped_logo_comes_back_from_a_large_window_without_jaggies():
    logo = card(60, 60, (0.9, 0.9, 0.9))
    logo[np.add.outer(np.arange(60), np.arange(60)) % 6 < 3, :3] = 0.1
    region = region_of(shot_of(FRAMES, [logo], {"box": [box(0, 200.3, 120.6, 60, 60)]}), CropSpec(1024))
    (draft,), (alpha,) = draft_of(region.draft)
    for detail, least in ((1, 40), (0, 26)):
        result, _ = composited(region, as_decoded(region, draft), detail=detail)
        assert psnr(result[alpha == 1], draft[alpha == 1]) > least
