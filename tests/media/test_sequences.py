from fractions import Fraction

import numpy as np
import OpenEXR
import pytest
from media import ffmpeg
from media.files import files_limited_to, make, pixels_of
from PIL import Image

from videoanydoor_core.errors import InputError
from videoanydoor_core.geometry import Rect
from videoanydoor_core.imaging.transfer import to_encoded, to_linear
from videoanydoor_core.media.atomic import atomic_output
from videoanydoor_core.media.frame_folder import open_clip
from videoanydoor_core.media.frame_io import write_frame
from videoanydoor_core.media.frames import Patch
from videoanydoor_core.media.writers import layer_writer, mask_writer, passing_through, write_clip

AREA, OBJECT = Rect(4, 2, 20, 14), np.s_[4:12, 8:16]
FROM_1001 = "-start_number", 1001


def srgb(linear):
    return np.where(linear <= 0.0031308, 12.92 * linear, 1.055 * np.abs(linear) ** (1 / 2.4) - 0.055)


def noise(*shape):
    return np.random.default_rng(0).random(shape)


def painted(clip, colour=0.6):
    """A flat colour over OBJECT, in a patch that is larger than its mask."""
    mask = np.zeros(clip.size[::-1], np.float32)
    mask[OBJECT] = 1
    mask = mask[AREA.slices]
    for frame in clip.frames():
        yield frame, Patch(AREA, np.where(mask[..., None] > 0, np.float32(colour), frame.read(AREA)), mask)


def paint(source, target, colour=0.6, quality="high"):
    clip = open_clip(source)
    with atomic_output(target, [source]) as written:
        write_clip(clip, painted(clip, colour), written, quality)
    return target


def save_exr(path, channels, **header):
    arrays = {name: np.ascontiguousarray(values) for name, values in channels.items()}
    OpenEXR.File(header, arrays).write(str(path))
    return path


def rgb_channels(pixels, layer=""):
    return {layer + name: pixels[..., index] for index, name in enumerate("RGBA"[: pixels.shape[-1]])}


def load_exr(path, part=0):
    stored = OpenEXR.File(str(path), separate_channels=True).parts[part]
    return dict(stored.header), {name: channel.pixels for name, channel in stored.channels.items()}


def untouched(samples):
    kept = samples.copy()
    kept[OBJECT] = 0
    return kept.dtype, kept.tobytes()


def test_the_srgb_curve_goes_on_past_black_and_white():
    linear = np.concatenate([np.linspace(-0.5, 1, 5001), np.geomspace(1e-6, 6e4, 5000)])
    assert to_encoded(linear) == pytest.approx(srgb(linear), rel=1e-6, abs=3e-7)
    assert to_linear(srgb(linear)) == pytest.approx(linear, rel=2e-6, abs=1e-7)
    levels = noise(9, 7, 3).astype(np.float32)[::2]
    assert np.abs(to_encoded(to_linear(levels)) - levels).max() < 1e-6
    assert to_linear(np.array([0, 1])).tolist() == to_encoded(np.array([0, 1])).tolist() == [0, 1]


@pytest.mark.parametrize(
    ("suffix", "stored", "raw"),
    [
        ("png", "rgb24", "rgb24"),
        ("png", "rgba", "rgba"),
        ("png", "rgb48be", "rgb48le"),
        ("png", "rgba64be", "rgba64le"),
        ("tif", "rgba", "rgba"),
        ("tif", "rgb48le", "rgb48le"),
        ("tif", "rgba64le", "rgba64le"),
        ("dpx", "rgb24", "rgb24"),
        ("dpx", "gbrp10le", "rgb48le"),
        ("dpx", "gbrp12le", "rgb48le"),
        ("dpx", "rgba64le", "rgba64le"),
    ],
)
def test_a_sequence_keeps_its_numbers_depth_alpha_and_untouched_values(tmp_path, suffix, stored, raw):
    dtype, shape = np.uint16 if raw.endswith("le") else np.uint8, (16, 24, 4 if "a" in raw else 3)
    source = tmp_path / f"план.%04d.{suffix}"
    ffmpeg.encode((noise(3, *shape) * 65535).astype(np.uint16), source, "-pix_fmt", stored, *FROM_1001)
    result = paint(source, tmp_path / "out" / f"shot.%04d.{suffix}")
    before, after = (ffmpeg.decode(path, raw, dtype, shape, FROM_1001) for path in (source, result))
    assert list(map(untouched, after)) == list(map(untouched, before)) and len(after) == 3
    assert after[2][OBJECT].mean((0, 1)) / np.iinfo(dtype).max == pytest.approx(
        (0.6, 0.6, 0.6, 1)[: shape[2]], abs=1e-3
    )
    assert ffmpeg.streams(result.with_name(f"shot.1003.{suffix}"))[0]["pix_fmt"][:-2] == stored[:-2]


