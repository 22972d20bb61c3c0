import cv2
import numpy as np
import pytest
from support.data import shared
from tracking.scenes import Scene, post, texture, travel

from videoanydoor_core.errors import InputError
from videoanydoor_core.geometry import UNIT_SQUARE, project
from videoanydoor_core.media.clips import ArrayClip, FileClip
from videoanydoor_core.motion.placement import place
from videoanydoor_core.tracking.camera import track_camera
from videoanydoor_core.tracking.planar import corner_motion, track_plane

FRAMES = 24
POSTER = np.dstack([texture((130, 90), 3, contrast=0.12), np.ones((90, 130), np.float32)])


def poster_clip(covers=(), poster=POSTER, end=(390, 110), outline=UNIT_SQUARE * (120, 80) + 5):
    path = travel(poster, (85, 90), end, FRAMES, turn=25, zoom=1.2, tilt=0.3)
    return Scene(texture((480, 200), 4), poster, path, covers, fade=0.4).clip, project(path, outline)


def errors(found, truth):
    return np.linalg.norm(found - truth, axis=-1).max(1)


@pytest.mark.parametrize("key_frame", [0, FRAMES - 2])
def test_corners_hold_behind_a_post(key_frame):
    clip, truth = poster_clip([post(230, 45, 200, FRAMES)])
    corners = track_plane(clip, truth[key_frame], key_frame)
    assert errors(corners, truth).max() < 1
    assert place(corner_motion(corners, clip), [1.5], clip.size, FRAMES)[0].corners == pytest.approx(corners, abs=0.01)


def test_the_surface_is_found_again_after_it_was_wholly_hidden():
    clip, truth = poster_clip([post(235, 160, 200, FRAMES)])
    assert errors(track_plane(clip, truth[0]), truth)[-3:].max() < 1


def test_corners_follow_the_surface_out_of_the_frame():
    clip, truth = poster_clip(end=(465, 110))
    assert truth[-1, :, 0].max() > 510
    assert errors(track_plane(clip, truth[0]), truth).max() < 1


def test_a_plain_patch_is_held_by_its_surroundings():
    poster = POSTER.copy()
    poster[22:68, 32:98, :3] = 0.6
    clip, truth = poster_clip(poster=poster, outline=UNIT_SQUARE * (50, 30) + (40, 30))
    assert errors(track_plane(clip, truth[0]), truth).max() < 1


@pytest.mark.parametrize(
    ("corners", "frame", "message"),
    [
        (UNIT_SQUARE * 30 + 10, 0, "too little detail"),
        (UNIT_SQUARE[[0, 2, 1, 3]] * 30, 0, "cross"),
        (UNIT_SQUARE * 30 + 100, 0, "outside the 64x64"),
        (UNIT_SQUARE[:3], 0, "four corners"),
        (UNIT_SQUARE * 30, 2, "frames 0 to 1"),
    ],
)
def test_bad_corners_are_named(corners, frame, message):
    with pytest.raises(InputError, match=message):
        track_plane(ArrayClip(np.full((2, 64, 64, 3), 90, np.uint8)), corners, frame)


@pytest.mark.parametrize(
    ("name", "corners", "limit"),
    [
        ("box", [(335, 30), (553, 80), (505, 175), (247, 102)], 4),
        ("car_shadow", [(392, 182), (555, 170), (540, 238), (390, 238)], 8),  # curved, and far smaller at the end
    ],
)
def test_a_real_surface_tracked_back_from_the_last_frame_ends_where_it_began(name, corners, limit):
    clip = FileClip(shared(f"data/clips/{name}.mp4"))
    forward = track_plane(clip, np.array(corners))
    assert errors(track_plane(clip, forward[-1], clip.frame_count - 1), forward)[0] < limit


def test_the_camera_does_not_slip_on_a_pan_and_zoom():
    plate = texture((640, 400), 6, contrast=0.12)
    path = travel(plate, (160, 100), (70, 80), 48, zoom=1.3)
    frames = [cv2.warpPerspective(plate, pose, (320, 200)) for pose in path]
    points = UNIT_SQUARE * (100, 80) + (150, 70)
    truth = project(path @ np.linalg.inv(path[0]), points - 0.5) + 0.5
    assert errors(project(track_camera(ArrayClip(np.array(frames))).to_frame, points), truth).max() < 1
