"""Following one object through a clip: its masks, its boxes and points on it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from ..account import frames_in_words, note
from ..errors import InputError
from ..geometry import split_at
from ..imaging.resize import reduced_size
from ..media.clips import Clip
from ..media.masks import Masks, check_mask, mask_bounds
from ..motion.document import MAX_PINS, Motion, shown_on
from ..progress import Progress, no_progress
from ..tracks.model import MAX_FRAMES, MAX_SAMPLES, Tracks
from ..tracks.to_motion import motion_from_tracks
from .boxes import steady_boxes
from .cutout import find_outline
from .cuts import find_cuts, note_cuts
from .features import PatchFeatures
from .keypoints import CANDIDATES, candidate_points, choose_key_points
from .points import PointTracker
from .prompts import Box, Click, check_frame
from .segment import Segmenter
from .view import LARGEST_FRAME, View

_WORKING_OBJECT = 480  # pixels along the object's longer side, at most


@dataclass(frozen=True, eq=False)
class ObjectTrack:
    masks: Masks
    boxes: np.ndarray  # [T, 4] x, y, width, height; NaN where the object is absent
    tracks: Tracks  # the key points, or the queries in their order
    dense: Tracks  # points all over the object
    cuts: tuple[int, ...] = ()

    @property
    def present(self) -> np.ndarray:
        """[T] bool."""
        return ~np.isnan(self.boxes[:, 0])

    @property
    def box_tracks(self) -> Tracks:
        """`boxes`, in the form that the track writers take."""
        corners, sizes = np.split(self.boxes[:, None], 2, axis=-1)
        return Tracks.from_arrays(corners + sizes / 2, box_sizes=np.nan_to_num(sizes), size=self.masks.size)

    def to_motion(self, bend: bool = True) -> Motion:
        """A box that starts as the object's and moves with its points. With `bend`, the key points are its pins."""
        x, y, width, height = self.boxes[self.present][0].tolist()
        box = motion_from_tracks(self.dense, box=(x, y, width, height), bend=False)
        pins = motion_from_tracks(self.tracks).objects[0].pins if bend and self.tracks.visible.any() else ()
        return box.with_objects(pins=pins, **shown_on(self.present))