@pytest.mark.parametrize("name", ["", "a_v2.%04d.jpg", "a_v2.####.jpg", "a_v2.*.jpg", "*.jpg", "a_v2.%d.jpg"])
def test_a_folder_and_each_kind_of_pattern_give_the_frames_in_order(tmp_path, name):
    for number in range(98, 102):
        Image.new("L", (24, 16), number).save(tmp_path / f"a_v2.{number}.jpg")
    for stray in ("notes.txt", "._a_v2.98.jpg", "thumbnail.png"):
        (tmp_path / stray).touch()
    clip = open_clip(tmp_path / name)
    assert (clip.first_number, clip.frame_count, clip.size) == (98, 4, (24, 16))
    assert [frame.rgb[0, 0].tolist() for frame in clip.frames(1)] == [[99] * 3, [100] * 3, [101] * 3]


@pytest.mark.parametrize(
    ("names", "message"),
    [
        ("s.1.png s.2.png s.6.png", "missing frames 3 to 5"),
        ("s.1.png s.01.png s.2.png", "frame 1 twice"),
        ("a.1.png a.2.png b.3.png", r"a\.####\.png and b\.####\.png"),
        ("a.1.png a.1.exr", "more than one sequence"),
        ("v1.1.png v1.2.png v2.1.png v2.2.png", r"v1\.####\.png and v2\.####\.png"),
        ("notes.txt", "no numbered"),
    ],
)
def test_a_broken_sequence_is_refused_by_its_fault(tmp_path, names, message):
    for name in names.split():
        (tmp_path / name).touch()
    with pytest.raises(InputError, match=message):
        open_clip(tmp_path)


@pytest.mark.parametrize("share", [0, 0.1, 0.8])
@pytest.mark.parametrize("suffix", ["png", "tif", "dpx", "exr"])
def test_a_cut_frame_is_refused_by_name_and_leaves_no_output(tmp_path, suffix, share):
    for number in (1, 2):
        last = write_frame(tmp_path / f"s.#.{suffix}", number, noise(48, 64, 3), bits=16)
    last.write_bytes(last.read_bytes()[: round(share * last.stat().st_size)])
    with pytest.raises(InputError, match=rf"s\.2\.{suffix}"):
        paint(tmp_path / f"s.#.{suffix}", tmp_path / "out")
    assert len(list(tmp_path.iterdir())) == 2


def test_result_masks_and_layer_keep_the_numbers(tmp_path):
    for number in (1001, 1002):
        save_exr(tmp_path / f"s.{number}.exr", rgb_channels(noise(16, 24, 3).astype(np.float16)))
    clip = open_clip(tmp_path)
    with layer_writer(clip, tmp_path / "layer") as write:
        edited = passing_through(painted(clip), mask_writer(clip, tmp_path / "masks"))
        write_clip(clip, passing_through(edited, write), tmp_path / "result")
    for folder, suffix in (("result", "exr"), ("masks", "png"), ("layer", "png")):
        assert sorted(path.name for path in (tmp_path / folder).iterdir()) == [f"01001.{suffix}", f"01002.{suffix}"]


@pytest.mark.parametrize("name", ["out.mp4", "out.####.png"])
def test_linear_grey_is_shown_as_the_grey_that_it_is(tmp_path, name):
    source = save_exr(tmp_path / "grey.exr", rgb_channels(np.full((32, 32, 3), 0.18, np.float16)))
    paint(source, tmp_path / name)
    shown = ffmpeg.decode(tmp_path / name.replace("####", "0000"), "gray", np.uint8, (32, 32))
    assert shown[:, 16:].mean() == pytest.approx(118, abs=1)


