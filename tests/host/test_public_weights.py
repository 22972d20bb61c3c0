"""SD1.5 and SDXL with AnimateDiff, IP-Adapter Plus and a ControlNet, against diffusers on the same random weights."""

import copy
from functools import cache

import pytest
import torch
from diffusers import DDIMScheduler, UNetMotionModel
from support.host import BlockVae, core, hints_of, pack, run
from support.public import PatchMeans, public_weights
from support.scenes import box, relative_error

weights_for = cache(public_weights)


def encode(shot, size=64):
    window, draft, _ = run("CropWindow", **shot, size=size)
    return window, draft, run("EncodeMaskedVideo", window=window, vae=BlockVae())


def text_for(layout, seed, frames=1):
    generator = torch.Generator().manual_seed(seed)
    pooled = torch.randn(1, layout.pooled_text_width, generator=generator)
    return [(torch.randn(frames, 7, layout.context_width, generator=generator), {"pooled_output": pooled})]


class PerFrameNorm(torch.nn.Module):
    """diffusers lets every motion module's norm span frames. AnimateDiff does so only for SDXL."""

    def __init__(self, norm):
        super().__init__()
        self.norm = norm

    def forward(self, clips):
        return torch.stack([self.norm(frame) for frame in clips.unbind(2)], 2)


def diffusers_video_unet(weights, family):
    unet = UNetMotionModel.from_unet2d(copy.deepcopy(weights.unet), copy.deepcopy(weights.motion))
    if family == "sdxl":  # `from_unet2d` leaves this one at its initial values
        unet.add_embedding.load_state_dict(weights.unet.add_embedding.state_dict())
    groups = ("image_proj", "ip_adapter")
    nested = {g: {k.removeprefix(f"{g}."): v for k, v in weights.adapter.items() if k.startswith(g)} for g in groups}
    unet._load_ip_adapter_weights([nested], low_cpu_mem_usage=False)
    for processor in unet.attn_processors.values():
        if hasattr(processor, "scale"):
            processor.scale = [0.5]
    if family == "sd15":
        for module in unet.modules():
            if type(module).__name__ == "AnimateDiffTransformer3D":
                module.norm = PerFrameNorm(module.norm)
    return unet.eval()


@pytest.mark.parametrize(("family", "channels"), [("sd15", 4), ("sd15", 9), ("sdxl", 4), ("sdxl", 9)])
@torch.no_grad()
def test_one_guided_step_matches_diffusers(stage, family, channels):
    weights, frames, cfg = weights_for(family, channels), 3, 4.0
    # At 64 px the deepest level is one cell, and its group norms amplify rounding.
    window, draft, latent = encode(stage(frames), 128)
    positive, negative = text_for(weights.layout, 1), text_for(weights.layout, 2)
    settings = {
        "steps": 1,
        "cfg": cfg,
        "start_noise": 0.7,
        "hold_noise": 1.0,
        "positive": positive,
        "negative": negative,
    }
    ours = run("Sampler", **weights.wired, latent=latent, **settings)["samples"]

    scale, kind, last_beta = (0.18215, "linear", 0.012) if family == "sd15" else (0.13025, "scaled_linear", 0.02)
    kept = DDIMScheduler(beta_start=0.00085, beta_end=last_beta, beta_schedule=kind).alphas_cumprod
    sigmas = ((1 - kept) / kept).sqrt()
    timestep = int((sigmas <= 0.7 / 0.3).sum()) - 1
    clean, mask = latent["samples"] * scale, latent["noise_mask"]
    noisy = clean + sigmas[timestep] * torch.randn(clean.shape, generator=torch.Generator().manual_seed(0))
    scaled = inputs = noisy * kept[timestep].sqrt()
    if channels == 9:
        source = torch.stack([torch.from_numpy(pixels.source) for pixels in window.pictures()])
        holes = torch.stack([torch.from_numpy(pixels.repaint) for pixels in window.pictures()])[..., None]
        inputs = torch.cat([scaled, mask, BlockVae().encode(source * (1 - holes) + 0.5 * holes) * scale], 1)
    pictures = [
        hints_of(window).references[0].centred(224, 224)[0],
        torch.tensor(PatchMeans.image_mean).expand(224, 224, 3),
    ]
    unet, noises, (width, height) = diffusers_video_unet(weights, family), [], window.crop.size
    for ((text, options),), picture in zip((positive, negative), pictures):
        sizes = torch.tensor([[height, width, 0, 0, height, width]])
        added = {"text_embeds": options["pooled_output"], "time_ids": sizes}
        each_frame = {name: value.expand(frames, -1) for name, value in added.items()}
        hints = (draft * 255).round().movedim(-1, 1) / 255
        text = text.expand(frames, -1, -1)
        skips, middle = weights.control_net(
            scaled, timestep, text, hints, added_cond_kwargs=each_frame, return_dict=False
        )
        image = PatchMeans().encode_image(torch.as_tensor(picture)[None])["penultimate_hidden_states"]
        clip = unet(
            inputs.movedim(0, 1)[None],
            timestep,
            text,
            added_cond_kwargs={**added, "image_embeds": [image[None]]},
            down_block_additional_residuals=skips,
            mid_block_additional_residual=middle,
        ).sample
        noises.append(clip[0].movedim(0, 1))
    expected = noises[1] + cfg * (noises[0] - noises[1])
    error = relative_error((noisy - ours * scale) / sigmas[timestep] * mask, expected * mask)
    print(f"{family}, {channels} channels: {error:.1e}")
    assert error < 1e-3
    assert torch.allclose(ours * (1 - mask), latent["samples"] * (1 - mask), atol=1e-4)


