import os
import tempfile
from contextlib import ExitStack

import numpy as np
import pytest
from media.files import decoded, files_limited_to, make
from PIL import Image
from support.scenes import read_frames
from support.windows import player, windows_rules

from videoanydoor_core.cli import main
from videoanydoor_core.errors import InputError
from videoanydoor_core.media.atomic import atomic_output


@pytest.fixture
def insert(tmp_path, capsys):
    """Runs the command on 6 frames. Gives its exit code and what it complained of."""
    source, picture = make(tmp_path / "in.mp4"), tmp_path / "card.png"
    Image.new("RGBA", (8, 8), (204, 102, 51, 255)).save(picture)

    def run(*more):
        code = main(list(map(str, ["insert", source, picture, "--box", "0:20,12,24,24", "--draft", *more])))
        return code, capsys.readouterr().err

    return run


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def write(path, content, count=2):
    """`count` frames to a folder or a pattern."""
    with atomic_output(path) as written:
        pattern = written if path.suffix else written / "%05d.png"
        pattern.parent.mkdir(exist_ok=True)
        for number in range(count):
            pattern.with_name(pattern.name % number).write_bytes(content)


@pytest.mark.parametrize("flag", ["-o", "--mask-out", "--layer-out"])
def test_a_folder_of_the_users_own_frames_is_refused(tmp_path, insert, flag):
    (own := tmp_path / "own").mkdir()
    for number in range(64):
        (own / f"{number:05d}.png").write_bytes(b"mine")
    before = contents(tmp_path)
    code, message = insert("-o", own) if flag == "-o" else insert("-o", tmp_path / "out.mp4", flag, own)
    assert (code, contents(tmp_path)) == (2, before)
    assert str(own) in message


@pytest.mark.parametrize("name", ["out/frames", "out/frames/shot.%04d.png"])
def test_our_own_frames_are_replaced_whole(tmp_path, name):
    write(tmp_path / name, b"first", count=5)
    (tmp_path / "out/frames/Thumbs.db").touch()
    write(tmp_path / name, b"second")
    assert [path.read_bytes() for path in (tmp_path / "out/frames").glob("*.png")] == [b"second"] * 2


CHANGES = {
    "painted": lambda file: (file.write_bytes(b"FIRST"), os.utime(file, (1, 1))),
    "added": lambda file: file.with_name(file.name.replace("1.", "7.")).touch(),
    "removed": lambda file: file.unlink(),
}


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("name", ["frames", "frames/shot.%04d.png"])
def test_our_frames_are_the_users_once_changed(tmp_path, name, change):
    write(tmp_path / name, b"first")
    CHANGES[change](max((tmp_path / "frames").glob("*.png")))
    before = contents(tmp_path)
    with pytest.raises(InputError, match="changed since"), atomic_output(tmp_path / name):
        pytest.fail("work began")
    assert contents(tmp_path) == before


def test_a_pattern_leaves_its_neighbours_alone_and_never_replaces_its_input(tmp_path):
    (tmp_path / "plate.0001.png").write_bytes(b"mine")
    for _ in range(2):
        write(tmp_path / "shot.%04d.png", b"ours")
    assert (tmp_path / "plate.0001.png").read_bytes() == b"mine"
    for source in (tmp_path, tmp_path / "shot.####.png"):
        with pytest.raises(InputError, match="overwrite the input"), atomic_output(tmp_path / "shot.*.png", [source]):
            pytest.fail("work began")


def test_what_the_user_puts_there_during_the_render_is_kept_with_the_render(tmp_path):
    with pytest.raises(InputError, match="frames-new"), atomic_output(tmp_path / "frames") as written:
        for folder, content in ((written, b"ours"), (tmp_path / "frames", b"mine")):
            folder.mkdir()
            (folder / "00000.png").write_bytes(content)
    assert [(tmp_path / name / "00000.png").read_bytes() for name in ("frames", "frames-new")] == [b"mine", b"ours"]


