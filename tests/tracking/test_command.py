import subprocess
import sys

import numpy as np
import pytest
from PIL import Image
from tracking.scenes import small_scene

from videoanydoor_core.cli import main
from videoanydoor_core.media.masks import read_masks
from videoanydoor_core.media.writers import write_clip
from videoanydoor_core.motion.document import parse_motion

SCENE = small_scene(6)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    write_clip(SCENE.clip, ((frame, None) for frame in SCENE.clip.frames()), tmp_path / "clip.mp4")
    Image.fromarray(SCENE.masks[0] > 0).save(tmp_path / "first.png")
    Image.new("L", (64, 64), 255).save(tmp_path / "small.png")
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_a_first_mask_gives_tracks_and_masks(folder):
    assert main(["track", "clip.mp4", "--mask", "first.png", "-o", "out.npz", "--mask-out", "masks"]) == 0
    saved = np.load("out.npz")
    assert saved["tracks"].shape == (6, 8, 2) and saved["visible"].all()
    assert saved["tracks"] == pytest.approx(SCENE.truth(saved["tracks"][0]).positions, abs=1)
    last = read_masks(folder / "masks", SCENE.clip)[5]
    assert np.abs(last - SCENE.masks[5]).sum() < 0.08 * SCENE.masks[5].sum()


def test_corners_give_a_motion_document(folder):
    assert main(["track", "clip.mp4", "--corners", "35,60,105,60,105,110,35,110", "-o", "out.json"]) == 0
    keys = parse_motion((folder / "out.json").read_text()).objects[0].corners
    assert keys[-1].frame == 5 and keys[-1].points[0] == pytest.approx((215, 75), abs=0.5)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("-o out.npz", "Say what to follow"),
        ("--mask first.png -o out.txt", "use .npz"),
        ("--mask small.png -o out.npz --mask-out masks", "64x64 but the clip is 320x192"),
        ("--mask missing.png -o out.npz", "missing.png"),
        ("--click 5 -o out.npz", "--click must be X,Y"),
        ("--box 1,2,nan,4 -o out.npz", "--box must be X,Y,W,H"),
        ("--mask first.png --correct 9:first.png -o out.npz", "no frame 9"),
        ("--corners 0,0,9,0,9,9,0,9 --mask first.png -o out.json", "does not go with --corners"),
    ],
)
def test_bad_input_leaves_one_message_and_no_output(folder, capsys, arguments, message):
    before = set(folder.iterdir())
    assert main(["track", "clip.mp4", *arguments.split()]) == 2
    assert message in capsys.readouterr().err
    assert set(folder.iterdir()) == before


def test_help_imports_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "videoanydoor_core.cli", "track", "--help"]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "numpy" not in imports and "torch" not in imports
