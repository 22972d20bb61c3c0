"""A checkpoint as a model that runs without ComfyUI."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import torch

from ..networks.backbone import load_backbone
from ..networks.checkpoint import Checkpoint, require_fit
from ..networks.devices import best_device
from ..networks.unet import DECODER, VideoUNet, build_unet
from ..networks.weights import load_motion, load_reference_encoder, load_warper
from ..progress import Progress, no_progress
from ..scene.asset import Asset, centred_pictures
from .conditioning import Conditions, ImagePrompt
from .diffusers_adapter import DiffusersAdapter
from .settings import settings_for
from .unet_refiner import UNetRefiner, crop_spec_for, light_estimator, scope_for


def load_model(
    checkpoint: Checkpoint,
    base: Path | None = None,
    device: torch.device | None = None,
    progress: Progress = no_progress,
    dtype: torch.dtype | None = None,
) -> UNetRefiner:
    """`base` is the diffusers folder that SD1.5 or SDXL weights were trained from."""
    layout, device = checkpoint.architecture, device or best_device()
    dtype = dtype or (torch.float16 if device.type == "cuda" else torch.float32)
    unet, autoencoder = load_backbone(layout, base, device, dtype)
    if unet is None:
        unet = checkpoint.load("unet", lambda: build_unet(layout.unet), dtype)
    else:
        decoder = checkpoint.weights("unet")
        expected = {name: tensor for name, tensor in unet.state_dict().items() if name.startswith(DECODER)}
        require_fit(expected, decoder, checkpoint.path.name)
        unet.load_state_dict(decoder, strict=False)
    video_unet = VideoUNet(unet, layout.unet, load_motion(checkpoint, dtype) if layout.motion else None).to(device)
    warper = load_warper(checkpoint, dtype).to(device) if layout.warper else None
    encoder = load_reference_encoder(checkpoint)
    encoder.dinov2.to(device)
    encoder.extractor.to(device).keys.to(dtype)

    def conditions(references: Sequence[Asset]) -> Conditions:
        extractor, tokens = encoder.extractor, encoder(centred_pictures(references, encoder.side), device)
        return Conditions(ImagePrompt(extractor.keys, tokens, extractor.unconditional), warper)

    adapter = DiffusersAdapter(video_unet, layout, checkpoint.path.name, autoencoder.scale, progress)
    wants = crop_spec_for(layout), scope_for(layout), light_estimator(checkpoint)
    return UNetRefiner(adapter, autoencoder, *wants, conditions, settings_for(layout), progress)
