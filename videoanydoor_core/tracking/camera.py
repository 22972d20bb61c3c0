"""The camera's movement: pyramidal Lucas-Kanade on corners, and RANSAC for the plane that most of them lie on."""

from __future__ import annotations

from collections.abc import Callable

import cv2
import numpy as np

from ..geometry import Rect, project, scale_and_shift
from ..imaging.levels import to_float
from ..imaging.resize import grey_bytes, reduced_size, resized, sample
from ..media.clips import Clip
from ..media.thumbnails import thumbnail
from ..progress import Progress, no_progress
from ..scene.camera import Camera
from .cuts import CutDetector

_WORKING_SIZE = 720
_CORNERS = 300
_FEWEST_POINTS = 8
_STILL = 0.04  # pixels; less is noise, and would add up to a crawl
_FLOW = {"winSize": (17, 17), "maxLevel": 4}
_TRUSTED, _STALE = 0.25, 0.5  # shares of a key frame's corners that are found again

# For a frame and the one before: the area to look at, and its pixels [H, W] that are background. None: as before.
Focus = Callable[[int], tuple[Rect, np.ndarray] | None]


def track_camera(clip: Clip, focus: Focus | None = None, progress: Progress = no_progress) -> Camera:
    """For the whole frame, in perspective and matched to key frames, so that error does not build up.

    With `focus`, for the background of a small area, which bears out no more than an affine step to its neighbour.
    """
    steps, changes = np.tile(np.eye(3), (clip.frame_count, 1, 1)), np.zeros((clip.frame_count, 3))
    area, frames, detector = Rect(0, 0, *clip.size), clip.frames(), CutDetector()
    previous, key = next(frames), None
    detector.add(thumbnail(previous))
    for index, frame in progress(enumerate(frames, 1), clip.frame_count - 1, "aligning"):
        detector.add(thumbnail(frame))
        area, background = (focus and focus(index)) or (area, np.ones((1, 1), bool))
        size = reduced_size(area.size, _WORKING_SIZE)
        clear = resized(background.astype(np.float32), size) > 0.99
        before, after = (resized(each.rgb[area.slices], size) for each in (previous, frame))
        view, grey = _View(grey_bytes(before, size), clear), grey_bytes(after, size)
        step = view.match(grey, in_perspective=focus is None)[0]
        if focus is None:
            step, key = (key or _KeyFrame(view)).corrected(step, grey)
        changes[index] = _exposure_change(before, after, step, clear)
        to_working = scale_and_shift(size[0] / area.width, size[1] / area.height, -0.5, -0.5) @ scale_and_shift(
            1, 1, -area.left, -area.top
        )
        steps[index], previous = np.linalg.inv(to_working) @ step @ to_working, frame
    cuts = detector.cuts()
    steps[list(cuts)] = np.eye(3)
    return Camera(steps, changes.cumsum(0), cuts)


class _View:
    """A grey picture, and corners on the part of it that is `clear`."""

    def __init__(self, grey: np.ndarray, clear: np.ndarray) -> None:
        self._grey, self._room = grey, cv2.erode(clear.view(np.uint8), np.ones((9, 9), np.uint8))
        # Far apart, so that a textured subject cannot outvote a plain background.
        self._corners = cv2.goodFeaturesToTrack(grey, _CORNERS, 0.003, max(max(grey.shape) / 40, 5), mask=self._room)

    def match(self, other: np.ndarray, in_perspective: bool) -> tuple[np.ndarray, float]:
        """The homography to `other`, and the share of corners that bear it out. With too few, the identity and 0."""
        start, end = self._followed(other)
        if len(start) < _FEWEST_POINTS:
            return np.eye(3), 0
        if in_perspective:
            step, agreeing = cv2.findHomography(start, end, cv2.RANSAC, 1.0)
        else:
            tolerance = float(np.clip(0.1 * np.median(np.linalg.norm(end - start, axis=1)), 0.3, 1.5))
            affine, agreeing = cv2.estimateAffine2D(start, end, ransacReprojThreshold=tolerance)
            step = None if affine is None else np.vstack([affine, (0, 0, 1)])
        if step is None or agreeing.sum() < _FEWEST_POINTS or not 0.5 < np.linalg.det(step[:2, :2]) < 2:
            return np.eye(3), 0
        start = start[agreeing.ravel() > 0]
        return np.eye(3) if np.abs(project(step, start) - start).mean() < _STILL else step, len(start) / len(
            self._corners
        )

    def _followed(self, other: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The corners that flow to `other` and back to where they were, and their places on it."""
        if self._corners is None:
            return np.empty((0, 2)), np.empty((0, 2))
        # Flow takes a change of exposure for movement.
        gain = (cv2.mean(self._grey, self._room)[0] + 1) / (cv2.mean(other, self._room)[0] + 1)
        other = cv2.convertScaleAbs(other, alpha=gain)
        moved, found, _ = cv2.calcOpticalFlowPyrLK(self._grey, other, self._corners, None, **_FLOW)
        back = cv2.calcOpticalFlowPyrLK(other, self._grey, moved, None, **_FLOW)[0]
        returns = (found.ravel() > 0) & (np.linalg.norm(back - self._corners, axis=-1).ravel() < 1)
        return self._corners.reshape(-1, 2)[returns], moved.reshape(-1, 2)[returns]


class _KeyFrame:
    def __init__(self, view: _View) -> None:
        self._view, self._to_previous = view, np.eye(3)

    def corrected(self, step: np.ndarray, grey: np.ndarray) -> tuple[np.ndarray, _KeyFrame | None]:
        """`step` to the frame `grey` without its drift, and this key frame if it will serve the next as well."""
        to_frame, flags = step @ self._to_previous, cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
        steadied = cv2.warpPerspective(grey, to_frame, grey.shape[::-1], flags=flags, borderMode=cv2.BORDER_REFLECT)
        correction, agreement = self._view.match(steadied, in_perspective=True)
        if agreement > _TRUSTED:
            to_frame = to_frame @ correction
        step, self._to_previous = to_frame @ np.linalg.inv(self._to_previous), to_frame
        return step, self if agreement >= _STALE else None


def _exposure_change(before: np.ndarray, after: np.ndarray, step: np.ndarray, clear: np.ndarray) -> np.ndarray:
    """The logarithm of the gain [3] from one picture to the next."""
    points = np.argwhere(clear[4:-4:8, 4:-4:8])[:, ::-1] * 8.0 + 4
    if len(points) < _FEWEST_POINTS:
        return np.zeros(3)
    old, new = (
        sample(cv2.blur(to_float(picture), (7, 7)), where + 0.5, cv2.BORDER_REPLICATE) + 0.01
        for picture, where in ((before, points), (after, project(step, points)))
    )
    return np.log(np.median(new / old, axis=0).clip(0.5, 2))
