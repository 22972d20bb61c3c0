from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import comfy.model_management
import numpy as np
import torch
from comfy_api.latest import io

from ..videoanydoor_core.errors import InputError
from ..videoanydoor_core.media.mask_polarity import POLARITIES, is_blank
from ..videoanydoor_core.tracking.prompts import CLICK, CORNERS, parse_numbers
from .account import accounted
from .convert import progress, to_clip, to_numpy
from .folders import pretrained_folders
from .reference import box_input, first_box
from .sockets import CATEGORY, Motion, video_input
from .tracks import MAX_OFFSET, FaceLandmarks, PoseKeypoints

if TYPE_CHECKING:
    from ..videoanydoor_core.media.clips import Clip

MAX_POINTS = 256


def _frame_input(tooltip: str) -> io.Input:
    return io.Int.Input("frame", default=0, min=0, max=MAX_OFFSET, optional=True, tooltip=tooltip)


class TrackObject(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="VideoAnydoorTrackObject",
            display_name="Track Object",
            category=CATEGORY,
            has_intermediate_output=True,
            description="Follows an object in the clip from a mask, a click or a box, and gives its motion, "
            "its masks, key points that survive occlusion, and steady boxes.",
            inputs=[
                video_input(),
                io.Mask.Input(
                    "mask", optional=True, tooltip="The object on one frame, or on every frame, which skips SAM 2.1."
                ),
                box_input("A box around the object. Of a detector's boxes, the earliest."),
                io.String.Input("click", default="", optional=True, tooltip="X,Y in pixels: a point on the object."),
                _frame_input("The frame that the mask, click or box refers to, from 0. Tracking starts there."),
                io.Int.Input(
                    "point_count",
                    default=8,
                    min=1,
                    max=MAX_POINTS,
                    optional=True,
                    tooltip="How many key points to keep: those with the longest paths. Use 16 for a face.",
                ),
                io.Boolean.Input(
                    "bend",
                    default=True,
                    optional=True,
                    tooltip="The key points bend the new object, as pins. Off, it only moves, scales and turns.",
                ),
                io.MultiType.Input(
                    "points",
                    [io.Tracks, PoseKeypoints, FaceLandmarks],
                    optional=True,
                    tooltip="Pose key points or face landmarks to choose the key points from.",
                ),
                io.Mask.Input("corrections", optional=True, tooltip="True masks for frames where tracking went wrong."),
                io.String.Input(
                    "correction_frames", default="", optional=True, tooltip="The frame of each correction, as 12, 40."
                ),
                io.Combo.Input(
                    "mask_polarity",
                    POLARITIES,
                    optional=True,
                    tooltip="For `mask` and `corrections`. Auto takes white, unless it surrounds a black shape.",
                ),
            ],
            outputs=[
                Motion.Output("motion"),
                io.Mask.Output("masks", tooltip="1 on what shows of the object, for every frame."),
                io.Tracks.Output("tracks", tooltip="The key points and their visibility."),
                io.BoundingBox.Output("boxes", tooltip="A steady box on each frame that shows the object."),
            ],
        )

    @classmethod
    @accounted
    def execute(
        cls,
        video: Any,
        mask: torch.Tensor | None = None,
        box: Any = None,
        click: str = "",
        frame: int = 0,
        point_count: int = 8,
        bend: bool = True,
        points: Any = None,
        corrections: torch.Tensor | None = None,
        correction_frames: str = "",
        mask_polarity: str = "auto",
    ) -> io.NodeOutput:
        from ..videoanydoor_core.media.masks import Masks
        from ..videoanydoor_core.tracking.keypoints import choose_key_points
        from ..videoanydoor_core.tracking.object import track_object
        from ..videoanydoor_core.tracks.formats.boxes import to_host

        clip = to_clip(video)
        given, point = None, parse_numbers(click, CLICK, "`click`")
        # Load Image's blank MASK may be wired beside another way of picking the object.
        is_picked = point is not None or box is not None or corrections is not None
        if mask is not None and not (is_picked and is_blank(to_numpy(mask))):
            given = Masks.from_array(to_numpy(mask), clip, "`mask`", mask_polarity)
        box_frame, box = (None, None) if box is None else first_box(box)
        frame = frame if box_frame is None else box_frame
        found = track_object(
            clip,
            given[0] if given and given.is_still else None,
            click=point,
            box=box,
            frame=frame,
            corrections=_by_frame(object_masks(corrections, mask_polarity, "`corrections`"), correction_frames),
            masks=given if given and not given.is_still else None,
            queries=None if points is None else _points_on(frame, points, clip),
            point_count=point_count,
            folders=pretrained_folders(),
            device=comfy.model_management.get_torch_device(),
            progress=progress,
        )
        if points is not None:
            chosen = choose_key_points(found.tracks.positions, found.tracks.visible, point_count)
            found = replace(found, tracks=found.tracks.select(chosen))
        masks = torch.empty(clip.frame_count, *clip.size[::-1])
        for index, frame_mask in enumerate(found.masks):
            masks[index] = torch.from_numpy(frame_mask)
        return io.NodeOutput(found.to_motion(bend), masks, found.tracks.to_host(), to_host(found.box_tracks))