def track_object(
    clip: Clip,
    first_mask: np.ndarray | None = None,
    *,
    click: Click | None = None,
    box: Box | None = None,
    frame: int = 0,
    corrections: Mapping[int, np.ndarray] | None = None,
    masks: Masks | None = None,
    queries: np.ndarray | None = None,
    point_count: int = 8,
    folders: Sequence[Path] = (),
    device: str | torch.device = "cpu",
    progress: Progress = no_progress,
) -> ObjectTrack:
    """Follow the object that `first_mask` [H, W], `click` or `box` picks on `frame`, or that `masks` show throughout.

    `corrections` are true masks by frame, from which tracking goes on. Points start on the first frame that shows
    the object: `queries` [N, 2] if given, else `point_count` chosen ones.
    """
    if not 1 <= point_count <= MAX_PINS:
        raise InputError(f"Cannot choose {point_count} points: ask for 1 to {MAX_PINS}.")
    if queries is not None and (queries.shape[1:] != (2,) or not len(queries) or not np.isfinite(queries).all()):
        raise InputError("The points to follow must be one or more pairs of numbers.")
    candidate_count = max(CANDIDATES, 2 * point_count)
    longest = min(MAX_FRAMES, MAX_SAMPLES // (2 * candidate_count + (0 if queries is None else len(queries))))
    if clip.frame_count > longest:
        raise InputError(
            f"The clip has {clip.frame_count:,} frames, and tracking takes {longest:,}. Cut it into parts."
        )
    is_prompted = click is not None or box is not None
    if (first_mask is not None) + is_prompted + (masks is not None) > 1:
        raise InputError("Pick the object one way: by a mask, or by a click or a box.")
    known = _checked({**({} if first_mask is None else {frame: first_mask}), **(corrections or {})}, clip)
    if is_prompted and frame not in known:
        check_frame(frame, clip)
        picture = next(clip.frames(frame)).rgb
        known[frame] = find_outline(picture, click, box, folders, device)[0]

    found, tracker, cuts = Masks(clip.size), None, find_cuts(clip)
    frames = _masked_frames(clip, known, masks, cuts, folders, device)
    for index, (rgb, mask) in enumerate(progress(frames, clip.frame_count, "Tracking")):
        found.append(mask)
        if tracker is None and (mask >= 0.5).any():
            size = _working_size(mask >= 0.5)
            view, scale = View.at_size(rgb, mask >= 0.5, size), np.divide(size, clip.size)
            points = candidate_points(view.grey, view.mask, candidate_count)
            points = points if queries is None else np.concatenate([queries * scale, points])
            tracker = PointTracker(view, points, PatchFeatures(folders, device))
        elif tracker is not None:
            tracker.step(View.at_size(rgb, mask >= 0.5, size), after_cut=index in cuts)
    if tracker is None:
        raise InputError("The masks are empty on every frame, so there is no object to follow.")

    positions, visible = tracker.result()
    late = (clip.frame_count - len(visible), 0)
    positions, visible = np.pad(positions / scale, (late, (0, 0), (0, 0)), "edge"), np.pad(visible, (late, (0, 0)))
    dense = Tracks(positions, visible, clip.size, float(clip.rate))
    chosen = choose_key_points(positions, visible, point_count) if queries is None else np.arange(len(queries))
    track = ObjectTrack(found, steady_boxes(found, cuts), dense.select(chosen), dense, cuts)
    note_cuts(cuts)
    if not track.present.all():
        note(f"The tracked object is out of sight on {frames_in_words(np.flatnonzero(~track.present))}.")
    if (lost := track.present & ~visible.any(1)).any():
        note(f"Every point on the tracked object is lost on {frames_in_words(np.flatnonzero(lost))}.")
    return track


def _checked(masks: Mapping[int, np.ndarray], clip: Clip) -> dict[int, np.ndarray]:
    for frame, mask in masks.items():
        check_frame(frame, clip)
        check_mask(mask, clip.size, f"The mask for frame {frame}")
    return {frame: mask >= 0.5 for frame, mask in masks.items()}


def _masked_frames(
    clip: Clip,
    known: dict[int, np.ndarray],
    masks: Masks | None,
    cuts: Sequence[int],
    folders: Sequence[Path],
    device: str | torch.device,
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    frames = enumerate(frame.rgb for frame in clip.frames())
    if masks is not None:
        if (len(masks), masks.size) != (clip.frame_count, clip.size):
            raise InputError(
                f"There are {len(masks)} masks of {masks.size[0]}x{masks.size[1]} "
                f"for {clip.frame_count} frames of {clip.size[0]}x{clip.size[1]}."
            )
        return ((rgb, known[index] if index in known else masks[index]) for index, rgb in frames)
    if not any(mask.any() for mask in known.values()):
        cause = "The mask is empty" if known else "Nothing says what to follow"
        raise InputError(f"{cause}. Give a mask that is white on the object, a click on it, or a box around it.")
    # After a cut, SAM would settle on whatever looks most alike. Only a mask on that shot brings the object back.
    is_followed = np.zeros(clip.frame_count, bool)
    for shot in split_at(clip.frame_count, cuts):
        is_followed[min((frame for frame in known if frame in shot), default=shot.stop) : shot.stop] = True
    segment, nothing = Segmenter(clip.size, folders, device), np.zeros(clip.size[::-1], bool)
    return ((rgb, segment(rgb, known.get(index)) if is_followed[index] else nothing) for index, rgb in frames)


def _working_size(mask: np.ndarray) -> tuple[int, int]:
    longest = max(mask.shape) * _WORKING_OBJECT / max(mask_bounds(mask).size)
    return reduced_size((mask.shape[1], mask.shape[0]), min(longest, LARGEST_FRAME))
