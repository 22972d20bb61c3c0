"""The nodes. Modules here import the core's heavy libraries inside `execute`, so that the host starts fast."""

from comfy_api.latest import ComfyExtension, io

from . import (
    applications,
    editor,
    evaluation,
    ground,
    insert,
    loaders,
    passes,
    reference,
    sampling,
    sun,
    tracking,
    tracks,
    video_model,
    warp,
    window,
)
from .folders import add_sample_inputs

STAGES = (
    insert,
    loaders,
    reference,
    editor,
    tracking,
    tracks,
    applications,
    ground,
    sun,
    warp,
    window,
    sampling,
    video_model,
    passes,
    evaluation,
)


class VideoAnydoorExtension(ComfyExtension):
    async def on_load(self) -> None:
        add_sample_inputs()

    async def get_node_list(self) -> list[type[io.ComfyNode]]:
        return [node for stage in STAGES for node in stage.NODES]
