"""The adapter for the command line and the trainer: a diffusers U-Net and scheduler."""

from __future__ import annotations

from collections.abc import Iterator

import torch
from torch import Tensor

from ..networks.architecture import INPAINTING_CHANNELS, Architecture
from ..networks.unet import Deep, VideoUNet
from ..progress import Progress, no_progress
from .anchor import Anchor
from .conditioning import Backbone, Conditioning, RunConditioning
from .context_windows import blend_windows
from .deep_cache import DeepCache
from .inversion import Denoiser, invert
from .sampling import Segment
from .schedules import denoised_from, diffusers_scheduler, timestep_sigmas
from .settings import is_guided
from .unet_refiner import scope_for

FRAMES_WITHOUT_MOTION_LAYERS = 16


class DiffusersAdapter:
    takes_whole_clip = False

    def __init__(
        self,
        unet: VideoUNet,
        architecture: Architecture,
        name: str,
        latent_scale: float,
        progress: Progress = no_progress,
    ) -> None:
        self._unet, self._schedule, self._progress = unet, architecture.schedule, progress
        self._device, self._dtype = unet.unet.device, unet.unet.dtype
        self._sigmas = timestep_sigmas(architecture.schedule)
        self._ticks: Iterator[int] = iter(())
        self.backbone = Backbone(
            name,
            predicts_change=architecture.predicts == "change",
            scope=scope_for(architecture),
            inpaints=unet.unet.config.in_channels == INPAINTING_CHANNELS,
            frames_at_once=unet.motion.layout.window if unet.motion else FRAMES_WITHOUT_MOTION_LAYERS,
            latent_scale=latent_scale,
            downscale=architecture.downscale,
        )

    def dense_sigmas(self, scheduler: str) -> Tensor:
        return self._sigmas.flip(0)

    def expect(self, steps: int) -> None:
        self._ticks = iter(self._progress(range(steps), steps, "sampling"))
        next(self._ticks)

    def invert(self, segment: Segment, clean: Tensor) -> Tensor:
        return invert(self._denoiser(segment, 1, False), clean.to(self._device), segment.sigmas, float(self._sigmas[0]))

    def sample(self, segment: Segment, noisy: Tensor, anchor: Anchor) -> Tensor:
        denoise, anchor = self._denoiser(segment, segment.settings.cfg, segment.settings.fast), anchor.to(self._device)
        scheduler, noisy = diffusers_scheduler(self._schedule), noisy.to(self._device)
        scheduler.set_timesteps(sigmas=segment.sigmas.tolist())
        scheduler.set_begin_index(0)
        scheduler.is_scale_input_called = True  # the denoiser scales its own input
        for timestep, sigma in zip(scheduler.timesteps, segment.sigmas):
            noisy = scheduler.step(anchor(denoise(noisy, sigma), sigma), timestep, noisy).prev_sample
        return noisy

    def _denoiser(self, segment: Segment, cfg: float, fast: bool) -> Denoiser:
        conditioning = Conditioning(segment.encoded, segment.conditions, self.backbone, self._device, self._dtype)
        cache: DeepCache[Deep] | None = DeepCache() if fast else None

        def denoise(noisy: Tensor, sigma: Tensor) -> Tensor:
            branches = [True, False] if cfg != 1 and is_guided(float(sigma), fast) else [True]

            def predict(run: range) -> list[Tensor]:
                return self._predict(
                    conditioning.at(segment.indices[run.start : run.stop]), noisy[run], sigma, branches, cache
                )

            results = blend_windows(predict, len(noisy), self.backbone.frames_at_once)
            next(self._ticks, None)
            return torch.lerp(results[1], results[0], cfg) if len(results) > 1 else results[0]

        return denoise

    def _predict(
        self, run: RunConditioning, noisy: Tensor, sigma: Tensor, branches: list[bool], cache: DeepCache[Deep] | None
    ) -> list[Tensor]:
        base = 0 if run.base is None else run.base
        noisy = noisy - base
        scaled = (noisy / (1 + sigma**2).sqrt()).to(self._dtype)
        timestep = int((self._sigmas.log() - sigma.log()).abs().argmin())
        timesteps = torch.full((len(noisy),), timestep, device=self._device)
        inputs = torch.cat([scaled, run.inpainting_channels], 1) if self.backbone.inpaints else scaled
        reuses = cache is not None and cache.start_step(run, branches)
        residuals = None if reuses else run.residuals(scaled, timesteps)
        results = []
        for branch in branches:
            deep = cache[run][branch] if cache and reuses else None
            output = self._unet(inputs, timesteps, len(noisy), residuals, run.image_attention([branch]), deep=deep)
            if cache and not reuses:
                cache[run][branch] = self._unet.deep
            results.append(base + denoised_from(self._schedule, noisy, output.float(), sigma))
        return results
