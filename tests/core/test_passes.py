"""Passes, layers in linear light, and what a refiner may paint."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
import pytest
from support.scenes import box, card, disc, footage
from support.shots import draft_of, job_of, region_of, shot_of

from videoanydoor_core.analysis.light import bundled_light
from videoanydoor_core.errors import InputError
from videoanydoor_core.geometry import Rect
from videoanydoor_core.job import Staging
from videoanydoor_core.pipeline import as_arrays
from videoanydoor_core.render.crop import CropSpec
from videoanydoor_core.scene.settings import PLAIN, Grade, PaintScope
from videoanydoor_core.scene.world import World

FRAMES = footage(2, 640, 360) * np.float32(0.5) + np.float32(0.4)
OBJECT = {"box": [box(0, 60, 120, 100, 100)]}


def light_of(encoded):
    """IEC 61966-2-1, written out apart from the code under test."""
    return np.where(encoded <= 0.04045, encoded / 12.92, ((np.maximum(encoded, 0) + 0.055) / 1.055) ** 2.4)


@dataclass
class FarSpot:
    area: Rect

    def bounds(self, frame):
        return self.area

    def draw(self, layers):
        layers.darken(self.area, np.full((self.area.height, self.area.width, 3), 0.5, np.float32))


def test_a_new_pass_widens_the_crop_and_the_edit_mask_by_itself():
    plain, spot = shot_of(FRAMES, [disc()], OBJECT), Rect(460, 150, 480, 170)
    draft = replace(plain, passes=[*plain.passes, FarSpot(spot)])
    assert region_of(plain).crop.rect(0).intersect(spot).is_empty
    region = region_of(draft)
    assert region.crop.rect(0).intersect(spot) == spot
    assert region.crop.enlarge(0, next(region.pictures()).repaint)[spot.within(region.crop.area(0)).slices].min() > 0.99

    (pixels, masks), (before, old_masks) = draft_of(draft), draft_of(plain)
    assert (masks[0][spot.slices] > 0).all() and (masks > 0).sum() == (old_masks > 0).sum() + 2 * 400
    assert light_of(pixels[0][spot.slices]) == pytest.approx(light_of(before[0][spot.slices]) / 2, abs=1e-4)
    assert np.array_equal(pixels[masks == 0], FRAMES[masks == 0])


@dataclass
class LongShadow:
    """Returns the draft with a shadow that runs three object sizes to the right."""

    scope: PaintScope
    crop_spec = CropSpec(384, 16, downscale=2)
    estimate_light = staticmethod(bundled_light)

    def refine(self, hints, seed):
        for pictures in hints.pictures():
            left, top, side, _ = cv2.boundingRect(np.uint8(pictures.alpha > 0.5))
            shadow = np.zeros_like(pictures.alpha)
            shadow[top + side * 6 // 10 : top + side, left + side // 2 : left + 4 * side] = 0.4
            yield pictures.draft * (1 - shadow * (1 - pictures.alpha))[..., None]


@pytest.mark.parametrize("paints", [True, False])
@pytest.mark.parametrize("asked_by", ["refiner", "user"])
def test_a_refiners_long_shadow_reaches_the_output_whole(paints, asked_by):
    job = replace(job_of(FRAMES, [disc()], OBJECT), shadow_reach=3.2 * (asked_by == "user"))
    pixels, masks = as_arrays(job, LongShadow(PaintScope(paints, shadow_reach=3.2 * (asked_by == "refiner"))))
    kept = (pixels / FRAMES).mean(-1)
    assert kept[:, 195:205, 175:445] == pytest.approx(0.6, abs=0.03)
    assert kept[:, :100] == pytest.approx(1, abs=0.005) and kept[:, :, 480:] == pytest.approx(1, abs=0.005)
    assert np.array_equal(pixels[masks == 0], FRAMES[masks == 0])


def test_a_refiner_that_only_relights_leaves_the_ground_alone():
    job = job_of(FRAMES, [disc()], OBJECT)
    assert np.array_equal(as_arrays(job, LongShadow(PaintScope(paints=False)))[1], as_arrays(job)[1])


def test_half_cover_lets_through_half_the_light():
    veil, scene = card(colour=(1, 1, 1)) * np.float32((1, 1, 1, 0.5)), np.zeros((1, 120, 160, 3), np.float32)
    assert light_of(draft_of(shot_of(scene, [veil], {"box": [box(0, 60, 40)]}))[0][0, 60, 80]) == pytest.approx(
        0.5, abs=1e-4
    )
    staging = Staging(PLAIN, (np.full((1, 120, 160), 0.75, np.float32),))
    behind = draft_of(shot_of(scene, [card(colour=(1, 1, 1))], {"box": [box(0, 60, 40)]}, staging=staging))[0]
    assert light_of(behind[0, 60, 80]) == pytest.approx(0.25, abs=1e-4)


def test_motion_blur_keeps_the_objects_light():
    stripes, scene = card(), np.zeros((3, 120, 160, 3), np.float32)
    stripes[..., :3] = (np.arange(40) % 20 < 10)[:, None]
    item, world = {"box": [box(0, 20, 40), box(2, 100, 40)]}, World(shutter=180)
    sharp, blurred = (
        draft_of(shot_of(scene, [stripes], item, staging=Staging(PLAIN | {"motion_blur": blur}, world=world)))[0][1]
        for blur in (0, 1)
    )
    assert blurred[60, 70:90].std() < 0.1 and light_of(blurred).sum() == pytest.approx(light_of(sharp).sum(), rel=0.05)


def graded(*grades):
    """The light of two objects of one colour."""
    objects = {"box": [box(0, 20, 40)]}, {"box": [box(0, 100, 40)], "order": -1}
    staging = Staging(PLAIN, grades=grades)
    return light_of(
        draft_of(shot_of(footage(1), [card(colour=(0.6, 0.4, 0.2))], *objects, staging=staging))[0][0, 60, [40, 120]]
    )


def test_a_grade_changes_only_its_own_object_in_linear_light():
    own = light_of(np.array([0.6, 0.4, 0.2]))
    assert graded(Grade(exposure=1, target=1)) == pytest.approx(np.array([own, 2 * own]), abs=1e-4)
    assert graded(Grade(tint=(1, 0.5, 2), target=0)) == pytest.approx(np.array([own * (1, 0.5, 2), own]), abs=1e-4)
    assert graded(Grade(saturation=0)) == pytest.approx(own @ [0.2126, 0.7152, 0.0722], abs=1e-4)
    tint, fade = Grade(tint=(1, 0.5, 2)), Grade(saturation=0.3)
    assert np.array_equal(graded(tint, fade), graded(fade, tint))
    with pytest.raises(InputError, match="object 2, but the motion has objects 0 to 1"):
        graded(Grade(exposure=1, target=2))
