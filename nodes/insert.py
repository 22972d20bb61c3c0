from __future__ import annotations

from collections import deque
from dataclasses import replace
from typing import Any

from comfy_api.latest import InputImpl, io

from ..videoanydoor_core.diffusion.settings import FEW_STEPS, PRESETS
from ..videoanydoor_core.scene.settings import CROP_SIZE_HELP, MOST_CROP_SIZE, Blend
from .account import accounted
from .convert import progress, to_job
from .sampling import seed_input, speed_input, wiring_inputs
from .sockets import CATEGORY, job_inputs, passes_output
from .window import blend_inputs, shadow_reach_input

LAYER_SUFFIXES = {"off": None, "ProRes 4444": ".mov", "PNG files": ""}
PASSES = {"off": None, "EXR": ".exr", "PNG": ".png"}
DEFAULT_PREFIX = "video/VideoAnydoor"


class Insert(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="VideoAnydoorInsert",
            display_name="Insert",
            category=CATEGORY,
            has_intermediate_output=True,
            description="The whole job, from VIDEO to VIDEO, without holding the clip in memory. Sound is kept.",
            search_aliases=["video object insertion", "videoanydoor"],
            inputs=[
                io.Video.Input("video", tooltip="The clip."),
                *job_inputs(),
                io.Boolean.Input("draft", default=False, tooltip="Skip diffusion: the warped reference, composited."),
                seed_input(),
                io.Combo.Input(
                    "quality",
                    ["high", "lossless"],
                    tooltip="high is H.264 that any player opens. lossless keeps untouched pixels bit for bit.",
                ),
                io.Combo.Input(
                    "preset",
                    [*PRESETS, FEW_STEPS],
                    tooltip="default suits the weights. paper is the paper's sampling, for SD1.5 and SDXL. "
                    f"{FEW_STEPS} is for Wan with a distillation LoRA.",
                ),
                speed_input(),
                *blend_inputs(),
                io.Model.Input(
                    "model", optional=True, tooltip="SD1.5, SDXL or Wan VACE. With none, the compact model."
                ),
                io.Vae.Input("vae", optional=True, tooltip="Needed with `model`."),
                *wiring_inputs(),
                io.Boolean.Input(
                    "save_prores",
                    default=False,
                    optional=True,
                    advanced=True,
                    tooltip="Also write the result to the output folder as ProRes, which Save Video cannot.",
                ),
                io.Combo.Input(
                    "save_layer",
                    list(LAYER_SUFFIXES),
                    optional=True,
                    advanced=True,
                    tooltip="Also write the edit alone, with straight alpha, to lay over the clip in an editor.",
                ),
                io.String.Input(
                    "filename_prefix",
                    default=DEFAULT_PREFIX,
                    optional=True,
                    advanced=True,
                    tooltip="Where in the output folder `save_prores`, `save_layer` and `save_passes` write.",
                ),
                io.Combo.Input(
                    "save_passes",
                    list(PASSES),
                    optional=True,
                    advanced=True,
                    tooltip="Also write each object, the shadow, clean plate and holdout apart, with a Nuke script.",
                ),
                shadow_reach_input(),
                io.Int.Input(
                    "crop_size",
                    default=0,
                    min=0,
                    max=MOST_CROP_SIZE,
                    step=32,
                    optional=True,
                    advanced=True,
                    tooltip=CROP_SIZE_HELP,
                ),
            ],
            outputs=[io.Video.Output(), passes_output()],
        )

    @classmethod
    @accounted
    def execute(
        cls,
        video: Any,
        reference: Any,
        motion: Any,
        draft: bool,
        seed: int,
        quality: str,
        feather: int,
        detail: float,
        staging: Any = None,
        save_prores: bool = False,
        save_layer: str = "off",
        filename_prefix: str = DEFAULT_PREFIX,
        save_passes: str = "off",
        shadow_reach: float = 0,
        crop_size: int = 0,
        **sampling: Any,
    ) -> io.NodeOutput:
        from ..videoanydoor_core.delivery import delivering
        from ..videoanydoor_core.media.writers import to_arrays
        from ..videoanydoor_core.pipeline import run
        from .outputs import as_video, records, saved_outputs, temporary_video

        job = to_job(video, reference, motion, staging)
        job = replace(job, blend=Blend(feather, detail), seed=seed, shadow_reach=shadow_reach, crop_size=crop_size)
        refiner = None
        if not draft:
            from .refiners import refiner_for

            refiner = refiner_for(**sampling)
        saved = saved_outputs(job.clip, filename_prefix, save_prores, LAYER_SUFFIXES[save_layer], PASSES[save_passes])
        # Frames that came in memory go back as they came, with no encode to lose anything.
        file = temporary_video(job.clip, quality) if isinstance(video, InputImpl.VideoFromFile) else None
        outputs = replace(saved, videos=(*saved.videos, file)) if file else saved
        with delivering(outputs, job.clip, progress=progress) as written:
            result = run(job, refiner, progress)
            if file:
                deque(written(result), maxlen=0)
            edited = file[0] if file else to_arrays(job.clip, written(result))[0]
        files = records(saved)
        return io.NodeOutput(as_video(video, edited), result, ui={"files": files} if files else None)


NODES = [Insert]
