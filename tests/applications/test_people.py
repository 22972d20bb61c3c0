from dataclasses import replace

import cv2
import numpy as np
import pytest
from applications.footage import Take, backgrounds, cameras, magenta_in, oval, seen, slide
from support.data import shared
from support.scenes import card, centroid, texture

from videoanydoor_core.applications.landmarks import LANDMARKS, drawn_face, find_landmarks
from videoanydoor_core.applications.replace import replacement
from videoanydoor_core.applications.subject import find_subject
from videoanydoor_core.errors import InputError
from videoanydoor_core.geometry import project
from videoanydoor_core.job import Staging
from videoanydoor_core.media.clips import ArrayClip
from videoanydoor_core.media.pictures import read_picture
from videoanydoor_core.motion.placement import place
from videoanydoor_core.pipeline import as_arrays
from videoanydoor_core.scene.asset import Asset
from videoanydoor_core.tracking.features import PatchFeatures
from videoanydoor_core.tracks.model import Tracks

FEATURES = PatchFeatures()
MODEL_LABELLED = np.array([[264, 321], [358, 318], [320, 438]])


def shirt():
    """Blue, with a white print in the middle, and narrower at the waist than what it replaces."""
    cloth = card(60, 90, (0.1, 0.2, 0.7))
    cloth[38:52, 23:37, :3] = 1
    cloth[30:, :10] = cloth[30:, 50:] = 0
    return Asset.from_picture(cloth)


def tried_on(take, subject=None):
    job = replacement(
        "garment",
        subject or take.subject(),
        [shirt()],
        None,
        None,
        Staging({"light": 0, "softness": 0, "grain": 0, "motion_blur": 0}),
    )
    return job.motion, *as_arrays(job)


def test_a_garment_covers_the_old_one_and_nothing_else():
    take = Take(backgrounds(cameras(10)), oval(70, 100), slide(10, (80, 80), (150, 80), turn=30))
    take.frames[:, 100:116], take.masks[:, 100:116] = (0.9, 0.7, 0.6), 0  # an arm
    _, frames, edited = tried_on(take)
    assert not magenta_in(frames).any()
    assert np.array_equal(frames[:, 104:112], take.frames[:, 104:112])
    assert not edited[np.array([cv2.dilate(mask, np.ones((9, 9))) for mask in take.masks]) == 0].any()
    prints = [centroid(frame.min(-1) > 0.8) for frame in frames]
    assert np.ptp(prints - take.poses[:, :2, 2], axis=0).max() < 3


def test_a_garment_takes_the_folds_beneath_it():
    old = oval(80, 110, (0.8, 0.8, 0.8))
    old[..., :3] *= 0.87 + 0.13 * np.sin(np.arange(80, dtype=np.float32) / 3)[:, None]
    take = Take(backgrounds(cameras(2)), old, slide(2, (120, 80), (120, 80)))
    new, old = (frames[0, 105, 98:142, 2] for frames in (tried_on(take)[1], take.frames))
    assert np.corrcoef(new, old)[0, 1] > 0.95
    assert np.ptp(np.log(new)) == pytest.approx(np.ptp(np.log(old)), rel=0.3)


def test_a_body_pose_turns_the_garment_with_the_torso():
    take = Take(backgrounds(cameras(3)), oval(100, 60), slide(3, (120, 80), (124, 80)))
    joints = np.full((18, 2), np.nan)
    joints[[2, 5, 8, 11]] = (40, -20), (40, 20), (-40, -15), (-40, 15)  # lying down, head to the right
    subject = replace(take.subject(), points=Tracks.from_arrays(project(take.poses, joints)))
    corners = place(tried_on(take, subject)[0], [1], subject.clip.size, 3)[0].corners[0]
    assert corners[3] - corners[0] == pytest.approx([-85, 0], abs=8)


@pytest.fixture(scope="module")
def talking():
    """A drawn head that moves and opens its mouth, with how far it is open."""
    gaps = np.array([0, 4, 9, 3, 0, 8, 11, 2])
    poses = slide(len(gaps), (150, 140), (175, 148), turn=8)
    outline = cv2.ellipse(np.zeros((256, 256), np.float32), (128, 125), (78, 105), 0, 0, 360, 1, -1)[..., None]
    takes = []
    for gap, pose, scenery in zip(gaps, poses, backgrounds(cameras(len(gaps)), (320, 280))):
        face = cv2.ellipse(drawn_face().clip(0, 1), (128, 182), (20, int(gap)), 0, 0, 360, (0.05, 0, 0), -1)
        takes.append(Take(scenery[None], np.dstack([face * outline, outline]), pose[None]))
    take = takes[0]
    for name in ("frames", "masks", "points", "poses"):
        setattr(take, name, np.concatenate([getattr(each, name) for each in takes]))
    return take, gaps


def portrait():
    """Another skin, and a dark mark on one cheek."""
    face = drawn_face().clip(0, 1) * np.float32((0.7, 0.6, 0.5))
    return Asset.from_picture(cv2.circle(face, (100, 148), 6, (0.15, 0.1, 0.1), -1))


def check_face_swap(take, gaps, subject):
    frames, _ = as_arrays(replacement("face", subject, [portrait()], FEATURES))
    centring = np.array([[1, 0, 128], [0, 1, 128], [0, 0, 1]])
    new, old = (
        np.array([seen(frame, centring @ np.linalg.inv(pose), (256, 256)) for frame, pose in zip(each, take.poses)])
        for each in (frames, take.frames)
    )
    opening = (new[:, 165:200, 100:156].max(-1) < 0.15).sum((1, 2))
    assert np.corrcoef(opening, gaps)[0, 1] > 0.99
    assert (new[:, 148, 100, 0] < 0.5 * old[:, 148, 100, 0]).all()
    assert np.abs(new - old)[:, 140:160, 148:165].mean() < 0.04
    assert np.abs(new - old)[:, 108:116, 90:102].max() < 0.02
    assert np.array_equal(new[:, :45], old[:, :45])


def test_a_swapped_face_keeps_the_clips_mouth_eyes_hair_and_skin_tone(talking):
    check_face_swap(*talking, talking[0].subject())


def test_landmarks_alone_are_enough_for_a_face_swap(talking):
    take, gaps = talking
    angles = np.linspace(0, 2 * np.pi, 68)
    points = np.column_stack([128 + 68 * np.cos(angles * 2), 134 + 90 * np.sin(angles * 2)])
    points[36:42], points[42:48], points[[62, 66]] = LANDMARKS
    tracks = Tracks.from_arrays(project(take.poses, points - 128))
    check_face_swap(take, gaps, find_subject(ArrayClip(take.frames), points=tracks, outline_points=True))


def test_the_eyes_and_mouth_of_a_real_portrait_are_found():
    found = find_landmarks(read_picture(shared("data/photos/face.jpg"))[..., :3], FEATURES, "it")
    assert np.abs(found - MODEL_LABELLED).max() < 8


def test_a_picture_with_no_face_is_refused():
    with pytest.raises(InputError, match="No face was found in the reference"):
        find_landmarks(texture(200, 200), FEATURES, "the reference")
