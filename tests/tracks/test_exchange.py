"""What survives on the way in and out under default settings."""

import subprocess
import sys

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from support.host import core, pack, run

from videoanydoor_core.errors import InputError
from videoanydoor_core.motion.placement import place
from videoanydoor_core.tracks.load import read_data, read_text
from videoanydoor_core.tracks.model import Tracks
from videoanydoor_core.tracks.options import ReadOptions
from videoanydoor_core.tracks.to_motion import motion_from_tracks

SIZE, CLIP = (160, 120), torch.zeros(5, 120, 160, 3)
QUAD = np.array([[20, 30], [110, 20], [120, 90], [25, 70]], float)
TURNING = {
    "box": [
        {"frame": 0, "x": 20, "y": 20, "width": 30, "height": 30},
        {"frame": 4, "x": 70, "y": 30, "width": 60, "height": 60, "angle": 40},
    ]
}
PINNED = {"corners": [{"frame": 0, "points": QUAD.tolist()}, {"frame": 4, "points": (QUAD * 1.2).tolist()}]}


def motion_of(*objects):
    document = {"version": 1, "canvas": {"width": 160, "height": 120}, "objects": objects}
    return core("motion.document").validate_motion(document)


def corners_of(motion):
    return np.array([item.corners for item in place(motion, [1], SIZE, 5)])


def exported(motion, format_name, **more):
    text = run("ExportTracks", motion=motion, video=CLIP, format=format_name, filename_prefix="", **more)[2]
    return run("ImportTracks", video=CLIP, text=text, object_size=30)


@pytest.mark.parametrize("objects", [[TURNING], [PINNED], [TURNING, TURNING]], ids=["turning", "pinned", "two"])
@pytest.mark.parametrize("format_name", ["after-effects", "nuke", "csv", "motion"])
def test_export_keeps_rotation_scale_and_corner_pins(format_name, objects):
    motion = motion_of(*objects)
    assert_allclose(corners_of(exported(motion, format_name)[0]), corners_of(motion), atol=0.01)


@pytest.mark.parametrize("item", [TURNING, PINNED], ids=["turning", "pinned"])
def test_a_format_of_points_gets_the_corners(item):
    motion = motion_of(item)
    assert_allclose(exported(motion, "kjnodes")[1]["track_path"], corners_of(motion)[0], atol=0.01)
    assert exported(motion, "kjnodes", points="pins")[1]["track_path"].shape == (5, 1, 2)


def test_export_with_a_reference_reads_no_frame(monkeypatch):
    reference = run("PrepareReference", image=torch.ones(1, 20, 40, 3), without_mask="keep the whole picture")[0]
    monkeypatch.delattr(core("media.clips").ArrayClip, "frames")
    _, boxes, _ = run("ExportTracks", motion=motion_of(TURNING), video=CLIP, reference=reference, filename_prefix="")
    assert boxes[0] == [{"x": 20, "y": 27, "width": 30, "height": 16}]


@pytest.mark.parametrize("start", range(4))
def test_anticlockwise_corners_show_the_picture_upright_and_unmirrored(start):
    def pinned(quad):
        tracks = Tracks(np.repeat(quad[None], 5, 0), np.ones((5, 4), bool), SIZE, is_corner_pin=True)
        return corners_of(motion_from_tracks(tracks))[0, 2]

    turned = np.roll(QUAD, start, 0)
    assert_allclose(pinned(turned[::-1]), QUAD, atol=1e-6)
    assert_allclose(pinned(turned), turned, atol=1e-6)


def test_a_stray_point_does_not_drag_the_box():
    points = np.array([[20, 20], [60, 20], [60, 60], [20, 60], [40, 40]]) + np.arange(5)[:, None, None] * [10.0, 0]
    points[:, 0] = points[0, 0]
    corners = corners_of(motion_from_tracks(Tracks(points, np.ones((5, 5), bool), SIZE), bend=False))[0]
    assert_allclose(corners[4], corners[0] + [40, 0], atol=0.05)


def test_faces_keep_their_identity_and_are_hidden_where_lost():
    left, right = ({"landmarks_xy": QUAD / 4 + [x, 0]} for x in (0, 40))
    landmarks = {"frames": [[left, right], [right, left], []], "image_size": (60, 80), "connection_sets": {}}
    tracks = read_data(landmarks, ReadOptions(subject=0)).content
    assert tracks.size == (80, 60) and tracks.visible.all(1).tolist() == [True, True, False]
    assert_allclose(tracks.positions[1], QUAD / 4)
    clip, points_on = pack("nodes.convert").to_clip(CLIP), pack("nodes.tracking")._points_on
    assert_allclose(points_on(1, landmarks, clip), QUAD / 2)
    with pytest.raises(ValueError, match="nobody on frame 2"):
        points_on(2, landmarks, clip)
    with pytest.raises(InputError, match="no face on any frame"):
        read_data(landmarks | {"frames": [[]]})


def test_import_keeps_numbered_frames():
    text = "frame,x,y\n1,20,50\n2,30,50\n3,40,50\n"
    assert run("ImportTracks", video=CLIP, text=text)[1]["track_path"][:, 0, 0].tolist() == [20, 30, 40, 40, 40]
    assert "numbered from 1" in read_text(text).content.summary()


def test_formats_load_without_the_tracker_or_the_renderer():
    code = "import sys; from videoanydoor_core.tracks import from_motion, load, save; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not [name for name in ("tracking", "render", "applications") if f"videoanydoor_core.{name}" in loaded]
