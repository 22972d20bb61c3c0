import av
import numpy as np
import pytest
from av.video.reformatter import ChromaLocation
from media.files import (
    BT709,
    COLOUR,
    INSIDE,
    decoded,
    depth_of,
    edit,
    luma_of,
    make,
    outside,
    pixels_of,
    shot_on,
    tags_of,
)
from support.scenes import card, disc, footage, read_frames

from videoanydoor_core.errors import InputError
from videoanydoor_core.geometry import Rect
from videoanydoor_core.media.clips import FileClip
from videoanydoor_core.media.frames import Patch
from videoanydoor_core.media.planes import chroma_site
from videoanydoor_core.media.writers import to_arrays, write_clip

BT601 = {"colorspace": 5, "color_range": 1, "color_primaries": 5, "color_trc": 6}
FULL = BT709 | {"color_range": 2}
PQ = {"colorspace": 9, "color_range": 1, "color_primaries": 9, "color_trc": 16}
HLG = PQ | {"color_trc": 18}
KINDS = [
    ("yuv420p", BT709),
    ("yuv420p", BT601),
    ("yuv420p", {}),
    ("yuvj420p", FULL),
    ("yuv422p", BT709),
    ("yuv444p", BT709),
    ("yuv420p10le", BT709),
    ("yuv422p10le", FULL),
]


@pytest.mark.parametrize("suffix", [".mp4", ".mkv"])
@pytest.mark.parametrize(("pixel_format", "tags"), KINDS)
def test_lossless_keeps_untouched_samples_and_gives_the_object_its_colour(tmp_path, pixel_format, tags, suffix):
    source = make(tmp_path / "in.mp4", pixel_format=pixel_format, tags=tags)
    result = edit(source, tmp_path / f"out{suffix}", "lossless")
    assert np.array_equal(outside(luma_of(result)), outside(luma_of(source)))
    assert np.array_equal(outside(pixels_of(result, "rgb48le")), outside(pixels_of(source, "rgb48le")))
    assert depth_of(decoded(result)[0]) == depth_of(decoded(source)[0])
    assert not tags or tags_of(result) == tags
    shown = pixels_of(result, "rgb48le") / 257 if "10" in pixel_format else pixels_of(result)
    assert shown[INSIDE].mean((0, 1, 2)) == pytest.approx(np.multiply(COLOUR, 255), abs=1.3)
    assert decoded(result)[0].format.name.replace("yuvj", "yuv") == pixel_format.replace("yuvj", "yuv")


def test_lossless_ten_bit_mp4_is_h264(tmp_path):
    result = edit(make(tmp_path / "in.mp4", pixel_format="yuv420p10le"), tmp_path / "out.mp4", "lossless")
    with av.open(str(result)) as container:
        assert container.streams.video[0].codec_context.codec.name == "h264"


def test_twelve_bits_are_lossless_only_in_matroska(tmp_path):
    source = make(tmp_path / "in.mkv", pixel_format="yuv444p12le", codec="ffv1")
    with pytest.raises(InputError, match=r"bit depth.*\.mkv"):
        edit(source, tmp_path / "out.mp4", "lossless")
    assert np.array_equal(outside(luma_of(edit(source, tmp_path / "out.mkv", "lossless"))), outside(luma_of(source)))


@pytest.mark.parametrize(("name", "quality"), [("a.mp4", "high"), ("a.webm", "high"), ("a.mov", "prores")])
@pytest.mark.parametrize(("pixel_format", "tags"), [KINDS[0], KINDS[1], KINDS[3], KINDS[6]])
def test_lossy_outputs_show_the_same_colours(tmp_path, pixel_format, tags, name, quality):
    source = make(tmp_path / "in.mp4", pixel_format=pixel_format, tags=tags)
    result = edit(source, tmp_path / name, quality)
    before, after = (pixels_of(path, "rgb48le") / 257 for path in (source, result))
    assert np.abs(outside(after - before).mean((0, 1, 2))).max() < 2
    assert after[INSIDE].mean((0, 1, 2)) == pytest.approx(np.multiply(COLOUR, 255), abs=3.5)
    assert tags_of(result)["color_primaries"] == tags["color_primaries"]
    assert tags_of(result)["colorspace"] in ((5, 6) if tags is BT601 else (1,))


def test_bars_through_an_edit_that_does_nothing_are_the_same_samples(tmp_path):
    bars = 0.75 * np.array([[1, 1, 1], [1, 1, 0], [0, 1, 1], [0, 1, 0], [1, 0, 1], [1, 0, 0], [0, 0, 1], [0, 0, 0]])
    source = make(tmp_path / "in.mp4", np.broadcast_to(bars.repeat(8, 0), (3, 48, 64, 3)))
    clip, area = FileClip(source), Rect(0, 0, 64, 48)
    faint = np.full((48, 64), 0.01, np.float32)
    edited = ((frame, Patch(area, frame.read(area), faint)) for frame in clip.frames())
    write_clip(clip, edited, tmp_path / "out.mp4", "lossless")
    assert np.array_equal(pixels_of(tmp_path / "out.mp4"), pixels_of(source))
    assert tags_of(tmp_path / "out.mp4") == BT709


