from fractions import Fraction

import av
import numpy as np
import pytest
from media.files import COLOUR, INSIDE, decoded, edit, luma_of, make, outside, pixels_of
from support.scenes import card, footage, read_frames

from videoanydoor_core.geometry import Rect
from videoanydoor_core.imaging.levels import to_float
from videoanydoor_core.job import Job
from videoanydoor_core.media.clips import ArrayClip, FileClip
from videoanydoor_core.media.frames import Patch
from videoanydoor_core.motion.document import motion_from_boxes
from videoanydoor_core.pipeline import scene_objects
from videoanydoor_core.render.warp import stacked_warp
from videoanydoor_core.scene.asset import Asset


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("turns", [0, 1, 2, 3])
@pytest.mark.parametrize("pixel_format", ["yuv420p", "yuv422p10le"])
def test_a_turned_or_mirrored_clip_comes_out_upright(tmp_path, pixel_format, turns, mirrored):
    def tag(stream):
        stream.set_display_rotation(90 * turns, hflip=mirrored)

    source = make(tmp_path / "in.mp4", footage(2, 64, 56), pixel_format, prepare=tag)
    shown = np.rot90(luma_of(source), turns, (1, 2))[:, :, :: -1 if mirrored else 1]
    result = edit(source, tmp_path / "out.mp4", "lossless")
    assert np.array_equal(outside(luma_of(result)), outside(shown))
    assert decoded(result)[0].side_data.get("DISPLAYMATRIX") is None
    assert pixels_of(result)[INSIDE].mean((0, 1, 2)) == pytest.approx(np.multiply(COLOUR, 255), abs=3)


@pytest.mark.parametrize(("name", "quality"), [("a.mp4", "high"), ("a.mov", "prores"), ("a.mkv", "high")])
def test_pixel_aspect_is_kept(tmp_path, name, quality):
    def widen(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(4, 3)

    with av.open(str(edit(make(tmp_path / "in.mp4", prepare=widen), tmp_path / name, quality))) as container:
        assert container.streams.video[0].sample_aspect_ratio == Fraction(4, 3)


def test_a_square_object_is_square_as_a_player_shows_an_anamorphic_clip():
    clip = ArrayClip(np.zeros((1, 100, 100, 3), np.float32), pixel_aspect=Fraction(4, 3))
    motion = motion_from_boxes([(0, 20, 20, 60, 60)], clip.size)
    alpha = stacked_warp(scene_objects(Job(clip, (Asset(card()),), motion)), 0, Rect(0, 0, 100, 100))[..., 3]
    assert (alpha[50].sum() * 4 / 3, alpha[:, 50].sum()) == pytest.approx((60, 60), abs=0.5)


@pytest.mark.parametrize(("name", "quality"), [("a.mp4", "lossless"), ("a.mkv", "lossless"), ("a.mov", "prores")])
def test_an_odd_size_with_shared_chroma_keeps_its_size(tmp_path, name, quality):
    source = make(tmp_path / "in.mkv", footage(2, 853, 481), codec="ffv1")
    luma = luma_of(edit(source, tmp_path / name, quality))
    assert luma.shape == (2, 481, 853, 1)
    assert quality != "lossless" or np.array_equal(outside(luma), outside(luma_of(source)))


def test_a_patch_reaches_the_last_row_and_column_of_an_odd_size(tmp_path):
    frame = next(FileClip(make(tmp_path / "in.mkv", footage(1, 65, 49), codec="ffv1")).frames())
    patch = Patch(Rect(51, 35, 65, 49), np.full((14, 14, 3), COLOUR, np.float32), np.ones((14, 14), np.float32))
    corner = frame.to_video_frame(patch).to_ndarray(format="rgb24")[-1, -1]
    assert corner == pytest.approx(np.multiply(COLOUR, 255), abs=3)
    assert np.array_equal(frame.to_video_frame(None).to_ndarray(format="rgb24"), frame.rgb)


@pytest.mark.parametrize("pixel_format", ["bgr0", "gray", "yuv411p"])
def test_rarer_pixel_formats_are_read_and_written(tmp_path, pixel_format):
    source = make(tmp_path / "in.mkv", pixel_format=pixel_format, codec="ffv1", tags={})
    assert np.array_equal(outside(read_frames(edit(source, tmp_path / "frames"))), outside(pixels_of(source)))
    result = pixels_of(edit(source, tmp_path / "out.mp4", "lossless"))
    assert result[INSIDE].mean((0, 1, 2)) == pytest.approx(np.multiply(COLOUR, 255), abs=3)


@pytest.mark.parametrize("size", [(214, 150), (256, 144), (215, 151), (216, 151)])
@pytest.mark.parametrize(
    ("pixel_format", "codec"),
    [
        ("yuv420p", "libx264"),
        ("yuv420p10le", "libx264"),
        ("yuv422p10le", "ffv1"),
        ("yuv444p", "ffv1"),
        ("yuv411p", "ffv1"),
    ],
)
def test_part_of_a_frame_reads_exactly_as_in_the_whole(tmp_path, pixel_format, codec, size):
    clip = FileClip(make(tmp_path / "in.mkv", footage(1, *size), pixel_format, "ffv1" if size[1] % 2 else codec))
    whole = to_float(next(clip.frames()).rgb)
    for area in (Rect(0, 0, 9, 7), Rect(72, 72, 120, 88), Rect(171, 105, *size)):
        assert np.array_equal(next(clip.frames()).read(area), whole[area.slices])
