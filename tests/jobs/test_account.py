"""A job that would change nothing is refused, and every other says what it did."""

import errno
import io
import json
import re
import tempfile

import numpy as np
import pytest
import torch
from applications.footage import Take, backgrounds, cameras, oval, slide
from support.host import core, pack
from support.scenes import box, card, document, footage, write_video

from videoanydoor_core.account import frames_in_words


@pytest.fixture
def video(studio):
    return write_video(studio.folder / "clip.mp4", footage(4))


def motion_file(studio, *objects):
    (studio.folder / "motion.json").write_text(json.dumps(document(*objects)))
    return "--motion", studio.folder / "motion.json"


@pytest.mark.parametrize(
    ("item", "cause"),
    [
        ({"box": [box(0, -300, 30)]}, "outside the 160x120 frame"),
        ({"box": [box(0, 1e5, 30)]}, "outside the 160x120 frame"),
        ({"box": [box(0, 100, 30)], "range": [10, 20]}, "none of the clip's frames, 0 to 3"),
        ({"box": [box(0, 20, 30)]}, "kept in front hides it"),
    ],
)
def test_a_job_in_which_nothing_shows_is_refused(studio, video, item, cause):
    wall = np.zeros((120, 160), np.float32)
    wall[10:110, 10:70] = 1
    assert (
        studio.status(video, "--draft", *motion_file(studio, item), "--behind", studio.picture("wall.png", wall)) == 2
    )
    assert cause in studio.said and len(studio.said.splitlines()) == 1 and not (studio.folder / "out").exists()


def test_one_object_of_several_that_never_shows_is_named(studio, video):
    studio.draft(video, *motion_file(studio, {"box": [box(0, 20, 30)]}, {"name": "hen", "box": [box(0, 500, 30)]}))
    assert "Object 0 ('object') is drawn on 4 of 4 frames" in studio.said
    assert "Object 1 ('hen') never shows: it is outside" in studio.said


def test_a_swap_tells_of_its_mirroring_its_absence_and_its_invented_fill(studio):
    take = Take(backgrounds(cameras(4)), oval(), slide(4, (120, 80), (120, 80)))
    take.masks[2] = 0
    video, masks = write_video(studio.folder / "clip.mp4", take.frames), studio.pictures("masks", take.masks)
    studio.draft(video, "--replace", masks, "--mirror", "yes")
    assert "mirrored" in studio.said and "absent on frame 2." in studio.said
    studio.draft(video, "--replace", studio.pictures("always", take.masks[[0, 1, 1, 3]]), "--mirror", "no")
    assert "mirrored" not in studio.said and re.search(r"No frame shows [7-9]\d% of the background", studio.said)


def test_every_behind_counts(studio, video):
    posts = np.zeros((2, 120, 160), np.float32)
    posts[0, :, 65:70] = posts[1, :, 85:90] = 1
    first, second = (studio.picture(f"{number}.png", post) for number, post in enumerate(posts))
    masks = studio.draft(video, "--box", "0:60,40,40,40", "--behind", first, "--behind", second)[1]
    assert masks[0, 60, [63, 67, 77, 87]].round(1).tolist() == [1, 0, 1, 0]


def test_a_node_shows_the_account():
    motion = core("motion.document").validate_motion(document({"box": [box(0, 20, 30)], "range": [1, 2]}))
    reference = (core("scene.asset").Asset.from_picture(card()),)
    output = pack("nodes.warp").WarpReference.execute(torch.from_numpy(footage(4)), reference, motion)
    assert output.ui["text"] == ["The object is drawn on 2 of 4 frames, and absent on frames 0, 3."]


def test_a_long_list_of_frames_is_cut_short():
    assert frames_in_words([3, *range(40, 53)]) == "frames 3, 40-52"
    assert frames_in_words(range(0, 40, 2)) == "frames 0, 2, 4, 6, 8, 10 and 14 more"


def test_a_clip_too_long_to_track_is_told_the_real_limit(studio):
    video = write_video(studio.folder / "long.mp4", np.zeros((12_501, 16, 16, 3), np.float32))
    assert studio.status(video, "--draft", "--replace", studio.picture("mask.png", np.pad(np.ones((6, 6)), 5))) == 2
    assert "12,501 frames, and tracking takes 12,500" in studio.said


def test_a_full_temp_folder_is_not_blamed_on_the_output(studio, monkeypatch):
    take = Take(backgrounds(cameras(2)), oval(), slide(2, (120, 80), (130, 80)))
    video, masks = write_video(studio.folder / "clip.mp4", take.frames), studio.pictures("masks", take.masks)

    class Full(io.BytesIO):
        def write(self, _):
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(tempfile, "TemporaryFile", lambda **_: Full())
    assert studio.status(video, "--draft", "--replace", masks) == 2
    assert "temp folder" in studio.said and str(studio.folder / "out") not in studio.said