def test_a_patch_decodes_with_no_bias(tmp_path):
    source = make(tmp_path / "in.mp4")
    video, frames = (edit(source, tmp_path / name, "lossless", disc()) for name in ("out.mp4", "frames"))
    assert abs((pixels_of(video) - read_frames(frames))[INSIDE].mean()) < 0.3


@pytest.mark.parametrize(("pixel_format", "tags"), KINDS[:6])
def test_png_frames_equal_the_plain_decode_outside_the_edit(tmp_path, pixel_format, tags):
    source = make(tmp_path / "in.mp4", pixel_format=pixel_format, tags=tags)
    frames = read_frames(edit(source, tmp_path / "frames"))
    assert np.array_equal(outside(frames), outside(pixels_of(source)))
    assert (frames[INSIDE] == np.rint(np.multiply(COLOUR, 255))).all()


# BT.2408 puts reference white at 58% of a PQ signal and 75% of an HLG one.
@pytest.mark.parametrize(("tags", "white"), [(PQ, 0.58), (HLG, 0.75)])
def test_hdr_keeps_its_tags_and_highlights_and_puts_white_at_reference_white(tmp_path, tags, white):
    source = make(tmp_path / "in.mp4", pixel_format="yuv420p10le", tags=tags)
    result = edit(source, tmp_path / "out.mp4", "lossless", card(colour=(1, 1, 1)))
    assert tags_of(result) == tags_of(edit(source, tmp_path / "high.mp4")) == tags
    assert np.array_equal(outside(luma_of(result)), outside(luma_of(source)))
    assert (luma_of(result)[INSIDE] - 64) / 876 == pytest.approx(white, abs=0.01)


def test_red_in_hdr_is_bt709_red_and_not_the_wider_primary(tmp_path):
    source = make(tmp_path / "in.mp4", pixel_format="yuv420p10le", tags=PQ)
    frames = read_frames(edit(source, tmp_path / "frames", picture=card(colour=(1, 0, 0))))
    assert frames[INSIDE].mean((0, 1, 2)) / 65535 == pytest.approx((0.532, 0.327, 0.220), abs=0.005)
    assert np.array_equal(outside(frames), outside(pixels_of(source, "rgb48le")))


def test_a_shadow_on_an_hdr_highlight_only_dims_it(tmp_path):
    clip = FileClip(make(tmp_path / "in.mp4", np.full((2, 48, 64, 3), 0.9), "yuv420p10le", tags=PQ))
    pixels, masks = to_arrays(clip, shot_on(clip, match={"shadow": 1}).frames())
    assert pixels[(masks > 0) & (masks < 0.05)].min() > 0.85


def see_through_clip(path):
    frames = np.concatenate([footage(3, 64, 48), np.ones((3, 48, 64, 1))], -1)
    frames[:, :, 32:, 3] = 0
    return make(path, frames, "yuva444p10le", "prores_ks", options={"profile": "4444"})


@pytest.mark.parametrize(("name", "quality"), [("out.mov", "prores"), ("out.mkv", "lossless")])
def test_a_clip_with_alpha_keeps_it_and_gains_the_objects(tmp_path, name, quality):
    half = card(colour=COLOUR) * np.float32([1, 1, 1, 0.5])
    result = pixels_of(edit(see_through_clip(tmp_path / "in.mov"), tmp_path / name, quality, half), "rgba")
    assert result[:, :, :32, 3].min() == 255
    assert result[:, :, 50:, 3].max() == 0
    assert result[:, 16:32, 34:40].mean((0, 1, 2)) == pytest.approx((*np.multiply(COLOUR, 255), 128), abs=2)


def test_a_clip_with_alpha_is_opaque_in_h264(tmp_path):
    result = edit(see_through_clip(tmp_path / "in.mov"), tmp_path / "out.mp4")
    assert pixels_of(result)[INSIDE].mean((0, 1, 2)) == pytest.approx(np.multiply(COLOUR, 255), abs=4)


@pytest.mark.parametrize("suffix", [".mp4", ".mkv"])
@pytest.mark.parametrize(
    ("pixel_format", "location"), [("yuv420p10le", "center"), ("yuv420p10le", "topleft"), ("yuv422p10le", "center")]
)
def test_chroma_stays_where_the_source_sites_it(tmp_path, pixel_format, location, suffix):
    options = {"chroma_sample_location": location}
    source = make(tmp_path / "in.mkv", pixel_format=pixel_format, codec="ffv1", options=options)
    result = edit(source, tmp_path / f"out{suffix}", "lossless")
    assert chroma_site(decoded(result)[0]) == ChromaLocation[location.upper()]
    assert np.array_equal(outside(pixels_of(result, "rgb48le")), outside(pixels_of(source, "rgb48le")))


def test_hdr10_mastering_metadata_is_kept(tmp_path):
    stated = "mastering-display=G(13250,34500)B(7500,3000)R(34000,16000)WP(15635,16450)L(10000000,50):cll=1000,400"
    source = make(tmp_path / "in.mp4", pixel_format="yuv420p10le", tags=PQ, options={"x264-params": stated})
    before, after = (decoded(path)[0].side_data for path in (source, edit(source, tmp_path / "out.mp4")))
    for kind in ("MASTERING_DISPLAY_METADATA", "CONTENT_LIGHT_LEVEL"):
        assert bytes(after.get(kind)) == bytes(before.get(kind))
