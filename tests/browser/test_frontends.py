"""The whole journey, in both renderers of the host's own frontend and of the newest."""

import json
import re

import numpy as np
import pytest

from .driver import EDITOR, EDITOR_ID, draft_prompt, node, open_app, output_frames
from .media import FRAMES, frame_number, red_centre

SETUPS = [(host, vue) for host in ("host", "newest_host") for vue in (False, True)]
ARC = np.stack([np.linspace(50, 270, 600), 150 - 55 * np.sin(np.linspace(0, 2 * np.pi, 600))], -1)


@pytest.fixture(scope="module", params=SETUPS, ids=lambda setup: f"{setup[0]}-{'vue' if setup[1] else 'classic'}")
def frontend(request, browser):
    host, vue = request.param
    with open_app(browser, request.getfixturevalue(host), vue) as app:
        app.vue = vue
        yield app


@pytest.fixture
def app(frontend):
    frontend.load(draft_prompt())
    assert frontend.js("Boolean(editor.root.closest('.lg-node'))") == frontend.vue
    yield frontend
    assert not frontend.errors


def test_the_object_is_found_on_the_drawn_path(app, record_property):
    app.click("Draw")
    app.drag(*ARC[::20], ARC[-1])
    assert 3 <= len(app.item["box"]) <= 14
    frames = app.queue()
    centres = np.array([red_centre(frame) for frame in frames])
    off_path = np.linalg.norm(centres[:, None] - ARC, axis=-1).min(1)
    record_property("furthest from the path, px", float(off_path.max()))
    assert len(frames) == FRAMES and off_path.max() < 2
    assert np.abs(centres[[0, -1]] - ARC[[0, -1]]).max() < 1
    assert (np.diff(centres[:, 0]) > 0).all()

    keys_only = draft_prompt(app.text)
    keys_only[EDITOR_ID]["inputs"] = {"document": app.text}
    assert np.array_equal(output_frames(app.server, app.server.run(keys_only)), frames)


def test_keys_and_drags_stay_out_of_the_graph(app):
    graph = "[app.graph.nodes.length, [...editorNodes()[0].pos], [...app.canvas.ds.offset], app.canvas.ds.scale]"
    app.js("app.canvas.selectNode(editorNodes()[0]); window.original = editorNodes()[0]; null")
    before, starter = app.js(graph), app.text
    app.seek(12)
    app.drag((175, 160), (175, 120))
    three_keys = app.text
    app.press("ArrowRight", "Delete", "Delete", "Backspace", "p", "v")
    assert len(app.item["box"]) == 2
    app.press("Control+z")
    app.press("Control+z")
    assert app.text == three_keys
    app.press("Control+z")
    assert app.text == starter
    app.press("Control+Shift+z")
    assert app.text == three_keys
    app.page.mouse.wheel(0, -200)
    app.until("editor.stage.zoom > 1")
    assert app.js(graph) == before
    assert app.js("editorNodes()[0] === original"), "the host's own undo ran too, and rebuilt the graph"


def test_the_hosts_own_undo_leaves_a_working_editor(app):
    app.drag((60, 130), (60, 100))
    once = app.text
    app.drag((60, 100), (60, 70))
    app.js("app.extensionManager.command.execute('Comfy.Undo')")
    app.look_at_editor("editor.state.clip")
    assert app.text == once
    app.drag((60, 100), (60, 130))
    assert app.item["box"][0]["y"] == pytest.approx(300, abs=2)


def test_run_upstream_runs_nothing_else(app):
    prompt = draft_prompt()
    prompt["7"] = {"class_type": "Video Slice", "inputs": {"video": ["1", 0], "start_time": 0.2, "duration": 0.4}}
    prompt[EDITOR_ID]["inputs"]["video"] = ["7", 0]
    app.load(prompt, wait="editor.sources.canRun")
    app.click("Run upstream")
    app.until("editor.state.clip")
    assert app.js("editor.state.frameCount") == 10
    assert frame_number(app.backdrop()) == 5
    (latest,) = app.server.request("/history?max_items=1").values()
    assert sorted(latest["prompt"][4]) == ["videoanydoor-reference", "videoanydoor-video"]


def test_the_value_survives(app):
    app.seek(9)
    app.drag((150, 160), (150, 110))
    edited = app.text
    assert len(app.item["box"]) == 3

    exported = json.loads(app.js("app.graphToPrompt().then(JSON.stringify)"))
    assert [entry["inputs"]["document"] for entry in exported["output"].values() if entry["class_type"] == EDITOR] == [
        edited
    ]

    app.reload_once_stored(str(app.item["box"][1]["y"]))
    app.look_at_editor("editor.state.clip && editor.state.cutouts.length")
    assert app.text == edited
    app.seek(7)
    assert frame_number(app.backdrop()) == 7

    tab = app.js("app.extensionManager.workflow.activeWorkflow.filename")
    app.js("app.extensionManager.command.execute('Comfy.NewBlankWorkflow')")
    app.until("!window.editor")
    app.page.locator(".workflow-tabs").get_by_text(tab, exact=True).click()
    app.look_at_editor("editor.state.clip")
    assert app.text == edited

    app.js("(saved) => app.loadGraphData(JSON.parse(saved))", json.dumps(exported["workflow"]))
    app.look_at_editor("editor.state.clip")
    assert app.text == edited

    app.page.mouse.click(400, 115)  # the node's title
    app.press("Control+c", "Control+v")
    app.until("editorNodes().length === 2")
    assert app.js("editorNodes().map((node) => node.widgets[0].value)") == [edited, edited]


