"""The editor's ground controls, against the render."""

import pytest

from .driver import box_key, document_of, draft_prompt, node
from .media import red_centre
from .test_sources import shown_centre


def test_the_preview_of_perspective_and_lift_is_what_python_draws(app):
    app.load(draft_prompt(document_of({"box": [box_key(0, 30, 160), box_key(-1, 200, 70)]})))
    app.field("Perspective").check()
    app.until("editor.state.guides?.horizons")
    app.seek(20)
    grounded = shown_centre(app)
    app.fill("Lift", 25)
    assert app.item["heights"] == [{"frame": 0, "pixels": 0}, {"frame": 20, "pixels": 25}]
    assert shown_centre(app) == pytest.approx(grounded - (0, 25), abs=1.5)
    assert red_centre(app.queue()[20]) == pytest.approx(shown_centre(app), abs=1.5)
    app.click("Delete the lift's key on this frame")
    assert shown_centre(app) == pytest.approx(grounded, abs=1)


def test_the_controls_save_their_fields_and_set_grounds_horizon_is_read(app):
    ground = node("VideoAnydoorSetGround", set_horizon=True, horizon=-40, field_of_view=0)
    app.load(draft_prompt(document_of({"box": [box_key(0, 30, 160)], "perspective": True})) | {"9": ground})
    app.until("((line) => line && Math.abs(line[2] / line[1] - 40) < 1e-6)(editor.state.guides?.horizons[0])")
    app.field("Stance").select_option("flies")
    app.fill("Waterline %", 30)
    assert (app.item["stance"], app.item["waterline"]) == ("flies", 0.3)
