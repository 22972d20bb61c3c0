from __future__ import annotations

from dataclasses import replace
from typing import Any

import torch
from comfy_api.latest import io

from ..videoanydoor_core.errors import InputError
from ..videoanydoor_core.job import Staging as CoreStaging
from ..videoanydoor_core.scene.world import LOWEST_SUN, MARK, OVERCAST, Sun, parse_mark
from .account import accounted
from .convert import to_clip, to_numpy
from .sockets import CATEGORY, Staging, video_input
from .staging import staging_input


class SetSun(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="VideoAnydoorSetSun",
            display_name="Set Sun",
            category=CATEGORY,
            description="Says where the sun is, so that objects cast its shadow, or that there is none.",
            search_aliases=["shadow", "overcast", "light direction"],
            inputs=[
                io.Float.Input(
                    "azimuth",
                    default=90.0,
                    min=-360,
                    max=360,
                    step=1,
                    tooltip="Degrees. 0 is behind the camera on the first frame, and 90 is on its right.",
                ),
                io.Float.Input(
                    "elevation", default=45.0, min=LOWEST_SUN, max=90, step=1, tooltip="Degrees above the horizon."
                ),
                io.Boolean.Input("overcast", default=False, tooltip="No sun, whatever the footage shows."),
                staging_input(),
            ],
            outputs=[Staging.Output("staging")],
        )

    @classmethod
    def execute(
        cls, azimuth: float, elevation: float, overcast: bool, staging: CoreStaging | None = None
    ) -> io.NodeOutput:
        staging = staging or CoreStaging()
        world = replace(staging.world, sun=OVERCAST if overcast else Sun(azimuth, elevation))
        return io.NodeOutput(replace(staging, world=world))


class FindSun(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="VideoAnydoorFindSun",
            display_name="Find Sun",
            category=CATEGORY,
            has_intermediate_output=True,
            description="Takes the sun from one thing in the footage and its shadow.",
            search_aliases=["shadow", "light direction"],
            inputs=[
                video_input(),
                io.String.Input(
                    "mark",
                    default="",
                    placeholder=MARK,
                    tooltip="The foot and the top of one upright thing, and the tip of its shadow, in pixels.",
                ),
                io.Mask.Input(
                    "mask",
                    optional=True,
                    tooltip="In place of `mark`: something on the ground, without its shadow, such as Track Object's "
                    "masks. One mask is for the first frame.",
                ),
                staging_input(),
            ],
            outputs=[Staging.Output("staging")],
        )

    @classmethod
    @accounted
    def execute(
        cls, video: Any, mark: str, mask: torch.Tensor | None = None, staging: CoreStaging | None = None
    ) -> io.NodeOutput:
        from ..videoanydoor_core.media.masks import Masks

        if bool(mark.strip()) == (mask is not None):
            raise InputError("Fill in `mark` or connect `mask`, but not both.")
        staging = staging or CoreStaging()
        if mask is None:
            world = replace(staging.world, shadow_mark=parse_mark(mark))
        else:
            caster = Masks.from_array(to_numpy(mask), to_clip(video), "`mask`")
            world = replace(staging.world, casters=(*staging.world.casters, caster))
        return io.NodeOutput(replace(staging, world=world))


NODES = [SetSun, FindSun]