def test_import_tracks_uploads_a_file_and_keeps_its_button_out_of_the_prompt(app):
    app.js("""() => {
      app.graph.clear();
      app.graph.add(LiteGraph.createNode("VideoAnydoorImportTracks"));
    }""")
    with app.page.expect_file_chooser() as chooser:
        app.page.keyboard.press("Shift")  # a browser opens the dialog only after a user's action
        app.js("app.graph.nodes[0].widgets.at(-1).callback()")
    chooser.value.set_files({"name": "my path.csv", "mimeType": "text/csv", "buffer": b"x,y\n1,2\n"})
    app.until("app.graph.nodes[0].widgets[0].value === 'my path.csv'")
    (entry,) = app.js("app.graphToPrompt().then(({ output }) => Object.values(output))")
    assert (app.server.input / entry["inputs"]["file"]).read_bytes() == b"x,y\n1,2\n"
    assert "choose file to upload" not in entry["inputs"]


def test_import_tracks_takes_a_dropped_file(app):
    app.js("""() => {
      app.graph.clear();
      const node = LiteGraph.createNode("VideoAnydoorImportTracks");
      app.graph.add(node);
      app.canvas.centerOnNode(node);
    }""")
    app.settle()
    app.js("""() => {
      const node = app.graph.nodes[0];
      const [clientX, clientY] = app.canvasPosToClientPos([node.pos[0] + node.size[0] / 2, node.pos[1] + 15]);
      const dataTransfer = new DataTransfer();
      dataTransfer.items.add(new File(["x,y\\n3,4\\n"], "dropped.csv"));
      for (const type of ["dragover", "drop"]) {
        const event = new DragEvent(type, { dataTransfer, clientX, clientY, bubbles: true, cancelable: true });
        document.elementFromPoint(clientX, clientY).dispatchEvent(event);
      }
    }""")
    app.until("app.graph.nodes[0].widgets[0].value === 'dropped.csv'")
    assert (app.server.input / "dropped.csv").read_bytes() == b"x,y\n3,4\n"


def test_reports_and_links_show_as_text_and_are_not_saved(app):
    from playwright.sync_api import expect

    name = f"R&D 'path' {app.vue}.dat"
    (app.server.input / name).write_text("frame,x,y\n1001,20,20\n1002,30,20\n")
    clip = {"video": ["1", 0]}
    app.js("app.graph.clear()")
    app.load(
        {
            "1": node("LoadVideo", file="numbered.mp4"),
            "2": node("VideoAnydoorImportTracks", **clip, file=name),
            "3": node("VideoAnydoorExportTracks", **clip, motion=["2", 0], format="csv", filename_prefix="<b>a&b"),
            "4": node(EDITOR),
        },
        wait="true",
    )
    app.js("made[2].pos = [0, 0]; made[3].pos = [480, 0]; app.graph.remove(made[4]); app.canvas.setDirty(true, true)")
    stored = """async () => [
      app.graph.serialize().nodes.slice(1).map((each) => [each.widgets_values, each.widgets_values_named]),
      Object.values((await app.graphToPrompt()).output).slice(1),
    ]"""
    before, reports = app.js(stored), app.page.locator(".vad-result:visible")
    for is_cached in (False, True):
        if is_cached:
            app.js("for (const each of [made[2], made[3]]) each.removeWidget(each.widgets.at(-1))")
            expect(reports).to_have_count(0)
        app.js("app.queuePrompt(0)")
        expect(reports).to_have_count(2, timeout=60_000)
        expect(reports.filter(has_text="numbered from 1001")).to_have_count(1)
    assert app.js(stored) == before
    app.js(
        "app.loadGraphData(app.graph.serialize(), false, false, app.extensionManager.workflow.activeWorkflow)"
    )  # undo
    (app.server.input / name).write_text("x,y\n20,20\n30,20\n")
    app.js("app.queuePrompt(0)")
    expect(reports.filter(has_text="2 samples are stretched")).to_have_count(1, timeout=60_000)
    with app.page.expect_download() as download:
        reports.get_by_role("link", name=re.compile(r"^<b>a&b_\d+_tracks\.csv$")).click()
    assert download.value.path().read_text().startswith("frame,track,x,y,width,height,angle")