@pytest.mark.parametrize("compression", ["ZIP", "PIZ", "DWAA", "B44", "PXR24"])
@pytest.mark.parametrize("dtype", [np.float16, np.float32])
def test_exr_comes_back_bit_identical_outside_the_mask(tmp_path, dtype, compression):
    pixels = (noise(16, 24, 3) * 9 - 1).astype(dtype)
    pixels[2, 4:7, 0] = np.nan, np.inf, -0.0
    others = {"Z": noise(16, 24).astype(np.float32), "id": np.arange(384, dtype=np.uint32).reshape(16, 24)}
    header = {"owner": "студия", "framesPerSecond": Fraction(25), "pixelAspectRatio": 2.0}
    method = getattr(OpenEXR, f"{compression}_COMPRESSION")
    source = save_exr(tmp_path / "план.0007.exr", rgb_channels(pixels) | others, compression=method, **header)
    clip, (_, before) = open_clip(source), load_exr(source)
    assert (clip.rate, clip.pixel_aspect) == (25, 2)
    linear, frame = np.dstack([before[name] for name in "RGB"]).astype(float), next(clip.frames())
    assert frame.read(Rect(8, 8, 24, 16)) == pytest.approx(srgb(linear[8:, 8:]), rel=1e-5, abs=1e-6)
    assert (frame.rgb.min(), frame.rgb.max()) == (0, 1)
    new_header, after = load_exr(paint(source, tmp_path / "out", float(srgb(np.array(4.0)))) / "00007.exr")
    assert {name: untouched(after[name]) for name in after} == {name: untouched(before[name]) for name in before}
    assert after["G"][OBJECT] == pytest.approx(4, rel=1e-5) and np.array_equal(after["Z"], before["Z"])
    assert {name: new_header[name] for name in header} == header


def test_ffmpegs_exr_is_read_and_ours_is_read_by_ffmpeg(tmp_path):
    source = ffmpeg.encode((noise(2, 16, 24, 3) * 65535).astype(np.uint16), tmp_path / "s.%04d.exr", *FROM_1001)
    result = paint(source, tmp_path / "out.%04d.exr", float(srgb(np.array(3.0))))
    before, after = (ffmpeg.decode(path, "gbrpf32le", np.float32, (3, 16, 24), FROM_1001) for path in (source, result))
    assert list(map(untouched, after.reshape(6, 16, 24))) == list(map(untouched, before.reshape(6, 16, 24)))
    assert after[1, 2][OBJECT] == pytest.approx(3, rel=1e-5)


@pytest.mark.parametrize("data_window", [((98, 47), (127, 69)), ((112, 58), (121, 63))])
def test_the_frame_is_the_display_window_whatever_the_data_window(tmp_path, data_window):
    (left, top), (right, bottom) = data_window
    pixels, canvas = noise(bottom - top + 1, right - left + 1, 4).astype(np.float16), np.zeros((2, 80, 140, 4))
    windows = {"dataWindow": data_window, "displayWindow": ((100, 50), (123, 65))}
    boxes = {name: tuple(np.array(corner, np.int32) for corner in box) for name, box in windows.items()}
    source = save_exr(tmp_path / "a.exr", rgb_channels(pixels), **boxes)
    canvas[0, top : bottom + 1, left : right + 1] = pixels
    assert next(open_clip(source).frames()).rgb == pytest.approx(srgb(canvas[0, 50:66, 100:124, :3]), abs=1e-6)
    header, after = load_exr(paint(source, tmp_path / "out", 1) / "00000.exr")
    (left, top), (right, bottom) = header["dataWindow"]
    canvas[1, top : bottom + 1, left : right + 1] = np.dstack([after[name] for name in "RGBA"])
    canvas[0, 50:66, 100:124][OBJECT] = 1
    assert np.array_equal(*canvas)


