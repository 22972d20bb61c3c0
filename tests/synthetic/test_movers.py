import json

import numpy as np
import pytest
from PIL import Image

from videoanydoor_core.cli import main

PLATE = np.random.default_rng(0).uniform(0.5, 0.6, (120, 200, 3))


def lift(folder, frames):
    """`frames` lists the top left corners of the movers on each. They are 26 pixels square, and cast a shadow."""
    for name in ("road", "masks"):
        (folder / name).mkdir()
    for number, corners in enumerate(frames):
        pixels, mask = PLATE.copy(), np.zeros((120, 200), np.uint8)
        for x, y in corners:
            pixels[y + 20 : y + 26, x - 14 : x] *= 0.5
            pixels[y : y + 26, x : x + 26], mask[y : y + 26, x : x + 26] = (0.8, 0.1, 0.1), 255
        exposed = pixels * (1 + 0.08 * (number % 3 - 1))
        Image.fromarray(np.rint(exposed * 255).astype(np.uint8)).save(folder / f"road/{number:02}.png")
        Image.fromarray(mask).save(folder / f"masks/{number:02}.png")
    return main(["eval", "lift", str(folder / "road"), "--masks", str(folder / "masks"), "-o", str(folder / "out")])


def picture(path):
    return np.array(Image.open(path)) / 255


def test_each_mover_goes_back_alone_on_a_plate_without_shadows(tmp_path):
    assert lift(tmp_path, [[(x, 12), (x, 80)] for x in range(30, 160, 16)]) == 0
    for split, top in ("tune", 12), ("held", 80):
        folders = sorted((tmp_path / "out" / split).glob("road_*"))
        assert len(folders) == 9
        for folder in folders:
            frame = json.loads((folder / "scene.json").read_text())["frame"]
            (key,) = json.loads((folder / "motion.json").read_text())["objects"][0]["box"]
            left = 30 + 16 * frame
            assert (key["x"], key["y"], key["width"], key["height"]) == (left, top, 26, 26)
            plate, truth = picture(folder / "plate/00000.png"), picture(folder / "truth/00000.png")
            assert np.abs(plate - PLATE * (1 + 0.08 * (frame % 3 - 1))).max() < 0.015
            shadow = np.s_[top + 20 : top + 26, left - 14 : left]
            assert (truth[shadow] / plate[shadow]).mean() == pytest.approx(0.5, abs=0.02)
            assert (np.abs(truth - plate).max(2) > 0.02).sum() == 26 * 26 + 6 * 14


@pytest.mark.parametrize("rows", [(30, 59), (0,)], ids=["crowded", "cropped"])
def test_movers_that_are_not_clear_are_refused(tmp_path, capsys, rows):
    assert lift(tmp_path, [[(x, y) for y in rows] for x in range(30, 160, 16)]) == 2
    assert "clear of other movers" in capsys.readouterr().err and not (tmp_path / "out").exists()
