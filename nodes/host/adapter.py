"""The adapter for ComfyUI: the host's U-Net, samplers and schedulers, on a clone of the user's MODEL."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import comfy.samplers
import latent_preview
import torch
from comfy_api.torch_helpers.torch_compile import TORCH_COMPILE_KWARGS, set_torch_compile_wrapper
from torch import Tensor

from ...videoanydoor_core.diffusion.anchor import Anchor
from ...videoanydoor_core.diffusion.conditioning import Backbone, Conditions
from ...videoanydoor_core.diffusion.hints import Hints
from ...videoanydoor_core.diffusion.inversion import invert
from ...videoanydoor_core.diffusion.sampling import Segment
from ...videoanydoor_core.diffusion.settings import TRAINED, SamplerSettings
from ...videoanydoor_core.errors import InputError
from ...videoanydoor_core.networks.architecture import INPAINTING_CHANNELS, LATENT_CHANNELS
from ...videoanydoor_core.networks.devices import quickest_kernels
from ...videoanydoor_core.progress import Progress, no_progress
from ...videoanydoor_core.scene.asset import Asset
from .controls import Conditioning, ControlHints, DraftHints, HostWarper, chain, require_control_fit
from .hooks import Hooks
from .identity import HostExtractor, add_image_attention
from .motion import has_evolved_motion
from .traits import KEY, layout_of, name_of, traits_of, unet_of

_DENSE_STEPS = 1000
_SDXL_SIZE_CODES = 6 * 256


@dataclass(frozen=True)
class Wiring:
    """What the user has plugged in beside the MODEL."""

    id_extractor: HostExtractor | None = None
    pixel_warper: HostWarper | None = None
    positive: Conditioning | None = None
    negative: Conditioning | None = None


class HostAdapter:
    def __init__(self, model: Any, wiring: Wiring, progress: Progress = no_progress) -> None:
        """Refuses parts that do not fit together, before any long work."""
        unet, traits = unet_of(model), traits_of(model)
        if unet.in_channels not in (LATENT_CHANNELS, INPAINTING_CHANNELS):
            raise InputError(f"`model` takes {unet.in_channels} channels. Use an ordinary or an inpainting checkpoint.")
        for part in (wiring.id_extractor, wiring.pixel_warper):
            if part is not None:
                part.require_fit(model)
        for name in ("positive", "negative"):
            _require_conditioning_fit(model, getattr(wiring, name) or [], name)
        self._model, self._wiring, self._progress = model.clone(), wiring, progress
        _restore_compile_guards(self._model)
        self._sampling, self._latent_format = (
            model.get_model_object(name) for name in ("model_sampling", "latent_format")
        )
        self.backbone = Backbone(
            name_of(model),
            traits.predicts_change,
            traits.scope,
            inpaints=unet.in_channels == INPAINTING_CHANNELS,
            frames_at_once=traits.frames_at_once,
            latent_scale=self._latent_format.scale_factor,
            downscale=self._latent_format.spacial_downscale_ratio,
        )
        self.takes_whole_clip = "context_handler" in model.model_options or has_evolved_motion(model)
        patchers = [
            wiring.id_extractor and wiring.id_extractor.keys,
            wiring.pixel_warper and wiring.pixel_warper.patcher,
        ]
        self._model.set_additional_models(KEY, [patcher for patcher in patchers if patcher is not None])
        if wiring.id_extractor is not None:
            add_image_attention(self._model)
        self._draft_hints: DraftHints | None = None
        self._steps_done = self._steps = 0

    @property
    def settings(self) -> SamplerSettings:
        traits, warper = traits_of(self._model), self._wiring.pixel_warper
        is_trained = traits.name is None and warper and warper.patcher
        return TRAINED if is_trained and not traits.settings.grid else traits.settings

    def conditions(self, references: Sequence[Asset]) -> Conditions:
        extractor, warper = self._wiring.id_extractor, self._wiring.pixel_warper
        identity = extractor.prompt(references) if extractor else None
        return (
            Conditions(identity, warper.patcher.model, warper.strength)
            if warper and warper.patcher
            else Conditions(identity)
        )

    def dense_sigmas(self, scheduler: str) -> Tensor:
        if scheduler == "simple":  # every timestep, exactly
            return self._sampling.sigmas.flip(0).cpu()
        return comfy.samplers.calculate_sigmas(self._sampling, scheduler, _DENSE_STEPS - 1).cpu()

    def expect(self, steps: int) -> None:
        self._steps_done, self._steps = 0, steps
        self._report = latent_preview.prepare_callback(self._model, steps)

    def invert(self, segment: Segment, clean: Tensor) -> Tensor:
        def climb(model: Any, x: Tensor, sigmas: Tensor, extra_args: Any, callback: Any, disable: bool) -> Tensor:
            def denoise(noisy: Tensor, sigma: Tensor) -> Tensor:
                denoised = model(noisy, sigma.expand(len(noisy)), **extra_args)
                callback({"i": 0, "denoised": denoised, "x": noisy})
                return denoised

            return invert(denoise, x, sigmas, float(self._sampling.sigma_min))

        return self._run(segment, clean, comfy.samplers.KSAMPLER(climb), cfg=1, fast=False)

    def sample(self, segment: Segment, noisy: Tensor, anchor: Anchor) -> Tensor:
        sampler = comfy.samplers.sampler_object(segment.settings.sampler)
        return self._run(
            segment, noisy, sampler, segment.settings.cfg, segment.settings.fast, anchor.to(self._model.load_device)
        )

    def _run(
        self, segment: Segment, start: Tensor, sampler: Any, cfg: float, fast: bool, anchor: Anchor | None = None
    ) -> Tensor:
        crop = segment.encoded.hints
        hints, control = ControlHints(len(crop)), self._control_net(crop)
        positive = self._wiring.positive or _blank_text(self._model, self._wiring.negative)
        negative = self._wiring.negative or _blank_text(self._model, positive)
        positive, negative = (
            hints.adopt(_sized(each, crop.size), control) for each in _with_shared_control(positive, negative)
        )
        model = Hooks(self._model, segment, self.backbone, hints, not self.takes_whole_clip, fast).patched()
        if anchor is not None:
            model.set_model_sampler_post_cfg_function(lambda step: anchor(step["denoised"], step["sigma"]))
        seed = (segment.seed + segment.indices.start) % 2**64
        # Samplers that add noise on the way draw some of it from the global generator.
        torch.manual_seed(seed)
        guider = comfy.samplers.CFGGuider(model)
        guider.set_conds(positive, negative)
        guider.set_cfg(cfg)
        no_noise, latent = torch.zeros_like(start), self._latent_format.process_out(start)
        with quickest_kernels(model.load_device):
            result = guider.sample(no_noise, latent, sampler, segment.sigmas, None, self._step_done, True, seed)
        return self._latent_format.process_in(result)

    def _step_done(self, _step: int, denoised: Tensor, noisy: Tensor, _total: int) -> None:
        self._report(min(self._steps_done, self._steps - 1), denoised, noisy, self._steps)
        self._steps_done += 1

    def _control_net(self, hints: Hints) -> Any:
        warper = self._wiring.pixel_warper
        if warper is None or warper.control_net is None or not warper.strength:
            return None
        self._draft_hints = self._draft_hints or DraftHints(hints, self._progress)
        return warper.control_net.copy().set_cond_hint(self._draft_hints, warper.strength)


def _restore_compile_guards(model: Any) -> None:
    """The host's compile node ignores changes to the transformer options, where our patches keep their state."""
    settings = model.model_options.get(TORCH_COMPILE_KWARGS, {})
    # torch has taken that node's guard filter out of its options. Nodes that compile single blocks pass none.
    if settings.get("options") is not None:
        set_torch_compile_wrapper(model, keys=model.model_options.get("torch_compile_keys"), **settings)


