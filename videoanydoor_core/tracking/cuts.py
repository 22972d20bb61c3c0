"""Finding hard cuts, by block matching between thumbnails with a threshold that adapts to the frames around."""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence
from itertools import product

import cv2
import numpy as np

from ..account import frames_in_words, note
from ..imaging.resize import resized
from ..media.clips import Clip
from ..media.thumbnails import thumbnail

_SIZE = (60, 36)
_BLOCKS = 3  # along each side
_FLAT = 0.004  # a block with less contrast than this says nothing
_COARSE = (10, 6)
_SLIGHT_CHANGE = 0.08  # of the mean level
_UNLIKE = 0.6  # correlation
_DIP = 0.2  # below the neighbouring frames' own. In a whip pan, all are low.
_NEIGHBOURS = 3  # frames on each side
_FLASH = 2  # frames; a picture that is back after so few was never cut away from


def find_cuts(clip: Clip) -> tuple[int, ...]:
    """The first frame of each shot after the first."""
    detector = CutDetector()
    for frame in clip.frames():
        detector.add(thumbnail(frame))
    return detector.cuts()


def note_cuts(cuts: Sequence[int]) -> None:
    if cuts:
        note(f"A new shot starts on {frames_in_words(cuts)}. No track, light or fill is carried across a cut.")


class CutDetector:
    """Give it each frame's thumbnail in turn, from frame `first` on."""

    def __init__(self, first: int = 0) -> None:
        self._first = first
        self._recent: deque[np.ndarray] = deque(maxlen=_FLASH + 1)
        self._scores: list[float] = []

    def add(self, small: np.ndarray) -> bool:
        """Whether this frame may start a new shot. Only later frames can settle that."""
        small = resized(small.clip(0, 1), _SIZE)
        score = _similarity(self._recent[-1], small) if self._recent else 1.0
        self._scores.append(score)
        if score < _UNLIKE:
            for back in range(2, len(self._recent) + 1):
                if (across := _similarity(self._recent[-back], small)) >= _UNLIKE:
                    self._scores[-back:] = [across] * back
                    break
        self._recent.append(small)
        return score < _UNLIKE

    def cuts(self) -> tuple[int, ...]:
        scores = np.array(self._scores[1:])

        def usual(index: int) -> float:
            around = [*scores[max(index - _NEIGHBOURS, 0) : index], *scores[index + 1 : index + 1 + _NEIGHBOURS]]
            return float(np.median(around)) if around else 1

        low = np.flatnonzero(scores < _UNLIKE).tolist()
        return tuple(self._first + 1 + index for index in low if scores[index] < usual(index) - _DIP)


def _similarity(before: np.ndarray, after: np.ndarray) -> float:
    """The normalised correlation of two pictures' detail, with each block free to shift. Light does not change it."""
    # This also covers a bare wall, whose only detail is grain.
    if np.abs(resized(after - before, _COARSE)).mean() <= _SLIGHT_CHANGE * max(before.mean(), after.mean()):
        return 1
    before, after = (picture - cv2.blur(picture, (9, 9)) for picture in (before, after))
    width, height = _SIZE[0] // _BLOCKS, _SIZE[1] // _BLOCKS
    first, second = (before, after) if before.std() > after.std() else (after, before)
    matches = []
    for top, left in product(range(0, _SIZE[1], height), range(0, _SIZE[0], width)):
        block = first[top : top + height, left : left + width]
        if block.std() > _FLAT:
            around = second[max(top - height, 0) : top + 2 * height, max(left - width, 0) : left + 2 * width]
            matches.append(cv2.matchTemplate(around, block, cv2.TM_CCOEFF_NORMED).max())
    # Some blocks have left the frame, or hold something that moves by itself.
    return float(np.quantile(matches, 0.7)) if matches else 1
