"""A model's gains on their way to full size, from stand-ins whose answer is known."""

from dataclasses import dataclass, field

import cv2
import numpy as np
import pytest
from support.scenes import box, card, disc
from support.shots import job_of

from videoanydoor_core.analysis.light import bundled_light
from videoanydoor_core.diffusion.unet_refiner import crop_spec_for, scope_for
from videoanydoor_core.imaging.transfer import to_encoded, to_linear
from videoanydoor_core.job import Staging
from videoanydoor_core.networks.architecture import COMPACT
from videoanydoor_core.pipeline import as_arrays
from videoanydoor_core.scene.settings import PLAIN, Grade
from videoanydoor_core.scene.world import Sun, World

PLATE = np.full((1, 480, 640, 3), 0.6, np.float32)
ITEM, SUNNY = {"box": [box(0, 380, 150, 160, 160)]}, World(sun=Sun(90, 20), horizon=-100)
LIT = PLAIN | {"shadow": 1, "light": 1, "local_light": 1}


@dataclass
class Gains:
    """It gives each cell the object's gain or the ground's, by which it holds more of."""

    on_object: float = 1
    on_ground: float = 1
    seen: list = field(default_factory=list)
    crop_spec, scope, estimate_light = crop_spec_for(COMPACT), scope_for(COMPACT), staticmethod(bundled_light)

    def refine(self, hints, seed):
        for pictures in hints.pictures():
            self.seen.append(pictures)
            draft, alpha = (cv2.resize(each, (32, 32), interpolation=cv2.INTER_AREA) for each in pictures[1:3])
            gain = np.where(alpha > 0.32, self.on_object, self.on_ground)[..., None]
            yield to_encoded(to_linear(draft) * gain).repeat(2, 0).repeat(2, 1)


def ratio(refiner, *items, picture=None, **staging):
    """[H, W]: the result's green light over the draft's, and the objects' alpha."""
    pictures, items = [card(colour=(0.7, 0.7, 0.7)) if picture is None else picture], items or [ITEM]
    job = job_of(PLATE, pictures, *items, staging=Staging(**{"match": LIT} | staging))
    result, draft = (to_linear(as_arrays(job, each)[0][0, ..., 1]) for each in (refiner, None))
    return result / draft, as_arrays(job_of(PLATE, pictures, *items))[1][0]


def test_the_objects_gain_stops_at_its_outline():
    round_grey = disc(160)
    round_grey[..., :3] = 0.7
    found, alpha = ratio(Gains(on_object=0.5), picture=round_grey)
    assert found[alpha == 1] == pytest.approx(0.5, abs=0.03)
    assert found[alpha == 0] == pytest.approx(1, abs=2e-3)


def test_the_grounds_gain_leaves_the_object_alone_and_fades_before_the_crop_ends():
    found, alpha = ratio(Gains(on_ground=0.6))
    assert found[alpha == 1] == pytest.approx(1, abs=0.01)
    assert found[320, 460] == pytest.approx(0.6, abs=0.02)
    assert np.abs(np.diff(found[330])).max() < 0.03 and (found[:, :200] == 1).all()


def test_fine_lettering_keeps_its_contrast():
    label = card(160, 160, (0.8,) * 3)
    label[40:120, 30:130:2, :3] = 0.3
    found = ratio(Gains(on_object=0.5), picture=label)[0][200:260, 420:500]
    assert found == pytest.approx(0.5, abs=0.03)


def test_a_shadow_may_be_taken_back_but_the_ground_gets_no_light():
    job = job_of(PLATE, [card(colour=(0, 0, 0))], ITEM, staging=Staging(LIT, world=SUNNY))
    result, draft = (as_arrays(job, each)[0][0, ..., 1] for each in (Gains(on_ground=2), None))
    assert result.max() <= 0.6 + 1e-5 and (result - draft).max() > 0.1


def test_a_long_shadow_leaves_the_crop_whole():
    job = job_of(PLATE, [card()], ITEM, staging=Staging(LIT, world=SUNNY))
    result, draft = (as_arrays(job, each)[0][0] for each in (Gains(), None))
    assert draft[:, :150].min() < 0.45 and np.abs(result - draft).max() < 2e-3


def test_the_model_is_not_shown_the_users_grade_or_a_stronger_shadow():
    plain, changed = Gains(0.5), Gains(0.5)
    ratio(plain)
    found, alpha = ratio(changed, grades=(Grade(exposure=-1),), match=LIT | {"shadow": 2})
    assert np.array_equal(plain.seen[0].draft, changed.seen[0].draft)
    assert found[alpha == 1] == pytest.approx(0.5, abs=0.03)


@pytest.mark.parametrize(("off", "on_object", "on_ground"), [("local_light", 1, 0.6), ("shadow", 0.5, 1)])
def test_each_gain_has_its_strength(off, on_object, on_ground):
    found = ratio(Gains(0.5, 0.6), match=LIT | {off: 0})[0]
    assert found[[230, 320], 460] == pytest.approx([on_object, on_ground], abs=0.03)


@pytest.mark.parametrize("fields", [{"on_surface": True}, {"stance": "worn"}, {"stance": "flies"}])
def test_what_does_not_stand_is_left_as_drafted(fields):
    refiner = Gains(0.5, 0.5)
    assert (ratio(refiner, ITEM | fields)[0] == 1).all() and not refiner.seen


def test_each_object_gets_a_crop_of_its_own():
    refiner = Gains(on_object=0.5)
    found, alpha = ratio(refiner, {"box": [box(0, 20, 400, 30, 30)]}, ITEM)
    assert found[alpha == 1] == pytest.approx(0.5, abs=0.03)
    assert [each.alpha.mean() for each in refiner.seen] == pytest.approx([0.21, 0.21], abs=0.04)


def test_nothing_changes_under_a_holdout():
    post = np.zeros(PLATE.shape[:3], np.float32)
    post[..., 440:460] = 1
    found = ratio(Gains(0.5, 0.6), holdouts=(post,))[0]
    assert (found[:, 440:460] == 1).all() and found[230, 430] == pytest.approx(0.5, abs=0.03)
