"""Real truth: what moves past a fixed camera, cut out so that it can be put back on the empty plate."""

from __future__ import annotations

import warnings
from collections import Counter
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import cv2
import numpy as np

from ..errors import InputError
from ..imaging.alpha import mix
from ..imaging.filters import blur, smoothstep
from ..imaging.levels import to_float
from ..media.atomic import atomic_output
from ..media.clips import Clip
from ..media.masks import Masks
from .folder import write_cutout, write_documents, write_frame

_PLATE_FRAMES = 100
_FAINT = 0.025  # a change of encoded value, after a blur, that is more than noise
_STRONG = 0.09  # and one that is more than a floor's sheen
_MARGIN = 0.25  # of a mover's size: how far its surroundings reach past all that it changes
_LEAST_SIZE = 24  # pixels
_BORDER = 6  # pixels; labelled masks may stop this far short of the frame's edge
_VIEWS = 10  # of one mover, at most, in each split


@dataclass(frozen=True)
class _Sighting:
    frame: int
    mover: int
    label: int  # among the frame's connected components


def lift_movers(clip: Clip, masks: Masks, output: Path, name: str) -> list[Path]:
    """Write a one-frame clip for several views of each isolated mover, under `output`/tune and `output`/held.

    `masks` cover everything that moves, without its shadow. The first half of the movers are for tuning. A lone
    mover's views are split by time.
    """
    plate, entrances = _empty_plate(clip, masks), _entrances(masks)
    clear = [
        sighting
        for frame, mask, sightings in zip(clip.frames(), masks, _sightings(masks))
        for view in [_View(to_float(frame.rgb), plate, mask)]
        for sighting in sightings
        if view.is_clear(sighting.label, entrances)
    ]
    if not clear:
        raise InputError(
            f"Nothing in {name} is wholly in view, {_LEAST_SIZE} pixels in size and clear of other movers and their "
            "shadows. Use quieter footage from a fixed camera."
        )
    places = {
        sighting: output / split / f"{name}_{sighting.mover:02}_{sighting.frame:04}"
        for sighting, split in _splits(clear).items()
    }
    for number, frame in enumerate(clip.frames()):
        for sighting in (each for each in places if each.frame == number):
            with atomic_output(places[sighting], folder=True) as folder:
                facts = {"kind": "real", "source": name, "mover": sighting.mover, "frame": number}
                _View(to_float(frame.rgb), plate, masks[number]).write(folder, sighting.label, facts)
    return list(places.values())


