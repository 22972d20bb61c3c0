from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
from comfy_api.latest import io

from ..videoanydoor_core.errors import InputError
from ..videoanydoor_core.job import Staging as CoreStaging
from ..videoanydoor_core.scene.geometry import Geometry
from ..videoanydoor_core.scene.world import FARTHEST_ROW, FIELDS_OF_VIEW
from .sockets import CATEGORY, Staging
from .staging import staging_input


def to_geometry(found: dict[str, Any]) -> Geometry:
    """From the host's MOGE_GEOMETRY or DA3_GEOMETRY."""
    if "depth" not in found:
        raise InputError("`geometry` holds no depth. Wire it from Run MoGe Inference or Run Depth Anything 3.")
    depth, lens = found["depth"], None
    if "intrinsics" in found:
        lenses = found["intrinsics"].float().cpu().numpy()
        lens = np.median(lenses.reshape(-1, 3, 3), 0).astype(float)
        if lenses.ndim == 4:  # Depth Anything's are in pixels, and MoGe's in shares of the picture
            lens = np.diag([1 / depth.shape[2], 1 / depth.shape[1], 1]) @ lens
        if not (np.isfinite(lens).all() and lens[0, 0] > 0 < lens[1, 1]):
            raise InputError("`geometry` holds a lens with no focal length. Make it again from the clip's frames.")

    def read(frame: int) -> np.ndarray:
        distances = depth[frame].float().cpu().numpy()
        if "mask" in found:
            distances = np.where(found["mask"][frame].cpu().numpy(), distances, np.inf)
        if "sky" in found:
            distances = np.where(found["sky"][frame].float().cpu().numpy() > 0.5, np.inf, distances)
        return distances

    return Geometry(read, len(depth), lens, "`geometry`")


class SetGround(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="VideoAnydoorSetGround",
            display_name="Set Ground",
            category=CATEGORY,
            description="Gives the horizon, the lens or the scene's depth. What is left out is measured.",
            search_aliases=["horizon", "geometry", "depth", "moge", "occlusion"],
            inputs=[
                io.Boolean.Input("set_horizon", default=False, tooltip="Use `horizon`, instead of finding it."),
                io.Float.Input(
                    "horizon",
                    default=0.0,
                    min=-FARTHEST_ROW,
                    max=FARTHEST_ROW,
                    step=1,
                    tooltip="Its pixel row on the first frame. It is negative when the horizon is above the frame.",
                ),
                io.Float.Input(
                    "field_of_view",
                    default=0.0,
                    min=0,
                    max=FIELDS_OF_VIEW[1],
                    step=1,
                    tooltip="Degrees across the frame's longer side. At 0 it is measured.",
                ),
                io.MultiType.Input(
                    "geometry",
                    [io.Custom("MOGE_GEOMETRY"), io.Custom("DA3_GEOMETRY")],
                    optional=True,
                    tooltip="From MoGe or Depth Anything 3, of one frame or of each. It gives the ground and the lens, "
                    "and whatever is nearer than an object covers it.",
                ),
                staging_input(),
            ],
            outputs=[Staging.Output("staging")],
        )

    @classmethod
    def execute(
        cls,
        set_horizon: bool,
        horizon: float,
        field_of_view: float,
        geometry: dict[str, Any] | None = None,
        staging: CoreStaging | None = None,
    ) -> io.NodeOutput:
        staging = staging or CoreStaging()
        world = replace(
            staging.world,
            horizon=horizon if set_horizon else staging.world.horizon,
            field_of_view=field_of_view or staging.world.field_of_view,
            geometry=staging.world.geometry if geometry is None else to_geometry(geometry),
        )
        return io.NodeOutput(replace(staging, world=world))


NODES = [SetGround]
