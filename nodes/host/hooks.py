"""One segment's sampling logic, hung on the host's hooks. The host keeps the U-Net, the loop and CFG."""

from __future__ import annotations

import math
from typing import Any

import torch
from comfy.patcher_extension import WrappersMP
from torch import Tensor

from ...videoanydoor_core.diffusion.conditioning import Backbone, Conditioning, RunConditioning
from ...videoanydoor_core.diffusion.context_windows import blend_windows, context_windows
from ...videoanydoor_core.diffusion.deep_cache import DeepCache
from ...videoanydoor_core.diffusion.sampling import Segment
from ...videoanydoor_core.diffusion.settings import is_guided
from ...videoanydoor_core.errors import InputError
from ...videoanydoor_core.networks.unet import Deep
from .controls import ControlHints, cut_conditions, require_residuals_fit
from .identity import IMAGE_ATTENTION
from .outermost import outermost_pass
from .traits import KEY, unet_of

_DEEP = "videoanydoor_deep"  # in the transformer options: the features for a cheap step
_POSITIVE = 0  # in the host's `cond_or_uncond`


class Hooks:
    _run: RunConditioning  # the frames that are going through the U-Net

    def __init__(
        self, model: Any, segment: Segment, backbone: Backbone, hints: ControlHints, own_windows: bool, fast: bool
    ) -> None:
        self._model, self._segment, self._backbone, self._hints = model, segment, backbone, hints
        self._own_windows, self._fast = own_windows, fast
        dtype = model.get_model_object("manual_cast_dtype") or model.model_dtype()
        self._conditioning = Conditioning(segment.encoded, segment.conditions, backbone, model.load_device, dtype)
        self._cache: DeepCache[Deep] = DeepCache()
        # A frame keeps its features and a residual, both as wide as the outermost block.
        self._bytes_a_frame = 2 * unet_of(model).model_channels * segment.encoded["mask"][0].numel() * dtype.itemsize
        self._cache_room = 0  # in frames of one condition
        self._reuses = False
        self._residuals: list[Tensor] | None = None
        self._last_block, self._last_input = len(unet_of(model).output_blocks) - 1, torch.empty(0)

    def patched(self) -> Any:
        model = self._model.clone()
        model.add_wrapper_with_key(WrappersMP.PREPARE_SAMPLING, KEY, self._reserve_memory)
        model.add_wrapper_with_key(WrappersMP.CALC_COND_BATCH, KEY, self._all_frames)
        model.add_wrapper_with_key(WrappersMP.APPLY_MODEL, KEY, self._apply_model)
        if self._fast:
            model.add_wrapper_with_key(WrappersMP.DIFFUSION_MODEL, KEY, _cheap_or_full)
            patches = model.model_options["transformer_options"].setdefault("patches", {})
            patches["output_block_patch"] = [self._keep_input, *patches.get("output_block_patch", ())]
        return model

    def _reserve_memory(
        self, executor: Any, model: Any, shape: Any, conditions: Any, *rest: Any, **options: Any
    ) -> Any:
        """The host reserves by the latent's shape, so the feature cache is asked for as more frames."""
        frames = min(shape[0], self._backbone.frames_at_once) if self._own_windows else shape[0]
        if self._fast:
            branches = len(conditions["positive"]) + len(conditions["negative"]) * (self._segment.settings.cfg != 1)
            self._cache_room = branches * sum(map(len, context_windows(len(self._segment.indices), frames)))
            frames += math.ceil(self._cache_room * self._bytes_a_frame / model.model.memory_required([1, *shape[1:]]))
        return executor(model, [frames, *shape[1:]], conditions, *rest, **options)

    def _all_frames(
        self, executor: Any, host: Any, branches: list[Any], x: Tensor, sigma: Tensor, options: Any
    ) -> list[Tensor]:
        skips_negative = self._fast and len(branches) == 2 and not is_guided(float(sigma[0]), fast=True)
        if skips_negative:
            branches = [branches[0], None]

        def predict(window: range) -> list[Tensor]:
            rows, indices = slice(window.start, window.stop), list(self._segment.indices[window.start : window.stop])
            cut = [cut_conditions(branch, indices, len(self._segment.encoded)) for branch in branches]
            return self._one_window(executor, host, cut, x[rows], sigma[rows], options, indices)

        if self._own_windows:
            results = blend_windows(predict, len(x), self._backbone.frames_at_once)
        else:
            results = self._one_window(executor, host, branches, x, sigma, options, _their_indices(options, len(x)))
        return [results[0]] * 2 if skips_negative else results

    def _one_window(
        self, executor: Any, host: Any, branches: list[Any], x: Tensor, sigma: Tensor, options: Any, indices: list[int]
    ) -> list[Tensor]:
        self._run, self._residuals = self._conditioning.at(indices), None
        # A prompt that is scheduled for other steps has no features to wait for.
        level = float(sigma[0]) if self._fast else 0
        conditions = (condition for branch in branches for condition in branch or ())
        active = [
            each["uuid"]
            for each in conditions
            if each.get("timestep_end", 0) <= level <= each.get("timestep_start", level)
        ]
        self._reuses = self._fast and self._cache.start_step(self._run, active)
        if self._reuses:
            branches = [branch and [{**condition, "control": None} for condition in branch] for branch in branches]
        else:
            self._hints.show(indices)
        return executor(host, branches, x, sigma, options)

    def _apply_model(
        self,
        executor: Any,
        x: Tensor,
        sigma: Tensor,
        concat: Any,
        text: Tensor,
        control: Any,
        options: Any,
        **rest: Any,
    ) -> Tensor:
        run, branches = self._run, options["cond_or_uncond"]
        if x.shape[2:] != self._segment.encoded["mask"].shape[2:]:
            raise InputError("Conditioning on an area does not work here. Use Conditioning (Set Mask) instead.")

        def repeated(tensor: Tensor) -> Tensor:
            return tensor.repeat(len(branches), 1, 1, 1) if len(branches) > 1 else tensor

        if run.base is not None:
            x = x - repeated(run.base)
        if self._backbone.inpaints:
            concat = repeated(run.inpainting_channels)
        if control is not None:
            require_residuals_fit(control, self._model)
        if self._residuals is None and not self._reuses:
            sampling, frames = executor.class_obj.model_sampling, len(run.indices)
            scaled = sampling.calculate_input(sigma[:frames], x[:frames])
            self._residuals = run.residuals(scaled, sampling.timestep(sigma[:frames]))
        if self._residuals:
            control = _added(control, [repeated(residual) for residual in self._residuals])
        options = {**options, IMAGE_ATTENTION: run.image_attention([branch == _POSITIVE for branch in branches])}
        options[_DEEP] = self._kept(options["uuids"]) if self._reuses else None
        residual = control["output"][0] if control and control.get("output") else None
        denoised = executor(x, sigma, concat, text, control, options, **rest)
        if self._fast and not self._reuses:
            self._keep(options["uuids"], residual)
        return denoised if run.base is None else denoised + repeated(run.base)

    def _keep(self, uuids: list[Any], residual: Tensor | None) -> None:
        frames = len(self._run.indices)
        # The user's context windows may overlap more than ours, or move. Those that do not fit take full steps.
        if sum(len(kept.features) for kept in self._cache.stored()) + frames * len(uuids) > self._cache_room:
            return
        for number, uuid in enumerate(uuids):
            rows = slice(number * frames, (number + 1) * frames)
            self._cache[self._run][uuid] = Deep(self._last_input[rows], None if residual is None else residual[rows])

    def _kept(self, uuids: list[Any]) -> Deep:
        parts = [self._cache[self._run][uuid] for uuid in uuids]
        features = torch.cat([part.features for part in parts])
        given = next((part.residual for part in parts if part.residual is not None), None)
        if given is None:
            return Deep(features, None)
        residuals = [torch.zeros_like(given) if part.residual is None else part.residual for part in parts]
        return Deep(features, torch.cat(residuals))

    def _keep_input(self, features: Tensor, skip: Tensor, options: Any) -> tuple[Tensor, Tensor]:
        if options["block"][1] == self._last_block and not self._reuses:
            self._last_input = features.clone()  # later patches may change it in place
        return features, skip


