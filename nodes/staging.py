from __future__ import annotations

from dataclasses import fields, replace
from typing import Any

import torch
from comfy_api.latest import io

from ..videoanydoor_core.errors import InputError
from ..videoanydoor_core.job import Staging as CoreStaging
from ..videoanydoor_core.media.mask_polarity import POLARITIES
from ..videoanydoor_core.motion.document import MAX_OBJECTS
from ..videoanydoor_core.scene.settings import GRADE_HELP, MOST_GAIN, MOST_STOPS, STRONGEST, Grade, MatchSettings
from ..videoanydoor_core.scene.world import SHUTTER_HELP
from .account import accounted
from .convert import to_clip, to_numpy
from .sockets import CATEGORY, Motion, References, Staging, video_input

NEAR = ["white is near", "black is near"]
EVERY_OBJECT = -1


def staging_input() -> io.Input:
    return Staging.Input("staging", optional=True, tooltip="An earlier staging, which this one adds to.")


class Harmonize(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        strengths = [
            io.Float.Input(
                control.name,
                default=control.default,
                min=0,
                max=STRONGEST,
                step=0.05,
                optional=control.name in ("reflection", "local_light"),
                tooltip=control.metadata["help"],
            )
            for control in fields(MatchSettings)
        ]
        override = io.Boolean.Input(
            "override",
            default=False,
            optional=True,
            advanced=True,
            tooltip="A logo or garment has `surface` at 1, and a face `light` at 0, unless you move that strength. "
            "On, they take all of them as they stand here.",
        )
        shutter = io.Float.Input(
            "shutter",
            default=0.0,
            min=0,
            max=360,
            step=1,
            optional=True,
            tooltip=f"{SHUTTER_HELP} At 0 it is measured.",
        )
        return io.Schema(
            node_id="VideoAnydoorBelonging",
            display_name="Harmonize",
            category=CATEGORY,
            description="How closely objects match the footage: 0 is off, 1 is what the footage calls for.",
            search_aliases=["belonging", "match"],
            inputs=[*strengths[:-2], staging_input(), override, *strengths[-2:], shutter],
            outputs=[Staging.Output("staging")],
        )

    @classmethod
    def execute(
        cls, staging: CoreStaging | None = None, override: bool = False, shutter: float = 0, **strengths: float
    ) -> io.NodeOutput:
        staging = staging or CoreStaging()
        chosen = {name: value for name, value in strengths.items() if override or value != getattr(MatchSettings, name)}
        world = replace(staging.world, shutter=shutter or staging.world.shutter)
        return io.NodeOutput(replace(staging, match={**staging.match, **chosen}, world=world))


class GradeObject(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        def gain(name: str, tooltip: str) -> io.Input:
            return io.Float.Input(name, default=1.0, min=0, max=MOST_GAIN, step=0.01, tooltip=tooltip)

        return io.Schema(
            node_id="VideoAnydoorGradeObject",
            display_name="Grade Object",
            category=CATEGORY,
            description="Exposure, tint and saturation by hand, on top of the automatic match.",
            search_aliases=["colour", "color", "exposure"],
            inputs=[
                io.Int.Input(
                    "object",
                    default=EVERY_OBJECT,
                    min=EVERY_OBJECT,
                    max=MAX_OBJECTS - 1,
                    tooltip=f"Which object of the motion, from 0. {EVERY_OBJECT} is all of them.",
                ),
                io.Float.Input(
                    "exposure", default=0.0, min=-MOST_STOPS, max=MOST_STOPS, step=0.05, tooltip=GRADE_HELP["exposure"]
                ),
                *(gain(name, f"The tint: a gain on {name} light.") for name in ("red", "green", "blue")),
                gain("saturation", GRADE_HELP["saturation"]),
                staging_input(),
            ],
            outputs=[Staging.Output("staging")],
        )

    @classmethod
    def execute(
        cls, object: int, exposure: float, saturation: float, staging: CoreStaging | None = None, **tint: float
    ) -> io.NodeOutput:
        staging, gains = staging or CoreStaging(), (tint["red"], tint["green"], tint["blue"])
        grade = Grade(exposure, gains, saturation, None if object == EVERY_OBJECT else object)
        return io.NodeOutput(replace(staging, grades=(*staging.grades, grade)))


class KeepInFront(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="VideoAnydoorKeepInFront",
            display_name="Keep In Front",
            category=CATEGORY,
            description="Keeps part of the footage in front of the inserted objects, by a mask or by depth.",
            has_intermediate_output=True,
            search_aliases=["occlusion", "behind", "holdout"],
            inputs=[
                video_input(),
                io.Mask.Input(
                    "mask",
                    optional=True,
                    tooltip="White on what stays in front, such as Track Object's masks. One, or one for each frame.",
                ),
                io.Image.Input("depth", optional=True, tooltip="A depth map of any size. One, or one for each frame."),
                io.Float.Input(
                    "threshold",
                    default=0.5,
                    min=0,
                    max=1,
                    step=0.01,
                    optional=True,
                    tooltip="The depth map's grey level where the object stands. All that is nearer stays in front.",
                ),
                io.Combo.Input("near", NEAR, optional=True, tooltip="Which way the depth map runs."),
                staging_input(),
                io.Combo.Input(
                    "mask_polarity", POLARITIES, optional=True, tooltip="Which part of `mask` stays in front."
                ),
            ],
            outputs=[Staging.Output("staging")],
        )

    @classmethod
    @accounted
    def execute(
        cls,
        video: Any,
        mask: torch.Tensor | None = None,
        depth: torch.Tensor | None = None,
        threshold: float = 0.5,
        near: str = NEAR[0],
        staging: CoreStaging | None = None,
        mask_polarity: str = POLARITIES[0],
    ) -> io.NodeOutput:
        from ..videoanydoor_core.applications.holdouts import nearer_than
        from ..videoanydoor_core.media.masks import Masks

        if mask is None and depth is None:
            raise InputError("Connect `mask` or `depth` to say what stays in front.")
        clip, staging = to_clip(video), staging or CoreStaging()
        if mask is not None:
            staging = staging.with_holdout(Masks.from_array(to_numpy(mask), clip, "`mask`", mask_polarity, "holdout"))
        if depth is not None:
            staging = staging.with_holdout(nearer_than(to_numpy(depth)[..., 0], threshold, near == NEAR[0], clip))
        return io.NodeOutput(staging)


class CombineMotions(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="VideoAnydoorCombineMotions",
            display_name="Combine Motions",
            category=CATEGORY,
            description="Joins two motions and their references, so that all their objects go in at one pass.",
            search_aliases=["several objects", "multiple objects"],
            inputs=[
                Motion.Input("back_motion", tooltip="The objects that pass behind where paths cross."),
                References.Input("back_reference", tooltip="What `back_motion` shows."),
                Motion.Input("front_motion", tooltip="The objects that pass in front."),
                References.Input("front_reference", tooltip="What `front_motion` shows."),
            ],
            outputs=[Motion.Output("motion"), References.Output("reference")],
        )

    @classmethod
    def execute(cls, back_motion: Any, back_reference: Any, front_motion: Any, front_reference: Any) -> io.NodeOutput:
        from ..videoanydoor_core.applications.several import stacked

        motion = stacked(back_motion, front_motion, len(back_reference))
        return io.NodeOutput(motion, (*back_reference, *front_reference))


NODES = [Harmonize, GradeObject, KeepInFront, CombineMotions]
