import subprocess
import sys

import cv2
import numpy as np
import pytest
from applications.footage import Take, backgrounds, cameras, magenta_in, oval, slide
from support.scenes import card, centroid, read_frames, read_video, write_video

from videoanydoor_core.cli import main
from videoanydoor_core.geometry import project
from videoanydoor_core.media.writers import write_png

VIEWS = cameras(6, pan=(2, 1))
TAKE = Take(backgrounds(VIEWS), oval(), slide(6, (80, 80), (130, 80)))


@pytest.fixture
def insert(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_video(tmp_path / "clip.mp4", TAKE.frames)
    cv2.imwrite("new.png", np.uint8(card(20, 30) * 255))
    post = np.zeros_like(TAKE.masks)
    post[:, :, 100:110] = 1
    depth = post * 0.5 + np.linspace(0.1, 0.3, 160, dtype=np.float32)[:, None]
    for name, masks in {
        "masks": TAKE.masks,
        "post": post,
        "depth": depth,
        "empty": post * 0,
        "inverted": 1 - TAKE.masks,
    }.items():
        (tmp_path / name).mkdir()
        for index, mask in enumerate(masks):
            write_png(tmp_path / name, index, mask)
    return lambda options: main(f"insert clip.mp4 new.png -o out --mask-out edit {options}".split())


@pytest.mark.parametrize(
    "options",
    [
        "--replace masks --behind post",
        "--replace masks --draft --depth depth --behind-depth 0.5",
        "--replace masks --draft --as garment --behind post",
        pytest.param("--replace masks/00000.png --draft --behind post", marks=pytest.mark.slow),
    ],
)
def test_a_replacement_changes_only_its_edit_mask(insert, tmp_path, options):
    assert insert(options) == 0
    source, result, edited = read_video("clip.mp4"), read_frames(tmp_path / "out"), read_frames(tmp_path / "edit")
    assert np.array_equal(result[edited == 0], source[edited == 0])
    assert not edited[:, :, 100:110].any()
    assert not np.delete(magenta_in(result / 255), np.s_[100:110], 2).any()


def test_a_logo_stays_on_its_surface(insert, tmp_path):
    assert insert("--draft --surface-corners 170,20,220,20,220,60,170,60") == 0
    truth = project(VIEWS @ np.linalg.inv(VIEWS[0]), np.array([[195, 40]]))[:, 0]
    assert np.abs([centroid(each) for each in read_frames(tmp_path / "edit")] - truth).max() < 0.3


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--replace empty", "empty on every frame"),
        ("--replace inverted --mask-polarity white", "must be white on the old object"),
        ("--replace missing.png", "missing.png"),
        ("--replace new.png", "20x30 but the clip is 240x160"),
        ("--replace masks --size 0", "size is 0"),
        ("--replace masks --ride-on masks", "--ride-on goes with"),
        ("--box 0:1,1,9,9 --as face", "--as goes with --replace"),
        ("--box 0:1,1,9,9 --depth depth", "go together"),
        ("--surface-corners 1,2,3", "--surface-corners must be"),
    ],
)
def test_bad_input_is_named_and_leaves_no_output(insert, tmp_path, capsys, options, cause):
    assert insert(f"--draft {options}") == 2
    assert cause in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_help_imports_no_heavy_library():
    script = "import sys, videoanydoor_core.cli; sys.exit(bool({'numpy', 'torch'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