@pytest.mark.parametrize("held", [["out.mp4"], ["layer.mov"], ["masks/00003.png"], ["out.mp4", "masks/00003.png"]])
def test_every_finished_output_survives_a_player_that_holds_an_earlier_one(tmp_path, insert, held):
    flags = "-o", tmp_path / "out.mp4", "--layer-out", tmp_path / "layer.mov", "--mask-out", tmp_path / "masks"
    with windows_rules() as refused:
        assert (insert(*flags)[0], insert(*flags)[0], refused) == (0, 0, [])
        for name in ("out.mp4", "layer.mov"):
            (tmp_path / name).write_bytes(b"earlier")
        with ExitStack() as players:
            for name in held:
                players.enter_context(player(tmp_path / name))
            code, message = insert(*flags)
    nearby = {"out.mp4": "out-new.mp4", "layer.mov": "layer-new.mov", "masks/00003.png": "masks-new"}
    video, layer, masks = (tmp_path / (new if old in held else old.split("/")[0]) for old, new in nearby.items())
    assert len(decoded(video)) == len(decoded(layer)) == len(read_frames(masks)) == 6
    assert code == 2 and all(f"saved as {tmp_path / nearby[name]}" in message for name in held)
    assert all((tmp_path / name).exists() for name in held)
    assert not list(tmp_path.glob(".videoanydoor-*"))


def test_a_held_frame_leaves_the_earlier_sequence_whole(tmp_path):
    write(tmp_path / "shot.%04d.png", b"first", count=4)
    (tmp_path / "shot-new").mkdir()
    with windows_rules(), player(tmp_path / "shot.0002.png"), pytest.raises(InputError, match="shot-new-2"):
        write(tmp_path / "shot.%04d.png", b"second")
    assert [path.read_bytes() for path in tmp_path.glob("*.png")] == [b"first"] * 4
    assert [path.read_bytes() for path in (tmp_path / "shot-new-2").iterdir()] == [b"second"] * 2


def test_a_render_that_cannot_move_at_all_stays_where_the_message_says(tmp_path):
    with (
        windows_rules(),
        ExitStack() as scanner,
        pytest.raises(InputError) as raised,
        atomic_output(tmp_path / "out.mp4") as written,
    ):
        written.write_bytes(b"finished")
        scanner.enter_context(player(written))
    assert str(written) in str(raised.value) and written.read_bytes() == b"finished"


def test_output_is_made_in_a_folder_with_ordinary_permissions(tmp_path):
    """On Windows a file inherits them from the folder that it is made in, and keeps them when it moves."""
    (ordinary := tmp_path / "ordinary").mkdir()
    with atomic_output(tmp_path / "out.mp4") as written:
        written.touch(0o600)
        assert written.parent.stat().st_mode == ordinary.stat().st_mode
    (ordinary / "file").touch()
    assert (tmp_path / "out.mp4").stat().st_mode == (ordinary / "file").stat().st_mode


def test_a_full_temp_folder_is_not_blamed_on_the_output(tmp_path):
    from videoanydoor_core.media.disk_cache import DiskCache

    with pytest.raises(InputError) as raised, files_limited_to(4000), atomic_output(tmp_path / "out.mp4"):
        DiskCache()[0] = np.zeros(4100, np.uint8)
    assert f"temp folder {tempfile.gettempdir()}" in str(raised.value) and "out.mp4" not in str(raised.value)


def test_the_disk_cache_gives_back_the_last_array_of_each_number():
    from videoanydoor_core.media.disk_cache import DiskCache

    cache, chance, expected = DiskCache(), np.random.default_rng(0), {}
    for number in chance.integers(0, 6, 30).tolist():
        cache[number] = expected[number] = chance.random((number, 8, 3)).astype(np.float16)[:, ::2]
    assert all(np.array_equal(cache[number], values) for number, values in expected.items())
