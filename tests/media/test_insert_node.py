import numpy as np
import pytest
from media.files import click_time, decoded, luma_of, make, outside, pixels_of, sound_packets, tags_of, times_of
from media.prompts import draft_prompt
from PIL import Image
from support.comfy import PromptFailed
from support.scenes import box, document, footage

MOTION = document({"stance": "flies", "box": [box(0, 24, 16, 16, 16)]}, size=(64, 48))


@pytest.fixture
def prompt_for(server):
    Image.new("RGB", (8, 8), (204, 102, 51)).save(server.input / "карта 5%.png")
    return lambda clip, **settings: draft_prompt(clip.name, "карта 5%.png", MOTION, **settings)


def saved(server, prompt):
    return server.files(server.run(prompt)["save"])[0]


def exported(server, prompt):
    return server.files({"images": server.run(prompt)["insert"]["files"]})


def test_a_trimmed_video_keeps_its_frames_and_its_sound_in_step(server, prompt_for):
    source = make(server.input / "動画 %d.mp4", footage(48, 64, 48), sound="aac", click=1.1)
    prompt = prompt_for(source, video=["trim", 0], quality="lossless")
    trim = {"video": ["clip", 0], "start_time": 1.0, "duration": 0.5, "strict_duration": False}
    result = saved(server, prompt | {"trim": {"class_type": "Video Slice", "inputs": trim}})
    assert times_of(result) == pytest.approx(np.arange(12) / 24)
    assert click_time(result) == pytest.approx(0.1, abs=0.002)
    assert np.array_equal(luma_of(result)[:, :8], luma_of(source)[24:36, :8])


def test_a_late_start_and_hdr_tags_survive_save_video(server, prompt_for):
    tags = {"colorspace": 9, "color_range": 1, "color_primaries": 9, "color_trc": 16}
    source = make(server.input / "late.mp4", None, "yuv420p10le", times=0.4 + np.arange(6) / 24, tags=tags, sound="aac")
    result = saved(server, prompt_for(source, quality="lossless"))
    assert times_of(result) == pytest.approx(times_of(source), abs=0.001)
    assert (tags_of(result), sound_packets(result)) == (tags, sound_packets(source))
    assert np.array_equal(outside(luma_of(result)), outside(luma_of(source)))


def test_prores_and_the_layer_are_saved_under_new_numbers(server, prompt_for):
    source = make(server.input / "export.mp4", sound="aac", click=0.1)
    settings = {"save_prores": True, "filename_prefix": "finish/take.1"}
    prores, layer = exported(server, prompt_for(source, save_layer="ProRes 4444", **settings))
    assert (decoded(prores)[0].format.name, sound_packets(prores)) == ("yuv422p10le", sound_packets(source))
    assert pixels_of(layer, "rgba")[:, [2, 24], 32, 3].tolist() == [[0, 255]] * 6
    again, *frames = exported(server, prompt_for(source, save_layer="PNG files", **settings))
    assert [prores.name, again.name] == ["take_1_00001_prores.mov", "take_1_00002_prores.mov"]
    assert [Image.open(frame).getpixel((32, 24))[3] for frame in frames] == [255] * 6


def test_a_prefix_cannot_lead_out_of_the_output_folder(server, prompt_for):
    with pytest.raises(PromptFailed, match="outside the output folder"):
        server.run(prompt_for(make(server.input / "escape.mp4"), save_prores=True, filename_prefix="../escaped"))
    assert not list(server.base.glob("escaped*"))


def test_a_truncated_video_gets_one_message_and_the_next_prompt_runs(server, prompt_for):
    source = make(server.input / "cut.mp4", footage(24, 64, 48), movflags="faststart")
    source.write_bytes(source.read_bytes()[:-400])
    with pytest.raises(PromptFailed, match=r"cut\.mp4 is cut short"):
        server.run(prompt_for(source, save_prores=True, filename_prefix="cut/a"))
    assert not list(server.base.rglob(".videoanydoor-*"))
    assert len(decoded(saved(server, prompt_for(make(server.input / "whole.mp4"))))) == 6
