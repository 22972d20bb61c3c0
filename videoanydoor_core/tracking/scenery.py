"""Corners all over the frame, followed through a clip by pyramidal Lucas-Kanade with a forward-backward check."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count
from weakref import WeakKeyDictionary

import cv2
import numpy as np

from ..geometry import on_frame, project, scale_and_shift
from ..imaging.levels import as_bytes
from ..imaging.resize import reduced_size, resized
from ..media.clips import Clip
from ..media.disk_cache import DiskCache
from ..media.thumbnails import thumbnail
from ..progress import Progress, no_progress
from .cuts import CutDetector

_WORKING_SIZE = 720
_CELLS = 520  # each holds one corner, so that a textured subject cannot outvote plain ground
_SMALLEST_CELL = 8  # working pixels
_CROWDED = 0.4  # of a cell
_FAINTEST = 4e-6  # of a corner's smaller eigenvalue
_RENEWAL = 6  # frames between searches for new corners
_DEPLETED = 0.85  # with a smaller share left, the search comes sooner
_CONTRAST_WINDOW = (31, 31)
_RETURN = 0.5  # working pixels by which a corner may miss its start on the way back
_FLOW = {
    "winSize": (15, 15),
    "minEigThreshold": 1e-6,
    "criteria": (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 0.03),
}


@dataclass(frozen=True, eq=False)
class Scenery:
    """The corners seen on each frame. One that is lost never returns, so it is on every frame between two it is on."""

    size: tuple[int, int]
    names: tuple[np.ndarray, ...]  # for each frame, [N] in ascending order
    points: tuple[np.ndarray, ...]  # for each frame, [N, 2] frame pixels
    pictures: DiskCache  # grey, at the working size
    cuts: tuple[int, ...] = ()
    surfaces: dict[tuple[object, ...], np.ndarray] = field(default_factory=dict, repr=False)  # those lately solved

    @property
    def pixel(self) -> float:
        """The side of a working pixel, in frame pixels."""
        return max(max(self.size) / _WORKING_SIZE, 1)

    def at(self, frame: int, names: np.ndarray) -> np.ndarray:
        """[N, 2]: the places of corners that are all on `frame`."""
        return self.points[frame][np.searchsorted(self.names[frame], names)].astype(float)

    def found_again(self, first: int, second: int, guess: np.ndarray, points: np.ndarray) -> np.ndarray:
        """Where `points` [N, 2] of frame `first` are on `second`, or NaN, given a homography that is nearly right.

        Matching the two frames directly, in the same perspective, is free of the drift of a long track.
        """
        before = self.pictures[first]
        across, down = np.divide(before.shape[::-1], self.size)
        to_working = scale_and_shift(across, down, -0.5, -0.5)
        backwards, flags = to_working @ guess @ np.linalg.inv(to_working), cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
        after = cv2.warpPerspective(
            self.pictures[second], backwards, before.shape[::-1], flags=flags, borderMode=cv2.BORDER_REPLICATE
        )
        moved, is_found = _flowed(
            _contrast(before), _contrast(after), project(to_working, points).astype(np.float32), 2
        )
        found = project(guess @ np.linalg.inv(to_working), moved)
        return np.where((is_found & on_frame(found, self.size))[:, None], found, np.nan)


_tracked: WeakKeyDictionary[Clip, Scenery] = WeakKeyDictionary()


def is_tracked(clip: Clip) -> bool:
    """Whether `track_scenery` would cost nothing."""
    return clip in _tracked


def track_scenery(clip: Clip, progress: Progress = no_progress) -> Scenery:
    """One pass over the clip. The result is kept for as long as the clip is."""
    if clip not in _tracked:
        size, detector, kept = reduced_size(clip.size, _WORKING_SIZE), CutDetector(), DiskCache()

        def pictures() -> Iterator[np.ndarray]:
            for index, frame in progress(enumerate(clip.frames()), clip.frame_count, "aligning"):
                detector.add(thumbnail(frame))
                kept[index] = grey = resized(cv2.cvtColor(as_bytes(frame.rgb), cv2.COLOR_RGB2GRAY), size, quick=True)
                yield grey

        names, points = zip(*_corners_through(pictures()))
        to_frame = np.divide(clip.size, size).astype(np.float32)
        _tracked[clip] = Scenery(
            clip.size, names, tuple((each + 0.5) * to_frame for each in points), kept, detector.cuts()
        )
    return _tracked[clip]


def _corners_through(pictures: Iterator[np.ndarray]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    names, points, serial = np.empty(0, np.int32), np.empty((0, 2), np.float32), count()
    previous, searched_on, stock = None, -_RENEWAL, 0
    for frame, grey in enumerate(pictures):
        if previous is not None and len(points):
            points, is_kept = _flowed(previous, _as_bright(grey, previous), points, 4)
            names, points = names[is_kept], points[is_kept]
        if frame - searched_on >= _RENEWAL or len(points) <= _DEPLETED * stock:
            kept, found = _renewed(grey, points)
            names = np.append(names[kept], np.fromiter(serial, np.int32, len(found)))
            points = np.vstack([points[kept], found])
            searched_on, stock = frame, len(points)
        previous = grey
        yield names, points


def _as_bright(grey: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Flow takes a change of exposure for movement. The median ratio ignores what enters and leaves the frame."""
    own, wanted = (np.sort(each[::8, ::8], None) + 1.0 for each in (grey, other))
    gain = float(np.median(wanted / own))
    return cv2.convertScaleAbs(grey, alpha=gain) if abs(gain - 1) > 0.01 else grey


