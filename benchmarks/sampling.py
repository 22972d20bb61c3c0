"""Sampling at full SD1.5 size on random weights, beside stock ComfyUI with AnimateDiff-Evolved and a ControlNet."""

from __future__ import annotations

import argparse
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from harness import call, host, measure, peer, report, shot_inputs
from safetensors.torch import save_file
from support.public import host_control_net
from support.scenes import relative_error

CFG, MOTION_FILE = 8.0, "random_v3.safetensors"


@dataclass
class Graphs:
    """The same weights, as our nodes and as the peer's."""

    ours: Any
    theirs: Any
    control_net: Any
    text: list[Any]

    def sample_ours(self, latent: dict[str, Any], steps: int, speed: str) -> torch.Tensor:
        warper = host.run("LoadPixelWarper", control_net=self.control_net)
        settings = {"steps": steps, "cfg": CFG, "start_noise": 1.0, "hold_noise": 1.0, "speed": speed}
        texts = {"positive": self.text[0], "negative": self.text[1]}
        return host.run("Sampler", model=self.ours, latent=latent, pixel_warper=warper, **texts, **settings)["samples"]

    def sample_theirs(self, latent: dict[str, Any], hints: torch.Tensor, steps: int) -> torch.Tensor:
        import nodes

        controls = {"control_net": self.control_net, "image": hints, "positive": self.text[0], "negative": self.text[1]}
        positive, negative = call(nodes.ControlNetApplyAdvanced, **controls)
        settings = {"seed": 0, "steps": steps, "cfg": CFG, "sampler_name": "euler", "scheduler": "simple"}
        inputs = {"model": self.theirs, "positive": positive, "negative": negative, "latent_image": latent}
        return call(nodes.KSampler, **inputs, **settings)[0]["samples"]


def build(folder: Path) -> Graphs:
    host.boot()
    import comfy.model_management
    import folder_paths
    from diffusers import ControlNetModel

    layout, dtype = host.core("networks.architecture").SD15, comfy.model_management.unet_dtype()
    with torch.device("meta"):
        unet = host.core("networks.unet").build_unet(layout.unet, 4)
        control_net = ControlNetModel.from_config(unet.config)
    bare = host.host_model(host.randomised(unet.to_empty(device="cpu")), layout.unet, dtype)
    control = host_control_net(host.randomised(control_net.to_empty(device="cpu"), 1), bare)
    del unet, control_net
    motion = host.randomised(host.core("networks.motion_layers").MotionLayers(layout.unet, layout.motion), 2)
    save_file(motion.state_dict(), folder / MOTION_FILE)
    del motion
    folder_paths.add_model_folder_path("animatediff_models", str(folder))
    loader = peer("ADE_AnimateDiffLoaderGen1", "*[aA]nimate[dD]iff-[eE]volved*")
    theirs = loader and call(loader, model=bare, model_name=MOTION_FILE)[0]
    ours = host.pack("nodes.host.motion").with_motion_file(bare, folder / MOTION_FILE)
    generator = torch.Generator().manual_seed(0)
    return Graphs(ours, theirs, control, [[(torch.randn(1, 77, 768, generator=generator), {})] for _ in range(2)])


def run(options: argparse.Namespace) -> None:
    is_cuda = torch.cuda.is_available()
    frames, size = options.frames or (16 if is_cuda else 2), options.size or (512 if is_cuda else 256)
    with tempfile.TemporaryDirectory() as folder:
        graphs = build(Path(folder))
        window, draft, _ = host.run("CropWindow", **shot_inputs(frames, 1280, 720, 300), size=size)
        latent = host.run("EncodeMaskedVideo", window=window, vae=host.BlockVae())
        hints, name = (
            (draft * 255).round() / 255,
            f"{frames} frames of {window.crop.size[0]}x{window.crop.size[1]}, {options.steps} steps",
        )
        theirs = None
        if graphs.theirs is not None:
            graphs.sample_theirs(latent, hints, 1)  # loads the weights
            theirs = measure(lambda: graphs.sample_theirs(latent, hints, options.steps))
        graphs.sample_ours(latent, 1, "exact")
        for speed in ("exact", "fast"):
            if is_cuda:
                torch.cuda.reset_peak_memory_stats()
            ours = measure(lambda speed=speed: graphs.sample_ours(latent, options.steps, speed))
            report(f"Sampler, {speed}, {name}", ours, "AnimateDiff-Evolved", theirs)
            if is_cuda:
                print(f"  {ours.seconds / frames:.2f} s/frame, VRAM {torch.cuda.max_memory_allocated() / 1e9:.1f} GB")
            if theirs and speed == "exact":
                print(f"  relative difference {relative_error(ours.result, theirs.result):.1e}")