class _View:
    """One frame beside the plate, which is brought to its exposure."""

    def __init__(self, pixels: np.ndarray, plate: np.ndarray, mask: np.ndarray) -> None:
        self.pixels, self.mask, self.labels = pixels, mask, _components(mask > 0)
        self.plate = plate * _gain(plate, pixels, mask == 0)
        difference = _difference(pixels, self.plate)
        self.faint, self.strong = (_components((difference > least) | (mask > 0)) for least in (_FAINT, _STRONG))

    def is_clear(self, label: int, entrances: np.ndarray) -> bool:
        """Whether the mover is large enough, wholly in view, and apart from other movers and their shadows."""
        own = self.labels == label
        if own.sum() < _LEAST_SIZE**2:
            return False
        ours, others = self._sides(own)
        others |= np.isin(self.strong, self.strong[entrances]) & (self.strong > 0)
        return not (_distance_from(ours)[others] < _margin(own)).any()

    def _sides(self, own: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The strong changes that touch this mover, and those that touch any other."""
        return self.strong == self.strong[own][0], np.isin(self.strong, self.strong[(self.mask > 0) & ~own])

    def _surroundings(self, own: np.ndarray) -> np.ndarray:
        """A soft matte of all that the mover changes, faintly too, short of what is nearer to another."""
        ours, others = map(_distance_from, self._sides(own))
        beyond = _distance_from(self.faint == self.faint[own][0]) / _margin(own)
        return (1 - smoothstep(beyond, 0.6, 1)) * (1 - smoothstep(ours / (ours + others), 0.3, 0.5))

    def write(self, folder: Path, label: int, facts: dict[str, object]) -> None:
        surroundings = self._surroundings(self.labels == label)
        alpha = self.mask * (self.labels == label)
        write_frame(folder / "plate", 0, self.plate)
        write_frame(folder / "truth", 0, mix(self.plate, self.pixels, surroundings))
        write_frame(folder / "masks", 0, alpha)
        area = write_cutout(folder, np.dstack([self.pixels, alpha]))
        base = [[(area.left + area.right) / 2, area.bottom]]
        write_documents(folder, (alpha.shape[1], alpha.shape[0]), [area], {**facts, "base": base})


def _empty_plate(clip: Clip, masks: Masks) -> np.ndarray:
    """The temporal median, taken again at one exposure and without what differs from the first, such as shadows."""
    step = -(-clip.frame_count // _PLATE_FRAMES)
    frames = np.stack([to_float(frame.rgb) for number, frame in enumerate(clip.frames()) if number % step == 0])
    covered = np.stack([masks[number] > 0 for number in range(0, clip.frame_count, step)])
    rough = _median(frames, covered, np.median(frames, 0))
    for pixels, hidden in zip(frames, covered):
        pixels *= _gain(pixels, rough, ~hidden)
        hidden |= _difference(pixels, rough) > _FAINT
    return _median(frames, covered, rough)


def _median(frames: np.ndarray, hidden: np.ndarray, fallback: np.ndarray) -> np.ndarray:
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # about pixels that are always hidden
        median = np.nanmedian(np.where(hidden[..., None], np.nan, frames), 0)
    return np.where(np.isnan(median), fallback, median).astype(np.float32)


def _gain(source: np.ndarray, target: np.ndarray, where: np.ndarray) -> np.ndarray:
    ratios = (blur(target, 2)[where] + 1e-3) / (blur(source, 2)[where] + 1e-3)
    return np.median(ratios, 0) if len(ratios) else np.ones(3, np.float32)


def _difference(pixels: np.ndarray, plate: np.ndarray) -> np.ndarray:
    return np.abs(blur((pixels - plate).mean(2), 2))


def _distance_from(mask: np.ndarray) -> np.ndarray:
    return np.minimum(cv2.distanceTransform((~mask).view(np.uint8), cv2.DIST_L2, 3), sum(mask.shape))


def _margin(mask: np.ndarray) -> float:
    return _MARGIN * float(np.sqrt(mask.sum()))


def _components(mask: np.ndarray) -> np.ndarray:
    return cv2.connectedComponents(mask.view(np.uint8))[1]


def _entrances(masks: Masks) -> np.ndarray:
    """The frame's border near where movers come and go. A change there may be the shadow of one out of view."""
    border = np.ones(masks.size[::-1], bool)
    border[_BORDER:-_BORDER, _BORDER:-_BORDER] = False
    crossed = border & np.logical_or.reduce([mask > 0 for mask in masks])
    return border & (_distance_from(crossed) < 0.15 * max(masks.size))


def _sightings(masks: Masks) -> list[list[_Sighting]]:
    """Each frame's components. Two on consecutive frames are one mover if each overlaps the other and nothing else.

    One that later comes apart, or that two came together to make, is several things and is left out.
    """
    before, fresh, frames = np.zeros(masks.size[::-1], int), count(), []
    movers: dict[int, int] = {}
    groups: set[int] = set()
    for frame, mask in enumerate(masks):
        labels = _components(mask > 0)
        olds, news = np.unique(np.stack([before, labels])[:, (before > 0) & (labels > 0)], axis=1).tolist()
        kept = {new: movers[old] for old, new in zip(olds, news) if olds.count(old) == news.count(new) == 1}
        parents = Counter(movers[old] for old, new in zip(olds, news) if news.count(new) == 1)
        movers = {label: kept[label] if label in kept else next(fresh) for label in range(1, labels.max() + 1)}
        children = Counter(movers[new] for old, new in zip(olds, news) if olds.count(old) == 1)
        groups.update(mover for mover, parts in (parents | children).items() if parts > 1)
        frames.append([_Sighting(frame, mover, label) for label, mover in movers.items()])
        before = labels
    return [[each for each in sightings if each.mover not in groups] for sightings in frames]


def _splits(clear: list[_Sighting]) -> dict[_Sighting, str]:
    ways = [[each for each in clear if each.mover == mover] for mover in dict.fromkeys(each.mover for each in clear)]
    if len(ways) == 1:
        ways = [clear[: len(clear) // 2], clear[len(clear) // 2 :]]
    return {
        sighting: "tune" if number < len(ways) / 2 else "held"
        for number, way in enumerate(ways)
        for sighting in way[:: max(-(-len(way) // _VIEWS), 1)]
    }
