"""Each kind of edit, made with the pointer and the keyboard, and read back as Python reads it."""

import numpy as np
import pytest

from videoanydoor_core.motion.document import parse_motion
from videoanydoor_core.motion.maps import pin_colour
from videoanydoor_core.motion.placement import place

from .driver import box_key, document_of, draft_prompt
from .media import FRAMES, SIZE, red_centre

ACROSS = {"box": [box_key(0, 20, 120), box_key(-1, 210, 120)]}
STILL = {"box": [box_key(0, 100, 100, 120, 80)]}


def edit(app, *objects, size=SIZE):
    app.load(draft_prompt(document_of(*objects, size=size)))


def placed(app, index=0):
    return place(parse_motion(app.text), [181 / 121], SIZE, FRAMES)[index]


def centres(app):
    return placed(app).corners.mean(1)


def key_frames(app):
    return [key["frame"] for key in app.item["box"]]


def near(expected, within=0.7):
    return pytest.approx(expected, abs=within)


def test_a_new_node_runs_as_it_is(app):
    app.load(draft_prompt())
    shown = red_centre(app.backdrop())
    app.drag((20, 60))
    frames = app.queue()
    assert red_centre(frames[0]) == near([75, 146.7]) and red_centre(frames[-1]) == near([245, 146.7])
    assert shown * SIZE[0] / app.stage_pixels().shape[1] == near([75, 146.7], 2)


def test_boxes_move_resize_and_turn_on_a_stretched_canvas(app):
    edit(app, {"box": [box_key(0, 400, 200, 480, 160)]}, size=(1280, 480))
    app.seek(10)
    app.drag((130, 125), (110, 105))
    assert key_frames(app) == [0, 10] and centres(app)[10] == near([140, 120])
    app.drag((200, 160), (230, 180))
    assert placed(app).corners[10] == near(np.array([[80, 80], [230, 80], [230, 180], [80, 180]]))
    knob = (155, 80 - 22 / app.js("editor.stage.scale"))
    app.drag(knob, (220, 130), (155, 200), (90, 130))
    assert app.item["box"][1]["angle"] == near(270)
    app.press("ArrowRight", "Shift+ArrowUp")
    assert centres(app)[10] == near([156, 120])
    app.fill("X", 10)
    assert app.item["box"][1]["x"] == 40
    assert app.item["box"][0] == box_key(0, 400, 200, 480, 160)


def test_hold_dash_hold(app):
    edit(app, ACROSS)
    app.drag_on_page(app.on_timeline(0, 0), app.on_timeline(8, 0))
    app.drag_on_page(app.on_timeline(23, 0), app.on_timeline(12, 0))
    assert key_frames(app) == [8, 12]
    assert np.flatnonzero(np.diff(centres(app)[:, 0])).tolist() == [8, 9, 10, 11]
    app.drag_on_page(app.on_timeline(8, 0))
    app.click("Ease")
    assert centres(app)[9, 0] == near(65 + 190 * 0.15625)
    app.click("Hold")
    assert centres(app)[11:13, 0] == near([65, 255])


def test_handles_shape_the_path_and_constant_speed_evens_it(app):
    edit(app, ACROSS)
    app.drag((65 + 190 / 3, 150), (100, 50))
    assert app.item["box"][0]["handle_out"] == near([35, -100])
    app.page.mouse.dblclick(*app.on_stage(centres(app)[17])[0])
    assert key_frames(app) == [0, 17, -1]
    app.drag_on_page(app.on_timeline(17, 0), app.on_timeline(5, 0))
    app.field("Constant speed").check()
    strides = np.linalg.norm(np.diff(centres(app), axis=0), axis=1)
    assert strides.max() / strides.min() < 1.1
    middle = app.item["box"][1]
    assert centres(app)[middle["frame"]] == near([middle["x"] + 45, middle["y"] + 30], strides.max())


def test_pins_bend_the_cut_out_and_can_be_hidden(app):
    edit(app, STILL)
    app.click("Pin")
    app.drag((112, 140))
    app.drag((208, 140))
    app.seek(20)
    app.drag((208, 140), (200, 80), release=False)
    pixels = app.stage_pixels()
    zoom = pixels.shape[1] / SIZE[0]
    assert pixels[int(88 * zoom), int(170 * zoom), :3].tolist() == [255, 0, 0], "it bends while the drag goes on"
    assert tuple(pixels[int(80 * zoom), int(201.5 * zoom), :3]) == pin_colour(1)
    app.page.mouse.up()
    assert placed(app).pin_positions[[0, 20]] == near(np.array([[[112, 140], [208, 140]], [[112, 140], [200, 80]]]))

    app.seek(5)
    app.click("Hide")
    app.fill("Until", 9)
    assert np.flatnonzero(~placed(app).pin_visible[:, 1]).tolist() == [5, 6, 7, 8, 9]

    app.page.locator(".vad-reference").click()
    assert app.item["pins"][2]["point"] == near([0.5, 0.5], 0.02)
    assert placed(app).pin_positions[20, 2] == near([156, 110], 2), "a new pin leaves the bend as it was"
    app.press("Delete")
    assert len(app.item["pins"]) == 2


def test_proposed_pins_are_spread_over_the_object(app):
    edit(app, STILL)
    app.click("Propose")
    app.click("Propose")
    points = placed(app).pin_points
    assert len(points) == 8 and np.linalg.norm(points - 0.5, axis=1).max() < 0.5
    assert np.sort(np.linalg.norm(points[:, None] - points, axis=-1))[:, 1].min() > 0.2


