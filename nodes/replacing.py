from __future__ import annotations

from dataclasses import fields
from typing import TYPE_CHECKING, Any

import comfy.model_management
import torch
from comfy_api.latest import io

from ..videoanydoor_core.applications.settings import HELP, LIMITS, MIRRORS, Settings
from ..videoanydoor_core.errors import InputError
from ..videoanydoor_core.media.mask_polarity import POLARITIES
from ..videoanydoor_core.tracking.prompts import CLICK, parse_numbers
from .account import accounted
from .convert import progress, to_clip, to_numpy
from .folders import pretrained_folders
from .reference import box_input, first_box
from .sockets import CATEGORY, Motion, References, Staging, video_input
from .staging import staging_input
from .tracks import PoseKeypoints

if TYPE_CHECKING:
    from ..videoanydoor_core.applications.subject import Subject
    from ..videoanydoor_core.job import Job
    from ..videoanydoor_core.media.clips import Clip
    from ..videoanydoor_core.tracks.model import Tracks


def _schema(name: str, description: str, old: str, points: str, settings: list[str], *outputs: io.Output) -> io.Schema:
    return io.Schema(
        node_id=f"VideoAnydoor{name.replace(' ', '')}",
        display_name=name,
        category=CATEGORY,
        description=description,
        has_intermediate_output=True,
        inputs=[
            video_input(),
            References.Input("reference", tooltip=f"The new {old}, from Prepare Reference. Of a chain, the last."),
            *_subject_inputs(f"the old {old}", points),
            *map(_setting_input, settings),
            _polarity_input(),
            staging_input(),
        ],
        outputs=[Motion.Output("motion"), Staging.Output("staging"), *outputs],
    )


def _subject_inputs(subject: str, points: str) -> list[io.Input]:
    return [
        io.Mask.Input("mask", optional=True, tooltip=f"Marks {subject} on the first frame, or on every frame."),
        box_input(f"A box around {subject}. Of a detector's boxes, the earliest."),
        io.String.Input("click", default="", optional=True, tooltip=f"X,Y in pixels: a point on {subject} on frame 0."),
        io.MultiType.Input(
            "points", [io.Tracks, PoseKeypoints, io.Custom("FACE_LANDMARKS")], optional=True, tooltip=points
        ),
    ]


def _polarity_input() -> io.Input:
    tooltip = "Auto takes the frame's corners for background."
    return io.Combo.Input("mask_polarity", POLARITIES, optional=True, tooltip=tooltip)


def _setting_input(name: str) -> io.Input:
    if name == "mirror":
        return io.Combo.Input(name, list(MIRRORS), optional=True, tooltip=HELP[name])
    least, most = LIMITS[name]
    default = getattr(Settings(), name)
    return io.Float.Input(name, default=default, min=least, max=most, step=0.05, optional=True, tooltip=HELP[name])


