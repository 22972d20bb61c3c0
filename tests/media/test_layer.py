import cv2
import numpy as np
import pytest
from media.files import make, outside, pixels_of, shot_on, sound_packets, tags_of, times_of
from support.scenes import disc, read_frames

from videoanydoor_core.imaging.transfer import to_encoded, to_linear
from videoanydoor_core.media.clips import FileClip
from videoanydoor_core.media.hdr import Hdr
from videoanydoor_core.media.writers import layer_writer, passing_through, write_clip
from videoanydoor_core.scene.settings import PLAIN


def with_layer(source, folder, name, match=PLAIN):
    clip = FileClip(source)
    with layer_writer(clip, folder / name) as write:
        write_clip(clip, passing_through(shot_on(clip, disc(), match).frames(), write), folder / "result")
    return folder / name, read_frames(folder / "result")


def read_layers(folder):
    stored = np.stack([cv2.imdecode(np.fromfile(file, np.uint8), -1) for file in sorted(folder.iterdir())])
    return stored[..., [2, 1, 0, 3]] / np.iinfo(stored.dtype).max


def over(layer, source, curve=None):
    """In linear light, as a compositor merges. `curve` is for another curve than sRGB's."""
    decode, encode = curve or (to_linear, to_encoded)
    return encode(decode(layer[..., :3]) * layer[..., 3:] + decode(source) * (1 - layer[..., 3:]))


@pytest.mark.parametrize(
    ("pixel_format", "decoded_as", "top"), [("yuv420p", "rgb24", 255), ("yuv420p10le", "rgb48le", 65535)]
)
def test_the_png_layer_over_the_source_is_the_result_with_its_shadow(tmp_path, pixel_format, decoded_as, top):
    source = make(tmp_path / "in.mp4", pixel_format=pixel_format)
    folder, result = with_layer(source, tmp_path, "layer", {"shadow": 2})
    assert np.abs(over(read_layers(folder), pixels_of(source, decoded_as) / top) * top - result).max() < 1.1


def test_the_layer_is_opaque_on_the_object_and_clear_away_from_it(tmp_path):
    alpha = read_layers(with_layer(make(tmp_path / "in.mp4"), tmp_path, "layer")[0])[..., 3:]
    assert alpha[:, 20:28, 28:36].min() == 1
    assert outside(alpha).max() == 0
    assert alpha[0].sum() == pytest.approx(np.pi * 12**2, rel=0.03)


def test_the_prores_layer_has_the_clips_times_and_tags_and_no_sound(tmp_path):
    tags = {"colorspace": 9, "color_range": 1, "color_primaries": 9, "color_trc": 18}
    source = make(tmp_path / "in.mp4", pixel_format="yuv420p10le", tags=tags, sound="aac", click=0.1)
    layer, result = with_layer(source, tmp_path, "layer.mov")
    hlg = Hdr(18, 9)
    joined = over(
        np.rint(pixels_of(layer, "rgba64le") / 64).clip(0, 1023) / 1023,
        pixels_of(source, "rgb48le") / 65535,
        (hlg.decode, hlg.encode),
    )
    # One step of ProRes's 10-bit alpha shows on a dark edge over HDR's peak white.
    error, is_highlight = np.abs(joined - result / 65535).max(-1), pixels_of(source, "rgb48le").max(-1) > 0.9 * 65535
    assert error[~is_highlight].max() < 3 / 255
    assert error.max() < 10 / 255
    assert times_of(layer) == pytest.approx(times_of(source))
    assert (tags_of(layer)["color_trc"], sound_packets(layer)) == (18, [])
