"""The server's side of the editor, with no browser."""

import io
import json
import urllib.error
import urllib.request

import numpy as np
import pytest
from PIL import Image
from support.comfy import PromptFailed
from support.data import shared

from videoanydoor_core.imaging.levels import from_float, to_float
from videoanydoor_core.media.clips import FileClip

from .driver import EDITOR, EDITOR_ID, OUTPUT_ID, box_key, document_of, draft_prompt, node, output_frames
from .media import frame_number, numbered_frame, red_centre, write_clip

ROUTES = "/videoanydoor/editor"
LONG = 700


def fetch_frame(host, clip, index):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(f"{host.url}{ROUTES}/clips/{clip['id']}/frames/{index}") as reply:
        return np.asarray(Image.open(io.BytesIO(reply.read())))


@pytest.mark.parametrize(
    ("name", "codec", "options", "stamps"),
    [
        ("reordered.mp4", "libx264", {"g": "50", "bf": "3", "x264-params": "open-gop=1"}, None),
        ("uneven.mkv", "libx264", {"g": "50"}, [index + index // 7 * 3 for index in range(LONG)]),
        ("stream.ts", "mpeg2video", {"bf": "2"}, None),
        ("old.avi", "mpeg4", {"bf": "2"}, None),
    ],
)
def test_frames_keep_their_numbers_in_any_order(host, name, codec, options, stamps):
    write_clip(host.input / name, [numbered_frame(index, (96, 64)) for index in range(LONG)], codec, options, stamps)
    clip = host.request(f"{ROUTES}/clip?file={name}")
    assert clip["frameCount"] == LONG
    wanted = [LONG - 1, 0, 355, 356, 254, 600, 31, 505]
    assert [frame_number(fetch_frame(host, clip, index)) for index in wanted] == wanted


@pytest.mark.parametrize(
    "name", ["hevc_10bit.mp4", "portrait_rotated.mp4", "prores.mov", "vfr.mp4", "vp9_opus.webm", "animated.gif"]
)
def test_frames_are_the_pipelines_own(host, name):
    (host.input / name).write_bytes(shared(f"data/awkward/{name}").read_bytes())
    truth = [from_float(to_float(frame.rgb)).astype(int) for frame in FileClip(host.input / name).frames()]
    clip = host.request(f"{ROUTES}/clip?file={name}")
    assert (clip["frameCount"], clip["size"]) == (len(truth), list(truth[0].shape[1::-1]))
    for index in (len(truth) - 1, len(truth) // 3):
        shown = fetch_frame(host, clip, index)
        misses = [np.abs(shown - frame).mean() for frame in truth]
        assert misses[index] == min(misses) < 6


@pytest.mark.parametrize("route", ["clip?file=", "clip?kind=picture&file=", "cutout?file="])
def test_only_the_hosts_shared_folders_are_read(host, route):
    (host.base / "private.png").write_bytes((host.input / "red.png").read_bytes())
    assert host.request(f"{ROUTES}/{route}red.png")
    for name in ("../private.png", host.base / "private.png", "missing.png", ""):
        with pytest.raises(urllib.error.HTTPError) as refusal:
            host.request(f"{ROUTES}/{route}{name}")
        assert "is not in the input, output or temp folder" in json.load(refusal.value)["error"]


def test_a_queued_prompt_does_not_touch_what_only_the_browser_shows(host):
    (host.input / "unreadable.png").write_bytes(b"this would fail if it were loaded")
    prompt = draft_prompt(document_of({"box": [box_key(0, 100, 100)]}))
    prompt["7"] = node("LoadImage", image="unreadable.png")
    prompt["8"] = node(EDITOR, document="this too")
    prompt[EDITOR_ID]["inputs"] |= {"video": ["7", 0], "motion": ["8", 0]}
    outputs = host.run(prompt)
    assert OUTPUT_ID in outputs
    assert not {"7", "8"} & set(outputs)
    assert red_centre(output_frames(host, outputs)[0]) == pytest.approx([145, 130], abs=0.5)


def test_an_empty_document_needs_wired_motion(host):
    with pytest.raises(PromptFailed, match="`document` is empty"):
        host.run(draft_prompt(""))
