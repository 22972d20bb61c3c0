"""Frames that a file numbers keep their numbers."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from support.data import shared

from videoanydoor_core.cli import main
from videoanydoor_core.errors import InputError
from videoanydoor_core.motion.placement import place
from videoanydoor_core.tracks.load import load_motion, read_text
from videoanydoor_core.tracks.model import Tracks
from videoanydoor_core.tracks.save import to_text

SIZE = (426, 240)
TEXTS = {
    "csv": ("frame,x,y\n", "{},{},120\n", ""),
    "after effects": (
        "Adobe After Effects 8.0 Keyframe Data\nTransform\tPosition\n\tFrame\tX\tY\n",
        "\t{}\t{}\t120\n",
        "End of Keyframe Data",
    ),
    "shake": ("TrackName a\nFrame X Y\n", "{} {} 120\n", ""),
    "nuke": ("Tracker3 {\n track1 {{curve ", "x{} {} ", "} 120}\n}"),
}


def written(folder, kind, first, count=12):
    start, row, end = TEXTS[kind]
    (folder / "track.txt").write_text(start + "".join(row.format(first + n, 50 + 10 * n) for n in range(count)) + end)
    return folder / "track.txt"


def xs(path, frame_count=24):
    [item] = place(load_motion(path, SIZE, frame_count), [1], SIZE, frame_count)
    return item.corners.mean(1)[:, 0]


@pytest.mark.parametrize("first", [0, 1, 1001])
@pytest.mark.parametrize("kind", TEXTS)
def test_a_short_track_keeps_its_frames_even_through_an_npz(tmp_path, kind, first):
    path, expected = written(tmp_path, kind, first), np.minimum(50 + 10 * np.arange(24), 160)
    assert_allclose(xs(path), expected, atol=1e-3)
    assert_allclose(xs(path, 5), expected[:5], atol=1e-3)
    for more in ([], ["--frames", "24"]):
        assert main(["convert", str(path), "--size", "426x240", "-o", str(tmp_path / "out.npz"), *more]) == 0
        assert_allclose(xs(tmp_path / "out.npz"), expected, atol=1e-3)


@pytest.mark.parametrize(("first", "frame_count", "frame"), [(5, 24, 5), (1006, 24, 5), (1200, 1300, 1200)])
@pytest.mark.parametrize("kind", ["csv", "after effects"])
def test_a_track_that_starts_late_stays_late(tmp_path, kind, first, frame_count, frame):
    assert_allclose(xs(written(tmp_path, kind, first), frame_count)[frame : frame + 3], [50, 60, 70], atol=1e-3)


@pytest.mark.parametrize("kind", TEXTS)
def test_keys_past_the_clips_end_are_refused(tmp_path, kind):
    with pytest.raises(InputError, match="start on frame 300, after the clip's 24 frames"):
        xs(written(tmp_path, kind, 300))


def test_a_sequences_own_numbers_place_the_keys(tmp_path):
    motion = load_motion(written(tmp_path, "csv", 1011), SIZE, 24, first_number=1009)
    assert motion.objects[0].box[0].frame == 2


def test_bare_samples_are_stretched_and_numbered_ones_on_request(tmp_path, capsys):
    (tmp_path / "bare.csv").write_text("x,y\n50,120\n280,120\n")
    assert_allclose(xs(tmp_path / "bare.csv"), 50 + 10 * np.arange(24), atol=1e-3)
    options = "--frames", "23", "--timing", "stretch", "-o", str(tmp_path / "out.npz")
    assert main(["convert", str(written(tmp_path, "csv", 1)), *options]) == 0
    assert_allclose(np.load(tmp_path / "out.npz")["tracks"][:, 0, 0], 50 + 5 * np.arange(23))
    assert "12 samples are stretched over 23 frames" in capsys.readouterr().out


@pytest.mark.parametrize("format_name", ["csv", "after-effects"])
def test_our_own_file_of_a_point_first_seen_on_frame_1_does_not_shift(format_name):
    tracks = Tracks(np.arange(10.0).reshape(5, 1, 2) * 9, np.arange(5)[:, None] > 0)
    assert_allclose(read_text(to_text(tracks, format_name)).content.positions[1:], tracks.positions[1:])


def test_users_files():
    assert xs(shared("data/faults/after_effects_12_of_24.txt"))[11] == pytest.approx(160.5)
    assert_allclose(xs(shared("data/faults/numbered_from_1.csv")), 50 + 10 * np.arange(24), atol=1e-3)
