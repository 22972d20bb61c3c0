from itertools import pairwise

import pytest
import torch
from diffusers import DDIMScheduler
from support.scenes import relative_error

from videoanydoor_core.diffusion.anchor import Anchor
from videoanydoor_core.diffusion.context_windows import blend_windows, context_windows, segments
from videoanydoor_core.diffusion.deep_cache import DeepCache
from videoanydoor_core.diffusion.inversion import invert
from videoanydoor_core.diffusion.schedules import clip_noise, denoised_from, network_target, steps_from, timestep_sigmas
from videoanydoor_core.networks.architecture import NoiseSchedule

SIGMAS = timestep_sigmas(NoiseSchedule())


def gaussian_denoiser(noisy, sigma):
    """Exact for data that is normal with mean 0.3 and deviation 0.8."""
    return 0.3 + (noisy - 0.3) * 0.64 / (0.64 + sigma**2)


def ddim(noisy, sigmas):
    for sigma, lower in pairwise(sigmas):
        noisy = noisy + (noisy - gaussian_denoiser(noisy, sigma)) * (lower / sigma - 1)
    return noisy


def test_inversion_then_sampling_returns_the_start_with_error_falling_as_steps_rise():
    clean = 0.3 + 0.8 * torch.randn(4, 4, 8, 8, generator=torch.Generator().manual_seed(0))
    errors = []
    for steps in (10, 50, 200, 1000):
        sigmas = steps_from(SIGMAS.flip(0), 1, steps)
        noisy = invert(gaussian_denoiser, clean, sigmas, float(SIGMAS[0]))
        errors.append(relative_error(ddim(noisy, sigmas), clean))
    print([f"{error:.1%}" for error in errors])
    assert all(finer < coarser / 3 for coarser, finer in pairwise(errors)) and errors[-1] < 0.006
    assert relative_error(noisy, 0.3 + (clean - 0.3) * (1 + SIGMAS[-1] ** 2 / 0.64).sqrt()) < 0.01  # the closed form


def test_our_steps_are_diffusers_ddim():
    scheduler = DDIMScheduler(1000, 0.00085, 0.012, "scaled_linear", clip_sample=False, timestep_spacing="trailing")
    scheduler.set_timesteps(50)
    noisy = torch.randn(64, generator=torch.Generator().manual_seed(0)) * SIGMAS[-1]
    sample = noisy * scheduler.alphas_cumprod[-1].sqrt()
    for timestep in scheduler.timesteps:
        sigma, unscaled = SIGMAS[timestep], sample / scheduler.alphas_cumprod[timestep].sqrt()
        sample = scheduler.step((unscaled - gaussian_denoiser(unscaled, sigma)) / sigma, timestep, sample).prev_sample
    assert relative_error(ddim(noisy, steps_from(SIGMAS.flip(0), 1, 50)), sample) < 1e-4


@pytest.mark.parametrize("steps", [1, 7, 30])
@pytest.mark.parametrize("level", [0.3, 0.75])
def test_a_noise_level_is_where_any_number_of_steps_starts(level, steps):
    sigmas = steps_from(SIGMAS.flip(0), level, steps)
    assert len(sigmas) == steps + 1 and sigmas[-1] == 0 and (sigmas.diff() < 0).all()
    assert float(sigmas[0] / (1 + sigmas[0])) == pytest.approx(level, abs=0.002)


@pytest.mark.parametrize("prediction", ["epsilon", "v_prediction"])
def test_a_perfect_network_gives_the_clean_latent(prediction):
    schedule, sigma, (clean, noise) = NoiseSchedule(prediction=prediction), torch.tensor(2.5), torch.randn(2, 9)
    output = network_target(schedule, clean, noise, sigma)
    assert torch.allclose(denoised_from(schedule, clean + sigma * noise, output, sigma), clean, atol=1e-5)


def test_the_anchor_lets_go_of_the_object_but_never_the_background():
    anchor = Anchor(torch.ones(3), torch.tensor([1.0, 0, 0]), torch.tensor([0.0, 1, 0]), release=2)
    assert anchor(torch.zeros(3), torch.tensor(3.0)).tolist() == [1, 1, 0]
    assert anchor(torch.zeros(3), torch.tensor(1.0)).tolist() == [1, 0, 0]


@pytest.mark.parametrize("length", [1, 8, 16])
def test_windows_and_segments_cover_every_length_and_overlap(length):
    for count in range(1, 200):
        for runs in (context_windows(count, length), segments([range(count)], length)):
            assert runs[0].start == 0 and runs[-1].stop == count
            assert all(first.stop - second.start >= length // 4 for first, second in pairwise(runs))
            assert all(min(count, length) <= len(run) <= 5 * length for run in runs)
        values = torch.arange(count)[:, None] * 1.0
        assert torch.allclose(blend_windows(lambda run, values=values: [values[run]], count, length)[0], values)


def test_windows_that_disagree_fade_into_each_other():
    (blended,) = blend_windows(lambda run: [torch.full((16,), float(run.start > 0))], 28, 16)
    assert blended[11:17].tolist() == pytest.approx([0, 0.2, 0.4, 0.6, 0.8, 1])


def test_every_window_of_a_long_clip_draws_on_the_same_noise():
    noise = clip_noise(torch.Size((48, 5)), 0, 16)
    assert len(noise.unique(dim=0)) == 16 and not torch.equal(noise[:16], noise[16:32])
    assert torch.equal(noise[:16].sort(0).values, noise[32:].sort(0).values)


def test_features_serve_two_steps_and_never_a_branch_that_lacks_them():
    cache, reused = DeepCache(), []
    for branches in ["p", "p", "pn", "pn", "p", "p", "p"]:
        reused.append(cache.start_step("window", branches))
        if not reused[-1]:
            cache["window"].update(dict.fromkeys(branches))
    assert reused == [False, True, False, True, True, False, True]


def test_no_segment_spans_a_cut():
    assert segments([range(12), range(12, 15)], 8) == [range(12), range(12, 15)]
