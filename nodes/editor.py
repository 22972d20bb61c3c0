from __future__ import annotations

from typing import Any

from comfy_api.latest import io

from ..videoanydoor_core.errors import InputError
from ..videoanydoor_core.motion.document import STARTER, parse_motion
from . import editor_routes
from .convert import progress, to_clip
from .sockets import CATEGORY, Motion, References, video_input

STARTER_JSON = STARTER.to_json()


def _holds_no_edits(document: str | None) -> bool:
    return not (document or "").strip() or parse_motion(document or "", "`document`") == STARTER


class TrajectoryEditor(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="VideoAnydoorTrajectoryEditor",
            display_name="Trajectory Editor",
            category=CATEGORY,
            description="Key frames that say where each object goes, drawn over the clip.",
            inputs=[
                io.String.Input(
                    "document",
                    multiline=True,
                    default=STARTER_JSON,
                    dynamic_prompts=False,
                    socketless=True,
                    tooltip="The key frames, as JSON.",
                    extra_dict={"widgetType": "VIDEOANYDOOR_EDITOR"},
                ),
                # Lazy and never asked for: only the browser looks at these two, so a queued prompt pays nothing.
                io.MultiType.Input(
                    "video",
                    [io.Video, io.Image],
                    optional=True,
                    lazy=True,
                    tooltip="The clip to draw over. It does not change the output.",
                ),
                References.Input(
                    "reference", optional=True, lazy=True, tooltip="The objects to show. They do not change the output."
                ),
                Motion.Input(
                    "motion",
                    optional=True,
                    lazy=True,
                    tooltip="Tracked or imported motion to start from. It passes through while `document` is empty "
                    "or as it was in a new node. After any edit, the output is `document` alone.",
                ),
            ],
            outputs=[Motion.Output("motion")],
        )

    @classmethod
    def check_lazy_status(cls, document: str, **wired: Any) -> list[str]:
        return ["motion"] if "motion" in wired and wired["motion"] is None and _holds_no_edits(document) else []

    @classmethod
    def execute(cls, document: str, motion: Any = None, video: Any = None, reference: Any = None) -> io.NodeOutput:
        if motion is not None and _holds_no_edits(document):
            return io.NodeOutput(motion)
        if not document.strip():
            raise InputError("`document` is empty and nothing is wired to `motion`.")
        return io.NodeOutput(parse_motion(document, "`document`"))


class EditorPreview(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="VideoAnydoorEditorPreview",
            display_name="Trajectory Editor Preview",
            category=CATEGORY,
            description="Hands the editor what is wired into it. Its Run upstream button queues this node.",
            is_output_node=True,
            is_dev_only=True,
            inputs=[
                video_input(optional=True),
                References.Input("reference", optional=True, tooltip="The cut-outs to show."),
                Motion.Input("motion", optional=True, tooltip="The key frames to copy."),
                io.Boolean.Input("camera", default=False, optional=True, tooltip="Also track the clip's camera."),
            ],
        )

    @classmethod
    def execute(
        cls, video: Any = None, reference: Any = None, motion: Any = None, camera: bool = False
    ) -> io.NodeOutput:
        from . import editor_cutouts, editor_filmstrip

        shown: dict[str, list[Any]] = {}
        if video is not None:
            shown["clip"] = [editor_filmstrip.publish(to_clip(video), camera, progress)]
        if reference is not None:
            shown["cutouts"] = [editor_cutouts.publish(item) for item in reference]
        if motion is not None:
            shown["document"] = [motion.to_json()]
        return io.NodeOutput(ui=shown)


editor_routes.register()

NODES = [TrajectoryEditor, EditorPreview]
