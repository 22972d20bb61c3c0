"""Beside other packs, where this ComfyUI has them."""

import asyncio

import pytest
import torch
from diffusers import ControlNetModel
from safetensors.torch import save_file
from support.comfy import find_comfyui, running_server
from support.host import BlockVae, boot, core, host_model, pack, randomised, run
from support.public import host_control_net
from support.scenes import relative_error
from support.workflows import api_form, id_of

pytestmark = pytest.mark.slow


def installed(pattern):
    return next((find_comfyui() / "custom_nodes").glob(pattern), None) or pytest.skip(f"{pattern} is not installed")


def test_the_pack_runs_beside_kjnodes_and_animatediff_evolved(tmp_path):
    with running_server(tmp_path, packs=[installed("*KJNodes*"), installed("*AnimateDiff-Evolved*")]) as server:
        assert {"CutAndDragOnPath", "ADE_AnimateDiffLoaderGen1"} <= server.request("/object_info").keys()
        prompt = api_form("insert")
        assert server.files(server.run(prompt)[id_of(prompt, "SaveVideo")])[0].stat().st_size > 100_000


def test_a_model_from_animatediff_evolved_samples_as_ours_does(tmp_path, stage):
    """At full width, which that pack insists on."""
    boot()
    import folder_paths
    import server

    import nodes

    server.PromptServer(asyncio.new_event_loop())
    asyncio.run(nodes.load_custom_node(str(installed("*AnimateDiff-Evolved*"))))
    layout = core("networks.architecture").SD15
    with torch.device("meta"):
        unet = core("networks.unet").build_unet(layout.unet, 4)
        control_net = ControlNetModel.from_config(unet.config)
        motion = core("networks.motion_layers").MotionLayers(layout.unet, layout.motion)
    motion = randomised(motion.to_empty(device="cpu"), 2)
    for code in motion.buffers():
        code.copy_(core("networks.attention").position_code(*code.shape[1:]))
    save_file(motion.state_dict(), tmp_path / "v3.safetensors")
    still = {name: tensor * ("proj_out" not in name) for name, tensor in motion.state_dict().items()}
    save_file(still, tmp_path / "still.safetensors")
    bare = host_model(randomised(unet.to_empty(device="cpu")), layout.unet)
    warper = run(
        "LoadPixelWarper", control_net=host_control_net(randomised(control_net.to_empty(device="cpu"), 1), bare)
    )
    folder_paths.add_model_folder_path("animatediff_models", str(tmp_path))
    latent = run("EncodeMaskedVideo", window=run("CropWindow", **stage(6), size=64)[0], vae=BlockVae())

    def sample(model):
        samples = run("Sampler", model=model, latent=latent, pixel_warper=warper, steps=1, cfg=1.0, hold_noise=1)[
            "samples"
        ]
        return samples - latent["samples"]

    def theirs(name="v3.safetensors", **options):
        loader = nodes.NODE_CLASS_MAPPINGS["ADE_AnimateDiffLoaderGen1"]()
        return loader.load_mm_and_inject_params(bare, name, "autoselect", **options)[0]

    ours = pack("nodes.host.motion").with_motion_file(bare, tmp_path / "v3.safetensors")
    assert relative_error(sample(theirs()), sample(ours)) < 1e-3
    windows = nodes.NODE_CLASS_MAPPINGS["ADE_StandardStaticContextOptions"]().create_options(4, 2)[0]
    # Layers that add nothing leave each frame alone, so their windows may change nothing unless frames get mixed up.
    windowed, whole = (sample(theirs("still.safetensors", **options)) for options in ({"context_options": windows}, {}))
    assert relative_error(windowed, whole) < 1e-3 < relative_error(whole, sample(ours))
