"""A plain Lucas-Kanade tracker. The pack's own tracker may have supplied the motion, so it cannot judge it."""

from __future__ import annotations

from collections.abc import Sequence

import cv2
import numpy as np

from ..geometry import on_frame
from ..imaging.filters import depth_inside
from ..imaging.resize import grey_bytes, reduced_size, resized
from ..media.clips import Clip
from ..motion.document import Motion
from ..pipeline import placements
from ..scene.asset import Asset
from ..tracking.keypoints import candidate_points
from ..tracks.model import Tracks

_LONGEST_SIDE = 960
_ROUND_TRIP = 2.0  # pixels by which a point may miss its start when followed back
_SEARCH = {"winSize": (15, 15), "maxLevel": 3}


def intended_tracks(clip: Clip, references: Sequence[Asset], motion: Motion) -> Tracks:
    """Where `motion` asks its pins to be. An object with none is judged by points well inside it."""
    pinned = [
        # Insertion's own stand-ins lie along the outline, where the background drags a tracker.
        item.with_riding_pins(_inner_points(reference)) if not motion.objects[item.number].pins else item
        for item in placements(clip, motion, references)
        for reference in [references[item.reference]]
    ]
    positions = np.concatenate([item.pin_positions for item in pinned], 1)
    visible = np.concatenate([item.pin_visible for item in pinned], 1)
    return Tracks(positions, visible & on_frame(positions, clip.size), clip.size)


def follow_points(clip: Clip, queries: Tracks) -> Tracks:
    """Follow each of `queries` from where it first shows; nothing else of its track is looked at."""
    size = reduced_size(clip.size, _LONGEST_SIDE)
    scale, starts = np.divide(size, clip.size), queries.visible.argmax(0)
    points = (queries.positions[starts, np.arange(queries.track_count)] * scale - 0.5).astype(np.float32)
    positions, visible, before = [], [], None
    for index, frame in enumerate(clip.frames()):
        grey, is_seen, has_started = grey_bytes(frame.rgb, size), starts == index, starts < index
        if has_started.any():
            points[has_started], is_seen[has_started] = _step(before, grey, points[has_started])
        positions.append((points + 0.5) / scale)
        visible.append(is_seen & on_frame(positions[-1], clip.size))
        before = grey
    return Tracks(np.array(positions), np.array(visible), clip.size)


def _inner_points(reference: Asset) -> np.ndarray:
    """[N, 2] UVs."""
    size = reduced_size(reference.size, 256)
    alpha = resized(reference.pixels[..., 3], size)
    depth = depth_inside(alpha >= alpha.max() / 2)
    return candidate_points(grey_bytes(reference.pixels[..., :3], size), depth >= depth.max() / 3, 8) / size


def _step(before: np.ndarray | None, after: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A point that does not come back to its start counts as hidden, and moves with the others."""
    moved, is_found, _ = cv2.calcOpticalFlowPyrLK(before, after, points, None, **_SEARCH)
    returned, _, _ = cv2.calcOpticalFlowPyrLK(after, before, moved, None, **_SEARCH)
    is_seen = (is_found[:, 0] > 0) & (np.linalg.norm(returned - points, axis=1) < _ROUND_TRIP)
    drift = np.median((moved - points)[is_seen], axis=0) if is_seen.any() else 0
    return np.where(is_seen[:, None], moved, points + drift), is_seen
