import numpy as np
import pytest
import torch
from applications.footage import Take, backgrounds, cameras, magenta_in, oval, slide
from support.host import core, run
from support.scenes import card, centroid

from videoanydoor_core.applications.landmarks import LANDMARKS, drawn_face
from videoanydoor_core.geometry import project

TAKE = Take(backgrounds(cameras(6)), oval(), slide(6, (70, 80), (150, 80)))
VIDEO = torch.from_numpy(TAKE.frames)
PICKED = {
    "video": VIDEO,
    "mask": torch.from_numpy(TAKE.masks),
    "points": {"track_path": torch.from_numpy(TAKE.points)},
}


def prepared(picture):
    return (core("scene.asset").Asset.from_picture(picture),)


def still(x, y):
    return core("motion.document").motion_from_boxes([(0, x, y, 20, 20)], (240, 160))


def warped(reference, motion, staging=None, video=VIDEO):
    return [
        each.numpy()
        for each in run("WarpReference", video=video, reference=reference, motion=motion, staging=staging)[:2]
    ]


@pytest.mark.parametrize("node", ["SwapObject", "TryOn"])
def test_a_replacement_chains_with_occlusion_belonging_and_another_object(node):
    blue, red, post = prepared(card(colour=(0, 0, 1))), prepared(card()), torch.zeros(1, 160, 240)
    post[..., 100:110] = 1
    staging = run("KeepInFront", video=VIDEO, mask=post)
    motion, staging = run(node, reference=blue, staging=staging, **PICKED)
    staging = run("Belonging", staging=staging, light=0.0)
    motion, references = run(
        "CombineMotions", back_motion=still(10, 10), back_reference=red, front_motion=motion, front_reference=blue
    )
    frames, _ = warped(references, motion, staging)
    assert np.array_equal(frames[:, :, 100:110], TAKE.frames[:, :, 100:110])
    assert not np.delete(magenta_in(frames), np.s_[100:110], 2).any()
    assert frames[-1, [20, 80], [20, 150]] == pytest.approx(np.array([[1, 0, 0], [0, 0, 1]]), abs=0.05)


def test_ride_on_carries_a_placement():
    reference = prepared(card())
    covered = warped(reference, run("RideOn", reference=reference, motion=still(60, 40), **PICKED))[1]
    assert centroid(covered[-1] > 0.99) == pytest.approx([150, 50], abs=0.1)


def test_face_swap_takes_the_hosts_landmarks_with_a_frame_missing():
    face = drawn_face().clip(0, 1)
    take = Take(
        backgrounds(cameras(4), (300, 280)),
        np.dstack([face, np.ones_like(face[..., 0])]),
        slide(4, (140, 140), (155, 140)),
    )
    mesh = np.array([128, 134]) + np.array([68, 90]) * np.column_stack([np.cos(np.arange(478)), np.sin(np.arange(478))])
    mesh[[33, 133, 159, 145]], mesh[[362, 263, 386, 374]], mesh[[13, 14]] = LANDMARKS
    found = [[{"landmarks_xy": points / 2}] for points in project(take.poses, mesh - 128)]
    points = {"frames": [*found[:3], []], "image_size": (140, 150)}
    video = torch.from_numpy(take.frames)
    motion, staging, reference = run("FaceSwap", video=video, reference=prepared(face), points=points, box=None)
    edited = warped(reference, motion, staging, video)[1]
    assert edited[2, 160, 150] > 0.99  # the nose
    assert edited[2, 194, 150] == 0  # the mouth
    assert not edited[3].any()


def test_keep_in_front_needs_a_mask_or_a_depth_map():
    with pytest.raises(ValueError, match="Connect `mask` or `depth`"):
        run("KeepInFront", video=VIDEO)


def test_points_must_cover_the_clip():
    with pytest.raises(ValueError, match="covers 2 frames but the clip has 6"):
        run("TryOn", reference=prepared(card()), **PICKED | {"points": {"track_path": torch.ones(2, 3, 2)}})
