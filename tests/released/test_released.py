"""What version 1 wrote must keep opening, and mean the same. Never regenerate the files beside this one."""

import json
from pathlib import Path

import numpy as np
import pytest
import torch
from support.host import run
from support.scenes import read_video, write_video
from support.workflows import id_of, inputs_of

from videoanydoor_core.motion.document import parse_motion
from videoanydoor_core.motion.placement import place
from videoanydoor_core.networks.architecture import COMPACT
from videoanydoor_core.networks.catalogue import WORKFLOW_FILES
from videoanydoor_core.networks.checkpoint import Checkpoint
from videoanydoor_core.networks.dinov2 import DinoSize
from videoanydoor_core.networks.identity import IdExtractor
from videoanydoor_core.networks.light import LightNetwork
from videoanydoor_core.networks.unet import VideoUNet, build_unet
from videoanydoor_core.networks.weights import load_motion, load_warper

HERE = Path(__file__).parent


def frozen(name):
    return json.loads((HERE / name).read_bytes())


def placed_points(text):
    placements = place(parse_motion(text), [1.5, 0.5], (320, 240), 12)
    return np.concatenate([np.hstack([item.corners, item.pin_positions])[item.active].ravel() for item in placements])


@torch.no_grad()
def answer_of(checkpoint):
    layout = checkpoint.architecture
    unet = VideoUNet(checkpoint.load("unet", lambda: build_unet(layout.unet)), layout.unet, load_motion(checkpoint))
    warper, wave = load_warper(checkpoint), torch.arange(2 * 9 * 64.0).sin().view(2, 9, 8, 8)
    pictures, timesteps = torch.nn.functional.interpolate(wave, scale_factor=4), torch.tensor([500, 500])
    hint = warper.hint(pictures[:1, :3], pictures[:, 3:6], pictures[:, 5:])
    residuals = warper(wave[:, :4], timesteps, torch.ones(2, 1, layout.unet.context_width), hint)
    return unet(wave, timesteps, 2, residuals)[..., 3, 4].flatten().tolist()


def weight_shapes():
    unet = COMPACT.unet.model_copy(update={"channels": (32, 64, 96), "transformer_depth": (0, 0, 1)})
    parts = {"identity": IdExtractor(DinoSize(384, 12, 6), COMPACT.identity, unet), "light": LightNetwork()}
    return {f"{part}.{name}": [*each.shape] for part in parts for name, each in parts[part].state_dict().items()}


def summary_of(node):
    """What a saved workflow depends on: input order, types and choices, which inputs it may omit, and outputs."""
    inputs = []
    for group, names in node["input_order"].items():
        for name in names if group != "hidden" else ():
            kind, options = node["input"][group][name]
            choices = [] if name in ("weights", "file", "sampler", "scheduler") else options.get("options", [])
            inputs.append({"name": name, "type": kind, "optional": group == "optional", "choices": choices})
    return {"inputs": inputs, "outputs": node["output"]}


def test_a_motion_document():
    assert placed_points((HERE / "motion-1.json").read_bytes()) == pytest.approx(
        frozen("answers-1.json")["motion"], abs=0.01
    )


def test_a_checkpoint():
    answers = frozen("answers-1.json")
    assert answer_of(Checkpoint.open(HERE / "checkpoint-1.safetensors")) == pytest.approx(
        answers["checkpoint"], abs=1e-3
    )
    assert weight_shapes() == answers["shapes"]


def test_nodes_keep_their_ids_inputs_and_widget_order(server):
    nodes = server.request("/object_info")
    for name, released in frozen("nodes-1.json").items():
        now, count = summary_of(nodes[name]), len(released["inputs"])
        assert now["outputs"][: len(released["outputs"])] == released["outputs"], name
        assert [each["name"] for each in now["inputs"][:count]] == [each["name"] for each in released["inputs"]], name
        assert all(added["optional"] for added in now["inputs"][count:]), name
        for old, new in zip(released["inputs"], now["inputs"]):
            assert set(old["type"].split(",")) <= set(new["type"].split(",")), (name, old)
            assert set(old["choices"]) <= set(new["choices"]) and old["optional"] <= new["optional"], (name, old)


@pytest.mark.parametrize("name", ["insert", "separate_nodes", "swap"])
def test_a_saved_workflow_runs(server, name):
    source = read_video(server.input / "videoanydoor_table.mp4")[:3]
    prompt = frozen(f"workflows-1/api/{name}.json")
    inputs_of(prompt, "LoadVideo")["file"] = write_video(server.input / "three_frames.mp4", source / 255).name
    result = read_video(server.files(server.run(prompt)[id_of(prompt, "SaveVideo")])[0])
    assert 0.005 < (np.abs(result.astype(int) - source).sum(-1) > 100).mean() < 0.3


@pytest.mark.parametrize("name", ["sd15", "wan_vace"])
def test_a_saved_workflow_on_public_weights_validates(server, name):
    assert server.validate(frozen(f"workflows-1/api/{name}.json"), WORKFLOW_FILES[name]) == {}


def test_an_untouched_editor_still_passes_its_motion_on():
    starter, tracked = (HERE / "starter-1.json").read_text(), object()
    assert run("TrajectoryEditor", document=starter, motion=tracked) is tracked