def test_objects_have_names_ranges_and_an_order(app):
    edit(app, ACROSS)
    app.click("Add an object")
    app.fill("Name", "<b>kite</b>")
    app.fill("From", 4)
    x, y = app.on_timeline(23, 0)
    app.drag_on_page((x + 11, y), (app.on_timeline(15)[0] + 11, y))
    assert (placed(app, 1).name, np.flatnonzero(placed(app, 1).active)[[0, -1]].tolist()) == ("<b>kite</b>", [4, 15])
    app.click("Send backward")
    assert placed(app, 0).name == "<b>kite</b>"
    app.click("Delete the object")
    assert [item["box"] for item in app.document["objects"]] == [ACROSS["box"]]


def test_a_path_under_another_can_still_be_reached(app):
    edit(app, ACROSS, ACROSS)
    for row, object_index, y in [(0, 1, 100), (1, 0, 200)]:
        app.drag_on_page(app.on_timeline(6, row))
        app.drag((255, 150), (255, y))
        assert app.document["objects"][object_index]["box"][1]["y"] == near(y - 30)


def test_a_drag_ends_outside_the_editor_and_escape_cancels_one(app):
    edit(app, STILL)
    start, inside = app.on_stage((130, 120), (140, 130))
    untouched = app.text
    app.drag_on_page(start, inside, release=False)
    app.press("Escape")
    app.page.mouse.up()
    assert app.text == untouched
    app.drag_on_page(start, inside, (1150, 500))
    released = app.text
    app.page.mouse.move(*inside)
    assert app.text == released != untouched and not app.js("editor.state.isDragging")


def test_corner_pins_move_and_never_fold(app):
    edit(app, STILL)
    app.field("Corner pin").check()
    app.drag((220, 100), (250, 70))
    assert placed(app).corners[0, 1] == near([250, 70])
    app.drag((220, 180), (200, 170), (110, 110))
    assert placed(app).corners[0, 2] == near([200, 170])


def test_tracked_keys_can_be_corrected_and_simplified(app):
    box = [box_key(frame, 20 + 8 * frame, 100 + (frame == 9) * 40) for frame in range(FRAMES)]
    pin = {"space": "canvas", "keys": [{"frame": frame, "x": 40 + 8 * frame, "y": 115} for frame in range(FRAMES)]}
    others = {"name": "tracked", "mirror": True, "order": 3, "range": [0, -2]}
    edit(app, {"box": box, "pins": [pin], **others})
    app.seek(9)
    app.drag((160, 190), (160, 150))
    app.drag((112, 115), (112, 105))
    assert centres(app)[:, 1] == near(np.full(FRAMES, 130))
    assert placed(app).pin_positions[8:11, 0] == near(np.array([[104, 115], [112, 105], [120, 115]]))
    app.drag_on_page(app.on_timeline(3, 0))
    app.click("Simplify")
    assert key_frames(app) == [0, 23]
    assert others.items() <= app.item.items() and "point" not in app.item["pins"][0]


def test_a_sweep_selects_keys_to_delete(app):
    edit(app, {"box": [box_key(frame, 8 * frame, 100) for frame in range(0, FRAMES, 4)]})
    app.drag_on_page(app.on_timeline(2, 0), app.on_timeline(14, 0))
    app.press("Delete")
    assert key_frames(app) == [0, 16, 20]
    app.press("Control+a", "Delete")
    assert key_frames(app) == [0]


def test_fields_from_a_later_release_survive_an_edit(app):
    document = document_of({"box": [box_key(0, 100, 100, blur=2)], "shadow": {"soft": True}}) | {"notes": "mine"}
    app.load(draft_prompt(document))
    app.drag((120, 115))
    app.press("ArrowRight")
    document["objects"][0]["box"][0]["x"] = 101
    assert app.document == document | {"version": 2}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"version": 1, "canvas"', "JSON"),
        ('{"version": 3, "layers": []}', "version 3"),
        ('{"version":1,"canvas":{"width":9,"height":9},"objects":[{"box":[{"frame":0}]}]}', "objects[0].box[0].x"),
    ],
)
def test_a_document_that_cannot_be_shown_is_kept(app, text, cause):
    app.load(draft_prompt(text))
    assert cause in app.page.locator(".vad-error").inner_text()
    app.drag((50, 50), (90, 90))
    app.press("Delete", "ArrowLeft", "Control+z")
    assert app.text == text
    app.click("Start again")
    assert len(app.item["box"]) == 2
    app.press("Control+z")
    assert app.text == text


def test_names_are_never_markup(app):
    edit(app, {**STILL, "name": "<b>bold</b>", "reference": 3})
    assert "<b>bold</b>" in app.page.locator(".vad-error").inner_text()
    assert app.page.locator(".vad-editor b").count() == 0


def test_zoom_pan_and_the_full_window_keep_the_pointer_true(app):
    edit(app, STILL)
    app.js("app.canvas.ds.scale = 0.8; app.canvas.setDirty(true, true)")
    app.until("Math.abs(editor.stage.surface.density - 0.8) < 0.01")
    app.drag((30, 220), (50, 200))
    app.page.mouse.wheel(0, -100)
    app.until("editor.stage.zoom > 1")
    app.drag((130, 120), (140, 125))
    app.press("f")
    app.until("editor.stage.surface.width > 900")
    app.drag((140, 125), (150, 130))
    app.press("Escape")
    assert centres(app)[0] == near([180, 150], 1.5)
    assert app.js("editor.element.contains(editor.root)")
