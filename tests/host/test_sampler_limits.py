"""What the Sampler must stay within: a distilled model's timesteps, reserved memory, and each window's own hints."""

from functools import cache

import pytest
import torch
from diffusers import EulerDiscreteScheduler, LCMScheduler
from safetensors.torch import save_file
from support.host import BlockVae, core, pack, run
from support.public import public_weights


@cache
def weights():
    return public_weights("sd15")


def latent_of(shot):
    return run("EncodeMaskedVideo", window=run("CropWindow", **shot, size=64)[0], vae=BlockVae())


def with_motion_named(name, folder):
    tensors = weights().motion.state_dict()
    if "LCM" in name:  # known by its lack of position codes
        tensors = {key: tensor for key, tensor in tensors.items() if not key.endswith(".pe")}
    save_file(tensors, folder / f"{name}.safetensors")
    return pack("nodes.host.motion").with_motion_file(weights().bare, folder / f"{name}.safetensors")


def sample_and_timesteps(model, latent, **settings):
    seen, model = [], model.clone()

    def record(executor, x, timesteps, *rest, **options):
        seen.append(int(timesteps[0]))
        return executor(x, timesteps, *rest, **options)

    model.add_wrapper("diffusion_model", record)
    return run("Sampler", model=model, latent=latent, **settings)["samples"], seen


@pytest.mark.parametrize(("steps", "by_default"), [(1, [999]), (2, [499]), (4, [499, 249]), (8, [499, 374, 249, 124])])
def test_lightning_runs_on_its_trailing_timesteps_and_frees_the_object(stage, tmp_path, steps, by_default):
    model, latent = with_motion_named(f"animatediff_lightning_{steps}step", tmp_path), latent_of(stage(1))
    scheduler = EulerDiscreteScheduler(timestep_spacing="trailing")
    scheduler.set_timesteps(steps)
    samples, timesteps = sample_and_timesteps(model, latent)
    assert timesteps == by_default
    solid = (latent["videoanydoor_window"]["alpha"] > 0.999).expand_as(samples)
    assert not torch.allclose(samples[solid], latent["samples"][solid], atol=0.1)
    assert sample_and_timesteps(model, latent, start_noise=1.0)[1] == scheduler.timesteps.tolist()
    assert set(sample_and_timesteps(model, latent, steps=30, scheduler="karras")[1]) <= set(
        scheduler.timesteps.tolist()
    )


def test_animate_lcm_runs_on_its_fifty_timesteps_and_refuses_to_invert(stage, tmp_path):
    model, latent, scheduler = with_motion_named("AnimateLCM", tmp_path), latent_of(stage(1)), LCMScheduler()
    scheduler.set_timesteps(50)
    timesteps = sample_and_timesteps(model, latent)[1]
    assert len(set(timesteps)) == 6 and timesteps[0] == 559 and set(timesteps) <= set(scheduler.timesteps.tolist())
    for node, preset in (("DdimInvert", "default"), ("Sampler", "paper")):
        with pytest.raises(ValueError, match="cannot invert"):
            run(node, model=model, latent=latent, preset=preset)


@pytest.mark.parametrize("their_overlap", [None, 12])
def test_fast_reserves_the_memory_that_its_cache_takes(stage, monkeypatch, their_overlap):
    wired, latent = dict(weights().wired), latent_of(stage(24))
    import comfy.model_management as management
    from comfy_extras.nodes_context_windows import ContextWindowsManualNode

    if their_overlap:
        windows = ContextWindowsManualNode.execute(
            wired["model"], 16, their_overlap, "standard_static", 1, False, "pyramid", 0, False
        )
        wired["model"] = windows.result[0]
    # So little for each frame that the cache is many frames' worth, as it is at full width.
    monkeypatch.setattr(wired["model"].model, "memory_usage_factor", 0.002)
    asked, caches, cache_type = [], [], core("diffusion.deep_cache").DeepCache
    load, start = management.load_models_gpu, cache_type.__init__

    def load_and_note(models, **options):
        asked.append(options.get("minimum_memory_required"))
        return load(models, **options)

    monkeypatch.setattr(management, "load_models_gpu", load_and_note)
    monkeypatch.setattr(cache_type, "__init__", lambda self: (caches.append(self), start(self))[1])
    reserved = {}
    for speed in ("exact", "fast"):
        run("Sampler", **wired, latent=latent, steps=1, speed=speed)
        reserved[speed] = asked[-1]
    held = sum(part.nbytes for branches in caches[-1]._features.values() for deep in branches.values() for part in deep)
    assert 0 < held <= reserved["fast"] - reserved["exact"] < 2.1 * held


def test_each_window_gets_its_own_hints_from_a_host_that_keeps_them_until_they_are_set(stage):
    """Releases after 0.33 keep a resized hint for each size, and drop them only in `set_cond_hint` and `cleanup`."""
    latent, used = latent_of(stage(20)), []
    import comfy.controlnet

    class Keeping(comfy.controlnet.ControlBase):
        kept = None

        def copy(self):
            self.copy_to(copy := Keeping())
            return copy

        def set_cond_hint(self, *arguments):
            self.kept = None
            return super().set_cond_hint(*arguments)

        def get_control(self, *_):
            self.kept = self.kept or self.cond_hint_original.flatten().tolist()
            used.append((self.kept, self.strength, self.timestep_percent_range))

    control = Keeping().set_cond_hint(torch.arange(20).view(-1, 1, 1, 1), 0.5, (0.1, 0.9))
    positive = [(torch.zeros(1, 1, weights().layout.context_width), {"control": control})]
    run("Sampler", model=weights().bare, latent=latent, positive=positive, steps=1, cfg=1.0)
    assert used == [([*range(start, start + 16)], 0.5, (0.1, 0.9)) for start in (0, 4)]
