"""Script time for each frame of a drag, with 300 frames, 4 objects and 32 pins."""

import numpy as np
import pytest

from .driver import box_key, document_of, draft_prompt

BUDGET_MS = 8
STEPS = 60

pytestmark = pytest.mark.slow  # a timing, which depends on the machine


def crowded_document(key_every):
    rng = np.random.default_rng(0)
    frames = [*range(0, 299, key_every), 299]

    def pin(x, y):
        phase = rng.uniform(0, 6)
        keys = [
            {"frame": f, "x": x + 0.05 * np.sin(f / 20 + phase), "y": y + 0.05 * np.cos(f / 20 + phase)} for f in frames
        ]
        return {"point": [x, y], "keys": keys}

    def item(index):
        box = [box_key(f, 40 + 290 * index + f / 4, 240 + 90 * np.sin(f / 50), 300, 240, angle=f / 30) for f in frames]
        return {"box": box, "pins": [pin(x, y) for x in (0.15, 0.35, 0.65, 0.85) for y in (0.3, 0.7)]}

    return document_of(*map(item, range(4)), size=(1280, 720))


@pytest.mark.parametrize("key_every", [30, 1], ids=["drawn", "tracked"])
@pytest.mark.parametrize("dragged", ["box", "pin", "playhead"])
def test_a_drag_fits_in_a_frame(app, dragged, key_every, record_property):
    app.load(draft_prompt(crowded_document(key_every), video="long.mp4"))
    app.fill("Frame", 155)
    fraction = {"box": "[0.5, 0.08]", "pin": "pose.moved[0]", "playhead": "[0, 0]"}[dragged]
    start = app.js(
        f"""() => {{
          const pose = editor.state.placement().pose(editor.state.frame);
          const [[u, v], m] = [{fraction}, pose.toFrame];
          return [m[0] * u + m[1] * v + m[2], m[3] * u + m[4] * v + m[5]];
        }}"""
    )
    x, y = app.on_timeline(155) if dragged == "playhead" else app.on_stage(start)[0]
    before = app.text, app.js("editor.state.frame")
    app.drag_on_page((x, y), (x + 5, y), release=False)

    # The main thread's own clock does not count the time that other programs take from it.
    session = app.page.context.new_cdp_session(app.page)
    session.send("Performance.enable", {"timeDomain": "threadTicks"})

    def script_ms():
        return 1000 * next(
            m["value"] for m in session.send("Performance.getMetrics")["metrics"] if m["name"] == "ScriptDuration"
        )

    readings = [script_ms()]
    for step in range(STEPS):
        app.page.mouse.move(x + 6 + step, y + (dragged != "playhead") * step / 3)
        app.js("new Promise(requestAnimationFrame)")
        readings.append(script_ms())
    app.page.mouse.up()
    session.detach()
    median, slow = np.percentile(np.diff(readings), [50, 95])
    record_property("script ms a frame", f"median {median:.1f}, 95th percentile {slow:.1f}")
    assert (app.text, app.js("editor.state.frame")) != before
    assert median < BUDGET_MS
