"""`pytest -m gpu`: half precision on CUDA against float32, with everything loaded and with almost nothing."""

import pytest
import torch
from support.host import BlockVae, boot, core, hints_of, run
from support.public import public_weights
from support.scenes import relative_error

pytestmark = [pytest.mark.gpu, pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")]


@pytest.fixture(params=["NORMAL_VRAM", "NO_VRAM"])
def vram(request, monkeypatch):
    boot()
    import comfy.model_management as management

    management.unload_all_models()
    monkeypatch.setattr(management, "vram_state", management.VRAMState[request.param])
    yield
    management.unload_all_models()


def test_the_compact_model_matches_the_cpu(vram, stage):
    model, vae = run("LoadCompactModel")
    assert model.load_device.type == "cuda"
    window = run("CropWindow", **stage(20), model=model)[0]
    latent = run("EncodeMaskedVideo", window=window, vae=vae)
    parts = {"id_extractor": run("LoadIdExtractor"), "pixel_warper": run("LoadPixelWarper")}
    on_gpu = run("Sampler", model=model, latent=latent, **parts)["samples"]
    checkpoints = core("networks.checkpoint")
    cpu = core("diffusion.standalone").load_model(
        checkpoints.Checkpoint.open(core("networks.bundled").COMPACT_PATH), None, torch.device("cpu")
    )
    conditions = cpu.conditions(hints_of(window).references)
    on_cpu = core("diffusion.sampling").sample_latents(
        cpu.adapter, latent["videoanydoor_window"], conditions, cpu.settings, 0
    )
    assert (on_gpu - on_cpu).abs().max() < 2 / 255


@pytest.mark.parametrize("family", ["sd15", "sdxl"])
@pytest.mark.parametrize("speed", ["exact", "fast"])
def test_public_weights_in_half_precision(vram, stage, family, speed):
    latent = run("EncodeMaskedVideo", window=run("CropWindow", **stage(20), size=128)[0], vae=BlockVae())
    full, half = (
        run("Sampler", **public_weights(family, 9, dtype).wired, latent=latent, steps=3, cfg=2.0, speed=speed)[
            "samples"
        ]
        for dtype in (torch.float32, torch.float16)
    )
    assert relative_error(half, full) < 0.05


def test_gpu_memory_does_not_grow_with_the_clip(stage):
    wired, peaks = public_weights("sd15", 4, torch.float16).wired, []
    for frames in (64, 64, 320):  # the first loads the weights
        latent = run("EncodeMaskedVideo", window=run("CropWindow", **stage(frames), size=256)[0], vae=BlockVae())
        torch.cuda.reset_peak_memory_stats()
        run("Sampler", **wired, latent=latent, steps=2, speed="fast")
        peaks.append(torch.cuda.max_memory_allocated())
    assert peaks[2] < 1.1 * peaks[1]
