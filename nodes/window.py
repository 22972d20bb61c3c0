from __future__ import annotations

from dataclasses import fields, replace
from typing import Any

import numpy as np
import torch
from comfy_api.latest import io

from ..videoanydoor_core.errors import InputError
from ..videoanydoor_core.scene.settings import MOST_CROP_SIZE, MOST_FEATHER, MOST_REACH, REACH_HELP, Blend
from .account import accounted
from .convert import progress, to_job, to_numpy
from .sockets import CATEGORY, Window, job_inputs, passes_output, video_input, window_input


class CropWindow(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="VideoAnydoorCropWindow",
            display_name="Crop Window",
            category=CATEGORY,
            has_intermediate_output=True,
            description="A steady crop that follows the objects, so that the model spends its resolution on them.",
            inputs=[
                video_input(),
                *job_inputs(),
                io.Model.Input("model", optional=True, tooltip="Sets the window's size and how the draft is lit."),
                io.Int.Input(
                    "size",
                    default=0,
                    min=0,
                    max=MOST_CROP_SIZE,
                    step=64,
                    tooltip="The side of a square with the window's area. 0: the model's own, or 512 with no model.",
                ),
                io.Float.Input(
                    "margin",
                    default=0.08,
                    min=0.0,
                    max=1.0,
                    step=0.01,
                    tooltip="How far past the object's box a model may repaint, as a share of the object's size. "
                    "The compact model repaints nothing.",
                ),
                shadow_reach_input(),
            ],
            outputs=[
                Window.Output("window"),
                io.Image.Output("draft", tooltip="The window, with the warped reference in it."),
                io.Mask.Output("repaint", tooltip="1 where the model may change the window."),
            ],
        )

    @classmethod
    @accounted
    def execute(
        cls,
        video: Any,
        reference: Any,
        motion: Any,
        size: int,
        margin: float,
        staging: Any = None,
        model: Any = None,
        shadow_reach: float = 0,
    ) -> io.NodeOutput:
        from ..videoanydoor_core.diffusion.hints import Hints
        from ..videoanydoor_core.diffusion.video_model import CropClip
        from ..videoanydoor_core.pipeline import render
        from ..videoanydoor_core.render.crop import CropSpec
        from ..videoanydoor_core.render.region import Region
        from .host.traits import Traits, crop_spec_of, traits_of

        spec, traits = (CropSpec(), Traits()) if model is None else (crop_spec_of(model), traits_of(model))
        scope = replace(traits.scope, margin=margin) if traits.scope.paints else traits.scope
        draft = render(to_job(video, reference, motion, staging), traits.estimate_light, progress)
        region = Region.around(draft, spec.sized(size), scope.reaching(shadow_reach))
        clip = CropClip.read(Hints(region), len(region), progress)
        return io.NodeOutput(region, clip.draft, clip.repaint)


class TrajectoryMaps(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="VideoAnydoorTrajectoryMaps",
            display_name="Trajectory Maps",
            category=CATEGORY,
            description="The pixel warper's inputs: each pin's path, and the reference marked in the same colours.",
            inputs=[window_input()],
            outputs=[io.Image.Output("trajectory_maps"), io.Image.Output("keypoint_reference")],
        )

    @classmethod
    def execute(cls, window: Any) -> io.NodeOutput:
        from ..videoanydoor_core.diffusion.hints import Hints

        hints = Hints(window)
        maps = np.empty((len(hints), *hints.size[::-1], 3), np.float32)
        for index in progress(range(len(hints)), len(hints)):
            maps[index] = hints.trajectory_map(index)
        return io.NodeOutput(torch.from_numpy(maps), torch.from_numpy(hints.keypoint_reference())[None])


def blend_inputs() -> list[io.Input]:
    feather, detail = ({"default": each.default, "tooltip": each.metadata["help"]} for each in fields(Blend))
    return [
        io.Int.Input("feather", min=0, max=MOST_FEATHER, advanced=True, **feather),
        io.Float.Input("detail", min=0.0, max=1.0, step=0.05, advanced=True, **detail),
    ]


def shadow_reach_input() -> io.Input:
    return io.Float.Input(
        "shadow_reach", default=0.0, min=0, max=MOST_REACH, step=0.1, optional=True, advanced=True, tooltip=REACH_HELP
    )


class Composite(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="VideoAnydoorComposite",
            display_name="Composite",
            category=CATEGORY,
            description="Puts the decoded window back. Outside the edit mask, every pixel is the source's.",
            inputs=[window_input(), io.Image.Input("images", tooltip="The window, from VAE Decode."), *blend_inputs()],
            outputs=[
                io.Image.Output("images"),
                io.Mask.Output("edit_mask", tooltip="0 where nothing changed."),
                passes_output(),
            ],
        )

    @classmethod
    def execute(cls, window: Any, images: torch.Tensor, feather: int, detail: float) -> io.NodeOutput:
        from ..videoanydoor_core.pipeline import Result
        from .images import edited_images

        crop = window.crop
        if len(images) not in (len(crop), crop.spec.padded(len(crop))):
            raise InputError(
                f"`images` has {len(images)} frames, but the window has {len(crop)}. "
                "After a video model, cut the reference frame off with TrimVideoLatent."
            )
        height, width = images.shape[1:3]
        if abs(width * crop.size[1] / (height * crop.size[0]) - 1) > 0.01:
            raise InputError(
                f"`images` is {width}x{height}, not the shape of the {'x'.join(map(str, crop.size))} window."
            )
        result = Result.of(window, to_numpy(images)[..., :3], Blend(feather, detail))
        return io.NodeOutput(*edited_images(result), result)


NODES = [CropWindow, TrajectoryMaps, Composite]
