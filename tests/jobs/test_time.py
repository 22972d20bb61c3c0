"""Cuts, things that leave the frame, and keys that ride."""

import json

import cv2
import numpy as np
import pytest
from applications.footage import Take, backgrounds, cameras, oval, slide
from support.data import shared
from support.scenes import box, card, centroid, disc, document, footage, texture, write_video
from support.shots import draft_of, shot_of

from videoanydoor_core.job import Staging
from videoanydoor_core.media.clips import ArrayClip, FileClip
from videoanydoor_core.tracking.cuts import find_cuts
from videoanydoor_core.tracking.object import track_object


def shown(masks):
    return np.flatnonzero(masks.any((1, 2))).tolist()


def two_shots(count=8):
    return np.concatenate([footage(count), footage(count, seed=5)])


@pytest.mark.parametrize("seed", range(6))
def test_cuts_are_found_and_pans_flashes_and_dimming_are_not_cuts(seed):
    rng = np.random.default_rng(seed)
    lengths, speeds = rng.integers(4, 9, 3), rng.integers(1, 14, 3)
    parts = [
        footage(length * speed, seed=10 * seed + n)[::speed] for n, (length, speed) in enumerate(zip(lengths, speeds))
    ]
    parts[0][2:] *= 0.5
    parts[2][2] = 1
    assert find_cuts(ArrayClip(np.concatenate(parts))) == tuple(np.cumsum(lengths)[:2])


def test_real_shots_have_no_cut_until_they_are_joined():
    names = "bmx_trees", "highway", "kitchen_corner"
    clips = [FileClip(shared(f"data/clips/{name}.mp4")) for name in names]
    parts = [[cv2.resize(frame.rgb, (320, 240)) for frame, _ in zip(clip.frames(), range(40))] for clip in clips]
    assert find_cuts(ArrayClip(np.concatenate(parts))) == (40, 80)


def test_a_followed_object_is_absent_from_another_shot(studio):
    _, masks = studio.draft(shared("data/faults/cut.mp4"), "--box", "0:200,150,40,70", "--follow")
    assert shown(masks) == list(range(12))
    assert "A new shot starts on frames 12, 24" in studio.said


def test_each_shot_follows_its_own_keys():
    item = {"follow": True, "box": [box(2, 60, 40), box(12, 90, 50)]}
    masks = draft_of(shot_of(two_shots(), [card()], item))[1]
    expected = [(82 - frame, 60) for frame in range(8)] + [(122 - frame, 70) for frame in range(8, 16)]
    assert np.array([centroid(mask) for mask in masks]) == pytest.approx(np.array(expected), abs=0.3)


def test_a_logo_stays_on_its_own_shot(studio):
    video = write_video(studio.folder / "clip.mp4", two_shots())
    assert shown(studio.draft(video, "--surface-corners", "50,30,110,30,110,80,50,80")[1]) == list(range(8))


def test_a_tracked_object_is_not_looked_for_in_the_next_shot():
    first, second = (
        Take(scenery, oval(), slide(2, (110, 80), (114, 80)))
        for scenery in (backgrounds(cameras(2)), footage(2, 240, 160, 3))
    )
    track = track_object(ArrayClip(np.concatenate([first.frames, second.frames])), first.masks[0])
    assert track.present.tolist() == [True, True, False, False]
    assert track.to_motion().objects[0].range == (0, 1)


def test_light_changes_at_the_cut_and_not_before():
    frames = np.concatenate([footage(30), footage(6, seed=5) * 0.4])
    lit = draft_of(shot_of(frames, [card(colour=(0.8, 0.8, 0.8))], {"box": [box(0, 60, 40)]}, staging=Staging()))[0]
    levels = lit[:, 50:70, 70:90].mean((1, 2, 3))
    assert np.ptp(levels[:30]) < 0.01 and np.ptp(levels[30:]) < 0.01 and levels[30] < 0.5 * levels[29]


