"""Where each object goes, with the footage read for those that follow it."""

from __future__ import annotations

from collections.abc import Sequence

from ..media.clips import Clip
from ..motion.document import Motion
from ..motion.placement import Placement, place
from ..progress import Progress, no_progress
from ..scene.asset import Asset
from ..scene.world import World
from ..tracking.camera import track_camera
from ..tracking.cuts import note_cuts
from ..tracks.from_motion import place_without_references


def placements(
    clip: Clip,
    motion: Motion,
    references: Sequence[Asset] = (),
    progress: Progress = no_progress,
    world: World | None = None,
) -> list[Placement]:
    """Where each object goes. The clip is read only if one follows the camera.

    One with no pins gets well-spread ones, since the pixel warper needs key points.
    """
    camera = track_camera(clip, progress=progress) if any(item.follow for item in motion.objects) else None
    to_frame, cuts = (camera.to_frame, camera.cuts) if camera else (None, ())
    note_cuts(cuts)
    if not references:
        return place_without_references(motion, clip.size, clip.frame_count, to_frame, cuts)
    references = as_shown(references, motion)
    aspects = [reference.aspect / clip.pixel_aspect for reference in references]
    return [
        item if len(item.pin_points) else item.with_riding_pins(references[item.reference].proposed_pins)
        for item in place(motion, aspects, clip.size, clip.frame_count, to_frame, cuts)
    ]


def as_shown(references: Sequence[Asset], motion: Motion) -> list[Asset]:
    """A poster or a label is wanted whole, whatever its main subject is."""
    on_surface = motion.surface_references
    return [each.whole if each.whole and number in on_surface else each for number, each in enumerate(references)]