class TrackSurface(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="VideoAnydoorTrackSurface",
            display_name="Track Surface",
            category=CATEGORY,
            has_intermediate_output=True,
            description="Follows a flat surface, such as a sign, a lid or a door, and gives a corner pin for a logo.",
            inputs=[
                video_input(),
                io.String.Input(
                    "corners",
                    default="",
                    tooltip="Eight numbers in pixels: X,Y of the upper left, upper right, lower right and lower left.",
                ),
                _frame_input("The frame that the corners are on, from 0. Choose one that shows the surface well."),
            ],
            outputs=[Motion.Output("motion")],
        )

    @classmethod
    @accounted
    def execute(cls, video: Any, corners: str, frame: int = 0) -> io.NodeOutput:
        from ..videoanydoor_core.tracking.planar import corner_motion, track_plane

        clip = to_clip(video)
        start = np.reshape(parse_numbers(corners, CORNERS, "`corners`") or (), (-1, 2))
        return io.NodeOutput(corner_motion(track_plane(clip, start, frame, progress), clip))


def object_masks(mask: torch.Tensor | None, polarity: str, source: str = "`mask`") -> np.ndarray | None:
    """[N, H, W], 1 on the object. One polarity holds for all of them."""
    from ..videoanydoor_core.media.masks import interpret_masks

    return None if mask is None else interpret_masks(to_numpy(mask), source, polarity)


def _by_frame(masks: np.ndarray | None, frames: str) -> dict[int, np.ndarray]:
    numbers = frames.replace(",", " ").split()
    count = 0 if masks is None else len(masks)
    if len(numbers) != count or not all(number.isdecimal() for number in numbers):
        raise InputError(f"`corrections` holds {count} masks, so `correction_frames` needs {count} frames: {frames!r}.")
    return {} if masks is None else dict(zip(map(int, numbers), masks))


def _points_on(frame: int, points: Any, clip: Clip) -> np.ndarray:
    """The first subject's points that show on `frame`. Points for a single picture serve any frame."""
    from ..videoanydoor_core.tracks.load import read_data
    from ..videoanydoor_core.tracks.model import Tracks
    from ..videoanydoor_core.tracks.options import ReadOptions
    from ..videoanydoor_core.tracks.resample import resize

    tracks = read_data(points, ReadOptions(fallback_size=clip.size, subject=0), "`points`").content
    assert isinstance(tracks, Tracks)
    frame = min(frame, tracks.frame_count - 1)
    if not tracks.visible[frame].any():
        raise InputError(f"`points` shows nobody on frame {frame}. Choose another `frame`.")
    return resize(tracks, clip.size).positions[frame, tracks.visible[frame]]


NODES = [TrackObject, TrackSurface]
