from __future__ import annotations

from typing import Any

from comfy_api.latest import io

from .account import accounted
from .convert import progress, to_job
from .sockets import CATEGORY, job_inputs, passes_output, video_input


class WarpReference(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="VideoAnydoorWarpReference",
            display_name="Warp Reference",
            category=CATEGORY,
            has_intermediate_output=True,
            description="The draft: the reference's own pixels moved along the motion and laid over the clip.",
            inputs=[video_input(), *job_inputs()],
            outputs=[
                io.Image.Output("draft"),
                io.Mask.Output("mask", tooltip="The objects, their shadows and anything removed."),
                passes_output(),
            ],
        )

    @classmethod
    @accounted
    def execute(cls, video: Any, reference: Any, motion: Any, staging: Any = None) -> io.NodeOutput:
        from ..videoanydoor_core.pipeline import run
        from .images import edited_images

        result = run(to_job(video, reference, motion, staging), progress=progress)
        return io.NodeOutput(*edited_images(result), result)


NODES = [WarpReference]
