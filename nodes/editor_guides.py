"""What the editor's preview needs from the footage, from the code that the render uses."""

from __future__ import annotations

from typing import Annotated, Any

from pydantic import BaseModel, Field, ValidationError

from ..videoanydoor_core.analysis.placing import guides
from ..videoanydoor_core.errors import InputError
from ..videoanydoor_core.motion.document import MAX_OBJECTS, validate_motion
from ..videoanydoor_core.scene.world import World
from .editor_filmstrip import footage_of


class _Question(BaseModel):
    motion: dict[str, Any]
    aspects: list[Annotated[float, Field(gt=1e-6, lt=1e6)]] = Field(max_length=MAX_OBJECTS)  # by reference
    horizon: float | None = None
    field_of_view: float | None = None


def guides_for(strip: str, body: bytes) -> dict[str, Any]:
    """The cuts, each followed object's row-major homographies, and each frame's horizon if one is in perspective."""
    try:
        asked = _Question.model_validate_json(body)
    except ValidationError:
        raise InputError("The request needs a motion document and the aspects of its references.") from None
    motion, world = validate_motion(asked.motion), World(horizon=asked.horizon, field_of_view=asked.field_of_view)
    footage = footage_of(strip, any(item.follow for item in motion.objects))
    camera, cuts, horizons = guides(footage, motion, asked.aspects, world)
    cameras = [
        camera[number].reshape(-1, 9).tolist() if camera is not None and item.follow else None
        for number, item in enumerate(motion.objects)
    ]
    lines = None if horizons is None else horizons.tolist()
    return {"frameCount": footage.frame_count, "cuts": cuts, "cameras": cameras, "horizons": lines}