def stock_sample(model, layout):
    import comfy.sample

    noise = torch.randn(2, 4, 8, 8, generator=torch.Generator().manual_seed(0))
    texts = text_for(layout, 1), text_for(layout, 2)
    with torch.inference_mode():
        return comfy.sample.sample(model, noise, 2, 3.0, "euler", "normal", *texts, noise * 0, disable_pbar=True)


def test_the_users_model_samples_as_before_even_after_an_interrupt(stage):
    weights, latent = weights_for("sd15", 4), encode(stage(2))[2]
    import comfy.model_management as management

    models = weights.bare, weights.wired["model"]
    before = [stock_sample(model, weights.layout) for model in models]
    assert not torch.equal(*before)
    run("Sampler", **weights.wired, latent=latent, steps=2, speed="fast")
    interrupting = weights.wired["model"].clone()
    interrupting.set_model_output_block_patch(
        lambda h, skip, _: (management.interrupt_current_processing(), (h, skip))[1]
    )
    with pytest.raises(management.InterruptProcessingException):
        run("Sampler", **{**weights.wired, "model": interrupting}, latent=latent, steps=2)
    management.interrupt_current_processing(False)
    assert all(torch.equal(stock_sample(model, weights.layout), earlier) for model, earlier in zip(models, before))


def test_text_loras_and_other_controlnets_work_beside_ours(stage):
    weights, (_, draft, latent) = weights_for("sd15", 4), encode(stage(2))
    text = text_for(weights.layout, 1)

    def sample(**changes):
        return run("Sampler", **{**weights.wired, "positive": text, **changes}, latent=latent, steps=1)["samples"]

    def with_control(conditioning, strength):
        control = weights.host_control.copy().set_cond_hint(((draft * 255).round() / 255).movedim(-1, 1), strength)
        return [(conditioning[0][0], {"control": control, "control_apply_to_uncond": True})]

    plain, lora = sample(), weights.wired["model"].clone()
    assert lora.add_patches({"diffusion_model.out.2.bias": (torch.ones(4),)})
    assert relative_error(sample(model=lora), plain) > 0.01
    assert relative_error(sample(positive=text_for(weights.layout, 2)), plain) > 0.01
    # Theirs and ours at half strength each are ours at full strength.
    half = pack("nodes.host.controls").HostWarper("half", 0.5, control_net=weights.host_control)
    assert relative_error(sample(pixel_warper=half), plain) > 0.01
    assert relative_error(sample(pixel_warper=half, positive=with_control(text, 0.5)), plain) < 1e-4


