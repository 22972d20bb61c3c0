from __future__ import annotations

from typing import TYPE_CHECKING, Any

import comfy.model_management
import torch
from comfy_api.latest import io, ui

from ..videoanydoor_core.errors import InputError
from ..videoanydoor_core.media.mask_polarity import POLARITIES
from .convert import progress, to_clip, to_numpy
from .folders import pretrained_folders
from .sockets import CATEGORY, Motion, References, video_input

if TYPE_CHECKING:
    from ..videoanydoor_core.media.clips import Clip


class Score(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="VideoAnydoorScore",
            display_name="Score",
            category=CATEGORY,
            description="Measures any tool's edit: PSNR outside it, likeness to the object, tracking and flicker.",
            is_output_node=True,
            inputs=[
                video_input("The clip before the edit: a VIDEO, or its frames as an IMAGE batch."),
                io.MultiType.Input("edited", [io.Video, io.Image], tooltip="The result, of the same size and length."),
                io.Mask.Input("mask", tooltip="Above 0 where the edit was allowed: one mask, or one for each frame."),
                References.Input("reference", optional=True, tooltip="For CLIP and DINO scores, against the first."),
                Motion.Input("motion", optional=True, tooltip="For the tracking scores. Needs `reference`."),
                io.ClipVision.Input("clip_vision", optional=True, tooltip="Without it, the CLIP score is missing."),
                io.Combo.Input(
                    "mask_polarity", POLARITIES, optional=True, tooltip="The colour of the edited part in `mask`."
                ),
            ],
            outputs=[io.String.Output("json", tooltip="`scores` by name, and in `missing` why any of them is null.")],
        )

    @classmethod
    def execute(
        cls,
        video: Any,
        edited: Any,
        mask: torch.Tensor,
        reference: Any = None,
        motion: Any = None,
        clip_vision: Any = None,
        mask_polarity: str = "auto",
    ) -> io.NodeOutput:
        from ..videoanydoor_core.evaluation.following import intended_tracks
        from ..videoanydoor_core.evaluation.report import as_text, to_json
        from ..videoanydoor_core.evaluation.score import Judges, score_edit
        from ..videoanydoor_core.media.masks import Masks

        def embed(pictures: torch.Tensor) -> torch.Tensor:
            return clip_vision.encode_image(pictures.movedim(1, -1)).image_embeds

        if motion is not None and not reference:
            raise InputError("`motion` needs `reference`: the object's shape says where its points are.")
        (source, result), device = _decoded_alike(video, edited), comfy.model_management.get_torch_device()
        scores = score_edit(
            source,
            result,
            # Masks are held in 8 bits, and the faintest edge still allows an edit.
            Masks.from_array(to_numpy((mask * 255).ceil() / 255), source, "`mask`", mask_polarity, "edit"),
            Judges.load(None if clip_vision is None else embed, device, pretrained_folders()),
            reference[0] if reference else None,
            None if motion is None else intended_tracks(source, reference, motion),
            progress=progress,
        )
        shown = "\n".join([as_text(scores.table), *scores.notes])
        return io.NodeOutput(to_json({"scores": scores.values, "missing": scores.missing}), ui=ui.PreviewText(shown))


def _decoded_alike(*videos: Any) -> list[Clip]:
    """Frames in memory came from the host's decoder, which differs from ours. So must a file compared with them."""
    from ..videoanydoor_core.media.clips import FileClip
    from .images import as_the_host_decodes

    clips = [to_clip(video) for video in videos]
    if all(isinstance(clip, FileClip) for clip in clips):
        return clips
    return [as_the_host_decodes(clip) for clip in clips]


NODES = [Score]
