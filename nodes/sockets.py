"""Our socket types, and the inputs that several nodes share."""

from __future__ import annotations

from comfy_api.latest import io

CATEGORY = "VideoAnydoor"

References = io.Custom("VIDEOANYDOOR_REFERENCE")  # tuple[Asset, ...]
Motion = io.Custom("VIDEOANYDOOR_MOTION")
Staging = io.Custom("VIDEOANYDOOR_STAGING")
Window = io.Custom("VIDEOANYDOOR_WINDOW")  # a Region
Passes = io.Custom("VIDEOANYDOOR_PASSES")  # a Result
IdExtractor = io.Custom("VIDEOANYDOOR_ID_EXTRACTOR")
PixelWarper = io.Custom("VIDEOANYDOOR_PIXEL_WARPER")


def video_input(
    tooltip: str = "The clip: a VIDEO, or its frames as an IMAGE batch.", optional: bool = False
) -> io.Input:
    return io.MultiType.Input("video", [io.Video, io.Image], tooltip=tooltip, optional=optional)


def job_inputs() -> list[io.Input]:
    return [
        References.Input("reference", tooltip="The object or objects, from Prepare Reference."),
        Motion.Input("motion", tooltip="Where each object goes, from the Trajectory Editor or Import Tracks."),
        Staging.Input(
            "staging",
            optional=True,
            tooltip="Strengths of light, blur and shadow, grades, what stays in front, and what is removed. "
            "From Harmonize, Grade Object, Keep In Front or an application such as Swap Object.",
        ),
    ]


def window_input() -> io.Input:
    return Window.Input("window", tooltip="The part of the clip that is worked on, from Crop Window.")


def passes_output() -> io.Output:
    return Passes.Output("passes", tooltip="The objects, shadow, clean plate and holdout apart, for Get Pass.")