def test_a_surface_is_absent_while_it_is_out_of_the_frame(studio):
    world, offsets = texture(420, 120, grain=4), np.r_[0:160:8, 160:-1:-8]
    video = write_video(studio.folder / "clip.mp4", np.stack([world[:, x : x + 160] for x in offsets]))
    masks = studio.draft(video, "--motion-blur", 0, "--surface-corners", "20,30,90,30,90,90,20,90")[1]
    assert masks.sum(2)[:, 60] == pytest.approx((90 - offsets).clip(0, 70), abs=2)


def test_no_strip_sticks_to_the_frames_edge(studio):
    masks = studio.draft(shared("data/faults/leaves_and_returns.mp4"), "--surface-corners", "20,10,70,10,70,50,20,50")[
        1
    ]
    assert (~masks.any((1, 2))).sum() >= 70 and masks[0].any() and masks[-1].any()
    assert "absent" in studio.said


def test_an_object_leaves_the_frame_in_a_wide_pan(studio):
    masks = studio.draft(shared("data/faults/wide_pan.mp4"), "--box", "0:116,60,24,40", "--follow")[1]
    frames = shown(masks)
    assert frames == list(range(len(frames))) and len(frames) < len(masks) / 2


@pytest.mark.parametrize("key", [0, 45])
def test_a_camera_that_turns_right_round_shows_an_object_only_ahead_of_it(key):
    panorama, lens = texture(1500, 200, grain=5), np.array([[150, 0, 80], [0, 150, 60], [0, 0, 1.0]])
    yaws, (x, y) = np.radians(np.arange(60) * 4.0), np.meshgrid(np.arange(160) - 79.5, np.arange(120) - 59.5)
    rows = (100 + 200 * y / np.hypot(x, 150)).astype(np.float32)
    frames = [
        cv2.remap(panorama, np.float32((np.arctan2(x, 150) + yaw + 0.6) * 200), rows, cv2.INTER_LINEAR) for yaw in yaws
    ]
    masks = draft_of(shot_of(np.array(frames), [card()], {"follow": True, "box": [box(key, 70, 50, 20, 20)]}))[1]
    assert max(abs(frame - key) for frame in shown(masks)) < 10
    assert masks[key].sum() == pytest.approx(400, rel=0.01)
    assert centroid(masks[key + 4]) == pytest.approx([80 - lens[0, 0] * np.tan(np.radians(16)), 60], abs=1)


def test_anticlockwise_corners_do_not_mirror_a_logo(studio):
    video, logo = write_video(studio.folder / "clip.mp4", footage(3)), [studio.picture("logo.png", disc())]
    clockwise, anticlockwise = (
        studio.draft(video, "--surface-corners", corners, objects=logo)[0]
        for corners in ("50,30,110,30,110,80,50,80", "50,30,50,80,110,80,110,30")
    )
    assert np.array_equal(clockwise, anticlockwise)


def test_a_rider_honours_later_keys_and_leaves_with_its_carrier(studio):
    take = Take(
        backgrounds(cameras(9)),
        np.dstack([texture(56, 40, 2), oval()[..., 3]]) * oval()[..., 3:],
        slide(9, (60, 90), (140, 90)),
    )
    take.masks[8] = 0
    video, carrier = write_video(studio.folder / "clip.mp4", take.frames), studio.pictures("masks", take.masks)
    masks = studio.draft(video, "--ride-on", carrier, "--box", "0:50,50,20,20", "4:90,20,20,20")[1]
    assert shown(masks) == list(range(8))
    expected = np.array([(60 + 10 * frame, 60 - 7.5 * min(frame, 4)) for frame in range(8)])
    assert np.array([centroid(mask) for mask in masks[:8]]) == pytest.approx(expected, abs=1.5)


def test_hidden_frames_have_no_object(studio):
    motion = document({"box": [box(0, 60, 40)], "hidden": [[1, 2]]}) | {"version": 2}
    (studio.folder / "motion.json").write_text(json.dumps(motion))
    video = write_video(studio.folder / "clip.mp4", footage(4))
    assert shown(studio.draft(video, "--motion", studio.folder / "motion.json")[1]) == [0, 3]
