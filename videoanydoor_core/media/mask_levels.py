"""What the pixels of a mask mean. It is decided once for a sequence, so that no frame is read differently."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Literal

import cv2
import numpy as np

from ..errors import InputError
from . import mask_polarity
from .mask_colours import brightest, is_coloured, labelled
from .mask_polarity import AUTO, BLACK, POLARITIES, WhiteShares

# What a mask is for:
# - object: something in the clip.
# - holdout: what stays in front. It may surround the view or be translucent.
# - edit: where an edit was allowed. As a holdout, and its faintest speck counts.
# - picture: the one object in a photo, which may be cropped tightly.
Role = Literal["object", "holdout", "edit", "picture"]
# A picture's name, and its 8-bit pixels: grey [H, W] or RGBA [H, W, 4].
Named = tuple[str, np.ndarray]

_LEVELS = np.arange(256)
_FAINT = 32  # levels; black is never lifted further, as it is to 16 in video
_RINGING = 64  # levels; the most that compression adds beside an edge
_MOST_LABELS = 64
_SPECKS_OF_A_CLEAN_EDGE = 1 / 300  # for each of its pixels
_NEIGHBOURS = np.ones((3, 3), np.uint8)


@dataclass(frozen=True, eq=False)
class Reading:
    """How to turn each picture of one sequence into a mask."""

    channel: Literal["grey", "alpha", "colour"]
    is_inverted: bool
    curve: np.ndarray  # [256] uint8
    keeps_specks: bool = False

    @classmethod
    def of(cls, pictures: Iterable[Named], source: str, polarity: str = AUTO, role: Role = "object") -> Reading:
        if polarity not in POLARITIES:
            raise InputError(f"The polarity of {source} must be one of {', '.join(POLARITIES)}, not {polarity!r}.")
        grey, alpha, has_colour, is_cleared = _Statistics(), _Statistics(), False, True
        for _, pixels in pictures:
            grey.add(_grey(pixels))
            if pixels.ndim == 3:
                alpha.add(np.ascontiguousarray(pixels[..., 3]))
                has_colour = has_colour or is_coloured(pixels)
                is_cleared = is_cleared and _is_cleared(pixels)
        has_alpha = bool(alpha.histogram[: 255 - _FAINT].any())
        if has_colour and not has_alpha:
            return cls("colour", False, _LEVELS.astype(np.uint8))
        found = alpha if has_alpha else grey
        white = found.white_shares()
        if polarity != AUTO or white is None:
            is_inverted = polarity == BLACK
        elif role == "picture":
            is_inverted = mask_polarity.is_ground_white(white)
        elif has_alpha:
            is_inverted = mask_polarity.is_painted_transparent(white, is_cleared, source)
        else:
            is_inverted = mask_polarity.is_black_on_white(white, source, role != "object")
        curve = found.curve(is_inverted, greys_are_opacity=has_alpha or role != "object")
        # Alpha is stored without loss, and an inverted MASK of a picture is its alpha from Load Image.
        keeps_specks = has_alpha or role == "edit" or (role == "picture" and is_inverted)
        return cls("alpha" if has_alpha else "grey", is_inverted, curve, keeps_specks)

    def masks(self, pictures: Iterable[Named]) -> Iterator[np.ndarray]:
        """Each is [H, W] uint8, 255 on the object."""
        for name, pixels in pictures:
            if self.channel == "colour":
                yield labelled(pixels[..., :3], name) if np.ptp(pixels[..., :3]) > _FAINT else pixels[..., 0] * 0
            else:
                mask = cv2.LUT(pixels[..., 3] if self.channel == "alpha" else _grey(pixels), self.curve)
                yield mask if self.keeps_specks else _without_ringing(mask)


def _grey(pixels: np.ndarray) -> np.ndarray:
    return brightest(pixels) if pixels.ndim == 3 else pixels


def _is_cleared(rgba: np.ndarray) -> bool:
    """Whether all that is transparent has one colour, and the opaque part has others."""
    samples = mask_polarity.sketch(rgba[..., 3]), mask_polarity.sketch(brightest(rgba))
    hidden, shown = samples[1][samples[0] == 0], samples[1][samples[0] == 255]
    return not len(hidden) or (np.ptp(hidden) == 0 and (not len(shown) or bool((shown != hidden[0]).any())))


@dataclass(eq=False)
class _Statistics:
    """Of one channel, over a sequence."""

    histogram: np.ndarray = field(default_factory=lambda: np.zeros(256, np.int64))
    flat: np.ndarray = field(default_factory=lambda: np.zeros(256, np.int64))  # of pixels equal to their neighbours
    most_levels: int = 0  # on one frame
    noise: int = 0  # the levels by which grain may stray
    sketches: list[tuple[int, int, np.ndarray]] = field(default_factory=list)  # with each frame's lowest and highest

    def add(self, levels: np.ndarray) -> None:
        histogram = _histogram(levels)
        self.histogram += histogram
        self.flat += _histogram(levels, cv2.morphologyEx(levels, cv2.MORPH_GRADIENT, _NEIGHBOURS) == 0)
        used = np.flatnonzero(histogram)
        self.most_levels = max(self.most_levels, len(used))
        self.sketches.append((used[0], used[-1], mask_polarity.sketch(levels)))
        # A ramp equals its own median, however soft it is. Grain does not.
        roughness = _histogram(cv2.absdiff(levels, cv2.medianBlur(levels, 3))).cumsum()
        self.noise = max(self.noise, min(6 * int(np.searchsorted(roughness, 0.75 * levels.size)), _FAINT))

    def white_shares(self) -> WhiteShares | None:
        """Over the frames that hold both black and white. The others say nothing of which is the object."""
        used = np.flatnonzero(self.histogram)
        if used[0] > 0 and used[-1] - used[0] < _RINGING:
            return None
        middle = (used[0] + used[-1]) / 2
        mixed = [sketch > middle for lowest, highest, sketch in self.sketches if lowest <= middle < highest]
        return WhiteShares.of(np.array(mixed)) if mixed else None

    def curve(self, is_inverted: bool, greys_are_opacity: bool) -> np.ndarray:
        """The opacity of each stored level: black and white are moved to where the pictures have them."""
        order = slice(None, None, -1 if is_inverted else 1)
        histogram, flat = self.histogram[order], self.flat[order]
        black = _plateau(histogram[: _FAINT + 1], self.noise) or 0
        if self._holds_labels(histogram, flat, greys_are_opacity):
            return ((np.flatnonzero(histogram)[0] < _LEVELS) * np.uint8(255))[order].copy()
        white = 255
        if (peak := _plateau(histogram[128:], self.noise)) and histogram[128 + peak + _FAINT :].sum() == 0:
            white = 128 + peak
        # Pure black or white that fills an area is meant, and is no overshoot.
        black = 0 if flat[0] > flat[black] / 20 else black
        white = 255 if flat[255] > flat[white] / 200 else white
        opacity = np.interp(_LEVELS, (black + self.noise, white - self.noise), (0, 255))
        return opacity.round().astype(np.uint8)[order].copy()

    def _holds_labels(self, histogram: np.ndarray, flat: np.ndarray, greys_are_opacity: bool) -> bool:
        """Whether a few flat levels number objects, as 1, 2, 3 do, rather than say how opaque they are."""
        used = np.flatnonzero(histogram)
        if not 1 < len(used) <= _MOST_LABELS or used[0] > _FAINT or self.noise:
            return False
        if used[0] == 0 and np.array_equal(used[used < 255], _LEVELS[: (used < 255).sum()]) and len(used) <= 4:
            return True  # however thin the objects are
        greys = used[1:][used[1:] < 255]
        # The levels of an anti-aliased edge fill no area.
        if np.count_nonzero(flat[greys]) <= len(greys) / 2 or (used[0] > 0 and used[-1] - used[0] < _RINGING):
            return False
        return bool(used[-1] < _MOST_LABELS or len(used) == 2 or (not greys_are_opacity and self.most_levels > 2))


def _histogram(levels: np.ndarray, where: np.ndarray | None = None) -> np.ndarray:
    counted = None if where is None else where.view(np.uint8)
    return cv2.calcHist([levels], [0], counted, [256], [0, 256]).ravel().astype(np.int64)


def _plateau(histogram: np.ndarray, noise: int) -> int | None:
    """The level that a flat area gives its peak, if there is one."""
    peak, reach = int(histogram.argmax()), max(noise // 2, 1)
    return peak if histogram[max(peak - reach, 0) : peak + reach + 1].sum() > 0.4 * histogram.sum() else None


def _without_ringing(mask: np.ndarray) -> np.ndarray:
    """Remove the specks that JPEG and video leave around a hard edge. A clean or a soft mask is returned as it is."""
    solid = (mask >= 128).view(np.uint8)
    edge = cv2.morphologyEx(solid, cv2.MORPH_GRADIENT, _NEIGHBOURS).view(bool)
    is_grey = (mask >= _RINGING) & (mask <= 255 - _RINGING)
    is_stray = (mask > 0) & (mask < 255) & ~is_grey & ~edge
    if not is_stray.any() or is_grey.sum() > edge.sum():
        return mask
    if _specks(mask) + _specks(255 - mask) <= edge.sum() * _SPECKS_OF_A_CLEAN_EDGE:
        return mask
    snapped = solid * np.uint8(255)
    # A faint area, such as a shadow, is wider than ringing, which alternates.
    return np.where(is_stray & (cv2.absdiff(cv2.medianBlur(mask, 5), snapped) < _FAINT // 2), snapped, mask)


def _specks(mask: np.ndarray) -> int:
    """How many faint parts lie apart from all that is solid."""
    count, parts = cv2.connectedComponents((mask > 0).view(np.uint8), connectivity=4)
    return count - 1 - np.count_nonzero(np.bincount(parts[mask >= _RINGING]))
