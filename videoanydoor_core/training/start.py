"""The weights that a run starts from."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import torch

from ..errors import InputError
from ..networks.animatediff import read_motion
from ..networks.autoencoder import ScaledAutoencoder
from ..networks.backbone import load_backbone
from ..networks.checkpoint import Checkpoint, require_fit
from ..networks.dinov2 import Dinov2, load_dinov2
from .model import PART_PREFIXES, TrainedNetworks
from .settings import TrainingSettings


@dataclass(frozen=True)
class Start:
    base: Path | None = None  # a diffusers folder
    motion_module: Path | None = None  # AnimateDiff's
    checkpoint: Checkpoint | None = None  # ours

    def fitted(self, settings: TrainingSettings) -> TrainingSettings:
        """`settings` with the motion module's own layout: v2 has a middle layer, and v3 has none."""
        if self.base and settings.architecture.family == "compact":
            raise InputError("The compact family has no base model. Leave out --base.")
        if self.checkpoint and self.checkpoint.architecture.unet != settings.architecture.unet:
            raise InputError(
                f"{self.checkpoint.path.name} holds another U-Net. Use --config finetune, or its run's settings."
            )
        if self.motion_module is None:
            return settings
        if self.checkpoint or settings.architecture.family == "compact":
            raise InputError("--motion-module is for a new SD1.5 or SDXL run. Leave it out.")
        layout = read_motion(self.motion_module, settings.architecture.unet).layers.layout
        return settings.changed({"architecture.motion": layout.model_dump()})

    def load(
        self, settings: TrainingSettings, device: torch.device
    ) -> tuple[TrainedNetworks, ScaledAutoencoder, Dinov2]:
        layout = settings.architecture
        unet, autoencoder = load_backbone(layout, self.base, device)
        dinov2 = load_dinov2(layout.identity.encoder)
        if layout.identity.tuned_layers > dinov2.size.num_hidden_layers:
            raise InputError(f"{layout.identity.encoder} has only {dinov2.size.num_hidden_layers} layers to tune.")
        torch.manual_seed(settings.seed)
        networks = TrainedNetworks(settings, dinov2.size, unet)
        networks.identity.start_from(dinov2)
        if self.motion_module and networks.video_unet.motion:
            networks.video_unet.motion.load_state_dict(read_motion(self.motion_module, layout.unet).layers.state_dict())
        for part, expected in networks.parts(networks.state_dict()).items():
            # Motion layers may be added to weights that were trained on single frames.
            if self.checkpoint and expected and (part != "motion" or part in self.checkpoint.parts):
                weights = self.checkpoint.weights(part)
                require_fit(expected, weights, self.checkpoint.path.name)
                networks.get_submodule(PART_PREFIXES[part]).load_state_dict(weights, strict=False)
        return networks.train(), autoencoder, dinov2
