"""Where each object goes, with the footage read for those that follow it or take their size from it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..media.clips import Clip
from ..motion.document import Motion
from ..motion.placement import Placement, place
from ..progress import Progress, no_progress
from ..scene.asset import Asset
from ..scene.world import World
from ..tracking.cuts import note_cuts
from ..tracking.scenery import track_scenery
from ..tracks.from_motion import place_without_references
from .following import carriers
from .ground import Footage, ground_under


class Guides(NamedTuple):
    """What `place` needs from the footage. The editor's preview is given the same."""

    camera: np.ndarray | None
    cuts: tuple[int, ...]
    horizons: np.ndarray | None


def guides(footage: Footage, motion: Motion, aspects: Sequence[float], world: World) -> Guides:
    found = Guides(None, (), None)
    if footage.scenery is not None:
        found = Guides(carriers(footage.scenery, motion, aspects), footage.scenery.cuts, None)
    if any(item.perspective for item in motion.objects):
        keyed = place(motion, aspects, footage.size, footage.frame_count, *found)
        pairs = ((each, motion.objects[each.number]) for each in keyed)
        standing = [(each, item.waterline) for each, item in pairs if item.stance == "stands" and not item.on_surface]
        found = found._replace(horizons=ground_under(footage, world, standing).horizons)
    return found


def placements(
    clip: Clip,
    motion: Motion,
    references: Sequence[Asset] = (),
    progress: Progress = no_progress,
    world: World | None = None,
) -> list[Placement]:
    """Where each object goes. The clip is read through only if one follows the scene.

    One with no pins gets well-spread ones, since the pixel warper needs key points.
    """
    references = as_shown(references, motion)
    aspects = [reference.aspect / clip.pixel_aspect for reference in references]
    if not references:
        motion, aspects = _filling_their_boxes(motion, clip)
    scenery = track_scenery(clip, progress) if any(item.follow for item in motion.objects) else None
    found = guides(Footage.of(clip, scenery), motion, aspects, world or World())
    note_cuts(found.cuts)
    return [
        item.with_riding_pins(references[item.reference].proposed_pins)
        if references and not len(item.pin_points)
        else item
        for item in place(motion, aspects, clip.size, clip.frame_count, *found)
    ]


def _filling_their_boxes(motion: Motion, clip: Clip) -> tuple[Motion, list[float]]:
    """The motion with a reference for each object, and their aspects."""
    placed = sorted(place_without_references(motion, clip.size, clip.frame_count), key=lambda each: each.number)
    objects = tuple(item.model_copy(update={"reference": number}) for number, item in enumerate(motion.objects))
    return motion.model_copy(update={"objects": objects}), [each.aspect for each in placed]


def as_shown(references: Sequence[Asset], motion: Motion) -> list[Asset]:
    """A poster or a label is wanted whole, whatever its main subject is."""
    on_surface = motion.surface_references
    return [each.whole if each.whole and number in on_surface else each for number, each in enumerate(references)]
