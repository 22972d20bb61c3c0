"""Saved workflows open in the real frontend and give the prompts that are kept beside them."""

import json

import pytest
from support.comfy import PACK
from support.workflows import NAMES, api_form, inputs_of

FOLDERS = (PACK / "example_workflows", PACK / "tests" / "released" / "workflows-1")
SAVED = [path for folder in FOLDERS for path in sorted(folder.glob("*.json"))]


@pytest.mark.parametrize("path", SAVED, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_saved_workflow_gives_its_api_form(app, path):
    opened = "async (saved) => { await app.loadGraphData(saved); return (await app.graphToPrompt()).output; }"
    prompt, expected = (
        app.js(opened, json.loads(path.read_bytes())),
        json.loads((path.parent / "api" / path.name).read_bytes()),
    )
    app.page.keyboard.press("Escape")  # the offer to download missing models
    assert prompt.keys() == expected.keys()
    for key, node in expected.items():
        assert prompt[key]["class_type"] == node["class_type"]
        node["inputs"].pop("video-preview", None)  # the player, which is there once its file has loaded
        assert {name: prompt[key]["inputs"].get(name) for name in node["inputs"]} == node["inputs"]


def test_no_example_clicks_on_a_picture_that_users_will_replace():
    nodes = [node for name in NAMES for node in api_form(name).values()]
    assert {node["inputs"]["click"] for node in nodes if node["class_type"] == "VideoAnydoorPrepareReference"} == {""}


def test_a_logo_takes_its_surfaces_shading_and_casts_no_shadow():
    look = inputs_of(api_form("logo"), "VideoAnydoorBelonging")
    assert (look["surface"], look["shadow"]) == (1, 0)
