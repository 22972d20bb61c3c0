import cv2
import numpy as np
import pytest
from media import ffmpeg
from PIL import Image
from support.data import shared

from videoanydoor_core.errors import InputError
from videoanydoor_core.media.clips import ArrayClip, FileClip
from videoanydoor_core.media.masks import Masks, is_blank, object_mask, read_levels, read_mask, read_masks

WIDTH, HEIGHT = 160, 96
CLIP = ArrayClip(np.zeros((4, HEIGHT, WIDTH, 3), np.uint8))
Y, X = np.mgrid[:HEIGHT, :WIDTH]
PHOTO = cv2.resize(np.random.default_rng(0).integers(0, 256, (12, 20, 3), np.uint8), (WIDTH, HEIGHT))


def disc(x=60, y=45, radius=25):
    return np.hypot(X - x, Y - y) < radius


def grey(mask, black=0, white=255):
    return np.where(mask, white, black).astype(np.uint8)


def saved(path, pixels, **options):
    Image.fromarray(pixels).save(path, **options)
    return path


def folder_of(folder, pictures, suffix=".png"):
    folder.mkdir()
    for number, pixels in enumerate(pictures):
        saved(folder / f"{number}{suffix}", pixels)
    return folder


def assert_is(found, truth):
    """Exactly 0 or 1 away from the edge, since any residue would be repainted."""
    edge = cv2.morphologyEx(grey(truth), cv2.MORPH_GRADIENT, np.ones((5, 5))) > 0
    assert (found == truth)[~edge].all()
    assert ((found >= 0.5) != truth).sum() <= 0.03 * truth.sum()


LABELS = grey(disc(), 0, 1) + grey(disc(120, 50, 15), 0, 2)
COLOURS = np.array([[0, 0, 0], [128, 0, 0], [0, 200, 60]], np.uint8)
BOTH = LABELS > 0
FORMS = {
    "video levels.png": grey(BOTH, 16, 235),
    "black on white.png": grey(BOTH, 255, 0),
    "black on white at video levels.jpg": grey(BOTH, 235, 16),
    "grey on black.png": grey(BOTH, 0, 128),
    "grain.png": (grey(BOTH, 16, 235) + np.random.default_rng(0).normal(0, 2, BOTH.shape)).astype(np.uint8),
    "plain.jpg": grey(BOTH),
    "plain.webp": grey(BOTH),
    "plain.bmp": grey(BOTH),
    "labels.png": LABELS,
    "deep labels.png": LABELS.astype(np.uint16),
    "spread labels.png": LABELS * np.uint8(127) + (LABELS == 2),
    "labels that were colours.png": np.array([0, 38, 75], np.uint8)[LABELS],
    "colours.png": COLOURS[LABELS],
    "colours.jpg": COLOURS[LABELS],
    "colours on white.png": np.where(BOTH[..., None], COLOURS[LABELS], np.uint8(255)),
    "cut-out.png": np.dstack([PHOTO, grey(BOTH)]),
    "painted transparent.png": np.dstack([PHOTO, grey(~BOTH)]),
    "painted with a thin brush.png": np.dstack([PHOTO, grey(BOTH, 255, 76)]),
}


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_mask(tmp_path, name):
    masks = read_masks(saved(tmp_path / name, FORMS[name]), CLIP)
    assert masks.is_still and len(masks) == 4
    assert_is(masks[3], BOTH)
    assert (read_mask(tmp_path / name) == masks[0]).all()


@pytest.mark.parametrize("name", [name for name, pixels in FORMS.items() if pixels.ndim == 2 and "deep" not in name])
def test_a_wired_mask_is_read_as_its_file_is(tmp_path, name):
    wired = np.asarray(Image.open(saved(tmp_path / name, FORMS[name])).convert("L")) / np.float32(255)
    assert_is(Masks.from_array(wired[None], CLIP)[2], BOTH)


@pytest.mark.parametrize("seed", range(12))
def test_jpeg_noise_is_removed_at_any_quality(tmp_path, seed):
    random = np.random.default_rng(seed)
    truth = disc(*random.integers(35, 60, 2), random.integers(8, 30))
    levels = [(0, 255), (16, 235), (255, 0)][seed % 3]
    assert_is(
        read_mask(saved(tmp_path / "mask.jpg", grey(truth, *levels), quality=int(random.integers(50, 96)))), truth
    )