def test_a_long_clip_gives_each_frame_its_own_hints_masks_and_text(stage):
    """With no motion layers frames are independent, so windows and segments must change nothing."""
    weights, frames = weights_for("sd15", 9), 70
    _, draft, latent = encode(stage(frames))
    control = weights.host_control.copy().set_cond_hint(draft.flip(0).movedim(-1, 1), 0.5)
    positive = [(text_for(weights.layout, 1, frames)[0][0], {"control": control})]
    batches, model = [], weights.bare.clone()
    model.set_model_input_block_patch(lambda features, _: (batches.append(len(features)), features)[1])
    inputs = {**weights.wired, "model": model, "positive": positive, "steps": 1, "cfg": 1.0}
    start = {**latent, "samples": latent["samples"] + 0.3, "videoanydoor_noise_level": 0.6}
    windowed = run("Sampler", **inputs, latent=start)["samples"]
    assert max(batches) == 16
    pack("nodes.host.traits").set_traits(model, frames_at_once=frames)
    whole = run("Sampler", **inputs, latent=start)["samples"]
    assert max(batches) == frames
    # Random weights magnify rounding a hundredfold on the odd frame. A neighbour's hints would give 0.3.
    errors = sorted(relative_error(*pair) for pair in zip(windowed, whole))
    assert errors[frames // 2] < 1e-5 and errors[-1] < 1e-3


def test_each_objects_tokens_act_only_in_its_box(stage):
    weights = weights_for("sd15", 4)
    shot = stage(1, {"box": [box(0, 10, 40)]}, {"box": [box(0, 110, 40)], "reference": 1})
    window, _, latent = encode(shot, 128)
    conditioning = core("diffusion.conditioning")
    backbone = conditioning.Backbone("test", False, True, False, 16, 1.0, 8)
    prompt = weights.wired["id_extractor"].prompt(hints_of(window).references)
    height, width = latent["samples"].shape[2:]
    query = torch.randn(1, height * width, 32)

    def attended(tokens):
        conditions = conditioning.Conditions(conditioning.ImagePrompt(prompt.keys, tokens, prompt.unconditional))
        frames = conditioning.Conditioning(
            latent["videoanydoor_window"], conditions, backbone, "cpu", torch.float32
        ).at([0])
        return frames.image_attention([True])(0, query, 8).view(height, width, -1)

    changed = (attended(prompt.tokens) != attended(prompt.tokens[[0, 0]])).any(-1)
    second = torch.nn.functional.max_pool2d(torch.from_numpy(window.boxes(0)[1:]).float(), 8)[0] > 0
    assert torch.equal(changed, second)


def test_the_object_is_held_to_the_draft_until_its_release(stage):
    weights, latent = weights_for("sd15", 4), encode(stage(2), 128)[2]
    solid = (latent["videoanydoor_window"]["alpha"] > 0.99999).expand_as(latent["samples"])
    held, free = (
        run("Sampler", **weights.wired, latent=latent, steps=2, hold_noise=level)["samples"] for level in (0.01, 1)
    )
    assert solid.any()
    assert torch.allclose(held[solid], latent["samples"][solid], atol=1e-3)
    assert not torch.allclose(free[solid], latent["samples"][solid], atol=0.1)


def test_preset_paper_inverts_the_source_as_the_invert_node_does(stage):
    weights, latent = weights_for("sd15", 9), encode(stage(2))[2]
    settings = {**weights.wired, "preset": "paper", "steps": 2}
    direct = run("Sampler", **settings, latent=latent)["samples"]
    chained = run("Sampler", **settings, latent=run("DdimInvert", **settings, latent=latent), seed=9)["samples"]
    assert torch.equal(direct, chained)
    outside = (latent["noise_mask"] == 0).expand_as(direct)
    assert torch.allclose(direct[outside], latent["videoanydoor_window"]["source"][outside], atol=1e-3)


@pytest.mark.parametrize("family", ["sd15", "sdxl"])
def test_a_cheap_step_equals_a_full_one_on_the_same_input(stage, family):
    import comfy.samplers

    weights, latent = weights_for(family, 4), encode(stage(2))[2]
    results, blocks, model = [], [], weights.wired["model"].clone()
    model.set_model_input_block_patch(lambda features, _: (blocks.append(len(results)), features)[1])

    def twice(denoise, x, sigmas, extra_args, **_):
        for _ in range(2):
            results.append(denoise(x, sigmas[:1].expand(len(x)), **extra_args))
        return x

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(comfy.samplers, "sampler_object", lambda _: comfy.samplers.KSAMPLER(twice))
        run("Sampler", **{**weights.wired, "model": model}, latent=latent, speed="fast", hold_noise=1)
    assert blocks.count(1) == 1 < blocks.count(0)
    assert relative_error(*results) < 1e-5


def test_half_precision_stays_near_full(stage):
    latent = encode(stage(2))[2]
    full, half = (
        run("Sampler", **weights_for("sd15", 9, *dtype).wired, latent=latent, steps=2, cfg=2.0, speed="fast")["samples"]
        for dtype in ((), (torch.float16,))
    )
    assert 0 < relative_error(half, full) < 0.05


def test_mismatches_are_refused_with_both_names(stage):
    small, large, latent = weights_for("sd15", 4), weights_for("sdxl", 4), encode(stage(1))[2]
    for part, name in (("id_extractor", "plus.safetensors"), ("pixel_warper", "The ControlNet")):
        with pytest.raises(ValueError, match=f"{name} is for .*80-wide.*, but the model is .*48-wide"):
            run("Sampler", **{**small.wired, part: large.wired[part]}, latent=latent)
    with pytest.raises(ValueError, match=r"compact\.safetensors is for .*, but the model is"):
        run("Sampler", **{**small.wired, "pixel_warper": run("LoadPixelWarper")}, latent=latent)
    with pytest.raises(ValueError, match="`positive` was not encoded by"):
        run("Sampler", **small.wired, positive=text_for(large.layout, 0), latent=latent)
    with pytest.raises(ValueError, match=r"already has motion layers, from motion\.ckpt"):
        pack("nodes.host.motion").with_motion(small.wired["model"], None, "second.ckpt")


def test_wrong_shaped_residuals_are_refused_where_the_host_would_drop_them(stage):
    import comfy.controlnet

    class Wrong(comfy.controlnet.ControlBase):
        def copy(self):
            return Wrong()

        def get_control(self, x, *_):
            return {"output": [torch.zeros(len(x), 7, 8, 8)] * 12, "middle": []}

    weights = weights_for("sd15", 4)
    positive = [(text_for(weights.layout, 1)[0][0], {"control": Wrong()})]
    with pytest.raises(ValueError, match="gives residuals"):
        run("Sampler", model=weights.bare, positive=positive, latent=encode(stage(1))[2], steps=1)


@pytest.mark.slow
@pytest.mark.parametrize(("backend", "speed"), [("eager", "exact"), ("eager", "fast"), ("inductor", "fast")])
def test_the_hosts_compile_node_changes_nothing_even_when_the_objects_change(stage, speed, backend):
    weights = weights_for("sd15", 4)
    from comfy_extras.nodes_torch_compile import TorchCompileModel

    torch.compiler.reset()
    compiled = TorchCompileModel.execute(weights.wired["model"], backend).result[0]
    for shot in (stage(2), stage(2, {"box": [box(0, 20, 30)]}, {"box": [box(0, 70, 30)], "reference": 1})):
        settings = {"latent": encode(shot)[2], "steps": 4, "speed": speed}
        results = (
            run("Sampler", **{**weights.wired, "model": model}, **settings)
            for model in (compiled, weights.wired["model"])
        )
        assert relative_error(*(result["samples"] for result in results)) < 1e-3
    with torch.compiler.set_stance("fail_on_recompile"):
        run("Sampler", **{**weights.wired, "model": compiled}, **settings, seed=1)
