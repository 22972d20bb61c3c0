"""Four corners that stay on a flat surface. Every frame is matched to the key frame, so error does not build up."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import cv2
import numpy as np

from ..errors import InputError
from ..geometry import UNIT_SQUARE, is_convex, project, scale_and_shift, split_at, square_to_quad
from ..imaging.resize import grey_bytes, reduced_size
from ..media.clips import Clip
from ..media.disk_cache import DiskCache
from ..motion.document import Motion, shown_on
from ..progress import Progress, no_progress
from ..tracks.model import Tracks
from ..tracks.to_motion import clockwise_order, motion_from_tracks
from .cuts import find_cuts, note_cuts
from .gaps import with_gaps_filled
from .prompts import check_frame
from .surface import Alignment, Surface, align, is_sound, side_lengths
from .view import LARGEST_FRAME

_WORKING_SURFACE = 400  # pixels along its longer side, at most
_MARGINS = (0.03, 0.07, 0.15, 0.3, 0.5, 0.8)  # of its sides; never 0, as a plain sign is known by its edges
_FIRM, _TOO_LOOSE = 0.2, 3.0  # see Surface.looseness
_WELL_MATCHED = 0.6  # shares of the surface's detail
_LOST = 0.15
_FEWEST_POINTS = 6
_PROBES = np.mgrid[0.05:0.95:12j, 0.05:0.95:12j].reshape(2, -1).T
_FROM_INDICES = scale_and_shift(1, 1, 0.5, 0.5)


def track_plane(clip: Clip, corners: np.ndarray, frame: int = 0, progress: Progress = no_progress) -> np.ndarray:
    """Corners [T, 4, 2] of the surface that has `corners` [4, 2] on `frame`.

    They run clockwise, so that nothing pinned to them is mirrored. They are NaN wherever the surface
    is absent: on other shots, out of the frame, or lost for good. Behind a cover they pass straight on.
    """
    corners = np.asarray(corners, float)
    _check(clip, corners, frame)
    corners, cuts = corners[clockwise_order(corners)], find_cuts(clip)
    shot = next(shot for shot in split_at(clip.frame_count, cuts) if frame in shot)
    note_cuts(cuts)
    shrink = _WORKING_SURFACE / side_lengths(square_to_quad(corners)).max()
    size = reduced_size(clip.size, min(max(shrink, 0.25) * max(clip.size), LARGEST_FRAME))
    scale = np.divide(size, clip.size)
    start = square_to_quad(corners * scale)
    poses = {}
    for index, grey in progress(_outward_from(frame, shot, clip, size), len(shot), "Tracking"):
        if index == frame:
            key = _KeyFrame.around(grey, start)
            poses[frame], followers = key.pose, (_Follower(key), _Follower(key))
        elif (pose := followers[index < frame].step(grey)) is not None:
            poses[index] = pose
    found = sorted(poses)
    quads = project(np.array([poses[index] for index in found]) @ np.linalg.inv(key.pose) @ start, UNIT_SQUARE) / scale
    path = np.full((clip.frame_count, 4, 2), np.nan)
    path[found] = quads
    return with_gaps_filled(path, shot, clip)


def corner_tracks(corners: np.ndarray, clip: Clip) -> Tracks:
    """`corners` [T, 4, 2] as a corner pin."""
    return Tracks.from_arrays(corners, size=clip.size, rate=float(clip.rate), is_corner_pin=True)


def corner_motion(corners: np.ndarray, clip: Clip) -> Motion:
    """An object that lies on the surface, wherever that is present."""
    motion = motion_from_tracks(corner_tracks(corners, clip))
    return motion.with_objects(on_surface=True, **shown_on(~np.isnan(corners[:, 0, 0])))


def _check(clip: Clip, corners: np.ndarray, frame: int) -> None:
    check_frame(frame, clip)
    if corners.shape != (4, 2) or not np.isfinite(corners).all():
        raise InputError("A surface needs four corners, each an x and a y.")
    if not is_convex(corners):
        raise InputError(
            "The corners cross or collapse. Give them as upper left, upper right, lower right, lower left."
        )
    if (corners.max(0) <= 0).any() or (corners.min(0) >= clip.size).any():
        raise InputError(f"The corners are outside the {clip.size[0]}x{clip.size[1]} clip.")


def _outward_from(first: int, shot: range, clip: Clip, size: tuple[int, int]) -> Iterator[tuple[int, np.ndarray]]:
    """Grey frames from `first` to the end of its `shot`, then those before it, backwards. These wait on disk."""
    earlier = DiskCache()
    for index, frame in zip(shot, clip.frames(shot.start)):
        if index < first:
            earlier[index] = grey_bytes(frame.rgb, size)
        else:
            yield index, grey_bytes(frame.rgb, size)
    for index in reversed(range(shot.start, first)):
        yield index, earlier[index]


class _KeyFrame:
    def __init__(self, grey: np.ndarray, pose: np.ndarray) -> None:
        self.grey, self.pose = grey, pose
        self.surface = Surface(grey.astype(np.float32), pose)

    @classmethod
    def around(cls, grey: np.ndarray, pose: np.ndarray) -> _KeyFrame:
        """The surface with as little of its surroundings as will fix its place: a logo often goes on a plain patch."""
        tried = []
        for margin in _MARGINS:
            grown = pose @ scale_and_shift(1 + 2 * margin, 1 + 2 * margin, -margin, -margin)
            if is_sound(grown):
                tried.append(cls(grey, grown))
                if tried[-1].surface.looseness < _FIRM:
                    break
        firmest = min(tried, key=lambda key: key.surface.looseness, default=None)
        if firmest is None or firmest.surface.looseness > _TOO_LOOSE:
            raise InputError("The surface shows too little detail to follow. Move the corners to take in some marks.")
        return firmest

    @cached_property
    def _features(self) -> tuple[Any, Any]:
        outline = np.rint(project(self.pose, UNIT_SQUARE)).astype(np.int32)
        return cv2.SIFT_create().detectAndCompute(self.grey, cv2.fillConvexPoly(np.zeros_like(self.grey), outline, 1))

    def search(self, grey: np.ndarray) -> np.ndarray | None:
        """The surface's pose, wherever in the frame it is."""
        key_points, key_descriptors = self._features
        if len(key_points) < _FEWEST_POINTS:
            return None
        points, descriptors = cv2.SIFT_create(4000).detectAndCompute(grey, None)
        if len(points) < _FEWEST_POINTS:
            return None
        candidates = cv2.BFMatcher().knnMatch(key_descriptors, descriptors, 2)
        matches = [best for best, second in candidates if best.distance < 0.75 * second.distance]
        pairs = np.array([(key_points[match.queryIdx].pt, points[match.trainIdx].pt) for match in matches])
        before, after = pairs.reshape(-1, 2, 2).swapaxes(0, 1)
        return _moved(self.pose, before, after, cv2.estimateAffine2D)


