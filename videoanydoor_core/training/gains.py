"""What a model that gives gains is trained towards."""

from __future__ import annotations

import numpy as np

from ..imaging.alpha import scaled
from ..imaging.filters import blur
from ..imaging.resize import resized
from ..imaging.transfer import to_log
from ..render.region import CropPictures
from ..render.shading import purity

_BLACK = 0.12  # an error in the blacks still counts for something


def true_gains(seen: CropPictures, truth: np.ndarray, cells: tuple[int, int], knows_ground: bool) -> np.ndarray:
    """[h, w, 4]: the logarithm of the gain from the draft to `truth`, and how much an error in it shows.

    A cell on the outline takes the gain of one side alone, so that lifting it leaves no halo.
    """

    def means(picture: np.ndarray, weights: np.ndarray) -> np.ndarray:
        sums, total = (resized(blur(each, 0.4), cells) for each in (scaled(picture, weights), weights))
        return sums / np.maximum(total, 1e-20)[..., None]

    own, ground = purity(resized(seen.alpha, cells))
    sides = [
        [means(each, weights) for each in (seen.draft, truth)] for weights in (seen.alpha**6, (1 - seen.alpha) ** 8)
    ]
    drafted, true = (np.where(own[..., None] > 0, *pair) for pair in zip(*sides))
    brightness = (drafted + true).mean(-1) / 2 + _BLACK
    return np.dstack([to_log(true) - to_log(drafted), (own + ground * knows_ground) * brightness**2])
