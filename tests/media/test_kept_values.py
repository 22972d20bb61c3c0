"""Alpha, the matrix of untagged clips, timecode, HEIC and colour profiles."""

import shutil
from fractions import Fraction

import numpy as np
import pytest
from media import ffmpeg
from media.files import INSIDE, edit, make, pixels_of
from PIL import Image, ImageCms
from support.data import shared
from support.scenes import card, footage

from videoanydoor_core.errors import InputError
from videoanydoor_core.media.clips import FileClip
from videoanydoor_core.media.pictures import has_alpha, read_picture


def alpha_of(path):
    before = ("-c:v", "libvpx-vp9") if path.suffix == ".webm" else ()
    source = path if path.suffix else path / "%05d.png"
    return ffmpeg.decode(source, "rgba", np.uint8, (180, 320, 4), before)[..., 3].astype(int)


@pytest.mark.parametrize(
    ("name", "quality"), [("frames", "high"), ("a.mov", "prores"), ("a.mkv", "lossless"), ("a.webm", "high")]
)
@pytest.mark.parametrize("source", ["alpha.webm", "alpha_fades.mov"])
def test_alpha_is_kept_on_every_frame(tmp_path, source, name, quality):
    source = shared(f"data/faults/{source}")
    before, after = alpha_of(source), alpha_of(edit(source, tmp_path / name, quality))
    assert before.min() < 128 and before.shape == after.shape
    assert np.abs(after - before)[:, 48:].mean((1, 2)).max() < 0.6
    assert after[:, 16:32, 24:40].min() >= 250


@pytest.mark.parametrize(("name", "quality"), [("frames", "high"), ("a.mov", "prores"), ("a.mp4", "high")])
def test_alpha_that_begins_after_the_first_frame(tmp_path, name, quality):
    frames = np.concatenate([footage(3, 64, 48), np.ones((3, 48, 64, 1))], -1)
    frames[2, 40:, :, 3] = 0
    source = make(tmp_path / "in.mov", frames, "yuva444p10le", "prores_ks", options={"profile": "4444"})
    result = edit(source, tmp_path / name, quality)
    shown = pixels_of(result if result.suffix else result / "%05d.png", "rgba")
    assert shown[:, 44, 0, 3].tolist() == [255, 255, 255 if name == "a.mp4" else 0]
    assert np.abs(shown[:, 40:, :, :3] - frames[:, 40:, :, :3] * 255).mean() < (6 if name == "a.mp4" else 2)


@pytest.mark.parametrize(("name", "quality"), [("a.mp4", "high"), ("a.mov", "prores")])
@pytest.mark.parametrize(("size", "matrix"), [((1280, 720), "bt709"), ((480, 854), "bt709"), ((720, 576), "bt601")])
def test_an_untagged_clip_has_the_matrix_that_players_assume(tmp_path, size, matrix, name, quality):
    source = make(tmp_path / "in.mp4", np.full((1, *size[::-1], 3), 0.5), tags={})
    result = edit(source, tmp_path / name, quality, card(colour=(0.8, 0.1, 0.1)))
    played = ffmpeg.decode(
        result, "rgb24", np.uint8, (*size[::-1], 3), after=("-vf", f"scale=in_color_matrix={matrix}")
    )
    assert played[INSIDE].mean((0, 1, 2)) == pytest.approx((204, 25.5, 25.5), abs=4)
    assert name == "a.mov" or "color_space" not in ffmpeg.streams(result)[0]


def test_standard_definition_that_is_turned_upright_says_its_matrix(tmp_path):
    frames = np.full((1, 480, 720, 3), 0.5)
    source = make(tmp_path / "in.mp4", frames, tags={}, prepare=lambda stream: stream.set_display_rotation(90))
    assert ffmpeg.streams(edit(source, tmp_path / "out.mp4"))[0]["color_space"] == "smpte170m"


def timecode_of(path):
    return {name.lower(): value for name, value in ffmpeg.streams(path)[0]["tags"].items()}.get("timecode")


