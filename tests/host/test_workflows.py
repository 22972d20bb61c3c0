"""The example workflows, queued on the real ComfyUI."""

import json
import re
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image
from support.comfy import PACK, find_comfyui
from support.scenes import centroid, read_video
from support.workflows import FOLDER, NAMES, add, api_form, id_of, inputs_of

from videoanydoor_core.networks.catalogue import WORKFLOW_FILES

CUP_CENTRES = {0: (145, 390), 24: (317.5, 402.5), 47: (515, 395)}


def saved(server, outputs, prompt):
    return server.files(outputs[id_of(prompt, "SaveVideo")])[0]


def pictures(server, output):
    return np.stack([np.asarray(Image.open(path)) for path in server.files(output)])


def cup(frame, source):
    """1 where the frame has turned as red as the saucer, or as dark as its inside or the shadow under it."""
    return (np.abs(frame.astype(int) - source).sum(-1) > 100) * 1.0


@pytest.fixture(scope="module")
def source(server):
    return read_video(server.input / "videoanydoor_table.mp4")


def test_the_all_in_one_graph_runs_as_it_is(server, source):
    prompt = api_form("insert")
    frames = read_video(saved(server, server.run(prompt), prompt))
    assert frames.shape == source.shape
    for frame, centre in CUP_CENTRES.items():
        assert centroid(cup(frames[frame], source[frame])) == pytest.approx(centre, abs=20)


def test_insert_is_exact_outside_the_edit_and_repeats_by_seed(server, source):
    prompt, results = api_form("insert"), []
    for seed in (1, 2, 1):
        inputs_of(prompt, "VideoAnydoorInsert").update(quality="lossless", seed=seed)
        results.append(read_video(saved(server, server.run(prompt), prompt)))
    assert np.array_equal(results[0][:, :250], source[:, :250]) and np.array_equal(
        results[0][0, :, 380:], source[0, :, 380:]
    )
    assert np.array_equal(results[0], results[2]) and not np.array_equal(results[0], results[1])


def test_the_full_graph_changes_only_its_edit_mask(server):
    prompt, composite = api_form("separate_nodes"), "VideoAnydoorComposite"
    taps = [
        [id_of(prompt, composite), 0],
        [id_of(prompt, "GetVideoComponents"), 0],
        [id_of(prompt, "VideoAnydoorWarpReference"), 0],
    ]
    mask = add(prompt, "ThresholdMask", mask=[id_of(prompt, composite), 1], value=0.0)
    taps.append([add(prompt, "MaskToImage", mask=[mask, 0]), 0])
    keys = [add(prompt, "PreviewImage", images=tap) for tap in taps]
    outputs = server.run(prompt)
    result, source, draft, mask = (pictures(server, outputs[key]) for key in keys)
    assert result.shape == source.shape == read_video(saved(server, outputs, prompt)).shape == (48, 480, 640, 3)
    assert np.array_equal(result[mask == 0], source[mask == 0])
    for frame, centre in CUP_CENTRES.items():
        assert centroid(cup(result[frame], source[frame]) * (mask[frame, ..., 0] > 0)) == pytest.approx(centre, abs=20)
    assert 0 < np.abs(result.astype(int) - draft)[mask > 0].mean() < 20

    inputs_of(prompt, "VideoAnydoorSampler")["seed"] = 3
    for key in keys[1:]:
        del prompt[key]
    prompt_id = server.queue(prompt)
    assert not np.array_equal(pictures(server, server.wait(prompt_id)[keys[0]]), result)
    cached = dict(server.request(f"/history/{prompt_id}")[prompt_id]["status"]["messages"])["execution_cached"]["nodes"]
    run_again = {prompt[key]["class_type"] for key in prompt.keys() - set(cached)} - {"ThresholdMask", "MaskToImage"}
    assert run_again == {"VideoAnydoorSampler", "VAEDecode", composite, "PreviewImage", "CreateVideo", "SaveVideo"}


@pytest.mark.parametrize(
    "name", ["logo", "several_objects", *(pytest.param(name, marks=pytest.mark.slow) for name in ("swap", "behind"))]
)
def test_an_application_runs_on_the_sample_files(server, source, name):
    prompt = api_form(name)
    frames = read_video(saved(server, server.run(prompt), prompt))
    assert frames.shape == source.shape
    assert all(0.003 < cup(frames[frame], source[frame]).mean() < 0.3 for frame in (0, 47))


@pytest.mark.parametrize("name", NAMES)
def test_every_workflow_validates_on_the_host(server, name):
    assert server.validate(api_form(name), WORKFLOW_FILES.get(name, ())) == {}


@pytest.mark.parametrize("name", NAMES)
def test_every_workflow_is_a_template_that_offers_its_downloads(server, name):
    workflow = json.loads((FOLDER / f"{name}.json").read_bytes())
    offered = {tuple(model.values()) for node in workflow["nodes"] for model in node["properties"].get("models", ())}
    assert offered == {(file.name, file.url, file.folder) for file in WORKFLOW_FILES.get(name, ())}
    assert all(url.endswith(f"/{name}") for name, url, _ in offered)  # a browser saves it under the address's name
    chosen = {str(value) for node in api_form(name).values() for value in node["inputs"].values()}
    assert {name for name, _, _ in offered} <= chosen
    assert workflow["groups"] and any(node["type"] == "MarkdownNote" for node in workflow["nodes"])
    assert (FOLDER / f"{name}.jpg").is_file()
    assert name in server.request("/workflow_templates")["ComfyUI-VideoAnydoor"]


def test_every_node_has_a_help_page_and_a_line_in_the_manual(server):
    manual = (PACK / "docs" / "nodes.md").read_text(encoding="utf-8")
    for name, node in server.request("/object_info").items():
        if name.startswith("VideoAnydoor") and not node.get("dev_only"):
            assert (PACK / "web" / "docs" / f"{name}.md").is_file()
            assert node["display_name"] in manual


def test_the_pack_loads_without_its_heavy_libraries():
    find_comfyui()
    script = "from support.host import *; boot(); old = {*sys.modules}; pack('nodes'); print(*{*sys.modules} - old)"
    loaded = subprocess.check_output([sys.executable, "-c", script], cwd=PACK / "tests", text=True).split()
    assert "videoanydoor_pack.nodes.insert" in loaded
    assert not [name for name in loaded if re.match(r"(cv2|diffusers|transformers|scipy|accelerate)\b", name)]
