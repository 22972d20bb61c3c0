import pickle

import numpy as np
import pytest
from PIL import Image

from videoanydoor_core.errors import InputError
from videoanydoor_core.media.clips import ArrayClip
from videoanydoor_core.media.masks import Masks, read_mask, read_masks
from videoanydoor_core.tracking.boxes import steady_boxes

CLIP = ArrayClip(np.zeros((3, 20, 30, 3), np.uint8))


def block(left=4, top=5, width=6, height=7, size=(30, 20)):
    mask = np.zeros(size[::-1], np.uint8)
    mask[top : top + height, left : left + width] = 1
    return mask


def test_soft_empty_and_full_masks_come_back():
    given = np.array([block() * 0.4, block() * 0, block() * 0 + 1], np.float32)
    masks = Masks.from_array(given, CLIP)
    assert np.array(list(masks)) == pytest.approx(given, abs=1 / 510)
    assert masks[0].dtype == np.float32
    assert masks.area(0) == (4, 5, 10, 12) and masks.area(1).is_empty


def test_one_mask_serves_every_frame():
    masks = Masks.from_array(block()[None].astype(np.float32), CLIP)
    assert len(masks) == 3 and (masks[2] == block()).all()


def test_a_large_mask_takes_little_room():
    assert len(pickle.dumps(Masks((3840, 2160), [block(900, 500, 1200, 900, (3840, 2160)) > 0]))) < 20_000


@pytest.mark.parametrize(("shape", "message"), [((2, 20, 30), "2 masks.*3 frames"), ((3, 64, 48), "48x64.*30x20")])
def test_a_misfit_names_both_sides(shape, message):
    with pytest.raises(InputError, match=message):
        Masks.from_array(np.zeros(shape, np.float32), CLIP)


def test_a_folder_is_read_in_natural_order(tmp_path):
    for number in (10, 9, 1):
        Image.fromarray(block(left=number) * 255).save(tmp_path / f"mask{number}.png")
    (tmp_path / "notes.txt").write_text("not a mask")
    masks = read_masks(tmp_path, CLIP)
    assert [masks.area(frame).left for frame in range(3)] == [1, 9, 10]


def with_palette(mask):
    picture = Image.fromarray(mask)
    picture.putpalette([0, 0, 0, 128, 0, 0])
    return picture


@pytest.mark.parametrize(
    "stored",
    [
        Image.fromarray(block() * 255),
        Image.fromarray(block()),
        Image.fromarray(block() > 0),
        with_palette(block()),
        Image.fromarray(np.dstack([255 - block() * 255] * 3 + [block() * 255])),
    ],
    ids=["grey", "labels", "one bit", "palette", "alpha"],
)
def test_each_kind_of_png_is_one_on_the_object(tmp_path, stored):
    stored.save(tmp_path / "mask.png")
    assert (read_mask(tmp_path / "mask.png") == block()).all()


def test_boxes_lose_jitter_but_keep_speed_and_gaps():
    lefts = 20 + 4 * np.arange(40)
    jitter = np.random.default_rng(0).integers(-3, 4, 40)
    masks = [block(left, 10, 100, 80, (300, 100)) > 0 for left in lefts + jitter]
    for frame in (0, 1, 20):
        masks[frame][:] = False
    boxes = steady_boxes(Masks((300, 100), masks))
    assert np.flatnonzero(np.isnan(boxes[:, 0])).tolist() == [0, 1, 20]
    assert np.nanmean(np.abs(np.diff(boxes[:, 0], 2))) < np.abs(np.diff(jitter, 2)).mean() / 4
    assert np.nanmean(np.abs(boxes[:, 0] - lefts)) < 1.5
    assert boxes[5, 1:] == pytest.approx([10, 100, 80])
