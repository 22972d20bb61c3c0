"""SD1.5 and SDXL: at full size without weights, and narrow from a diffusers folder to sampling in ComfyUI."""

import shutil

import pytest
import torch
from diffusers import AutoencoderKL, MotionAdapter
from safetensors.torch import load_file
from support.host import BlockVae, core, host_model, narrow_layout, pack, randomised, run
from support.scenes import disc, footage, relative_error
from training.material import arguments, finish, losses, trained, two_processes, weights

from videoanydoor_core.networks.dinov2 import DinoSize
from videoanydoor_core.networks.unet import build_unet
from videoanydoor_core.training.model import TrainedNetworks
from videoanydoor_core.training.settings import PRESETS, finetuning

ENCODERS = {"sd15": DinoSize(1024, 24, 16), "sdxl": DinoSize(1536, 40, 24, use_swiglu_ffn=True)}


@pytest.mark.parametrize(("family", "unet_size"), [("sd15", 859_535_364), ("sdxl", 2_567_478_084)])
def test_full_size_networks_freeze_the_encoder_and_train_the_rest(family, unet_size):
    with torch.device("meta"):
        networks = TrainedNetworks(PRESETS[family], ENCODERS[family], build_unet(PRESETS[family].architecture.unet))
    unet = networks.video_unet.unet
    assert sum(parameter.numel() for parameter in unet.parameters()) == unet_size
    frozen = {name.split(".")[0] for name, parameter in unet.named_parameters() if not parameter.requires_grad}
    moving = {name.split(".")[0] for name, parameter in unet.named_parameters() if parameter.requires_grad}
    assert frozen - {"add_embedding"} == {"conv_in", "time_embedding", "down_blocks", "mid_block"}
    assert moving == {"up_blocks", "conv_norm_out", "conv_out"}
    for part in (networks.video_unet.motion, networks.warper, networks.identity):
        assert all(parameter.requires_grad for parameter in part.parameters())
    assert len(networks.identity.last_stage) == 2


def test_a_fine_tune_leaves_the_largest_parts_alone():
    settings = finetuning(PRESETS["sdxl"].architecture)
    with torch.device("meta"):
        networks = TrainedNetworks(settings, ENCODERS["sdxl"])
    moving = networks.parts({name: each for name, each in networks.named_parameters() if each.requires_grad})
    assert [part for part in moving if moving[part]] == ["motion", "identity"]
    assert not any(name.startswith("last_stage") for name in moving["identity"])


def test_sdxl_has_the_papers_settings():
    paper = PRESETS["sdxl"]
    assert (paper.steps, paper.batch, paper.learning_rate, paper.decay) == (120_000, 32, 1e-5, False)
    assert (paper.architecture.window_size, paper.guides.point_count) == (512, 8)


def write_public_weights(folder, layout, family):
    unet = randomised(build_unet(layout))
    unet.save_pretrained(folder / "unet")
    AutoencoderKL(
        down_block_types=["DownEncoderBlock2D"] * 4,
        up_block_types=["UpDecoderBlock2D"] * 4,
        block_out_channels=[8] * 4,
        norm_num_groups=4,
        scaling_factor=0.18215 if family == "sd15" else 0.13025,
    ).save_pretrained(folder / "vae")
    motion = MotionAdapter(layout.channels, use_motion_mid_block=family == "sd15")
    randomised(motion, 1).save_pretrained(folder / "motion")
    return unet, folder / "motion/diffusion_pytorch_model.safetensors"


def narrow(layout, **changes):
    return {
        "architecture.unet": layout.model_dump(),
        "architecture.window_size": 64,
        "architecture.identity": {"encoder": "dinov2-small", "size": 28},
        "architecture.warper.channels": [8, 8, 16],
        "steps": 2,
        "frames": [2],
        "learning_rate": 1e-3,
        "drop_rate": 0,
        **changes,
    }