class _Follower:
    """Follows the surface away from the key frame, in one direction."""

    def __init__(self, key: _KeyFrame) -> None:
        self._key, self._recent, self._grey, self._pose = key, key.surface, key.grey, key.pose
        self._velocity = np.zeros(2)
        self._last_share = 1.0

    def step(self, grey: np.ndarray) -> np.ndarray | None:
        """The pose on the next frame, or None if the surface cannot be seen."""
        fine, best = grey.astype(np.float32), Alignment(self._pose, 0, 0)
        coasting = scale_and_shift(1, 1, *self._velocity) @ self._pose
        for guess in self._guesses(grey, coasting):
            if guess is not None and is_sound(guess):
                best = max(best, align(fine, guess, self._key.surface, self._recent), key=_share)
            if _share(best) > max(0.8 * self._last_share, 2 * _LOST):
                break
        self._grey, self._last_share = grey, _share(best)
        if _share(best) < _LOST:
            self._pose, self._velocity = coasting, 0.9 * self._velocity
            return None
        self._velocity = (project(best.pose, UNIT_SQUARE) - project(self._pose, UNIT_SQUARE)).mean(0)
        self._pose = best.pose
        if max(best.key_share, best.recent_share) > _WELL_MATCHED:
            self._recent = Surface(fine, best.pose, self._key.surface.sizes)
        return best.pose

    def _guesses(self, grey: np.ndarray, coasting: np.ndarray) -> Iterator[np.ndarray | None]:
        """Cheapest first. Flow may follow a cover instead of the surface."""
        before = (project(self._pose, _PROBES) - 0.5).astype(np.float32)
        after, found, _ = cv2.calcOpticalFlowPyrLK(self._grey, grey, before, None, maxLevel=4)
        # No shear: on a plain surface, flow along a stripe or a passing shadow would invent it.
        yield _moved(self._pose, before[found.ravel() > 0], after[found.ravel() > 0], cv2.estimateAffinePartial2D)
        yield coasting
        yield self._key.search(grey)


def _share(alignment: Alignment) -> float:
    return max(alignment.key_share, (alignment.key_share + alignment.recent_share) / 2)


def _moved(pose: np.ndarray, before: np.ndarray, after: np.ndarray, estimate: Any) -> np.ndarray | None:
    """`pose` after the movement that most pairs of OpenCV's points agree on, by one of its affine estimators."""
    if len(before) < _FEWEST_POINTS:
        return None
    affine, _ = estimate(np.ascontiguousarray(before), np.ascontiguousarray(after), ransacReprojThreshold=2)
    if affine is None:
        return None
    return _FROM_INDICES @ np.vstack([affine, (0, 0, 1)]) @ np.linalg.inv(_FROM_INDICES) @ pose
