import numpy as np
import pytest
from applications.footage import Take, backgrounds, cameras, colour_features, drafted, magenta_in, oval, slide
from support.data import shared
from support.scenes import card, centroid

from videoanydoor_core.applications.matching import correspond
from videoanydoor_core.applications.movement import untangled
from videoanydoor_core.applications.replace import replacement
from videoanydoor_core.applications.riding import riding
from videoanydoor_core.applications.settings import Settings
from videoanydoor_core.applications.swap import swap_motion
from videoanydoor_core.geometry import project
from videoanydoor_core.imaging.levels import to_float
from videoanydoor_core.job import Staging
from videoanydoor_core.media.clips import FileClip
from videoanydoor_core.media.masks import read_mask
from videoanydoor_core.media.pictures import read_picture
from videoanydoor_core.motion.document import motion_from_boxes
from videoanydoor_core.motion.mls import mls_warp
from videoanydoor_core.motion.placement import place
from videoanydoor_core.pipeline import as_arrays
from videoanydoor_core.scene.asset import Asset
from videoanydoor_core.scene.settings import PLAIN
from videoanydoor_core.tracking.features import PatchFeatures

BLUE = Asset(oval(colour=(0, 0, 1)))


def placed(take, reference=BLUE, features=colour_features, **settings):
    motion = swap_motion(take.subject(), reference, 0, features, Settings(**settings))
    return place(motion, [reference.aspect], take.subject().clip.size, len(take.frames))


def creature(head_on_left):
    sprite = oval(80, 40, (0, 0, 1))
    sprite[:, :24, :3] = sprite[:, :24, 3:] * (1, 1, 0)
    return sprite if head_on_left else sprite[:, ::-1].copy()


@pytest.mark.parametrize("shape", [(8, 60), (90, 20)], ids=["thin", "wide"])
def test_a_swap_leaves_nothing_of_the_old_object_and_changes_only_its_edit_mask(shape):
    take = Take(backgrounds(cameras(16, pan=(2, 0))), oval(), slide(16, (70, 80), (160, 90)))
    new = Asset.from_picture(card(*shape, colour=(0, 0, 1)))
    frames, edited = as_arrays(replacement("object", take.subject(), [new], colour_features))
    assert not magenta_in(frames).any()
    assert (edited[take.masks > 0] == 1).all()
    assert np.array_equal(frames[edited == 0], take.frames[edited == 0])


def test_the_new_object_moves_turns_and_grows_as_the_old_one():
    take = Take(backgrounds(cameras(24)), oval(), slide(24, (60, 70), (170, 90), turn=40, zoom=1.5))
    (placement,) = placed(take)
    truth = project(take.poses, np.array([[-28, -20], [28, -20], [28, 20], [-28, 20]]))
    assert np.abs(placement.corners - truth).max() < 1


def test_a_cover_does_not_shrink_or_shift_the_new_object():
    take = Take(backgrounds(cameras(30)), oval(), slide(30, (40, 80), (200, 80)))
    take.masks[:, :, 105:130] = 0
    corners = placed(take)[0].corners
    assert np.abs(corners.mean(1) - take.poses[:, :2, 2]).max() < 3
    assert np.ptp(corners[..., 0], axis=1) == pytest.approx(56, abs=4)


def test_masks_carry_the_object_when_every_point_is_lost():
    take = Take(backgrounds(cameras(12)), oval(), slide(12, (60, 80), (170, 60)))
    take.points[4:] = -1
    assert np.abs(placed(take)[0].corners.mean(1) - take.poses[:, :2, 2]).max() < 1


def test_the_new_object_shows_only_while_the_old_one_does():
    take = Take(backgrounds(cameras(20)), oval(), slide(20, (60, 80), (170, 80)))
    take.masks[:3] = take.masks[10:14] = 0
    assert np.array_equal(np.any([each.active for each in placed(take)], axis=0), take.masks.any((1, 2)))


def test_the_new_head_nods_with_the_old_head():
    take = Take(backgrounds(cameras(24)), creature(True), slide(24, (120, 80), (120, 80)))
    nod = 6 * np.sin(np.linspace(0, 2 * np.pi, 24))
    take.points[:, take.points[0, :, 0] < 100, 1] += nod[:, None]
    (placement,) = placed(take, Asset(creature(False)))
    heights = placement.pin_positions[..., 1]
    head, tail = heights[:, placement.pin_points[:, 0].argmax()], heights[:, placement.pin_points[:, 0].argmin()]
    assert placement.corners[0, 0, 0] > placement.corners[0, 1, 0]
    assert np.corrcoef(head, nod)[0, 1] > 0.98
    assert np.ptp(head) > 7 > 2 * np.ptp(tail)


@pytest.mark.parametrize(("mirror", "flipped"), [("auto", False), ("no", False), ("yes", True)])
def test_an_object_that_faces_the_same_way_is_mirrored_only_on_request(mirror, flipped):
    assert correspond(creature(True), creature(True), colour_features, mirror).mirrored == flipped


@pytest.mark.parametrize("seed", range(3))
def test_bad_matches_and_wild_tracks_neither_fold_nor_tear(seed):
    rng = np.random.default_rng(seed)
    take = Take(backgrounds(cameras(10)), oval(90, 70), slide(10, (110, 80), (130, 80)))
    take.points += rng.normal(0, 12, take.points.shape)
    (placement,) = placed(take, features=lambda _, cells: rng.normal(size=(cells, cells, 8)), bend=2)
    grid = np.stack(np.meshgrid(*[np.linspace(0, 1, 60)] * 2), -1)
    for targets in placement.pin_targets:
        down, across = np.gradient(mls_warp(grid, targets, placement.pin_points, placement.aspect), 1 / 59, axis=(0, 1))
        areas = np.linalg.det(np.stack([across, down], -1))
        assert 0.2 < areas.min() <= areas.max() < 4


def test_gentle_bending_is_left_as_it_is():
    pins = np.array([0, 40, 40j, 40 + 40j])
    offsets = np.array([[1, -2j, 3, 0]])
    assert untangled(pins, offsets) == pytest.approx(offsets)


def test_a_rider_stays_where_it_was_put_on_its_carrier():
    take = Take(backgrounds(cameras(20)), oval(), slide(20, (60, 90), (170, 100), turn=25, zoom=1.3))
    hat = [Asset.from_picture(card(20, 20, (1, 1, 1)))]
    motion = riding(motion_from_boxes([(0, 25, 25, 10, 10)], (120, 80)), hat, take.subject())
    covered = drafted(take.frames, hat, motion, Staging(PLAIN))[1]
    truth = project(take.poses, np.array([[0, -30]]))[:, 0]
    assert np.abs([centroid(each) for each in covered] - truth).max() < 0.2


@pytest.mark.parametrize(
    ("clip", "name", "flipped"),
    [("blackswan", "guineafowl", True), ("camel", "tiger", False), ("car_shadow", "race_car", True)],
)
def test_real_objects_end_up_facing_the_same_way(clip, name, flipped):
    picture = to_float(next(FileClip(shared(f"data/clips/{clip}.mp4")).frames()).rgb)
    old = Asset.from_picture(picture, read_mask(shared(f"data/masks/{clip}/00000.png")))
    new = Asset.from_picture(read_picture(shared(f"data/objects/{name}.png")))
    assert correspond(new.pixels, old.pixels, PatchFeatures()).mirrored == flipped
