from __future__ import annotations

from typing import Any

import torch
from comfy_api.latest import io

from ..videoanydoor_core.errors import InputError
from ..videoanydoor_core.motion.document import MAX_OBJECTS
from .convert import progress
from .sockets import CATEGORY, Passes

PASSES = ["object", "shadow", "reflection", "clean_plate", "holdout", "paint"]


class GetPass(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="VideoAnydoorGetPass",
            display_name="Get Pass",
            category=CATEGORY,
            description="One part of a result by itself: an object, the shadow, the clean plate or the holdout.",
            search_aliases=["layer", "aov", "alpha"],
            inputs=[
                Passes.Input("passes", tooltip="From Insert, Warp Reference or Composite."),
                io.Combo.Input("name", PASSES, tooltip="The shadow multiplies the clean plate. The rest go over it."),
                io.Int.Input(
                    "object", default=0, min=0, max=MAX_OBJECTS - 1, tooltip="Which object of the motion, from 0."
                ),
            ],
            outputs=[
                io.Image.Output("images", tooltip="Not premultiplied."),
                io.Mask.Output("alpha", tooltip="1 where the pass covers what lies under it."),
            ],
        )

    @classmethod
    def execute(cls, passes: Any, name: str, object: int) -> io.NodeOutput:
        from ..videoanydoor_core.render.export import FramePasses, pass_names, straight_encoded

        clip, scene, wanted = passes.draft.clip, passes.draft.scene, f"object_{object}" if name == "object" else name
        if wanted not in pass_names(scene):
            raise InputError(f"There is no object {object}: the motion has {len(scene.objects)}, from 0.")
        images = torch.empty(clip.frame_count, *clip.size[::-1], 3)
        alpha = torch.ones(images.shape[:3])
        for index, (frame, patch) in enumerate(progress(passes.frames(), clip.frame_count)):
            pixels = torch.from_numpy(
                straight_encoded(FramePasses(scene, clip.size, index, frame, patch).whole(wanted))
            )
            images[index] = pixels[..., :3]
            if pixels.shape[2] == 4:
                alpha[index] = pixels[..., 3]
        return io.NodeOutput(images, alpha)


NODES = [GetPass]
