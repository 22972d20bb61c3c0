"""Insert's wiring as a refiner."""

from __future__ import annotations

from functools import cache
from typing import Any

from ..videoanydoor_core.diffusion.refiner import Refiner
from ..videoanydoor_core.diffusion.settings import FEW_STEPS, choose_settings
from ..videoanydoor_core.diffusion.unet_refiner import UNetRefiner
from ..videoanydoor_core.diffusion.video_refiner import VideoRefiner
from ..videoanydoor_core.errors import InputError
from ..videoanydoor_core.networks.bundled import COMPACT_PATH
from ..videoanydoor_core.networks.checkpoint import Checkpoint
from .convert import progress
from .folders import pretrained_folders
from .host.adapter import HostAdapter, Wiring
from .host.controls import HostWarper
from .host.identity import load_extractor
from .host.trained import compact_model
from .host.traits import crop_spec_of, traits_of
from .host.vace import Vace, is_vace
from .host.vae import LightVae, autoencoder_of


def refiner_for(preset: str, speed: str, **wired: Any) -> Refiner:
    wired = {name: value for name, value in wired.items() if value is not None}
    if "model" not in wired:
        wired = _compact() | wired
    if "vae" not in wired:
        raise InputError("`model` is wired but `vae` is not. Wire both, or neither for the compact model.")
    if is_vace(wired["model"]):
        return _wan(preset, **wired)
    model, autoencoder = wired.pop("model"), autoencoder_of(wired.pop("vae"))
    adapter, traits = HostAdapter(model, Wiring(**wired), progress), traits_of(model)
    settings = choose_settings(adapter.settings, preset, speed, adapter.backbone)
    wants = crop_spec_of(model), traits.scope, traits.estimate_light
    return UNetRefiner(adapter, autoencoder, *wants, adapter.conditions, settings, progress)


def _wan(preset: str, model: Any, vae: Any, positive: Any = None, negative: Any = None, **others: Any) -> Refiner:
    if others:
        raise InputError(f"Wan VACE takes the object as its reference picture. Disconnect `{next(iter(others))}`.")
    if positive is None:
        raise InputError("Wan VACE needs text. Wire `positive` from CLIP Text Encode, describing the finished shot.")
    if preset == "paper":
        raise InputError(f"Preset `paper` is for SD1.5 and SDXL. With Wan, use `default` or `{FEW_STEPS}`.")
    return VideoRefiner(Vace(model, vae, positive, negative, preset == FEW_STEPS), crop_spec_of(model), progress)


@cache
def _compact() -> dict[str, Any]:
    """Loaded once, for every prompt that the server runs."""
    checkpoint = Checkpoint.open(COMPACT_PATH)
    return {
        "model": compact_model(checkpoint),
        "vae": LightVae(checkpoint.architecture),
        "id_extractor": load_extractor(COMPACT_PATH, None, pretrained_folders()),
        "pixel_warper": HostWarper.load(COMPACT_PATH),
    }
