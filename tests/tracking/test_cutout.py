import cv2
import numpy as np
import pytest
from support.data import shared
from tracking.scenes import small_scene

from videoanydoor_core.imaging.levels import to_float
from videoanydoor_core.media.pictures import read_picture
from videoanydoor_core.tracking.cutout import cut_out
from videoanydoor_core.tracking.matting import soft_cut_out

RED, GREEN = np.float32([0.8, 0.1, 0.1]), np.float32([0.1, 0.9, 0.1])


@pytest.mark.parametrize("outline_error", [-2, 0, 2])
def test_a_soft_edge_is_recovered_without_the_background_colour(outline_error):
    radius = np.hypot(*np.mgrid[-50:50, -50:50]).astype(np.float32)
    alpha = ((30 - radius) / 3 + 0.5).clip(0, 1)
    rgba = soft_cut_out(GREEN + alpha[..., None] * (RED - GREEN), radius < 30 + outline_error, trimap_width=5)
    assert np.abs(rgba[..., 3] - alpha)[np.abs(radius - 30) < 3].mean() < 0.06
    assert np.abs((rgba[..., :3] - RED) * rgba[..., 3:]).max() < 0.06
    assert (rgba[radius < 22, 3] == 1).all() and (rgba[radius > 38, 3] == 0).all()


def test_white_on_white_keeps_its_outline():
    outline = cv2.circle(np.zeros((80, 80), np.uint8), (40, 40), 25, 1, -1) > 0
    alpha = soft_cut_out(np.ones((80, 80, 3), np.float32), outline, trimap_width=3)[..., 3]
    assert ((alpha > 0.5) != outline).sum() < 0.1 * outline.sum()


def test_a_flat_colour_is_kept_whole():
    assert (cut_out(np.full((8, 12, 3), RED))[..., 3] == 1).all()


def test_a_box_cuts_out_what_it_holds():
    scene = small_scene(1)
    alpha = cut_out(to_float(scene.clip.pixels[0]), box=(12, 42, 116, 86))[..., 3]
    assert np.abs(alpha - scene.masks[0]).sum() < 0.05 * scene.masks[0].sum()


@pytest.mark.slow
@pytest.mark.parametrize("name", ["wolf_plush", "backpack", "balloon"])
def test_the_subject_is_found_on_a_cluttered_photo(name):
    cut = read_picture(shared(f"data/objects/{name}.png"))
    cut = cv2.resize(cut, None, fx=(scale := 400 / max(cut.shape)), fy=scale, interpolation=cv2.INTER_AREA)
    cut = np.pad(cut, ((120, 520 - cut.shape[0]), (200, 440 - cut.shape[1]), (0, 0)))
    rug = cv2.resize(read_picture(shared("data/photos/toy_car.jpg"))[:420, 620:, :3], (640, 640))
    alpha = cut_out(rug + cut[..., 3:] * (cut[..., :3] - rug))[..., 3]
    assert np.abs(alpha - cut[..., 3]).sum() < 0.06 * cut[..., 3].sum()
