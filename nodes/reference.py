from __future__ import annotations

from dataclasses import replace
from typing import Any

import comfy.model_management
import numpy as np
import torch
from comfy_api.latest import io

from ..videoanydoor_core.errors import InputError
from ..videoanydoor_core.media.mask_polarity import AUTO, BLACK
from ..videoanydoor_core.media.mask_polarity import POLARITIES as POLARITIES
from ..videoanydoor_core.tracking.prompts import CLICK, Box, parse_numbers
from .convert import to_numpy
from .folders import pretrained_folders
from .sockets import CATEGORY, References

WITHOUT_MASK = ["cut out the object", "keep the whole picture"]
PREVIEW_SIZE = 512


def box_input(tooltip: str) -> io.Input:
    return io.BoundingBox.Input("box", optional=True, socketless=False, force_input=True, tooltip=tooltip)


class PrepareReference(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="VideoAnydoorPrepareReference",
            display_name="Prepare Reference",
            category=CATEGORY,
            description="Turns a picture into the object to insert. With no mask or alpha, SAM 2.1 cuts it out.",
            inputs=[
                io.Image.Input("image", tooltip="One picture of the object, RGB or RGBA."),
                io.Mask.Input(
                    "mask",
                    optional=True,
                    tooltip="The object's outline, such as Load Image's MASK. With none, see `without_mask`.",
                ),
                References.Input(
                    "previous", optional=True, tooltip="Earlier references, for several objects. This one comes after."
                ),
                io.Combo.Input(
                    "mask_polarity",
                    POLARITIES,
                    optional=True,
                    tooltip="Load Image's mask is black on the object, most others white. "
                    "Auto takes the picture's corners for background.",
                ),
                io.Combo.Input(
                    "without_mask",
                    WITHOUT_MASK,
                    optional=True,
                    tooltip="For a picture with no mask or alpha. On a tracked surface, all of it is kept anyway.",
                ),
                io.String.Input(
                    "click",
                    default="",
                    optional=True,
                    tooltip="X,Y in pixels: a point on the object to cut out. Empty takes the main subject.",
                ),
                box_input("A box around the object to cut out, such as a detector's. Of several, the first."),
            ],
            outputs=[
                References.Output("reference"),
                io.Image.Output("centred", tooltip="The object on white, as the ID extractor sees it."),
            ],
            hidden=[io.Hidden.prompt, io.Hidden.unique_id],
        )

    @classmethod
    def execute(
        cls,
        image: torch.Tensor,
        mask: torch.Tensor | None = None,
        previous: tuple[Any, ...] = (),
        mask_polarity: str = "auto",
        without_mask: str = WITHOUT_MASK[0],
        click: str = "",
        box: Any = None,
    ) -> io.NodeOutput:
        from ..videoanydoor_core.scene.asset import Asset
        from ..videoanydoor_core.tracking.cutout import cut_out, is_opaque
        from .profiles import picture_in_srgb

        if len(image) != 1:
            raise InputError(f"`image` holds {len(image)} pictures. Give one, and chain `previous` for more objects.")
        alpha = None if mask is None else object_mask(to_numpy(mask).reshape(-1, *mask.shape[-2:])[0], mask_polarity)
        # A caller in Python has no prompt.
        picture = (
            picture_in_srgb(image[0], cls.hidden.prompt, cls.hidden.unique_id) if cls.hidden else to_numpy(image[0])
        )
        whole = None
        if alpha is None and is_opaque(picture) and without_mask == WITHOUT_MASK[0]:
            prompt = parse_numbers(click, CLICK, "`click`"), None if box is None else first_box(box)[1]
            whole = None if any(prompt) else Asset.from_picture(picture)
            picture = cut_out(picture, *prompt, pretrained_folders(), comfy.model_management.get_torch_device())
        reference = replace(Asset.from_picture(picture, alpha), whole=whole)
        centred = reference.centred(PREVIEW_SIZE, PREVIEW_SIZE)[0]
        return io.NodeOutput((*previous, reference), torch.from_numpy(centred)[None])


def object_mask(mask: np.ndarray, polarity: str) -> np.ndarray | None:
    from ..videoanydoor_core.media import masks  # loads OpenCV and PyAV, which a schema does not need

    # All white is what Load Image gives a wholly transparent picture, which holds no object.
    return masks.object_mask(mask, BLACK if polarity == AUTO and mask.min() == 1 else polarity)


def first_box(boxes: Any) -> tuple[int | None, Box]:
    """The earliest box in a BOUNDING_BOX, and its frame if it holds boxes for several."""
    from ..videoanydoor_core.tracks.formats.boxes import read
    from ..videoanydoor_core.tracks.load import DEFAULTS, blaming

    with blaming("`box`"):
        found = read(boxes, DEFAULTS)
    assert found.box_sizes is not None
    frame, index = np.argwhere(found.visible)[0].tolist()
    size = found.box_sizes[frame, index]
    (x, y), (width, height) = found.positions[frame, index] - size / 2, size
    return frame if found.frame_count > 1 else None, (x, y, width, height)


NODES = [PrepareReference]
