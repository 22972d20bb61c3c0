"""Where the editor's frames, cut-outs and starting motion come from."""

import json

import numpy as np
import pytest

from .driver import EDITOR, EDITOR_ID, box_key, document_of, draft_prompt, node
from .media import SIZE, frame_number, red_centre

TRACKED = document_of({"box": [box_key(0, 30, 150), box_key(-1, 200, 150)]})


def notices(app):
    return app.page.locator(".vad-notices").first.inner_text()


def shown_centre(app):
    pixels = app.backdrop()
    return red_centre(pixels) * SIZE[0] / pixels.shape[1]


def test_frames_show_with_nothing_run_and_follow_the_loader(app):
    history = app.server.request("/history")
    app.load(draft_prompt())
    app.seek(17)
    assert frame_number(app.backdrop()) == 17
    app.js("made[1].widgets[0].value = 'long.mp4'")
    app.until("editor.state.frameCount === 300")
    app.fill("Frame", 287)
    assert frame_number(app.backdrop()) == 287
    app.press(" ")
    app.until("editor.state.frame > 2 && editor.state.frame < 280")
    app.press(" ")
    assert frame_number(app.backdrop()) == app.js("editor.state.frame")
    assert app.server.request("/history") == history


def test_a_still_is_a_backdrop_for_any_length(app):
    app.load({"1": node("LoadImage", image="still.png"), EDITOR_ID: node(EDITOR, video=["1", 0])}, "editor.state.clip")
    app.fill("Length", 40)
    app.press("End")
    assert app.js("editor.state.frame") == 39 and frame_number(app.backdrop()) == 5


def test_computed_inputs_come_by_the_button_and_return_after_a_reload(app):
    prompt = draft_prompt()
    prompt["7"] = node("GetVideoComponents", video=["1", 0])
    prompt["8"] = node("ImageFromBatch", image=["7", 0], batch_index=4, length=12)
    prompt["9"] = node("ImageInvert", image=["10", 0])
    prompt["10"] = node("LoadImage", image="blue.png")
    prompt["11"] = node("VideoAnydoorPrepareReference", image=["9", 0], mask=["10", 1], previous=["3", 0])
    prompt[EDITOR_ID]["inputs"] = {"video": ["8", 0], "reference": ["11", 0]}
    app.load(prompt, "editor.sources.canRun")
    app.click("Run upstream")
    app.until("editor.state.clip && editor.state.cutouts.length === 2")
    app.click("Add an object")
    assert app.item["reference"] == 1

    saved = app.js("JSON.stringify(app.graph.serialize())")
    assert "base64" not in saved and "data:" not in saved and len(saved) < 12_000
    app.reload_once_stored("object 2")
    app.look_at_editor("editor.state.clip && editor.state.cutouts.length === 2")
    pixels = app.backdrop()
    assert frame_number(pixels) == 4 and notices(app) == ""
    assert (pixels[..., :3] == (255, 255, 0)).all(-1).sum() > 1000

    app.js("app.graph.findNodesByType('ImageFromBatch')[0].widgets[0].value = 6")
    app.page.get_by_text("The clip may have changed").wait_for()


def test_a_failure_upstream_is_told_in_the_editor(app):
    (app.server.input / "broken.mp4").write_bytes(b"not a video")
    app.load(draft_prompt(video="broken.mp4"), "editor.state.cutouts.length")
    app.page.locator(".vad-error").get_by_text("Cannot read the video").wait_for()


def test_wired_motion_passes_through_until_its_keys_are_edited(app):
    prompt = draft_prompt()
    prompt["7"] = node(EDITOR, document=json.dumps(TRACKED))
    prompt[EDITOR_ID]["inputs"]["motion"] = ["7", 0]
    app.load(prompt, "editor.state.passesMotionThrough && editor.state.clip")
    assert "the wired motion, unchanged" in notices(app)
    app.drag((20, 60))
    assert red_centre(app.queue()[0]) == pytest.approx([75, 180], abs=0.5)

    app.click("Edit its keys")
    app.until("editor.state.doc && !editor.sources.isRunning")
    app.drag((50, 165), (50, 105))
    assert "these keys" in notices(app)
    frames = app.queue()
    assert [red_centre(frames[0]), red_centre(frames[-1])] == pytest.approx(np.array([[75, 120], [245, 180]]), abs=1)

    app.click("Pass it through")
    assert red_centre(app.queue()[0]) == pytest.approx([75, 180], abs=0.5)


def test_one_key_follows_a_pan_as_it_does_in_python(app):
    app.load(draft_prompt(document_of({"box": [box_key(0, 150, 100)]}), video="pan.mp4"))
    app.field("Follow").check()
    app.until("editor.state.guides")
    app.seek(20)
    assert shown_centre(app) == pytest.approx([135, 130], abs=1.5)
    app.drag((110, 115), (110, 145))
    assert red_centre(app.queue()[20]) == pytest.approx([135, 160], abs=1)
