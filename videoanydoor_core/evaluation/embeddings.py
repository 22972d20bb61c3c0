"""CLIP and DINO scores: how much the edited region looks like the object, as a cosine times 100."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cosine_similarity, interpolate

from ..diffusion.latents import to_batch
from ..errors import InputError
from ..imaging.levels import to_float
from ..media.clips import Clip
from ..media.masks import Masks
from ..networks.dinov2 import load_dinov2
from ..scene.asset import Asset

Embedder = Callable[[Tensor], Tensor]  # pictures [B, 3, SIDE, SIDE] from 0 to 1, to vectors [B, C]

SIDE = 224
MOST_FRAMES = 8


def dino_embedder(folders: Sequence[Path], device: torch.device) -> Embedder:
    dinov2 = load_dinov2("dinov2-small", folders).to(device)
    return lambda pictures: dinov2(pictures.to(device))[:, 0]


def clip_embedder(folder: Path, device: torch.device) -> Embedder:
    """From a transformers folder that holds a whole CLIP or its vision half. Nothing is downloaded."""
    from safetensors import SafetensorError
    from transformers import AutoConfig, CLIPVisionModelWithProjection, logging
    from transformers.image_utils import OPENAI_CLIP_MEAN, OPENAI_CLIP_STD

    if not (folder / "config.json").is_file():
        raise InputError(f"{folder} is not a CLIP model's folder: it has no config.json.")
    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()  # it would list every weight of the text half as unexpected
    try:
        config = AutoConfig.from_pretrained(folder, local_files_only=True, trust_remote_code=False)
        if config.model_type not in ("clip", "clip_vision_model"):
            raise ValueError(f"it holds a {config.model_type} model")
        vision = getattr(config, "vision_config", config)
        vision.projection_dim = config.projection_dim  # a whole model's config does not always pass it down
        model, loading = CLIPVisionModelWithProjection.from_pretrained(
            folder, config=vision, local_files_only=True, weights_only=True, output_loading_info=True
        )
        if loading["missing_keys"]:
            raise ValueError(f"{min(loading['missing_keys'])} is missing")
    except (OSError, ValueError, RuntimeError, SafetensorError) as error:
        raise InputError(f"Cannot load CLIP from {folder}: {str(error).splitlines()[0]}") from None
    finally:
        logging.set_verbosity(verbosity)
    model, (mean, deviation) = (
        model.to(device).float(),
        torch.tensor([OPENAI_CLIP_MEAN, OPENAI_CLIP_STD])[..., None, None],
    )

    def embed(pictures: Tensor) -> Tensor:
        pictures = interpolate(pictures, vision.image_size, mode="bicubic", antialias=True)
        return model(((pictures - mean) / deviation).to(device)).image_embeds

    return embed


def regions(clip: Clip, masks: Masks) -> list[Asset]:
    """What `masks` hold, cut out, on a few evenly spaced frames."""
    shown = np.array([index for index, mask in enumerate(masks) if mask.max() > 0.5])
    picked = set(shown[np.linspace(0, len(shown) - 1, min(MOST_FRAMES, len(shown))).astype(int)].tolist())
    frames = ((index, frame) for index, frame in enumerate(clip.frames()) if index in picked)
    # An edit mask is also above 0 on a shadow, but only the object takes it near its highest.
    return [Asset.from_picture(to_float(frame.rgb), _densest(masks[index])) for index, frame in frames]


def _densest(mask: np.ndarray) -> np.ndarray:
    return mask * (mask > 0.9 * mask.max())


@torch.no_grad()
def mean_cosine(embed: Embedder, found: Sequence[Asset], wanted: Sequence[Asset]) -> float:
    """Each of `found` against its own of `wanted`, or all against one. Both sides are centred on white."""
    if not found:
        return np.nan
    first, second = (embed(to_batch([each.centred(SIDE, SIDE)[0] for each in side])) for side in (found, wanted))
    return 100 * float(cosine_similarity(first.float(), second.float()).mean())
