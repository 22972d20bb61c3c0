import tracemalloc
from dataclasses import replace

import cv2
import numpy as np
import pytest
from applications.footage import Take, backgrounds, cameras, colour_features, magenta_in, oval, slide
from support.scenes import psnr

from videoanydoor_core.analysis.clean_plate import clean_plate
from videoanydoor_core.applications.replace import replacement
from videoanydoor_core.imaging.fill import inpainted
from videoanydoor_core.media.clips import ArrayClip
from videoanydoor_core.media.masks import Masks
from videoanydoor_core.scene.asset import Asset


def erased(subject, *holdouts):
    return clean_plate(subject.clip, [subject.removal()], holdouts)


def cleaned(subject, removal=None):
    frames, removal = subject.clip.pixels.copy(), removal or erased(subject)
    for index, frame in enumerate(frames):
        if fill := removal.fill(index):
            frame[fill.area.slices] += fill.mask[..., None] * (fill.pixels - frame[fill.area.slices])
    return frames


def fidelity(take, frames):
    return psnr(frames[take.masks > 0], take.background[take.masks > 0])


@pytest.mark.parametrize(
    ("camera", "end", "least"),
    [({}, (190, 90), 50), ({"pan": (4.3, 0.7)}, (70, 80), 40), ({"pan": (3.1, 0), "zoom": 1.2}, (130, 80), 38)],
    ids=["still camera", "pan", "pan and zoom"],
)
def test_the_background_comes_from_the_frames_that_show_it(camera, end, least):
    take = Take(backgrounds(cameras(30, **camera)), oval(), slide(30, (60, 80), end))
    frames = cleaned(take.subject())
    print(f"{fidelity(take, frames):.1f} dB")
    assert fidelity(take, frames) > least
    assert not magenta_in(frames).any()


def test_the_fill_follows_a_change_of_exposure():
    dimming = np.linspace(1, 0.5, 30, dtype=np.float32)[:, None, None, None]
    take = Take(backgrounds(cameras(30)) * dimming, oval(), slide(30, (60, 80), (190, 80)))
    assert fidelity(take, cleaned(take.subject())) > 38


def test_a_tight_mask_leaves_no_fringe():
    take = Take(backgrounds(cameras(12)), oval(), slide(12, (60, 80), (160, 80)))
    take.masks = np.array([cv2.erode(mask, np.ones((7, 7))) for mask in take.masks])
    assert not magenta_in(cleaned(take.subject())).any()


@pytest.mark.parametrize("frame_count", [1, 2, 20])
def test_what_no_frame_shows_is_inpainted_and_holds_still(frame_count):
    take = Take(backgrounds(cameras(frame_count)), oval(), slide(frame_count, (120, 80), (120, 80)))
    frames, hole = cleaned(take.subject()), take.masks[0] > 0
    assert not magenta_in(frames).any()
    assert np.ptp(frames, axis=0).max() < 1 / 255
    detail = [np.abs(cv2.Laplacian(picture, -1))[hole].mean() for picture in (frames[0], take.background[0])]
    assert detail[0] > 0.5 * detail[1]


def test_inpainting_carries_stripes_across_the_hole():
    stripes = np.repeat(np.float32(np.arange(120) // 12 % 2)[:, None, None] * 0.6 + 0.2, 160, 1).repeat(3, 2)
    hole = np.zeros((120, 160), bool)
    hole[45:75, 55:105] = True
    assert psnr(inpainted(stripes * ~hole[..., None], ~hole, hole)[hole], stripes[hole]) > 25


def test_nothing_is_borrowed_across_a_cut():
    scenery = backgrounds(cameras(16))
    scenery[8:] = scenery[8:, ::-1, ::-1] * np.float32((0.2, 1, 0.1)) + np.float32((0.7, 0, 0))
    take = Take(scenery, oval(), slide(16, (100, 80), (140, 80)))
    frames = cleaned(take.subject())
    redness, hole = frames[..., 0] - frames[..., 2], take.masks > 0
    assert redness[:8][hole[:8]].max() < 0.55 < redness[8:][hole[8:]].min()


def test_frames_without_the_subject_are_left_alone():
    take = Take(backgrounds(cameras(24)), oval(), slide(24, (-120, 80), (360, 80)))
    removal, absent = erased(take.subject()), ~take.masks.any((1, 2))
    assert [removal.fill(frame) is None for frame in range(24)] == absent.tolist()
    assert fidelity(take, cleaned(take.subject(), removal)) > 45


def test_a_second_removal_does_not_bring_back_the_first():
    first = Take(backgrounds(cameras(20)), oval(), slide(20, (50, 70), (190, 70)))
    second = Take(first.frames, oval(), slide(20, (190, 90), (50, 90)))
    staging, new = None, [Asset(oval(colour=(0, 0, 1)))]
    for take in (first, second):
        subject = replace(take.subject(), clip=ArrayClip(second.frames))
        staging = replacement("object", subject, new, colour_features, staging=staging).staging
    assert not magenta_in(cleaned(subject, clean_plate(subject.clip, staging.removals))).any()


def test_what_stays_in_front_is_not_taken_for_background():
    take = Take(backgrounds(cameras(20)), oval(colour=(0, 0, 0)), slide(20, (120, 80), (130, 80)))
    passing = Take(take.frames, oval(20, 150), slide(20, (40, 80), (200, 80)))
    take.frames, take.masks = passing.frames, take.masks * (1 - passing.masks)
    subject = take.subject()
    frames = cleaned(subject, erased(subject, Masks.from_array(passing.masks, subject.clip)))
    assert not magenta_in(frames)[passing.masks == 0].any()


def test_memory_does_not_grow_with_the_clip():
    def peak(frame_count):
        poses = np.resize(slide(16, (60, 80), (180, 80)), (frame_count, 3, 3))
        subject = Take(backgrounds(cameras(1)).repeat(frame_count, 0), oval(), poses).subject()
        tracemalloc.start()
        erased(subject)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert peak(64) < 1.2 * peak(32)