def _require_conditioning_fit(model: Any, conditioning: Conditioning, name: str) -> None:
    for text, options in conditioning:
        if text.shape[-1] != layout_of(model).context_width:
            raise InputError(f"`{name}` was not encoded by the CLIP of {name_of(model)}. Use that one, or no text.")
        for control in chain(options.get("control")):
            require_control_fit(model, control, f"The ControlNet on `{name}`")


def _blank_text(model: Any, other: Conditioning | None) -> Conditioning:
    """Zeros, as in training. As long as the other branch's text, so that the two can share a batch."""
    text = torch.zeros(1, other[0][0].shape[1] if other else 1, layout_of(model).context_width)
    return [(text, {"pooled_output": torch.zeros(1, max(model.model.adm_channels - _SDXL_SIZE_CODES, 0))})]


def _sized(conditioning: Conditioning, size: tuple[int, int]) -> Conditioning:
    return [(text, {"width": size[0], "height": size[1], **options}) for text, options in conditioning]


def _with_shared_control(positive: Conditioning, negative: Conditioning) -> tuple[Conditioning, Conditioning]:
    """The host gives the negative a control that asks for it only if the negative has none, and soon it has ours."""
    shared = next((options["control"] for _, options in positive if options.get("control_apply_to_uncond")), None)
    return positive, [(text, {**options, "control": options.get("control") or shared}) for text, options in negative]