class SwapObject(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return _schema(
            "Swap Object",
            "Removes an object from the clip, and moves the reference as that object moved.",
            "object",
            "Tracks or pose key points on the old object for every frame, to use in place of our tracker's.",
            ["size", "bend", "mirror", "margin"],
        )

    @classmethod
    @accounted
    def execute(cls, **inputs: Any) -> io.NodeOutput:
        job = _replace("object", **inputs)
        return io.NodeOutput(job.motion, job.staging)


class TryOn(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return _schema(
            "Try On",
            "Dresses a person in the reference, within the outline and with the folds and light of what they wear. "
            "Get their consent first.",
            "garment",
            "Pose key points or tracks for every frame. A body pose keeps a top upright on the torso.",
            ["size", "bend"],
        )

    @classmethod
    @accounted
    def execute(cls, **inputs: Any) -> io.NodeOutput:
        job = _replace("garment", **inputs)
        return io.NodeOutput(job.motion, job.staging)


class FaceSwap(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return _schema(
            "Face Swap",
            "Lays the reference's face over one in the clip, whose eyes and mouth keep moving. "
            "Get the consent of both people first.",
            "face",
            "Face landmarks, or a pose with a face, for every frame. With them, no mask, box or click is needed.",
            ["bend"],
            References.Output("reference", tooltip="The face alone. The motion needs this, not the portrait."),
        )

    @classmethod
    @accounted
    def execute(cls, **inputs: Any) -> io.NodeOutput:
        job = _replace("face", **inputs)
        return io.NodeOutput(job.motion, job.staging, job.references)


class RideOn(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="VideoAnydoorRideOn",
            display_name="Ride On",
            category=CATEGORY,
            description="Fixes a placement to something that moves in the clip, as a cap to a head.",
            has_intermediate_output=True,
            search_aliases=["attach", "parent"],
            inputs=[
                video_input(),
                References.Input("reference", tooltip="What `motion` shows."),
                Motion.Input(
                    "motion", tooltip="Each key puts its object on the carrier as that is on the key's frame."
                ),
                *_subject_inputs(
                    "the carrier", "Tracks or landmarks on the carrier, to use in place of our tracker's."
                ),
                _polarity_input(),
            ],
            outputs=[Motion.Output("motion")],
        )

    @classmethod
    @accounted
    def execute(cls, reference: Any, motion: Any, **inputs: Any) -> io.NodeOutput:
        from ..videoanydoor_core.applications.riding import riding

        return io.NodeOutput(riding(motion, reference, _subject("all", True, **inputs)))


def _replace(kind: str, reference: Any, staging: Any = None, **inputs: Any) -> Job:
    from ..videoanydoor_core.applications.replace import replacement
    from ..videoanydoor_core.tracking.features import PatchFeatures

    settings = Settings(**{each.name: inputs.pop(each.name) for each in fields(Settings) if each.name in inputs})
    subject = _subject("face" if kind == "face" else "body", kind == "face", **inputs)
    features = PatchFeatures(pretrained_folders(), comfy.model_management.get_torch_device())
    return replacement(kind, subject, reference, features, settings, staging)


def _subject(
    pose_part: str,
    outline_points: bool,
    video: Any,
    mask: torch.Tensor | None = None,
    box: Any = None,
    click: str = "",
    points: Any = None,
    mask_polarity: str = "auto",
) -> Subject:
    from ..videoanydoor_core.applications.subject import find_subject
    from ..videoanydoor_core.media.masks import Masks, is_blank

    clip = to_clip(video)
    masks = None if mask is None else to_numpy(mask)
    if masks is not None and is_blank(masks) and (box is not None or click.strip() or points is not None):
        masks = None  # Load Image's, for a picture with no alpha
    frame, box = (None, None) if box is None else first_box(box)
    return find_subject(
        clip,
        None if masks is None else Masks.from_array(masks, clip, "`mask`", mask_polarity),
        click=parse_numbers(click, CLICK, "`click`"),
        box=box,
        frame=frame or 0,
        points=None if points is None else _tracks(points, pose_part, clip),
        outline_points=outline_points,
        folders=pretrained_folders(),
        device=comfy.model_management.get_torch_device(),
        progress=progress,
    )


def _tracks(points: Any, pose_part: str, clip: Clip) -> Tracks:
    """The first subject's points, on the clip's frames."""
    from ..videoanydoor_core.tracks.load import blaming, fit_to_clip, read_data
    from ..videoanydoor_core.tracks.model import Tracks
    from ..videoanydoor_core.tracks.options import ReadOptions

    tracks = read_data(points, ReadOptions(fallback_size=clip.size, subject=0, pose_part=pose_part), "`points`").content
    assert isinstance(tracks, Tracks)
    if tracks.frame_count != clip.frame_count:
        raise InputError(f"`points` covers {tracks.frame_count} frames but the clip has {clip.frame_count}.")
    with blaming("`points`"):
        return fit_to_clip(tracks, clip.size, clip.frame_count, "keep")


NODES = [SwapObject, TryOn, FaceSwap, RideOn]
