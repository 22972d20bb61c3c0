import json
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image
from support.scenes import box, centroid, disc, document, footage, read_frames, read_video, write_video

from videoanydoor_core.cli import main


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_video(tmp_path / "clip.mp4", footage(11))
    Image.fromarray(np.uint8(disc() * 255)).save("disc.png")
    Image.new("RGBA", (9, 9)).save("clear.png")
    return tmp_path


def insert(*arguments):
    try:
        return main(["insert", *arguments])
    except SystemExit as stop:
        return stop.code


@pytest.mark.parametrize("mode", [["--draft"], []])
def test_insert_writes_frames_and_masks_and_touches_nothing_else(files, mode):
    boxes = ["--box", "0:20,30,60,40", "--box", "10:60,40,60,40"]
    assert insert("clip.mp4", "disc.png", "-o", "out", "--mask-out", "masks", *boxes, *mode) == 0
    source, frames, masks = read_video("clip.mp4"), read_frames(files / "out"), read_frames(files / "masks")
    assert min(path.name for path in (files / "out").iterdir()) == "00000.png" and frames.shape == source.shape
    assert np.array_equal(frames[masks == 0], source[masks == 0]) and (frames != source).any((1, 2, 3)).all()
    for frame, mask in enumerate(masks):
        assert centroid(mask == 255) == pytest.approx([50 + 4 * frame, 50 + frame], abs=0.6)


def test_the_same_seed_gives_the_same_frames_from_boxes_or_a_document(files):
    (files / "motion.json").write_text(json.dumps(document({"box": [box(0, 20, 30), box(-1, 60, 40)]})))
    insert("clip.mp4", "disc.png", "-o", "first", "--seed", "7", "--box", "0:20,30,40,40", "last:60,40,40,40")
    insert("clip.mp4", "disc.png", "-o", "second", "--seed", "7", "--motion", "motion.json")
    assert np.array_equal(read_frames(files / "first"), read_frames(files / "second"))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("missing.mp4 disc.png -o out.mp4 --box 0:1,1,9,9", "missing.mp4"),
        ("clip.mp4 clip.mp4 -o out.mp4 --box 0:1,1,9,9", "Cannot read the picture"),
        ("clip.mp4 clear.png -o out --box 0:1,1,9,9", "wholly transparent"),
        ("clip.mp4 disc.png -o out.mp4 --box 0:1,1,9", "FRAME:X,Y,W,H"),
        ("clip.mp4 disc.png -o out.mp4 --box 0:1,1,0,9", "width"),
        ("clip.mp4 disc.png -o out.mp4 --box 0:nan,1,9,9", "finite"),
        ("clip.mp4 disc.png -o out.mp4", "--box"),
        ("clip.mp4 disc.png -o clip.mp4 --box 0:1,1,9,9", "overwrite"),
        ("clip.mp4 disc.png -o out.xyz --box 0:1,1,9,9", "out.xyz"),
        ("clip.mp4 disc.png -o out --mask-out masks --box 0:1,1,9,9 --preset paper", "compact.safetensors"),
        ("clip.mp4 disc.png -o out --box 0:1,1,9,9 --weights disc.png", "disc.png is not a VideoAnydoor checkpoint"),
    ],
)
def test_bad_input_gives_one_line_and_no_output(files, capsys, arguments, cause):
    before = sorted(files.iterdir())
    assert insert(*arguments.split()) == 2
    (message,) = capsys.readouterr().err.splitlines()
    assert cause in message and sorted(files.iterdir()) == before


def test_the_demo(tmp_path):
    assert main(["demo", "-o", str(tmp_path / "demo.mp4")]) == 0
    frames = read_video(tmp_path / "demo.mp4").astype(int)
    saucer = (frames[..., 0] > 2 * frames[..., 1] + 30)[:, 340:] * 1.0
    assert len(frames) == 48 and centroid(saucer[0])[0] < 200 and centroid(saucer[-1])[0] > 450


def test_help_imports_no_heavy_library():
    script = "import sys, videoanydoor_core.cli; print(*{name.partition('.')[0] for name in sys.modules})"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"numpy", "torch", "cv2", "av", "pydantic"} & set(loaded)


def test_doctor_says_what_is_there_and_where_the_rest_goes(tmp_path, capsys):
    for file in (
        "models/animatediff_models/old/v3_sd15_mm.ckpt",
        "elsewhere/cn/control_v11f1e_sd15_tile_fp16.safetensors",
    ):
        (tmp_path / file).parent.mkdir(parents=True)
        (tmp_path / file).touch()
    (tmp_path / "extra_model_paths.yaml").write_text("other:\n  base_path: elsewhere\n  controlnet: cn\n")
    assert main(["doctor", "--comfyui", str(tmp_path)]) == 0
    sd15 = capsys.readouterr().out.split("Workflow ")[1].splitlines()
    assert [line.split()[0] for line in sd15 if str(tmp_path) in line] == ["missing"] * 3 + ["ok"] * 2
    assert f"  missing  {tmp_path / 'models' / 'ipadapter' / 'ip-adapter-plus_sd15.safetensors'}" in sd15
