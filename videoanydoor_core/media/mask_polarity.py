"""Which side of a mask is the object. Light to import, for schemas."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..errors import InputError

AUTO, WHITE, BLACK = POLARITIES = ["auto", "object is white", "object is black"]
_FAINTEST = 2 / 255  # Load Image gives a CMYK JPEG a mask of 1/256
_SKETCH_SIDE = 64
_SMALL = 1 / 3  # of the frame


def is_blank(masks: np.ndarray) -> bool:
    """Whether a MASK marks nothing, as Load Image's does for a picture without alpha."""
    return bool(masks.max(initial=0) < _FAINTEST)


def sketch(levels: np.ndarray) -> np.ndarray:
    """A small grid of samples from `levels` [H, W], with its corners and its border."""
    rows, columns = (np.linspace(0, side - 1, _SKETCH_SIDE).round().astype(int) for side in levels.shape)
    return levels[np.ix_(rows, columns)]


@dataclass(frozen=True)
class WhiteShares:
    """How much of each part of the frame is white, from 0 to 1, over a whole sequence."""

    corners: float
    border: float
    area: float
    crossed: float  # the share of frames on which black joins two opposite sides

    @classmethod
    def of(cls, is_white: np.ndarray) -> WhiteShares:
        """From sketches [T, H, W] bool."""
        sides = np.stack([is_white[:, 0], is_white[:, -1], is_white[..., 0], is_white[..., -1]])
        top, bottom, left, right = (~side.all(-1) for side in sides)
        corners = is_white[:, [0, 0, -1, -1], [0, -1, 0, -1]]
        return cls(corners.mean(), sides.mean(), is_white.mean(), (top & bottom | left & right).mean())

    @property
    def white_surrounds(self) -> bool:
        """Whether this is a black shape on a white ground."""
        return self.corners > 0.85 and self.area > 0.5 and (self.crossed < 0.5 or self.area > 0.75)

    @property
    def may_be_ground(self) -> bool:
        """Whether white holds more of the border than a shape that merely reaches it would."""
        return self.border > 0.6 and (self.corners > 0.6 or (self.corners > 0.4 and self.border > self.area))


def is_black_on_white(white: WhiteShares, source: str, holdout: bool) -> bool:
    """White is the object unless it is plainly the ground. A holdout can surround the view, as a window frame does."""
    if white.white_surrounds and not holdout:
        return True
    if white.white_surrounds or (white.may_be_ground and not holdout):
        raise _undecided(source, f"white holds {white.border:.0%} of the frame's border, so it may be the background")
    return False


def is_painted_transparent(opaque: WhiteShares, is_cleared: bool, source: str) -> bool:
    """A cut-out is opaque on the object, but ComfyUI's mask editor makes what was painted transparent.

    `is_cleared` says that the colours under the transparent part were wiped, which the editor does not do.
    """
    if opaque.white_surrounds:
        return True
    if is_cleared or opaque.area < _SMALL or opaque.corners < 0.15:
        return False
    if opaque.area > 1 - _SMALL:
        return True
    raise _undecided(source, "its opaque (white) and transparent (black) parts are alike in size and both hold corners")


def is_ground_white(white: WhiteShares) -> bool:
    """For a picture of one object, however tightly it is cropped: the corners are background."""
    return white.corners > 0.5 if abs(white.corners - 0.5) > 0.1 else white.border > white.area


def _undecided(source: str, reason: str) -> InputError:
    return InputError(
        f"Cannot tell which part of {source} is the mask: {reason}. "
        "Say whether the object is white or black, with --mask-polarity or the node's `mask_polarity`."
    )
