"""Drawing a clip and its reference from a sample, as in the paper's 3.3."""

from __future__ import annotations

import cv2
import numpy as np

from ..applications.reinsertion import Excerpt
from ..geometry import centre_of, on_frame, window_around
from ..media.masks import mask_bounds
from .samples import Sample
from .stills import camera_move, filmed

LEAST_POINTS = 3  # that a reference must share with its clip
_LEAST_SHOWN = 0.3  # of the object's usual area
_STILL_CONTEXT = 2.8  # the part of a still that the camera moves over, in object sizes


def video_excerpt(sample: Sample, label: int, frames: int, start: float) -> Excerpt | None:
    """A clip that begins at the share `start` of the way through. Its reference is the farthest frame from it.

    That frame must show the object, and some of the clip's points. None if there is no such frame.
    """
    areas, positions, visible, on_grid = sample.points(label)
    is_shown = areas >= _LEAST_SHOWN * np.median(areas[areas > 0])
    starts = np.flatnonzero(is_shown & (visible.sum(1) >= LEAST_POINTS))
    if len(starts) < 2:
        return None
    length = min(frames, len(starts) - 1)
    first = starts[int(start * (len(starts) - length + 1))]
    run = np.arange(first, len(areas))[:length]
    run = run[np.logical_and.accumulate(is_shown[run])]
    shared = visible & visible[first]
    distances = np.abs(np.arange(len(areas))[:, None] - run).min(1) * (is_shown & (shared.sum(1) >= LEAST_POINTS))
    if not distances.any():
        return None
    farthest = int(distances.argmax())
    # Too short a run plays back and forth: repeated frames would teach that nothing moves.
    order, kept = np.pad(run, (0, frames - len(run)), "reflect"), shared[farthest]
    return Excerpt(
        np.stack([sample.frame(index) for index in order]),
        np.stack([sample.mask(index, label) for index in order]),
        positions[order][:, kept],
        visible[order][:, kept],
        on_grid[kept],
        sample.frame(farthest),
        sample.mask(farthest, label),
        positions[farthest, kept],
    )


def still_excerpt(sample: Sample, label: int, frames: int, rng: np.random.Generator) -> Excerpt | None:
    """An even translation or a gradual crop. None if the camera loses the object."""
    _, (points,), _, on_grid = sample.points(label)
    photo, mask = sample.frame(0), sample.mask(0, label)
    bounds = mask_bounds(mask)
    stage = window_around(centre_of(bounds), _STILL_CONTEXT * max(bounds.size), photo.shape[1::-1])
    size = max(stage.width * 3 // 4, 1), max(stage.height * 3 // 4, 1)
    moves = camera_move(rng, stage.size, size, frames)
    moves[:, :, 2] += stage[:2]
    masks = filmed(mask.astype(np.float32), moves, size) >= 0.5
    positions = _carried(points, np.array([cv2.invertAffineTransform(move) for move in moves]))
    visible = on_frame(positions, size)
    if visible.mean(1).min() < 0.6 or not masks.any((1, 2)).all():
        return None
    # A still has no other view, so its reference is turned: the model must not learn to copy it as it lies.
    side = int(np.hypot(*bounds.size)) + 2
    turn = cv2.getRotationMatrix2D(centre_of(bounds).tolist(), rng.uniform(-25, 25), 1)
    turn[:, 2] += side / 2 - centre_of(bounds)
    view, view_mask = (cv2.warpAffine(each, turn, (side, side)) for each in (photo, mask.astype(np.float32)))
    kept = visible[0]
    tracks = positions[:, kept], visible[:, kept], on_grid[kept]
    return Excerpt(filmed(photo, moves, size), masks, *tracks, view, view_mask >= 0.5, _carried(points[kept], turn))


def _carried(points: np.ndarray, affine: np.ndarray) -> np.ndarray:
    """`points` [N, 2] under OpenCV's maps [..., 2, 3], whose pixel centres are on whole numbers."""
    return (points - 0.5) @ affine[..., :2].swapaxes(-1, -2) + affine[..., None, :, 2] + 0.5
