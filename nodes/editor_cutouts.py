"""Cut-outs for the editor to draw."""

from __future__ import annotations

import hashlib
from typing import Any

import cv2
import numpy as np

from ..videoanydoor_core.imaging.levels import from_float
from ..videoanydoor_core.media.pictures import read_picture
from ..videoanydoor_core.scene.asset import Asset
from .editor_files import SUBFOLDER, loader_file, previews_folder, write_once
from .reference import object_mask

LONGEST_SIDE = 768


def publish(reference: Asset) -> dict[str, Any]:
    """Write the cut-out where the host's /view finds it, and describe it."""
    pixels = reference.reduced(*np.multiply(reference.size, LONGEST_SIDE / max(reference.size)))
    alpha = pixels[..., 3:]
    straight = from_float(np.concatenate([pixels[..., :3] / np.maximum(alpha, 1e-6), alpha], -1))
    png = cv2.imencode(".png", cv2.cvtColor(straight, cv2.COLOR_RGBA2BGRA))[1].tobytes()
    path = previews_folder() / f"{hashlib.sha256(png).hexdigest()[:32]}.png"
    write_once(path, png)
    return {
        "file": {"filename": path.name, "subfolder": SUBFOLDER, "type": "temp"},
        "aspect": reference.aspect,
        "pins": reference.proposed_pins.tolist(),
    }


def publish_file(name: str, masked: bool, polarity: str) -> dict[str, Any]:
    """What Prepare Reference makes of a Load Image, with no model. Without an outline that is only a stand-in."""
    picture = read_picture(loader_file(name))
    mask = object_mask(1 - picture[..., 3], polarity) if masked and picture[..., 3].min() < 1 else None
    return {**publish(Asset.from_picture(picture[..., :3], mask, name)), "provisional": mask is None}
