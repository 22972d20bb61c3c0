"""Key plates: the background without the subject, as every few frames would have shown it.

A plate gathers what the frames around it show, then borrows from its neighbours, so a distant view arrives through
few resamplings. What no frame shows is inpainted once and handed on, so that it holds still.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np

from ..geometry import UNIT_SQUARE, Rect, project, scale_and_shift, split_at
from ..imaging.fill import inpainted, push_pull, seam_matched
from ..imaging.filters import smoothstep
from ..media.clips import Clip
from ..media.disk_cache import DiskCache
from ..media.frames import Frame
from ..progress import Progress
from ..scene.mattes import Matte
from ..tracking.camera import track_camera
from .holes import Holes

SPACING = 8  # frames
_FADE = 0.4  # a view's weight for each frame of distance
_BORROWED = 0.003  # and for each plate of distance
_FAINTEST = 1e-20
_TAINT = 0.25  # of the subject's size: nearer than this, a view may hold its shadow, or a part that the mask missed
_CONTEXT = 0.25  # of its size, around the holes
_WEIGHT, _WANTED = 3, 4  # a plate's channels, after its colours


@dataclass(frozen=True)
class _Key:
    frame: int
    before: int  # its neighbours' frames; its own at either end of a shot
    after: int
    area: Rect

    @property
    def view(self) -> tuple[int, Rect]:
        return self.frame, self.area

    def share(self, frame: int) -> float:
        """Its part in a frame's background, which fades from one plate to the next."""
        if frame == self.frame:
            return 1
        end = self.before if frame < self.frame else self.after
        return max(1 - abs(frame - self.frame) / max(abs(end - self.frame), 1), 0)


