"""The guide graph on a tiny Wan VACE made of the host's own classes."""

import json

import pytest
import torch
from support.host import run
from support.scenes import box


@pytest.mark.parametrize("frames", [1, 16, 17, 50])
@torch.inference_mode()
def test_frames_in_are_frames_out_and_the_anchor_holds(wan, stage, frames):
    from comfy_extras.nodes_wan import TrimVideoLatent, WanVaceToVideo

    import nodes as stock

    (model, vae), shot = wan, stage(frames, {"box": [box(0, 40, 30, 50, 50), box(-1, 52, 34, 50, 50)]})
    window, draft, _ = run("CropWindow", **shot, model=model, size=96, margin=0.0)
    video, masks, reference, width, height, length, _, _ = run("GuideVideoModel", window=window)
    assert length % 4 == 1 and frames <= length < frames + 4 and width % 16 == height % 16 == 0
    assert video.shape == (length, height, width, 3) and masks.shape == video.shape[:3]
    assert reference.shape == (1, height, width, 3) and (reference[0, [0, -1]] == 1).all()

    text = [[torch.zeros(1, 4, 16), {}]]
    vace = WanVaceToVideo.execute(text, text, vae, width, height, length, 1, 1.0, video, masks, reference)
    positive, negative, latent, trim = vace.result
    anchored = run("AnchorModel", model=model, vae=vae, window=window, hold_noise=0.6)
    sampled = stock.KSampler().sample(anchored, 0, 2, 1.0, "euler", "simple", positive, negative, latent)[0]
    trimmed = TrimVideoLatent.execute(sampled, trim).result[0]
    padded = draft[torch.arange(length).clamp(max=frames - 1)]
    difference = (trimmed["samples"] - vae.encode(padded)).abs().amax((0, 1, 2))
    untouched = torch.nn.functional.max_pool2d(masks.amax(0)[None], 8)[0] == 0
    assert untouched.any() and difference[untouched].max() < 1e-3 < difference[~untouched].max()

    images, mask, _ = run("Composite", window=window, images=stock.VAEDecode().decode(vae, trimmed)[0])
    assert images.shape == shot["video"].shape
    assert (mask == 0).any() and torch.equal(images[mask == 0], shot["video"][mask == 0])
    with pytest.raises(ValueError, match="TrimVideoLatent"):
        run("Composite", window=window, images=stock.VAEDecode().decode(vae, sampled)[0])


@torch.inference_mode()
def test_vace_gets_the_scene_around_its_mask_and_grey_inside(wan, stage):
    from comfy_extras.nodes_wan import WanVaceToVideo

    (model, vae), text = wan, [[torch.zeros(1, 4, 16), {}]]
    window, draft, _ = run("CropWindow", **stage(5), model=model, size=96)
    video, masks, _, width, height, length, _, _ = run("GuideVideoModel", window=window)
    assert (masks == 0).any() and torch.equal(video[masks == 0], draft[masks == 0])
    positive = WanVaceToVideo.execute(text, text, vae, width, height, length, 1, 1.0, video, masks).result[0]
    inside = positive[0][1]["vace_frames"][0][:, 16:]
    assert torch.equal(inside, vae.encode(torch.full_like(video, 0.5)))


@torch.inference_mode()
def test_the_object_is_held_for_the_first_steps_only(wan, stage):
    """Time-to-Move lets go of the object on Wan at about 0.95 of the noise."""
    import comfy.samplers

    model, vae = wan
    window, draft, _ = run("CropWindow", **stage(1), model=model, size=96)
    (hold,) = run("AnchorModel", model=model, vae=vae, window=window).model_options["sampler_post_cfg_function"]
    estimate = torch.zeros_like(vae.encode(draft))
    sigmas = comfy.samplers.calculate_sigmas(model.get_model_object("model_sampling"), "simple", 20)[:-1]
    results = [hold({"denoised": estimate, "sigma": sigma[None]}) for sigma in sigmas]
    assert [not torch.equal(result, results[-1]) for result in results] == [True] * 6 + [False] * 14


def test_tracks_are_the_pins_in_the_window(stage):
    window = run("CropWindow", **stage(6, {"box": [box(0, 30, 30), box(-1, 50, 40)], "pins": [{"point": [0.5, 0.5]}]}))[
        0
    ]
    *_, width, _, length, tracks, ati = run("GuideVideoModel", window=window)
    left, top, right, _ = window.crop.rects[-1]
    expected = [(70 - left) * width / (right - left), (60 - top) * width / (right - left)]
    assert tracks["track_path"].shape == (length, 1, 2) and tracks["track_visibility"].all()
    assert tracks["track_path"][-1, 0].tolist() == pytest.approx(expected, abs=3)
    (samples,) = json.loads(ati)
    assert len(samples) == 121 and [samples[-1]["x"], samples[-1]["y"]] == pytest.approx(expected, abs=3)


def test_our_sampler_sends_a_video_model_to_the_guide(wan, stage):
    window = run("CropWindow", **stage(1), size=64)[0]
    with pytest.raises(ValueError, match="Guide Video Model"):
        run("EncodeMaskedVideo", window=window, vae=wan[1])