def test_layers_parts_and_tiles(tmp_path):
    layers = [
        rgb_channels(np.full((16, 24, 3), level, np.float16), f"View.{name}.")
        for level, name in enumerate(("AO", "Combined"))
    ]
    tiled = {"type": OpenEXR.tiledimage, "tiles": OpenEXR.TileDescription()}
    depth, channels = (
        noise(16, 24).astype(np.float32),
        {name: values.copy() for layer in layers for name, values in layer.items()},
    )
    OpenEXR.File([OpenEXR.Part({}, {"Z": depth}, "depth"), OpenEXR.Part(tiled, channels, "colour")]).write(
        str(tmp_path / "a.exr")
    )
    result = paint(tmp_path / "a.exr", tmp_path / "out", 0) / "00000.exr"
    assert np.array_equal(load_exr(result)[1]["Z"], depth)
    assert load_exr(result, 1)[1]["View.Combined.R"].sum() == 16 * 24 - 64
    with pytest.raises(InputError, match="no R, G and B channels, only Z"):
        open_clip(save_exr(tmp_path / "depth.exr", {"Z": depth}))


def test_alpha_is_premultiplied_in_exr_and_straight_elsewhere(tmp_path):
    Image.new("RGBA", (24, 16), (188, 188, 188, 64)).save(tmp_path / "s.1.png")
    exr = paint(tmp_path / "s.#.png", tmp_path / "exr" / "s.#.exr")
    channels = load_exr(exr.with_name("s.1.exr"))[1]
    assert (channels["R"][0, 0], channels["A"][0, 0]) == pytest.approx((0.503 * 0.251, 0.251), abs=1e-3)
    shown = pixels_of(paint(exr, tmp_path / "out.mov", quality="prores"), "rgba")[0]
    assert [*shown[0, 0], *shown[8, 12]] == pytest.approx([188, 188, 188, 64, 153, 153, 153, 255], abs=1.1)


def test_hdr_video_becomes_light_with_reference_white_at_one(tmp_path):
    tags = {"colorspace": 9, "color_range": 1, "color_primaries": 9, "color_trc": 16}
    source = make(tmp_path / "in.mp4", np.full((1, 32, 32, 3), 0.7518), "yuv420p10le", tags=tags)  # 1000 nits
    paint(source, tmp_path / "s.#.exr", 1)
    green = load_exr(tmp_path / "s.0.exr")[1]["G"]
    assert (green[30, 30], green[8, 12]) == pytest.approx((1000 / 203, 1), rel=0.04)


@pytest.mark.parametrize("shape", [(4, 4, 3), (200, 200, 3)])
def test_an_exr_that_does_not_fit_on_the_disk_is_not_passed_off_as_whole(tmp_path, shape):
    size = write_frame(tmp_path / "whole.#.exr", 1, noise(*shape)).stat().st_size
    with (
        pytest.raises(InputError, match=r"Cannot write .*out.*Free some space"),
        files_limited_to(size - 1),
        atomic_output(tmp_path / "out.#.exr") as written,
    ):
        write_frame(written, 1, noise(*shape))


@pytest.mark.parametrize("channels", [1, 3, 4])
def test_a_pass_is_written_in_its_window(tmp_path, channels):
    pixels, expected = noise(12, 16, channels).astype(np.float32), np.zeros((16, 24, channels))
    expected[AREA.slices] = pixels
    header, stored = load_exr(write_frame(tmp_path / "p.####.exr", 7, pixels * 5, window=(AREA, (24, 16))))
    assert np.ravel([header["dataWindow"], header["displayWindow"]]).tolist() == [4, 2, 19, 13, 0, 0, 23, 15]
    names = "Y" if channels == 1 else "RGBA"[:channels]
    assert np.array_equal(np.dstack([stored[name] for name in names]), (pixels * 5).astype(np.float16))
    png = write_frame(tmp_path / "p.####.png", 7, pixels, bits=16, window=(AREA, (24, 16)))
    raw = {1: "gray16le", 3: "rgb48le", 4: "rgba64le"}[channels]
    assert ffmpeg.decode(png, raw, np.uint16, expected.shape)[0] == pytest.approx(expected * 65535, abs=0.51)
    empty = write_frame(tmp_path / "p.####.exr", 8, pixels[:0], window=(Rect(0, 0, 0, 0), (24, 16)))
    assert empty.name == "p.0008.exr" and not any(samples.any() for samples in load_exr(empty)[1].values())
