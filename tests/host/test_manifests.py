"""Files with the published weights' names and shapes load whole."""

import logging

import pytest
import torch
from support.host import boot, core, pack, run
from support.public import manifest, write_hollow

from videoanydoor_core.diffusion.settings import settings_for_motion

MOTION = {"mm_sd_v15_v2": ("SD15", 21), "v3_sd15_mm": ("SD15", 20), "mm_sdxl_v10_beta": ("SDXL", 15)}
ADAPTERS = {"ip-adapter-plus_sd15": "SD15", "ip-adapter-plus_sdxl_vit-h": "SDXL"}


def empty(name):
    return {key: torch.empty(shape, device="meta") for key, shape in manifest(name).items()}


def layout(family):
    return getattr(core("networks.architecture"), family).unet


def motion_from(weights, name, family):
    return core("networks.animatediff").motion_from(weights, name, layout(family), torch.float16)


@pytest.mark.parametrize(("name", "sigma_max"), [*zip(MOTION, (25.15, 25.15, 65.93))])
def test_motion_modules(name, sigma_max):
    family, sites = MOTION[name]
    module = motion_from(empty(name), name, family)
    assert module.layers.state_dict().keys() == manifest(name).keys()
    assert len(list(module.layers.sites())) == sites
    assert module.layers.layout.norm_spans_frames == (family == "SDXL")
    assert float(core("diffusion.schedules").timestep_sigmas(module.schedule)[-1]) == pytest.approx(sigma_max, abs=0.01)


def test_few_step_modules_bring_their_recipes():
    lightning = motion_from(empty("mm_sd_v15_v2"), "animatediff_lightning_8step_comfyui.safetensors", "SD15")
    settings = settings_for_motion(lightning)
    assert (settings.steps, settings.cfg, settings.grid) == (8, 1, 8)
    lcm = motion_from({k: v for k, v in empty("mm_sd_v15_v2").items() if "pos_encoder" not in k}, "a.ckpt", "SD15")
    assert (settings_for_motion(lcm).sampler, lcm.layers.layout.longest) == ("lcm", 64)


@pytest.mark.parametrize("name", ADAPTERS)
def test_ip_adapters(name):
    resampler, keys = core("networks.ip_adapter").ip_adapter_from(empty(name), name, torch.float16)
    assert len(resampler.state_dict()) + len(keys.state_dict()) == len(manifest(name))
    assert keys.widths == layout(ADAPTERS[name]).attention_widths


def test_our_layouts_are_stable_diffusions():
    trained = pack("nodes.host.trained")
    with torch.device("meta"):
        sd15, sdxl = (core("networks.unet").build_unet(layout(family)).state_dict() for family in ("SD15", "SDXL"))
    assert {name: list(tensor.shape) for name, tensor in sdxl.items()} == manifest("sdxl_inpainting_unet_diffusers")
    for weights, family, name in ((sd15, "SD15", "sd15_inpainting"), (sdxl, "SDXL", "sdxl_inpainting_unet")):
        ours = trained.with_host_names(weights, trained.host_unet_config(layout(family)))
        published = {key: shape for key, shape in manifest(name).items() if key.startswith("model.diffusion_model.")}
        assert {f"model.diffusion_model.{key}": list(tensor.shape) for key, tensor in ours.items()} == published


def test_the_wrong_file_is_refused_by_name():
    with pytest.raises(ValueError, match=r"xl\.ckpt is a motion module for SDXL, but the model is SD1\.5"):
        motion_from(empty("mm_sdxl_v10_beta"), "xl.ckpt", "SD15")
    with pytest.raises(ValueError, match="tile is not a motion module: it is a ControlNet"):
        motion_from(empty("control_v11f1e_sd15_tile"), "tile", "SD15")
    with pytest.raises(ValueError, match=r"v3 is neither .*: it is an AnimateDiff motion module"):
        core("networks.ip_adapter").ip_adapter_from(empty("v3_sd15_mm"), "v3", torch.float16)
    damaged = empty("v3_sd15_mm")
    del damaged["up_blocks.1.motion_modules.2.temporal_transformer.norm.bias"]
    with pytest.raises(ValueError, match=r"v3 does not fit .*up_blocks\.1\.motion_modules\.2.* is missing"):
        motion_from(damaged, "v3", "SD15")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("unet", "family"),
    [("sd15_inpainting", "SD15"), ("sdxl_inpainting_unet", "SDXL"), ("sdxl_inpainting_unet_diffusers", "SDXL")],
)
def test_full_size_files_load_through_the_hosts_loaders_and_ours(tmp_path, caplog, unet, family):
    boot()
    import comfy.controlnet
    import comfy.sd

    def file(name):
        return write_hollow(tmp_path / f"{name}.safetensors", manifest(name))

    class ClipH:
        config, image_size = {"hidden_size": 1280}, 224

    caplog.set_level(logging.INFO)
    half = {"model_options": {"dtype": torch.float16}}
    if family == "SD15":
        model = comfy.sd.load_checkpoint_guess_config(str(file(unet)), **half)[0]
    else:
        model = comfy.sd.load_diffusion_model(str(file(unet)), **half)
    for name in (name for name, (made_for, _) in MOTION.items() if made_for == family):
        assert pack("nodes.host.motion").with_motion_file(model, file(name)) is not model
    for name, made_for in ADAPTERS.items():
        extractor = pack("nodes.host.identity").load_extractor(file(name), ClipH(), ())
        if made_for == family:
            extractor.require_fit(model)
        else:
            with pytest.raises(ValueError, match=f"{name}.safetensors is for SD.*, but the model is SD"):
                extractor.require_fit(model)
    tile = run("LoadPixelWarper", control_net=comfy.controlnet.load_controlnet(str(file("control_v11f1e_sd15_tile"))))
    if family == "SD15":
        tile.require_fit(model)
    else:
        with pytest.raises(ValueError, match=r"is for SD1\.5, but the model is SDXL"):
            tile.require_fit(model)
    # SD1.5's text encoder has no projection, which the host always reports.
    complaints = [
        line for line in caplog.messages if any(word in line.lower() for word in ("missing", "unexpected", "left over"))
    ]
    assert [line for line in complaints if "text_projection" not in line] == []