@pytest.mark.parametrize("coding", [["-crf", "28"], ["-crf", "23", "-vf", "negate"]])
def test_a_mask_video_is_read(tmp_path, coding):
    truth = [disc(40 + 9 * frame) & (frame != 2) for frame in range(4)]
    folder_of(tmp_path / "masks", map(grey, truth))
    ffmpeg.run("ffmpeg", "-i", tmp_path / "masks/%d.png", *coding, "-pix_fmt", "yuv420p", tmp_path / "mask.mp4")
    masks = read_masks(tmp_path / "mask.mp4", CLIP)
    assert not masks.is_still and masks.area(2).is_empty
    for found, mask in zip(masks, truth, strict=True):
        assert_is(found, mask)


@pytest.mark.parametrize("role", ["object", "holdout"])
@pytest.mark.parametrize(
    "matte",
    [
        cv2.GaussianBlur(grey(disc()), (0, 0), 0.7),
        cv2.GaussianBlur(grey(disc()), (0, 0), 6),
        cv2.GaussianBlur(grey(disc(radius=9)), (0, 0), 8),
        np.maximum(cv2.GaussianBlur(grey(disc()), (0, 0), 0.7), grey(disc(90, 60), 0, 30)),
        (X * 1.6).astype(np.uint8),
    ],
    ids=["anti-aliased", "feathered", "never opaque", "with a faint shadow", "ramp"],
)
def test_soft_mattes_are_unchanged(tmp_path, matte, role):
    assert (
        read_masks(saved(tmp_path / "matte.png", matte), CLIP, role=role)[0] * 255
    ).round().tolist() == matte.tolist()


@pytest.mark.parametrize("number", ["01", "03", "09", "16", "21"])
def test_real_hair_is_unchanged(number):
    path = shared(f"data/matting/{number}.alpha.png")
    truth = np.asarray(Image.open(path).convert("L")) / 255
    assert np.abs(read_mask(path, "object is white") - truth).mean() < 1e-4


def test_a_translucent_pane_in_a_holdout_stays_translucent():
    matte = np.maximum(disc(), 0.4 * (X > 120))
    assert Masks.from_array(matte, CLIP, role="holdout")[0] == pytest.approx(matte, abs=1e-6)


def test_polarity_is_decided_once_for_a_sequence(tmp_path):
    truth = np.array([disc(), disc(radius=85), X >= 0, X < 0])
    for name, pictures in {
        "white": grey(truth),
        "painted": [np.dstack([PHOTO, grey(~truth[i])]) for i in (3, 0)] * 2,
    }.items():
        found = np.array(list(read_masks(folder_of(tmp_path / name, pictures), CLIP)))
        assert (found == (truth if name == "white" else truth[[3, 0, 3, 0]])).all()
    absent = np.array([X < 0, X < 0, disc(), X >= 0])
    masks = Masks.from_array(~absent, CLIP)
    assert (np.array(list(masks)) == absent).all()


OCCLUDERS = {"table": Y > 30, "wall": X < 110, "post": X < 20, "corner": X + Y < 70, "pillars": abs(X - 80) > 70}


@pytest.mark.parametrize("role", ["object", "holdout"])
@pytest.mark.parametrize("name", OCCLUDERS)
def test_white_that_holds_corners_is_not_inverted(name, role):
    assert (Masks.from_array(OCCLUDERS[name], CLIP, role=role)[0] == OCCLUDERS[name]).all()


@pytest.mark.parametrize("truth", [Y > 75, X < 20, X + Y < 70], ids=["table", "post", "corner"])
def test_alpha_that_reaches_corners_is_told_from_paint(tmp_path, truth):
    for name, alpha in (("painted", ~truth), ("cut-out", truth)):
        assert (read_mask(saved(tmp_path / f"{name}.png", np.dstack([PHOTO, grey(alpha)]))) == truth).all()
    wiped = np.dstack([PHOTO, grey(~truth)]) * ~truth[..., None]
    assert (read_mask(saved(tmp_path / "wiped.png", wiped)) == ~truth).all()


