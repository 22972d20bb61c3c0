"""The editor's routes under Windows' rule that an open file cannot be replaced or deleted."""

import json
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from PIL import Image
from support.host import pack
from support.scenes import write_video
from support.windows import open_files, player, windows_rules


@pytest.fixture
def inputs(tmp_path, monkeypatch):
    pack("nodes.editor_routes")
    import folder_paths

    for name in ("input", "temp"):
        (tmp_path / name).mkdir()
        monkeypatch.setattr(folder_paths, f"{name}_directory", str(tmp_path / name))
    write_greys(tmp_path / "input" / "clip.mp4", range(0, 240, 8))
    Image.new("RGB", (32, 24), "red").save(tmp_path / "input" / "still.png")
    return tmp_path / "input"


def write_greys(path, levels):
    write_video(path, np.stack([np.full((48, 64, 3), level / 255, np.float32) for level in levels]))


def get(handler, query="", body=None, **parts):
    from aiohttp.test_utils import make_mocked_request  # it comes with ComfyUI

    request = make_mocked_request("GET", f"/?{query}", match_info=parts)
    request["body"] = json.dumps(body)
    response = getattr(pack("nodes.editor_routes"), handler)(request)
    return json.loads(response.body) if response.content_type == "application/json" else response.body


def grey_of(clip, index):
    jpeg = get("_frame", strip=clip["id"], index=str(index))
    return round(cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_GRAYSCALE).mean() / 8) * 8


def test_no_route_leaves_an_input_open(inputs):
    clip = get("_open_clip", "file=clip.mp4")
    followed = pack("videoanydoor_core.motion.document").STARTER.with_objects(follow=True).model_dump()
    requests = [
        lambda: grey_of(clip, 3),
        lambda: grey_of(clip, 4),
        lambda: get("_guides", body={"motion": followed, "aspects": [1]}, strip=clip["id"]),
        lambda: get("_open_clip", "kind=picture&file=still.png"),
        lambda: get("_cutout", "file=still.png"),
    ]
    with windows_rules():
        for request in requests:
            request()
            assert not [file for file in open_files() if file.is_relative_to(inputs)]
        (inputs / "clip.mp4").unlink()
    with pytest.raises(ValueError, match=r"clip\.mp4 has been changed or removed"):
        grey_of(clip, 20)


def test_a_video_can_be_replaced_while_it_is_shown_and_the_two_never_mix(inputs):
    old = get("_open_clip", "file=clip.mp4")
    assert [grey_of(old, index) for index in (0, 1, 2)] == [0, 8, 16]
    write_greys(inputs / "new.mp4", [200] * 20)
    with windows_rules():
        (inputs / "new.mp4").replace(inputs / "clip.mp4")
    with pytest.raises(ValueError, match="changed or removed"):
        grey_of(old, 10)
    assert grey_of(get("_open_clip", "file=clip.mp4"), 10) == 200


def test_playing_decodes_each_frame_once(inputs, monkeypatch):
    clip, starts = get("_open_clip", "file=clip.mp4"), []
    kind = pack("videoanydoor_core.media.clips").FileClip
    frames = kind.frames
    monkeypatch.setattr(kind, "frames", lambda self, first=0: (starts.append(first), frames(self, first))[1])
    assert [grey_of(clip, index) for index in range(30)] == [*range(0, 240, 8)]
    assert starts == [0]


def test_a_preview_that_is_being_read_is_never_replaced(inputs):
    clip = get("_open_clip", "file=clip.mp4")
    folder = inputs.parent / "temp" / "videoanydoor_editor" / clip["id"]
    with windows_rules() as refused, player(folder / "clip.json"), player(folder / "source.json"):
        assert get("_open_clip", "file=clip.mp4") == clip
        with ThreadPoolExecutor(4) as pool:
            stills = list(pool.map(lambda _: get("_open_clip", "kind=picture&file=still.png"), range(4)))
            greys = list(pool.map(lambda index: grey_of(clip, index), [9, 9, 2, 9, 2, 25]))
    assert not refused and stills == [stills[0]] * 4 and greys == [72, 72, 16, 72, 16, 200]