def _contrast(grey: np.ndarray) -> np.ndarray:
    """Detail over its local strength, which neither exposure nor a moving sheen changes."""
    detail = grey - cv2.boxFilter(grey, cv2.CV_32F, _CONTRAST_WINDOW)
    return cv2.convertScaleAbs(
        (detail / (cv2.blur(np.abs(detail), _CONTRAST_WINDOW) + 3)).clip(-3, 3), alpha=40, beta=128
    )


def _flowed(before: np.ndarray, after: np.ndarray, points: np.ndarray, levels: int) -> tuple[np.ndarray, np.ndarray]:
    """Where `points` have gone, and which of them flow back to where they were."""
    moved, found, _ = cv2.calcOpticalFlowPyrLK(before, after, points, None, maxLevel=levels, **_FLOW)
    # A true match leads back to its start on the finest level alone.
    home = cv2.OPTFLOW_USE_INITIAL_FLOW
    back = cv2.calcOpticalFlowPyrLK(after, before, moved, points.copy(), maxLevel=0, flags=home, **_FLOW)[0]
    is_inside = ((moved > 2) & (moved < np.subtract(after.shape[::-1], 3))).all(1)
    return moved, (found.ravel() > 0) & is_inside & (np.linalg.norm(back - points, axis=1) < _RETURN)


def _renewed(grey: np.ndarray, held: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which of `held` to keep, and the best Shi-Tomasi corner of each grid cell that has none."""
    side = max(round(np.sqrt(grey.size / _CELLS) / 2), _SMALLEST_CELL // 2)  # at half size, which averages out grain
    strength = cv2.cornerMinEigenVal(cv2.pyrDown(grey), 5)
    strength[:3], strength[-3:], strength[:, :3], strength[:, -3:] = 0, 0, 0, 0
    rows, columns = -(-np.array(strength.shape) // side)
    strength = np.pad(strength, [(0, -length % side) for length in strength.shape])
    cells = strength.reshape(rows, side, columns, side).swapaxes(1, 2).reshape(rows, columns, -1)
    is_open = cells.max(-1) > _FAINTEST
    is_open[tuple((held[:, ::-1] / (2 * side)).astype(int).T)] = False
    within = np.column_stack(np.divmod(cells[is_open].argmax(-1), side))
    found = ((np.argwhere(is_open) * side + within)[:, ::-1] * 2).astype(np.float32)
    # Corners on an edge slide along it and gather. Of those that have met, the oldest stays.
    apart = np.abs((held @ [1, 1j])[:, None] - np.vstack([held, found]) @ [1, 1j])
    is_crowded = np.triu(apart < _CROWDED * 2 * side, 1).any(0)
    return ~is_crowded[: len(held)], found[~is_crowded[len(held) :]]