def _cheap_or_full(
    executor: Any, x: Tensor, timesteps: Tensor, text: Tensor, pooled: Any, control: Any, options: Any, **rest: Any
) -> Tensor:
    """It keeps no state, since a compiled U-Net takes it in and would be compiled again at each change."""
    if options[_DEEP] is not None:
        return outermost_pass(executor.class_obj, x, timesteps, text, pooled, options, options[_DEEP])
    return executor(x, timesteps, text, pooled, control, options, **rest)


def _their_indices(options: dict[str, Any], count: int) -> list[int]:
    """The frames that the host's context windows, or AnimateDiff-Evolved's, are running."""
    transformer_options = options.get("transformer_options", {})
    if (window := transformer_options.get("context_window")) is not None:
        extra = [window.causal_anchor_index] if count > len(window.index_list) else []
        return [*extra, *window.index_list]
    return list(transformer_options.get("ad_params", {}).get("sub_idxs") or range(count))


def _added(control: dict[str, list[Any]] | None, residuals: list[Tensor]) -> dict[str, list[Any]]:
    merged = dict(control or {})
    for place, ours in (("output", residuals[:-1]), ("middle", residuals[-1:])):
        theirs = merged.get(place) or [None] * len(ours)
        merged[place] = [own if other is None else own + other for own, other in zip(ours, theirs)]
    return merged
