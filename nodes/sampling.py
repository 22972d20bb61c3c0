from __future__ import annotations

from dataclasses import replace
from typing import Any

import comfy.samplers
import torch
from comfy_api.latest import io

from ..videoanydoor_core.diffusion.settings import PRESETS, SPEEDS, choose_settings
from ..videoanydoor_core.errors import InputError
from .convert import progress
from .sockets import CATEGORY, IdExtractor, PixelWarper, window_input

# Ours, in a LATENT beside its samples.
ENCODED, NOISE_LEVEL = "videoanydoor_window", "videoanydoor_noise_level"
FROM_PRESET = "preset"


def wiring_inputs() -> list[io.Input]:
    return [
        IdExtractor.Input("id_extractor", optional=True, tooltip="From Load ID Extractor."),
        PixelWarper.Input("pixel_warper", optional=True, tooltip="From Load Pixel Warper."),
        io.Conditioning.Input("positive", optional=True, tooltip="Text, and for SD1.5 and SDXL other ControlNets."),
        io.Conditioning.Input("negative", optional=True, tooltip="What to steer away from."),
    ]


def seed_input() -> io.Input:
    fixed = io.ControlAfterGenerate.fixed
    tooltip = "For the noise. After DDIM Invert, or with preset paper, none is added unless the sampler adds its own."
    return io.Int.Input("seed", default=0, min=0, max=2**64 - 1, control_after_generate=fixed, tooltip=tooltip)


def preset_input() -> io.Input:
    return io.Combo.Input(
        "preset",
        list(PRESETS),
        tooltip="default suits the weights. paper inverts the source, then takes 50 DDIM steps at CFG 10, unanchored.",
    )


def speed_input() -> io.Input:
    return io.Combo.Input(
        "speed",
        list(SPEEDS),
        tooltip="fast guides only at middle noise levels and reuses deep features. "
        "auto is fast where its cost has been measured, and exact elsewhere.",
    )


def _override(kind: Any, name: str, most: float, step: float, tooltip: str) -> io.Input:
    return kind.Input(name, default=0, min=0, max=most, step=step, optional=True, tooltip=f"{tooltip} 0: the preset's.")


def _steps_and_start() -> list[io.Input]:
    return [
        _override(io.Int, "steps", 1000, 1, "Steps from the starting noise down."),
        _override(io.Float, "start_noise", 1, 0.01, "The share of noise at the start. Lower stays nearer the draft."),
    ]


def _model_and_latent() -> list[io.Input]:
    return [
        io.Model.Input("model", tooltip="The compact model, SD1.5 or SDXL."),
        io.Latent.Input("latent", tooltip="From Encode Masked Video or DDIM Invert."),
    ]


def _encoded(latent: dict[str, Any]) -> Any:
    if ENCODED not in latent:
        raise InputError("`latent` has no window with it. Take it from Encode Masked Video.")
    encoded, shape = latent[ENCODED], latent["samples"].shape
    if (shape[0], *shape[2:]) != (expected := (len(encoded), *encoded["mask"].shape[2:])):
        raise InputError(f"`latent` is {list(shape)}, but its window has {expected[0]} frames of {list(expected[1:])}.")
    return encoded


def _own_picture(latent: dict[str, Any]) -> torch.Tensor | None:
    """The samples, if another node has changed them; otherwise the preset chooses what to start from."""
    return None if latent["samples"] is latent[ENCODED]["draft"] else latent["samples"]


def _window_pictures(images: torch.Tensor | None, name: str, count: int, size: tuple[int, int]) -> torch.Tensor | None:
    expected = (count, *size[::-1])
    if images is not None and images.shape[:3] != expected:
        raise InputError(f"`{name}` is {list(images.shape[:3])} (frames, height, width), not {list(expected)}.")
    return None if images is None else images[..., :3].movedim(-1, 1)


class EncodeMaskedVideo(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="VideoAnydoorEncodeMaskedVideo",
            display_name="Encode Masked Video",
            category=CATEGORY,
            description="The window's draft as latents, with its mask and, if the model takes it, the masked video.",
            inputs=[window_input(), io.Vae.Input("vae", tooltip="The model's VAE.")],
            outputs=[io.Latent.Output()],
        )

    @classmethod
    def execute(cls, window: Any, vae: Any) -> io.NodeOutput:
        from ..videoanydoor_core.diffusion.hints import Hints
        from ..videoanydoor_core.diffusion.latents import Latents
        from .host.vae import autoencoder_of

        encoded = Latents(Hints(window), autoencoder_of(vae), progress)
        return io.NodeOutput({"samples": encoded["draft"], "noise_mask": encoded["mask"], ENCODED: encoded})