@pytest.mark.parametrize(("name", "quality"), [("a.mov", "prores"), ("a.mp4", "high"), ("a.mkv", "high")])
def test_timecode_is_kept(tmp_path, name, quality):
    assert timecode_of(edit(shared("data/faults/timecode.mov"), tmp_path / name, quality)) == "01:00:10:00"


@pytest.mark.parametrize(
    ("rate", "first", "expected"), [("25", "09:59:59:23", "10:00:00:02"), ("30000/1001", "00:00:59;28", "00:01:00;04")]
)
def test_a_trimmed_clip_has_the_timecode_of_its_own_first_frame(tmp_path, rate, first, expected):
    options = "-r", rate, "-timecode", first, "-c:v", "prores_ks"
    source = ffmpeg.encode(np.zeros((8, 48, 64, 3), np.uint16), tmp_path / "in.mov", *options)
    assert timecode_of(edit(source, tmp_path / "out.mov", "prores", start=float(3.5 / Fraction(rate)))) == expected


def test_drop_frame_timecode_skips_two_numbers_in_nine_minutes_of_ten():
    from videoanydoor_core.media.timecode import advanced

    rate, places = Fraction(30000, 1001), np.ndindex(12, 60, 30)
    labels = [f"00:{m:02}:{s:02};{f:02}" for m, s, f in places if not (m % 10 and s == 0 and f < 2)]
    for first, last in np.sort(np.random.default_rng(0).integers(len(labels), size=(300, 2))).tolist():
        assert advanced(labels[first], last - first, rate) == labels[last]
    assert [advanced(label, 1, rate) for label in labels[:-1]] == labels[1:]


def test_heic_is_read_and_a_cut_one_is_refused_by_name(tmp_path):
    source = shared("data/faults/duck.heic")
    picture = read_picture(source)
    expected = next(FileClip(source).frames()).rgb[: len(picture), : picture.shape[1]]  # FFmpeg's reader
    assert np.abs(picture[..., :3] * 255 - expected).mean() < 2 and picture.std() > 0.1
    assert not has_alpha(source)
    (tmp_path / "cut.heic").write_bytes(source.read_bytes()[:3000])
    with pytest.raises(InputError, match=r"cut\.heic"):
        read_picture(tmp_path / "cut.heic")


def centre_of_reference(server, name, *between):
    prompt = {"0": {"class_type": "LoadImage", "inputs": {"image": name}}}
    for kind in (*between, "VideoAnydoorPrepareReference"):
        prompt[str(len(prompt))] = {"class_type": kind, "inputs": {"image": [str(len(prompt) - 1), 0]}}
    last = str(len(prompt) - 1)
    prompt[last]["inputs"]["without_mask"] = "keep the whole picture"
    prompt["show"] = {"class_type": "PreviewImage", "inputs": {"images": [last, 1]}}
    return Image.open(server.files(server.run(prompt)["show"])[0]).getpixel((256, 256))


def test_load_images_colour_profile_is_applied_to_its_own_pixels_only(server):
    source = shutil.copyfile(shared("data/faults/adobe_rgb.png"), server.input / "adobe_rgb.png")
    with Image.open(source) as stored:
        stored.convert("RGB").save(server.input / "adobe_rgb.jpg", quality=98, icc_profile=stored.info["icc_profile"])
    assert centre_of_reference(server, "adobe_rgb.png") == pytest.approx((220, 40, 40), abs=1.1)
    assert centre_of_reference(server, "adobe_rgb.jpg") == pytest.approx((220, 40, 40), abs=3)
    assert centre_of_reference(server, "adobe_rgb.png", "ImageInvert") == pytest.approx((66, 212, 212), abs=1.1)


@pytest.mark.parametrize("profile", [b"broken", ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()])
def test_an_srgb_or_a_broken_profile_changes_nothing_in_the_host(server, profile):
    Image.new("RGB", (16, 16), (189, 43, 43)).save(server.input / f"{len(profile)}.png", icc_profile=profile)
    assert centre_of_reference(server, f"{len(profile)}.png") == pytest.approx((189, 43, 43), abs=1.1)
