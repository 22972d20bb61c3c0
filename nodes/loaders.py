from __future__ import annotations

from pathlib import Path
from typing import Any

from comfy_api.latest import io

from .folders import IP_ADAPTER, MOTION, OURS, pretrained_folders, weight_files, weight_path
from .sockets import CATEGORY, IdExtractor, PixelWarper

BUILT_IN = "compact (built in)"
LOADERS = f"{CATEGORY}/loaders"


def _path(name: str, *folders: str) -> Path:
    from ..videoanydoor_core.networks.bundled import COMPACT_PATH

    if name == BUILT_IN:
        return COMPACT_PATH
    return weight_path(next((folder for folder in folders if name in weight_files(folder)), folders[0]), name)


def _strength(tooltip: str) -> io.Input:
    return io.Float.Input("strength", default=1.0, min=0.0, max=2.0, step=0.05, tooltip=tooltip)


class LoadCompactModel(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="VideoAnydoorLoadCompactModel",
            display_name="Load Compact Model",
            category=LOADERS,
            description="The small model that ships with the pack and runs on a CPU. It relights the object.",
            inputs=[
                io.Combo.Input(
                    "weights", [BUILT_IN, *weight_files(OURS)], tooltip="Built in, or your own in models/videoanydoor."
                ),
                io.Boolean.Input("motion_layers", default=True, tooltip="Off, each frame is sampled on its own."),
            ],
            outputs=[io.Model.Output(), io.Vae.Output()],
        )

    @classmethod
    def execute(cls, weights: str, motion_layers: bool) -> io.NodeOutput:
        from ..videoanydoor_core.networks.checkpoint import Checkpoint
        from .host.trained import compact_model
        from .host.vae import LightVae

        checkpoint = Checkpoint.open(_path(weights, OURS))
        return io.NodeOutput(compact_model(checkpoint, motion_layers), LightVae(checkpoint.architecture))


class LoadIdExtractor(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="VideoAnydoorLoadIdExtractor",
            display_name="Load ID Extractor",
            category=LOADERS,
            description="What tells the model who or what the object is: DINOv2 with our weights, or IP-Adapter Plus.",
            inputs=[
                io.Combo.Input(
                    "weights",
                    [BUILT_IN, *weight_files(OURS), *weight_files(IP_ADAPTER)],
                    tooltip="Ours from models/videoanydoor, or IP-Adapter Plus from models/ipadapter.",
                ),
                _strength("1 is as trained for our weights, and the usual 0.5 for an IP-Adapter. 0 is off."),
                io.ClipVision.Input("clip_vision", optional=True, tooltip="CLIP ViT-H, for an IP-Adapter only."),
            ],
            outputs=[IdExtractor.Output("id_extractor")],
        )

    @classmethod
    def execute(cls, weights: str, strength: float, clip_vision: Any = None) -> io.NodeOutput:
        from .host.identity import load_extractor

        path = _path(weights, OURS, IP_ADAPTER)
        return io.NodeOutput(load_extractor(path, clip_vision, pretrained_folders(), strength))


class LoadPixelWarper(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="VideoAnydoorLoadPixelWarper",
            display_name="Load Pixel Warper",
            category=LOADERS,
            description="What carries the object's detail along its motion: our warper, or a ControlNet on the draft.",
            inputs=[
                io.Combo.Input(
                    "weights",
                    [BUILT_IN, *weight_files(OURS)],
                    tooltip="From models/videoanydoor. Not used when `control_net` is wired.",
                ),
                _strength("1 is as trained. 0 is off."),
                io.ControlNet.Input("control_net", optional=True, tooltip="For public weights: a tile ControlNet."),
            ],
            outputs=[PixelWarper.Output("pixel_warper")],
        )

    @classmethod
    def execute(cls, weights: str, strength: float, control_net: Any = None) -> io.NodeOutput:
        from .host.controls import HostWarper

        if control_net is not None:
            return io.NodeOutput(HostWarper("The pixel warper's ControlNet", strength, control_net=control_net))
        return io.NodeOutput(HostWarper.load(_path(weights, OURS), strength))


class ApplyMotionLayers(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="VideoAnydoorApplyMotionLayers",
            display_name="Apply Motion Layers",
            category=LOADERS,
            description="Makes an SD1.5 or SDXL model a video model, with the noise schedule that its layers need.",
            inputs=[
                io.Model.Input("model", tooltip="SD1.5 or SDXL."),
                io.Combo.Input(
                    "weights",
                    [*weight_files(MOTION), *weight_files(OURS)],
                    tooltip="AnimateDiff v2, v3, SDXL, Lightning or AnimateLCM from models/animatediff_models, "
                    "or ours from models/videoanydoor.",
                ),
            ],
            outputs=[io.Model.Output()],
        )

    @classmethod
    def execute(cls, model: Any, weights: str) -> io.NodeOutput:
        from .host.motion import with_motion_file

        return io.NodeOutput(with_motion_file(model, _path(weights, MOTION, OURS)))


class ApplyTrainedUNet(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="VideoAnydoorApplyTrainedUNet",
            display_name="Apply Trained U-Net",
            category=LOADERS,
            description="Puts a training run's decoder on the inpainting model that it was trained from.",
            inputs=[
                io.Model.Input("model", tooltip="SD1.5 or SDXL inpainting."),
                io.Combo.Input(
                    "weights", weight_files(OURS), tooltip="From `videoanydoor train`, in models/videoanydoor."
                ),
            ],
            outputs=[io.Model.Output()],
        )

    @classmethod
    def execute(cls, model: Any, weights: str) -> io.NodeOutput:
        from ..videoanydoor_core.networks.checkpoint import Checkpoint
        from .host.trained import with_trained_decoder

        return io.NodeOutput(with_trained_decoder(model, Checkpoint.open(_path(weights, OURS))))


NODES = [LoadCompactModel, LoadIdExtractor, LoadPixelWarper, ApplyMotionLayers, ApplyTrainedUNet]