@pytest.mark.parametrize(("mask", "role"), [(~disc(), "holdout"), (X + Y > 70, "object"), (abs(X - 80) > 35, "object")])
def test_a_doubtful_polarity_is_refused_until_it_is_given(mask, role):
    with pytest.raises(InputError, match=r"Cannot tell which part of `mask`.*border.*mask_polarity"):
        Masks.from_array(mask, CLIP, "`mask`", role=role)
    assert (Masks.from_array(mask, CLIP, "`mask`", "object is white", role)[0] == mask).all()
    assert (Masks.from_array(mask, CLIP, "`mask`", "object is black", role)[0] == ~mask).all()


def test_a_cut_outs_alpha_from_load_image_is_unchanged():
    alpha = np.asarray(Image.open(shared("data/objects/tiger.png")).getchannel("A")) / np.float32(255)
    assert np.abs(object_mask(1 - alpha) - alpha).max() < 1e-6


def test_a_tightly_cropped_cut_out_is_never_refused():
    truth = np.hypot(X / 80 - 1, Y / 48 - 1) < 1.05
    assert (object_mask(1 - truth.astype(np.float32)) == truth).all()


@pytest.mark.parametrize("colours", [cv2.COLORMAP_TURBO, cv2.COLORMAP_INFERNO, cv2.COLORMAP_VIRIDIS, None])
def test_false_colour_is_refused_by_name(tmp_path, colours):
    depth = np.maximum(grey(disc()), (Y * 2.5).astype(np.uint8))
    path = saved(tmp_path / "depth.png", PHOTO if colours is None else cv2.applyColorMap(depth, colours)[..., ::-1])
    for read in (lambda: read_masks(path, CLIP), lambda: list(read_levels(path, CLIP))):
        with pytest.raises(InputError, match=r"depth\.png is a false-colour picture"):
            read()


def test_a_pattern_names_a_mask_for_each_frame(tmp_path):
    truth = np.array([disc(40 + 9 * frame) for frame in range(4)])
    assert (np.array(list(read_masks(folder_of(tmp_path / "all", grey(truth)) / "%d.png", CLIP))) == truth).all()


def test_a_folder_with_one_mask_is_that_file(tmp_path):
    masks = read_masks(folder_of(tmp_path / "one", [grey(disc())], ".jpg"), CLIP)
    assert masks.is_still and (masks[3] == read_mask(tmp_path / "one/0.jpg")).all()


@pytest.mark.parametrize(("level", "value"), [(0, 0), (16, 0), (235, 1), (255, 1)])
def test_a_plain_picture_is_empty_or_full(level, value):
    assert (Masks.from_array(np.full((HEIGHT, WIDTH), level / 255), CLIP)[0] == value).all()


def test_load_images_empty_mask_says_what_to_wire():
    blank = np.zeros((1, 64, 64), np.float32)
    assert is_blank(blank) and not is_blank(disc())
    with pytest.raises(InputError, match=r"Load Image.*MaskEditor.*Convert Image to Mask"):
        Masks.from_array(blank, CLIP, "`mask`")


def test_depth_keeps_its_levels_and_its_size(tmp_path):
    maps = [(60000 - 7 * X[:40, :50] - frame).astype(np.uint16) for frame in range(4)]
    levels = read_levels(folder_of(tmp_path / "depth", maps), CLIP)
    assert len(levels) == 4 and levels[2] * 65535 == pytest.approx(maps[2], abs=0.01)
    assert np.array(list(levels)) * 65535 == pytest.approx(np.array(maps), abs=0.01)


@pytest.mark.parametrize("name", ["masks_16_235", "masks_black_on_white", "mask_painted_transparent.png"])
def test_users_masks_of_the_car(name):
    clip = FileClip(shared("data/faults/car_8_frames.mp4"))
    masks = read_masks(shared(f"data/faults/{name}"), clip)
    for frame in range(1 if masks.is_still else 8):
        truth = Image.open(shared(f"data/faults/masks_car_8_frames/{frame + 1:05}.png")).convert("L")
        assert_is(masks[frame], np.asarray(truth) >= 128)


def test_a_users_mask_video():
    masks = read_masks(shared("data/faults/mask_video.mp4"), FileClip(shared("data/faults/car_24_frames.mp4")))
    truth = np.asarray(Image.open(shared("data/faults/masks_car_8_frames/00001.png")).convert("L")) >= 128
    assert len(masks) == 24
    assert_is(masks[0], truth)
