from __future__ import annotations

from typing import Any

import torch
from comfy_api.latest import io

from ..videoanydoor_core.diffusion.settings import WAN
from .convert import progress
from .sockets import CATEGORY, window_input


class GuideVideoModel(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="VideoAnydoorGuideVideoModel",
            display_name="Guide Video Model",
            category=CATEGORY,
            description="The window as inputs for Wan VACE, Wan-Move and ATI, padded to a length that they take.",
            inputs=[window_input()],
            outputs=[
                io.Image.Output("control_video", tooltip="The scene, and grey where the model may paint."),
                io.Mask.Output("control_masks", tooltip="1 where the model may paint."),
                io.Image.Output("reference_image", tooltip="On white, in the window's shape, so that no crop cuts it."),
                io.Int.Output("width"),
                io.Int.Output("height"),
                io.Int.Output("length"),
                io.Tracks.Output("tracks", tooltip="The pins in the window, for WanMoveTrackToVideo."),
                io.String.Output("ati_tracks", tooltip="The same as 121 samples, for WanTrackToVideo."),
            ],
        )

    @classmethod
    def execute(cls, window: Any) -> io.NodeOutput:
        from ..videoanydoor_core.diffusion.hints import Hints
        from ..videoanydoor_core.diffusion.video_model import CropClip
        from ..videoanydoor_core.tracks.save import to_text

        hints = Hints(window)
        length = hints.spec.padded(len(hints))
        clip, tracks = CropClip.read(hints, length, progress), hints.tracks(length)
        reference = torch.from_numpy(hints.keypoint_reference(marked=False))[None]
        ati = to_text(tracks, "ati")
        return io.NodeOutput(clip.control_video(), clip.repaint, reference, *hints.size, length, tracks.to_host(), ati)


class AnchorModel(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="VideoAnydoorAnchorModel",
            display_name="Anchor Model",
            category=CATEGORY,
            description="Makes a stock sampler hold the background to the source and at first the object to the draft.",
            inputs=[
                io.Model.Input("model", tooltip="A video model, or any other."),
                io.Vae.Input("vae", tooltip="Its VAE."),
                window_input(),
                io.Float.Input(
                    "hold_noise",
                    default=WAN.hold_noise,
                    min=0.0,
                    max=1.0,
                    step=0.01,
                    tooltip="The object is held to the draft down to this share of noise. 1: it is never held. "
                    "0.95 suits Wan, and 0.62 suits SD1.5 and SDXL.",
                ),
            ],
            outputs=[io.Model.Output()],
        )

    @classmethod
    def execute(cls, model: Any, vae: Any, window: Any, hold_noise: float) -> io.NodeOutput:
        from ..videoanydoor_core.diffusion.hints import Hints
        from ..videoanydoor_core.diffusion.video_model import CropClip
        from .host.anchoring import with_anchor

        hints = Hints(window)
        clip = CropClip.read(hints, hints.spec.padded(len(hints)) if vae.latent_dim == 3 else len(hints), progress)
        return io.NodeOutput(with_anchor(model, vae, clip, hold_noise))


NODES = [GuideVideoModel, AnchorModel]
