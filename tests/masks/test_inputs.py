"""The commands and nodes that take masks, and options that are given twice."""

import json

import numpy as np
import pytest
import torch
from PIL import Image
from support.host import run
from tracking.scenes import small_scene

from videoanydoor_core.cli import _Parser, main
from videoanydoor_core.media.clips import ArrayClip
from videoanydoor_core.media.writers import write_clip

SCENE = small_scene(4)
TRUTH = np.array(list(SCENE.masks)) >= 0.5


def write(pixels, path):
    clip = ArrayClip(pixels)
    write_clip(clip, ((frame, None) for frame in clip.frames()), path)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "frames").mkdir()
    for number, pixels in enumerate(SCENE.clip.pixels):
        Image.fromarray(pixels).save(f"frames/{number}.png")
    write(np.repeat(np.where(TRUTH, 16, 235).astype(np.uint8)[..., None], 3, -1), tmp_path / "inverted.mp4")
    return tmp_path


def test_track_takes_a_folder_of_frames_and_a_black_on_white_mask_video(folder):
    assert main(["track", "frames", "--mask", "inverted.mp4", "-o", "out.npz"]) == 0
    tracks = np.load("out.npz")["tracks"]
    assert tracks == pytest.approx(SCENE.truth(tracks[0]).positions, abs=1)


def test_score_asks_for_a_doubtful_polarity(folder, capsys):
    write(np.where(TRUTH[..., None], 0, SCENE.clip.pixels).astype(np.uint8), folder / "edited")
    command = ["eval", "score", "frames", "edited", "--mask", "inverted.mp4", "-o", "report"]
    assert main(command) == 2 and "--mask-polarity" in capsys.readouterr().err
    assert main([*command, "--mask-polarity", "black"]) == 0
    assert json.loads((folder / "report/results.json").read_text())["scores"]["PSNR outside"] == 100


def test_track_object_reads_video_levels_and_names_load_images_blank():
    video = torch.from_numpy(SCENE.clip.pixels / 255)
    masks = run("TrackObject", video=video, mask=torch.from_numpy(np.where(TRUTH, 235, 16) / 255))[1]
    assert (masks.numpy() == TRUTH).all()
    with pytest.raises(ValueError, match="Convert Image to Mask"):
        run("TrackObject", video=video, mask=torch.zeros(1, 64, 64))


@pytest.mark.parametrize(
    ("command", "option"),
    [
        ("track clip --mask a --mask b -o out.npz", "--mask"),
        ("convert a -o one.npz --output two.npz", "--output"),
        ("convert a -o one.npz --delay 0 --delay 1", "--delay"),
        ("eval score a b --mask c --object d --object e", "--object"),
        ("insert a b -o c --motion d --motion e", "--motion"),
    ],
)
def test_one_value_given_twice_is_refused(command, option, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(command.split())
    assert f"{option}: takes one value, but was given twice" in capsys.readouterr().err


def test_lists_grow_and_the_same_value_may_be_repeated():
    parser = _Parser()
    parser.add_argument("--masks", nargs="+", default=["z"])
    parser.add_argument("--seed", type=int)
    for seed in "12":
        options = parser.parse_args(["--masks", "a", "b", "--seed", seed, "--masks", "c", "--seed", seed])
        assert vars(options) == {"masks": ["a", "b", "c"], "seed": int(seed)}


def test_two_corrections_for_one_frame_are_refused(capsys):
    assert main(["track", "clip.mp4", "--correct", "3:a.png", "--correct", "3:b.png", "-o", "out.npz"]) == 2
    assert "two masks for frame 3" in capsys.readouterr().err