class KeyPlates:
    def __init__(self, clip: Clip, holes: Holes, holdout: Matte | None, progress: Progress) -> None:
        self._holes, self._holdout, self._bounds = holes, holdout, Rect(0, 0, *clip.size)
        self._camera = track_camera(clip, self._surroundings, progress)
        self._plates = DiskCache()
        shots = [self._keys(shot.start, shot.stop) for shot in split_at(clip.frame_count, self._camera.cuts)]
        self._by_frame: list[list[_Key]] = [[] for _ in range(clip.frame_count)]
        for key in (key for shot in shots for key in shot):
            for frame in range(key.before, key.after + 1):
                self._by_frame[frame].append(key)
        self._invented = self._wanted = 0.0
        self._gather(clip, progress)
        for shot in filter(None, shots):
            self._complete(shot, progress)

    @property
    def invented(self) -> float:
        """The share of the holes that no frame shows."""
        return self._invented / max(self._wanted, 1)

    def background(self, frame: int, area: Rect) -> np.ndarray:
        """[H, W, 3] over an area around the frame's hole."""
        pixels = np.zeros((area.height, area.width, 3), np.float32)
        for key in self._by_frame[frame]:
            if share := key.share(frame):
                pixels += share * self._moved(self._plates[key.frame][..., :3], key.view, (frame, area))
        return pixels

    def _surroundings(self, frame: int) -> tuple[Rect, np.ndarray] | None:
        """The area around the holes of a frame and the one before, and the pixels of it that are background."""
        near = [hole for hole in (self._holes.area(frame - 1), self._holes.area(frame)) if hole]
        if not near:
            return None
        area = Rect.union(near).grown(0.6 * self._holes.size + 40).intersect(self._bounds)
        return area, np.minimum(self._holes.distance(frame - 1, area), self._holes.distance(frame, area)) > 2

    def _moved_area(self, area: Rect, first: int, second: int) -> Rect:
        return Rect.around(project(self._camera.between(first, second), UNIT_SQUARE * area.size + area[:2]))

    def _moved(self, pixels: np.ndarray, source: tuple[int, Rect], target: tuple[int, Rect]) -> np.ndarray:
        """`pixels` over an area of one frame, as an area of another sees them. A single channel is 0 past its edge."""
        to_source, to_target = (
            scale_and_shift(1, 1, -area.left - 0.5, -area.top - 0.5) for _, area in (source, target)
        )
        lookup = to_source @ self._camera.between(target[0], source[0]) @ np.linalg.inv(to_target)
        if pixels.ndim == 2:
            return cv2.warpPerspective(pixels, lookup, target[1].size, flags=cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP)
        flags, border = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP, cv2.BORDER_REPLICATE
        colours = cv2.warpPerspective(pixels, lookup, target[1].size, flags=flags, borderMode=border)
        return colours * self._camera.gain(source[0], target[0])

    def _keys(self, start: int, stop: int) -> list[_Key]:
        frames = sorted({*range(start, stop, SPACING), stop - 1})
        keys = []
        for before, frame, after in zip([start, *frames], frames, [*frames[1:], stop - 1]):
            holes = ((self._holes.area(other), other) for other in range(before, after + 1))
            areas = [self._moved_area(hole, other, frame) for hole, other in holes if hole]
            if areas:
                area = Rect.union(areas).grown(_CONTEXT * self._holes.size + 16)
                area = area.intersect(self._bounds.grown(max(self._bounds.size) / 2))
                keys += [] if area.is_empty else [_Key(frame, before, after, area)]
        return keys

    def _gather(self, clip: Clip, progress: Progress) -> None:
        sums: dict[_Key, np.ndarray] = {}
        for index, frame in progress(enumerate(clip.frames()), clip.frame_count, "clearing"):
            for key in self._by_frame[index]:
                if key not in sums:
                    sums[key] = np.zeros((key.area.height, key.area.width, 5), np.float32)
                self._add_view(sums[key], key, index, frame)
                if index == key.after:
                    plate = sums.pop(key)
                    weight = plate[..., _WEIGHT]
                    plate[..., :3] = push_pull(plate[..., :3] / np.maximum(weight, _FAINTEST)[..., None], weight > 0)
                    self._plates[key.frame] = plate

    def _add_view(self, sums: np.ndarray, key: _Key, index: int, frame: Frame) -> None:
        area = self._moved_area(key.area, key.frame, index).grown(2).intersect(self._bounds)
        if area.is_empty:
            return
        distance = self._holes.distance(index, area)
        weight = (distance > 0) * (0.1 + 0.9 * smoothstep(distance, 0, _TAINT * self._holes.size + 1)) ** 6
        if self._holdout is not None:
            weight *= cv2.dilate(self._holdout[index][area.slices], np.ones((5, 5), np.uint8)) < 0.05
        wanted = self._holes.cover(index, distance) * key.share(index)
        colours, weight, wanted = (
            self._moved(values.astype(np.float32, copy=False), (index, area), key.view)
            for values in (frame.read(area), weight * _FADE ** abs(index - key.frame), wanted)
        )
        sums += cv2.merge([colours * weight[..., None], weight, wanted])

    def _complete(self, keys: Sequence[_Key], progress: Progress) -> None:
        sweeps = [*pairwise(keys), *pairwise(keys[::-1])]
        for lender, key in progress(sweeps, len(sweeps), "sharing"):
            self._borrow(key, lender, _BORROWED)
        plates = (self._plates[key.frame] for key in keys)
        missing, wanted = np.array([(_missing(plate).sum(), (plate[..., _WANTED] > 0).sum()) for plate in plates]).T
        self._invented, self._wanted = self._invented + missing.sum(), self._wanted + wanted.sum()
        worst = int(np.argmax(missing))
        outwards = [(keys[worst], keys[worst]), *pairwise(keys[worst:]), *pairwise(keys[worst::-1])]
        for lender, key in progress(outwards, len(outwards), "inpainting"):
            if _missing(self._plates[key.frame]).any():
                self._borrow(key, lender, 0)
                self._inpaint(key)

    def _borrow(self, key: _Key, lender: _Key, trust: float) -> None:
        if lender is key or lender.frame not in (key.before, key.after):
            return
        plate, other = self._plates[key.frame], self._plates[lender.frame]
        colours, lent = (self._moved(part, lender.view, key.view) for part in (other[..., :3], other[..., 3]))
        own = plate[..., _WEIGHT]
        colours = seam_matched(colours, plate[..., :3], (own > 0) & (lent > 0))
        lent = np.maximum(lent * trust, _FAINTEST) * (lent > 0)
        plate[..., :3] += (lent / np.maximum(own + lent, _FAINTEST))[..., None] * (colours - plate[..., :3])
        plate[..., _WEIGHT] += lent
        self._plates[key.frame] = plate

    def _inpaint(self, key: _Key) -> None:
        plate = self._plates[key.frame]
        if (missing := _missing(plate)).any():
            plate[..., :3] = inpainted(plate[..., :3], plate[..., _WEIGHT] > 0, missing)
            plate[..., _WEIGHT][missing] = _FAINTEST
            self._plates[key.frame] = plate


def _missing(plate: np.ndarray) -> np.ndarray:
    return (plate[..., _WEIGHT] == 0) & (plate[..., _WANTED] > 0)
