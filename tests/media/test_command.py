import os
import random

import numpy as np
import pytest
from media.files import COLOUR, INSIDE, decoded, edit, files_limited_to, make, pixels_of, shot_on
from PIL import Image
from support.scenes import footage, read_frames

from videoanydoor_core.cli import main
from videoanydoor_core.errors import InputError
from videoanydoor_core.media import timeline
from videoanydoor_core.media.atomic import atomic_output
from videoanydoor_core.media.clips import MAX_SIDE, FileClip
from videoanydoor_core.media.writers import write_clip


@pytest.fixture
def insert(tmp_path, capsys):
    """Runs the command, and gives its one line of complaint. A failed run must leave no new file."""
    picture = tmp_path / "карта 100%d.png"
    Image.new("RGBA", (8, 8), (204, 102, 51, 255)).save(picture)

    def run(video, output, *more):
        before = set(tmp_path.rglob("*"))
        arguments = ["insert", video, picture, "--box", "0:20,12,24,24", "--draft", "--light", "0", "-o", output, *more]
        code = main(list(map(str, arguments)))
        message = capsys.readouterr().err
        assert (code, message) == (0, "") or (code, message.count("\n"), set(tmp_path.rglob("*"))) == (2, 1, before)
        return message

    return run


def test_paths_with_spaces_percent_signs_and_other_scripts(tmp_path, insert):
    (tmp_path / "мои клипы 50%").mkdir()
    source = make(tmp_path / "in.mp4").rename(tmp_path / "мои клипы 50%" / "動画 %03d #1.mp4")
    assert insert(source, output := tmp_path / "új mappa" / "結果 %d.MP4") == ""
    assert pixels_of(output)[INSIDE].mean((0, 1, 2)) == pytest.approx(np.multiply(COLOUR, 255), abs=4)


@pytest.mark.parametrize("share", [0, 0.3, 0.6])
@pytest.mark.parametrize(
    ("name", "options"), [("a.mp4", {}), ("a.mp4", {"movflags": "faststart"}), ("a.mkv", {}), ("a.avi", {})]
)
def test_a_truncated_video_is_refused_by_name(tmp_path, insert, name, options, share):
    source = make(tmp_path / name, footage(40, 160, 120), options={"g": "1", "preset": "ultrafast"}, **options)
    source.write_bytes(source.read_bytes()[: round(source.stat().st_size * share)])
    assert name in insert(source, tmp_path / "out" / "out.mp4", "--mask-out", tmp_path / "masks")


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_damaged_bytes_give_every_frame_or_a_message(tmp_path, name):
    whole, chance = make(tmp_path / name, sound="aac", click=0.1).read_bytes(), random.Random(0)
    for trial in range(40):
        data = bytearray(whole)
        for _ in range(8):
            data[chance.randrange(len(data))] = chance.randrange(256)
        (tmp_path / name).write_bytes(data)
        try:
            with atomic_output(tmp_path / f"{trial}.mp4") as written:
                edit(tmp_path / name, written)
        except InputError:
            assert not (tmp_path / f"{trial}.mp4").exists()
        else:
            assert len(pixels_of(tmp_path / f"{trial}.mp4")) == FileClip(tmp_path / name).frame_count


def test_limits_on_size_and_length(tmp_path, insert, monkeypatch):
    wide = make(tmp_path / "wide.mkv", np.zeros((1, 16, MAX_SIDE + 2, 3)), codec="ffv1")
    assert "8194x16; the limit is 8192" in insert(wide, tmp_path / "out.mp4")
    monkeypatch.setattr(timeline, "MAX_FRAMES", 5)
    assert "limit of 5 frames" in insert(make(tmp_path / "long.mp4"), tmp_path / "out.mp4")


def test_a_playlist_is_not_followed(tmp_path, insert):
    make(tmp_path / "other.mp4")
    (tmp_path / "list.mp4").write_text("ffconcat version 1.0\nfile other.mp4\n")
    assert "playlist" in insert(tmp_path / "list.mp4", tmp_path / "out.mp4")


def test_an_output_never_replaces_an_input_or_a_folder_of_other_things(tmp_path, insert):
    source = make(tmp_path / "in.mp4")
    os.link(source, tmp_path / "link.mp4")
    (tmp_path / "papers").mkdir()
    (tmp_path / "papers" / "notes.txt").touch()
    assert "overwrite the input" in insert(source, source)
    assert "overwrite the input" in insert(source, tmp_path / "link.mp4")
    assert "something other than frames" in insert(source, tmp_path / "papers")
    assert "Cannot write" in insert(source, tmp_path / "papers" / "notes.txt" / "out.mp4")


@pytest.mark.parametrize("name", ["out.mp4", "out.mkv", "frames"])
def test_running_out_of_room_blames_the_output(tmp_path, insert, name):
    source = make(tmp_path / "in.mp4", footage(12, 160, 120), sound="aac", click=0.1)
    with files_limited_to(4000):
        message = insert(source, tmp_path / name)
    assert f"Cannot write {tmp_path / name}" in message
    assert "Free some space" in message


@pytest.mark.parametrize("stop", [KeyboardInterrupt, MemoryError])
def test_a_run_that_stops_leaves_the_earlier_output_as_it_was(tmp_path, stop):
    clip, output = FileClip(make(tmp_path / "in.mp4")), tmp_path / "out.mp4"
    output.write_bytes(b"earlier")

    def stopping():
        yield next(shot_on(clip).frames())
        raise stop

    with pytest.raises(stop), atomic_output(output) as written:
        write_clip(clip, stopping(), written)
    assert {path.name for path in tmp_path.iterdir()} == {"in.mp4", "out.mp4"}
    assert output.read_bytes() == b"earlier"


def test_prores_with_its_layer_and_masks_from_one_command(tmp_path, insert):
    more = "--quality", "prores", "--layer-out", tmp_path / "layer.mov", "--mask-out", tmp_path / "masks"
    assert insert(make(tmp_path / "in.mp4"), tmp_path / "out.mov", *more) == ""
    assert decoded(tmp_path / "out.mov")[0].format.name == "yuv422p10le"
    layer = pixels_of(tmp_path / "layer.mov", "rgba")
    shown = pixels_of(tmp_path / "out.mov", "rgb48le")[INSIDE].mean((0, 1, 2)) / 257
    assert layer[INSIDE].mean((0, 1, 2)) == pytest.approx((*shown, 255), abs=2)
    assert np.abs(layer[..., 3] - read_frames(tmp_path / "masks")).max() <= 2


def test_outputs_that_cannot_be_written_are_refused_first(tmp_path, insert):
    source, output = make(tmp_path / "in.mp4"), tmp_path / "out" / "out.mp4"
    assert "use .mov" in insert(source, output, "--quality", "prores")
    assert "layer as layer.mp4" in insert(source, output, "--layer-out", tmp_path / "layer.mp4")
    assert "same place" in insert(source, output, "--layer-out", output.parent)