@pytest.mark.slow
@pytest.mark.parametrize("is_sharded", [False, True], ids=["ddp", "fsdp"])
def test_two_processes_train_a_half_frozen_unet_in_mixed_precision(data, tmp_path, is_sharded):
    layout = narrow_layout("sd15")
    _, motion_module = write_public_weights(tmp_path, layout, "sd15")
    more, changes = ("--config", "sd15", "--base", tmp_path, "--motion-module", motion_module), narrow(layout, batch=4)
    finish(two_processes(arguments(data, tmp_path / "two", *more, **changes), tmp_path / "meeting", is_sharded))
    one = trained(data, tmp_path / "one", *more, **changes)
    assert losses(tmp_path / "two") == pytest.approx(losses(one), rel=0.02)
    assert weights(tmp_path / "two").keys() == weights(one).keys()


@pytest.mark.parametrize("family", ["sd15", "sdxl"])
def test_a_narrow_unet_trains_exports_and_samples_in_the_host(data, tmp_path, monkeypatch, family):
    layout, base = narrow_layout(family), tmp_path / "base"
    unet, motion_module = write_public_weights(base, layout, family)
    changes = narrow(layout, batch=1, precision="no")
    output = trained(
        data, tmp_path / "run", "--config", family, "--base", base, "--motion-module", motion_module, **changes
    )

    saved, started = weights(output), load_file(motion_module)
    assert {name.split(".")[1] for name in saved if name.startswith("unet.")} == {
        "up_blocks",
        "conv_norm_out",
        "conv_out",
    }
    assert any(name.startswith("motion.mid_block") for name in saved) == (family == "sd15")
    for name, start in {
        "unet.conv_out.weight": unet.conv_out.weight,
        "motion.down_blocks.0.motion_modules.0.temporal_transformer.proj_in.weight": started[
            "down_blocks.0.motion_modules.0.proj_in.weight"
        ],
    }.items():
        assert 5e-4 < (saved[name] - start).abs().max() < 3e-3, name

    folders = pack("nodes.folders")
    (tmp_path / "models").mkdir()
    shutil.copy(output / "model.safetensors", tmp_path / "models/mine.safetensors")
    monkeypatch.setitem(folders.folder_paths.folder_names_and_paths, folders.OURS, ([str(tmp_path / "models")], set()))
    monkeypatch.setattr(folders.folder_paths, "filename_list_cache", {})
    mine = {"weights": "mine.safetensors"}
    model = run("ApplyMotionLayers", model=run("ApplyTrainedUNet", model=host_model(unet, layout), **mine), **mine)
    wired = {"id_extractor": run("LoadIdExtractor", **mine), "pixel_warper": run("LoadPixelWarper", **mine)}
    shot = {
        "video": torch.from_numpy(footage(3)),
        "reference": run("PrepareReference", image=torch.from_numpy(disc())[None])[0],
        "motion": core("motion.document").motion_from_boxes([(0, 20, 30, 50, 50), (2, 30, 30, 50, 50)], (160, 120)),
    }
    latent = run("EncodeMaskedVideo", window=run("CropWindow", **shot, model=model)[0], vae=BlockVae())
    in_host = run("Sampler", model=model, **wired, latent=latent, steps=2, speed="exact", seed=3)["samples"]

    checkpoint = core("networks.checkpoint").Checkpoint.open(output / "model.safetensors")
    alone = core("diffusion.standalone").load_model(checkpoint, base, torch.device("cpu"))
    settings = core("diffusion.settings").choose_settings(
        alone.settings, "default", "exact", alone.adapter.backbone, steps=2
    )
    outside = core("diffusion.sampling").sample_latents(
        alone.adapter, latent["videoanydoor_window"], alone.conditions(shot["reference"]), settings, 3
    )
    print(f"the host against diffusers: {relative_error(in_host, outside):.1e}")
    assert relative_error(in_host, outside) < 1e-3
    assert relative_error(in_host, latent["samples"]) > 0.1