class DdimInvert(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="VideoAnydoorDdimInvert",
            display_name="DDIM Invert",
            category=CATEGORY,
            description="Finds the noise that leads back to the draft (or, for preset paper, to the source). "
            "The Sampler starts from it, and not from its seed.",
            inputs=[*_model_and_latent(), preset_input(), *wiring_inputs(), *_steps_and_start()],
            outputs=[io.Latent.Output()],
        )

    @classmethod
    def execute(
        cls, model: Any, latent: dict[str, Any], preset: str, steps: int = 0, start_noise: float = 0, **wired: Any
    ) -> io.NodeOutput:
        from ..videoanydoor_core.diffusion.sampling import invert_latents
        from .host.adapter import HostAdapter, Wiring

        encoded, adapter = _encoded(latent), HostAdapter(model, Wiring(**wired), progress)
        if NOISE_LEVEL in latent:
            raise InputError("`latent` is inverted already.")
        settings = choose_settings(
            adapter.settings, preset, "exact", adapter.backbone, steps=steps, start_noise=start_noise
        )
        conditions = adapter.conditions(encoded.hints.references)
        inverted = invert_latents(adapter, encoded, conditions, settings, _own_picture(latent))
        return io.NodeOutput({**latent, "samples": inverted.latents, NOISE_LEVEL: inverted.level})


class Sampler(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="VideoAnydoorSampler",
            display_name="VideoAnydoor Sampler",
            category=CATEGORY,
            description="Samples the window. It holds the background throughout, and the object at first.",
            inputs=[
                *_model_and_latent(),
                seed_input(),
                preset_input(),
                speed_input(),
                *wiring_inputs(),
                io.Image.Input(
                    "trajectory_maps", optional=True, tooltip="From Trajectory Maps. Made here if not wired."
                ),
                io.Image.Input("keypoint_reference", optional=True, tooltip="Likewise, from Trajectory Maps."),
                *_steps_and_start(),
                _override(
                    io.Float, "hold_noise", 1, 0.01, "The object is held to the draft down to this share of noise."
                ),
                _override(io.Float, "cfg", 100, 0.1, "Classifier-free guidance."),
                io.Combo.Input(
                    "sampler",
                    [FROM_PRESET, *comfy.samplers.SAMPLER_NAMES],
                    optional=True,
                    tooltip="The host's samplers.",
                ),
                io.Combo.Input(
                    "scheduler",
                    [FROM_PRESET, *comfy.samplers.SCHEDULER_NAMES],
                    optional=True,
                    tooltip="How steps are spaced.",
                ),
            ],
            outputs=[io.Latent.Output()],
        )

    @classmethod
    def execute(
        cls,
        model: Any,
        latent: dict[str, Any],
        seed: int,
        preset: str,
        speed: str,
        trajectory_maps: torch.Tensor | None = None,
        keypoint_reference: torch.Tensor | None = None,
        **rest: Any,
    ) -> io.NodeOutput:
        from ..videoanydoor_core.diffusion.sampling import Inverted, sample_latents
        from .host.adapter import HostAdapter, Wiring

        wired = {each.id: rest.pop(each.id, None) for each in wiring_inputs()}
        encoded, adapter = _encoded(latent), HostAdapter(model, Wiring(**wired), progress)
        overrides = {name: value for name, value in rest.items() if value != FROM_PRESET}
        settings, hints = choose_settings(adapter.settings, preset, speed, adapter.backbone, **overrides), encoded.hints
        conditions = replace(
            adapter.conditions(hints.references),
            trajectory_maps=_window_pictures(trajectory_maps, "trajectory_maps", len(hints), hints.size),
            keypoint_reference=_window_pictures(keypoint_reference, "keypoint_reference", 1, hints.size),
        )
        start = Inverted(latent["samples"], latent[NOISE_LEVEL]) if NOISE_LEVEL in latent else _own_picture(latent)
        samples = sample_latents(adapter, encoded, conditions, settings, seed, start)
        return io.NodeOutput({"samples": samples, "noise_mask": encoded["mask"], ENCODED: encoded})


NODES = [EncodeMaskedVideo, DdimInvert, Sampler]
