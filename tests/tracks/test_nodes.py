"""Import Tracks and Export Tracks in the real ComfyUI, between its own nodes."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose
from PIL import Image
from support.comfy import PromptFailed

PATH = '[{"x":20,"y":30},{"x":100,"y":50}]'


def node(class_type, **inputs):
    return {"class_type": class_type, "inputs": inputs}


def graph(source, **export):
    export = {"motion": ["import", 0], "video": ["clip", 0], "format": "kjnodes", "filename_prefix": ""} | export
    return {
        "clip": node("EmptyImage", width=128, height=80, batch_size=5, color=0),
        "import": node("VideoAnydoorImportTracks", video=["clip", 0], **source),
        "export": node("VideoAnydoorExportTracks", **{k: value for k, value in export.items() if value is not None}),
        "text": node("PreviewAny", source=["export", 2]),
        "boxes": node("PreviewAny", source=["export", 1]),
    }


def shown(outputs, name):
    return json.loads(outputs[name]["text"][0])


def xs(outputs):
    return [point["x"] for point in shown(outputs, "text")]


def test_pasted_text_puts_the_object_on_its_path(server):
    prompt = graph({"text": PATH, "object_size": 16}) | {
        "picture": node("EmptyImage", width=32, height=32, batch_size=1, color=0xFFFFFF),
        "reference": node("VideoAnydoorPrepareReference", image=["picture", 0]),
        "warp": node("VideoAnydoorWarpReference", video=["clip", 0], reference=["reference", 0], motion=["import", 0]),
        "mask": node("MaskToImage", mask=["warp", 1]),
        "frames": node("PreviewImage", images=["mask", 0]),
    }
    outputs = server.run(prompt)
    masks = [np.asarray(Image.open(file).convert("L")) > 127 for file in server.files(outputs["frames"])]
    centres = [np.argwhere(mask).mean(0)[::-1] + 0.5 for mask in masks]
    assert_allclose(centres, np.linspace((20, 30), (100, 50), 5), atol=0.5)
    assert xs(outputs) == [20, 40, 60, 80, 100]
    assert shown(outputs, "boxes")[0] == [{"x": 12, "y": 22, "width": 16, "height": 16}]


def test_a_file_is_scaled_to_the_clip_and_read_again_when_it_changes(server):
    prompt = graph({"file": "path.csv", "source_width": 256, "source_height": 160})
    for end in (200, 80):
        (server.input / "path.csv").write_text(f"x,y\n40,60\n{end},60\n")
        assert xs(server.run(prompt))[::4] == [20, end / 2]


def test_the_hosts_tracks_go_in_and_out(server):
    prompt = graph({"tracks": ["host", 0]}, motion=None, tracks=["joined", 0], format="ati") | {
        "host": node("WanMoveTracksFromCoords", track_coords=PATH),
        "joined": node("WanMoveConcatTrack", tracks_1=["import", 1], tracks_2=["import", 1]),
    }
    first, second = shown(server.run(prompt), "text")
    assert first == second and len(first) == 121
    assert first[60] == {"x": 60, "y": 40}


def test_the_hosts_bounding_box_holds_for_the_clip(server):
    box = {"x": 8, "y": 4, "width": 32, "height": 16}
    prompt = graph({"tracks": ["box", 0]}) | {"box": node("PrimitiveBoundingBox", **box)}
    assert shown(server.run(prompt), "boxes") == [[box]] * 5


def test_pose_key_points_are_scaled_from_their_canvas(server):
    person = {"pose_keypoints_2d": [32, 20, 1, 10, 10, 0.1]}
    frames = [{"canvas_width": 64, "canvas_height": 40, "people": [person]}]
    outputs = server.run(graph({"tracks": {"__value__": frames}, "min_confidence": 0.3}))
    assert shown(outputs, "text") == [{"x": 64, "y": 40}] * 5


def test_files_land_in_the_output_folder_and_never_replace_one(server):
    names = []
    for size in (10, 12):
        outputs = server.run(graph({"text": PATH, "object_size": size}, format="wan-move", filename_prefix="out/path"))
        names += [f"{file['subfolder']}/{file['filename']}" for file in outputs["export"]["files"]]
    assert names == [f"out/path_0000{run}_{kind}.npy" for run in (1, 2) for kind in ("tracks", "visibility")]
    assert np.load(server.output / names[0]).shape == (1, 5, 1, 2)


def test_nothing_outside_the_hosts_folders_is_read_or_written(server):
    (server.base / "private.csv").write_text("x,y\n3,4\n")
    (server.input / "link.csv").symlink_to(server.base / "private.csv")
    for name in ("../private.csv", str(server.base / "private.csv"), "link.csv"):
        with pytest.raises(PromptFailed, match=r"not in list|not a file in the input folder"):
            server.run(graph({"file": name}))
    with pytest.raises(PromptFailed, match="outside the output folder"):
        server.run(graph({"text": PATH}, filename_prefix="../escaped"))
    assert not list(server.base.glob("escaped*"))


@pytest.mark.parametrize(
    ("source", "export", "message"),
    [
        ({}, {}, "Give one of"),
        ({"text": "x,y\n3,four"}, {}, "`text`: line 2: y is 'four'"),
        ({"text": PATH}, {"video": None}, "Connect the clip"),
    ],
)
def test_mistakes_are_named(server, source, export, message):
    with pytest.raises(PromptFailed, match=message):
        server.run(graph(source, **export))


@pytest.mark.parametrize("as_strings", [False, True], ids=["nested lists", "a list of strings"])
def test_three_joined_paths_move_one_object_through_as_many_frames_as_the_clip_has(server, as_strings):
    paths = [[{"x": x + 0.5 * t, "y": y} for t in range(81)] for x, y in ((20, 20), (50, 20), (35, 50))]
    text = json.dumps([json.dumps(path) for path in paths] if as_strings else paths)
    prompt = graph({"text": text}) | {"clip": node("EmptyImage", width=128, height=80, batch_size=81, color=0)}
    assert shown(server.run(prompt), "text") == paths


def test_a_file_with_any_suffix_runs(server):
    (server.input / "path.shake").write_text("TrackName a\nFrame X Y\n1 20 30\n2 30 30\n")
    assert xs(server.run(graph({"file": "path.shake"}))) == [20, 30, 30, 30, 30]
