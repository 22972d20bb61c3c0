"""The colour profile that Load Image leaves behind, found through the prompt and applied to its pixels."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import folder_paths
import numpy as np
import torch
from PIL import Image

import nodes as host_nodes

from ..videoanydoor_core.errors import InputError
from ..videoanydoor_core.imaging.levels import from_float, to_float
from ..videoanydoor_core.media.pictures import colour_profile, in_srgb, open_picture, read_picture
from .convert import to_numpy


def picture_in_srgb(image: torch.Tensor, prompt: dict[str, Any] | None, node_id: str | None) -> np.ndarray:
    """The picture [H, W, 3 or 4] that is wired to a node's `image`, in sRGB if it is just as Load Image read it."""
    picture, name = to_numpy(image), _loaded_file(prompt or {}, node_id)
    if name is None:
        return picture
    path = Path(folder_paths.get_annotated_filepath(name))
    try:
        with open_picture(path) as stored:
            profile, is_cmyk = colour_profile(stored), stored.mode == "CMYK"
    except InputError:  # Load Image reads some formats that Pillow does not
        return picture
    # A node on the way may have changed the colours, and then the profile no longer describes them.
    if not profile or not np.array_equal(to_numpy(host_nodes.LoadImage().load_image(name)[0][0]), picture[..., :3]):
        return picture
    # A CMYK profile needs the inks, which only the file still has.
    srgb = (
        read_picture(path) if is_cmyk else to_float(np.asarray(in_srgb(Image.fromarray(from_float(picture)), profile)))
    )
    return np.dstack([srgb[..., :3], picture[..., 3:]]) if srgb.shape[:2] == picture.shape[:2] else picture


def _loaded_file(prompt: dict[str, Any], node_id: str | None) -> str | None:
    """The file of the Load Image that is reached by following `image` inputs."""
    for _ in prompt:
        node = prompt.get(str(node_id), {})
        source = node.get("inputs", {}).get("image")
        if not isinstance(source, list):
            return source if node.get("class_type") in ("LoadImage", "LoadImageOutput") else None
        node_id = source[0]
    return None
