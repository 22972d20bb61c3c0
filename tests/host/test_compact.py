"""The compact model in the host's U-Net."""

from dataclasses import replace

import pytest
import torch
from support.host import core, hints_of, pack, run
from support.scenes import box, relative_error


@pytest.fixture(scope="module")
def parts():
    model, vae = run("LoadCompactModel")
    return {"model": model, "id_extractor": run("LoadIdExtractor"), "pixel_warper": run("LoadPixelWarper")}, vae


@pytest.fixture(scope="module")
def standalone():
    checkpoints = core("networks.checkpoint")
    return core("diffusion.standalone").load_model(checkpoints.Checkpoint.open(core("networks.bundled").COMPACT_PATH))


def encode(parts, shot):
    wired, vae = parts
    window = run("CropWindow", **shot, model=wired["model"])[0]
    return window, run("EncodeMaskedVideo", window=window, vae=vae)


def change(latent, result):
    """What the model did to the draft. Comparing whole latents would hide it."""
    return result - latent["samples"]


@pytest.mark.parametrize(
    ("frames", "settings"),
    [(1, {}), (11, {"steps": 4, "cfg": 3.0, "speed": "exact"}), (35, {"steps": 5, "cfg": 2.0, "speed": "fast"})],
)
def test_both_adapters_give_the_same_latents(parts, standalone, stage, frames, settings):
    window, latent = encode(parts, stage(frames))
    in_host = run("Sampler", **parts[0], latent=latent, seed=5, **settings)["samples"]
    settings = {"speed": "auto", **settings}
    settings = core("diffusion.settings").choose_settings(
        standalone.settings, "default", backbone=standalone.adapter.backbone, **settings
    )
    conditions = standalone.conditions(hints_of(window).references)
    outside = core("diffusion.sampling").sample_latents(
        standalone.adapter, latent["videoanydoor_window"], conditions, settings, 5
    )
    error = relative_error(change(latent, in_host), change(latent, outside))
    print(f"relative error of the change: {error:.1e}")
    assert error < 1e-3


def test_both_adapters_invert_alike(parts, standalone, stage):
    window, latent = encode(parts, stage(3))
    in_host = run("DdimInvert", **parts[0], latent=latent, steps=4, start_noise=0.7)
    settings, conditions = (
        replace(standalone.settings, steps=4, start_noise=0.7),
        standalone.conditions(hints_of(window).references),
    )
    outside = core("diffusion.sampling").invert_latents(
        standalone.adapter, latent["videoanydoor_window"], conditions, settings
    )
    assert relative_error(change(latent, in_host["samples"]), change(latent, outside.latents)) < 1e-3


def test_each_trained_part_changes_the_result(parts, stage):
    wired, (_, latent) = parts[0], encode(parts, stage(4))
    full = run("Sampler", **wired, latent=latent)["samples"]
    assert torch.equal(full, run("Sampler", **wired, latent=latent)["samples"])
    for name, off in {
        "pixel_warper": None,
        "id_extractor": run("LoadIdExtractor", strength=0.0),
        "model": run("LoadCompactModel", motion_layers=False)[0],
    }.items():
        without = run("Sampler", **{**wired, name: off}, latent=latent)["samples"]
        difference = relative_error(change(latent, without), change(latent, full))
        print(f"without {name}: {difference:.3f}")
        assert difference > 1e-4, name
    assert not torch.equal(full, run("Sampler", **wired, latent=latent, seed=1)["samples"])


def test_an_untrained_warper_changes_no_bit(parts, stage):
    compact = core("networks.checkpoint").Checkpoint.open(core("networks.bundled").COMPACT_PATH).architecture
    untrained = core("networks.warper").PixelWarper(compact.warper, compact.unet)
    warper = pack("nodes.host.controls").HostWarper("new", patcher=pack("nodes.host.managed").managed(untrained))
    _, latent = encode(parts, stage(4))
    with_it, without = (run("Sampler", **{**parts[0], "pixel_warper": each}, latent=latent) for each in (warper, None))
    assert torch.equal(with_it["samples"], without["samples"])


@pytest.mark.parametrize("frames", [1, 2, 15, 16, 17, 33, 81])
def test_frames_in_are_frames_out_and_the_rest_is_untouched(parts, stage, frames):
    shot = stage(frames)
    window, latent = encode(parts, shot)
    decoded = parts[1].decode(run("Sampler", **parts[0], latent=latent)["samples"])
    images, mask, _ = run("Composite", window=window, images=decoded)
    assert images.shape == shot["video"].shape
    assert torch.equal(images[mask == 0], shot["video"][mask == 0])
    assert (mask > 0.05).float().mean() < 0.4 and (mask == 0).float().mean() > 0.2
    assert ((images - shot["video"]).abs().amax(-1) > 0.05).flatten(1).sum(1).min() > 1000


def test_frames_without_the_object_are_not_sampled(parts, stage):
    shot = stage(32, {"box": [box(0, 30, 30)], "range": [6, 19]})
    window, latent = encode(parts, shot)
    assert len(latent["samples"]) == 14
    images, _, _ = run("Composite", window=window, images=parts[1].decode(latent["samples"]))
    assert [not torch.equal(*pair) for pair in zip(images, shot["video"])] == [6 <= frame <= 19 for frame in range(32)]


def test_the_users_context_windows_win_over_ours(parts, stage):
    import comfy.context_windows as windows

    seen = []
    # With no motion layers each frame stands alone, so windows may change nothing unless they mix up the frames.
    plain = run("LoadCompactModel", motion_layers=False)[0]
    model = plain.clone()
    model.model_options["context_handler"] = windows.IndexListContextHandler(
        windows.get_matching_context_schedule("standard_static"),
        windows.get_matching_fuse_method("pyramid"),
        5,
        2,
        dim=0,
    )
    model.set_model_input_block_patch(lambda features, _: (seen.append(len(features)), features)[1])
    _, latent = encode(parts, stage(12))
    theirs = run("Sampler", **{**parts[0], "model": model}, latent=latent, steps=1)["samples"]
    assert set(seen) == {5, 6}  # the host puts one earlier frame before later windows
    ours = run("Sampler", **{**parts[0], "model": plain}, latent=latent, steps=1)["samples"]
    assert relative_error(change(latent, theirs), change(latent, ours)) < 1e-3


@pytest.mark.parametrize(
    ("sampler", "scheduler"), [("dpmpp_2m", "karras"), ("euler_ancestral", "normal"), ("uni_pc", "beta")]
)
def test_the_hosts_samplers_repeat_by_seed(parts, stage, sampler, scheduler):
    _, latent = encode(parts, stage(2))
    settings = {"latent": latent, "steps": 5, "sampler": sampler, "scheduler": scheduler, "speed": "exact"}
    first, second = (run("Sampler", **parts[0], **settings)["samples"] for _ in range(2))
    assert torch.equal(first, second)
    assert 0 < change(latent, first).abs().mean() < 0.1


def test_wrong_wiring_is_refused_by_name(parts, stage):
    wired, vae = parts
    with pytest.raises(ValueError, match=r"`paper` needs .* compact\.safetensors"):
        run("Sampler", **wired, latent=encode(parts, stage(1))[1], preset="paper")
    latent = run("EncodeMaskedVideo", window=run("CropWindow", **stage(1), size=64)[0], vae=vae)
    with pytest.raises(ValueError, match="Crop Window's `model`"):
        run("Sampler", **wired, latent=latent)
    with pytest.raises(ValueError, match="Encode Masked Video"):
        run("Sampler", **wired, latent={"samples": latent["samples"]})
