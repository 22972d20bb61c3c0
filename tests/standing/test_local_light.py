import numpy as np
import pytest
from standing.stage import SKY, Stage, half_shaded, plain_ground
from support.data import shared
from support.scenes import box, card
from support.shots import draft_of, shot_of

from videoanydoor_core.job import Staging
from videoanydoor_core.media.clips import FileClip
from videoanydoor_core.media.masks import read_masks
from videoanydoor_core.scene.settings import PLAIN
from videoanydoor_core.scene.world import Sun

STAGE, LOCAL = Stage(), {"light": 1, "local_light": 1}
ACROSS = {"box": [box(0, 180, 100), box(19, 20, 100)]}


def gains(plate, item=ACROSS, frames=20, **world):
    """[T, H, W, 3] by local light alone, and where the object is."""
    light = plate[None].repeat(frames, 0)
    (local, masks), (overall, _) = (STAGE.inserted(light, item, match=each, **world) for each in (LOCAL, {"light": 1}))
    return local / overall, masks > 0.99


def mean_gains(plate):
    return np.array([gain[inside].mean(0) for gain, inside in zip(*gains(plate))])


def test_it_darkens_and_cools_as_it_enters_shade_without_flicker():
    found = mean_gains(half_shaded())
    assert found[0] == pytest.approx(1, abs=0.03)
    assert found[-1, 1] ** (1 / 2.2) == pytest.approx(SKY[1] ** (1 / 2.2), abs=0.12)
    assert found[-1, 2] > 1.2 * found[-1, 0]
    assert np.diff(found[:, 1]).max() < 0.005


def test_dark_tarmac_is_not_shade():
    assert mean_gains(half_shaded(0.25)).min() > 0.98


def test_a_walker_in_blue_who_passes_for_a_frame_or_two_is_not_shade():
    light = half_shaded(edge=40)[None].repeat(12, 0)
    light[5:7, :, 90:150] *= SKY
    found, masks = STAGE.inserted(light, match=LOCAL)
    assert np.ptp([frame[mask > 0.99].mean() for frame, mask in zip(found, masks)]) < 0.03


def test_it_enters_shade_part_by_part():
    gain = gains(half_shaded(), {"box": [box(0, 90, 90, 60, 60)]}, 1)[0][0, 120, :, 1]
    assert gain[98] < 0.45 and gain[142] > 0.9


def test_its_head_is_in_shade_where_its_heads_shadow_would_be():
    gain = gains(half_shaded(edge=100), {"box": [box(0, 130, 90, 60, 60)]}, 1, sun=Sun(90, 30))[0][0, :, 160, 1]
    assert gain[96] < 0.5 and gain[144] > 0.85


def test_a_little_of_a_bright_background_wraps_around_its_edge():
    gain = gains(plain_ground(0.9), {"box": [box(0, 50, 20, 140, 140)]}, 1)[0][0, 90, :, 1]
    assert 1.005 < gain[53] < 1.05
    assert gain[120] == pytest.approx(1, abs=1e-4)


def test_an_object_driven_out_of_shade_changes_as_a_real_car_does():
    clip = FileClip(shared("data/clips/car_shadow.mp4"))
    cars = read_masks(shared("data/masks/car_shadow"), clip)
    real = np.array([frame.rgb[car > 0.5].mean() for frame, car in zip(clip.frames(), cars)])
    path = {"box": [box(frame, *cars.area(frame)[:2], *cars.area(frame).size) for frame in range(len(cars))]}
    pixels, masks = draft_of(shot_of(clip, [card(70, 35, (0.75,) * 3)], path, staging=Staging(PLAIN | LOCAL)))
    ours = np.array([frame[mask > 0.99].mean() for frame, mask in zip(pixels, masks)])
    assert np.ptp(real / real[-1]) > 0.3
    assert np.abs(ours / ours[-1] - real / real[-1]).max() < 0.15


def test_a_clip_of_two_frames_goes_the_right_way():
    gain, inside = gains(half_shaded(), {"box": [box(0, 180, 100), box(1, 20, 100)]}, 2)
    assert gain[0][inside[0]].mean() > 0.95 and gain[1][inside[1]].mean() < 0.45
