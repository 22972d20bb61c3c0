"""The percentiles of a picture that light is estimated from."""

from __future__ import annotations

import cv2
import numpy as np

PERCENTILES = np.array([0.5, 5, 25, 50, 75, 95, 99.5])
REGIONS = ("frame", "columns", "rows", "surroundings")
STATISTICS_SHAPE = (len(REGIONS), len(PERCENTILES), 4)  # red, green, blue, saturation

_REACH = 0.2  # of the frame, either side of the object


def scene_statistics(small: np.ndarray, position: np.ndarray) -> np.ndarray:
    """Percentiles over a thumbnail, and over the parts of it around `position`, in fractions of the frame."""
    red, green, blue = cv2.split(small)
    brightest = np.maximum(np.maximum(red, green), blue)
    planes = np.stack([red, green, blue, 1 - (np.minimum(np.minimum(red, green), blue) + 0.05) / (brightest + 0.05)])
    size = np.array(small.shape[1::-1])
    centre = np.clip(position, _REACH, 1 - _REACH)
    (left, top), (right, bottom) = ((centre - _REACH) * size).astype(int), np.ceil((centre + _REACH) * size).astype(int)
    statistics = []
    for region in (planes, planes[:, :, left:right], planes[:, top:bottom], planes[:, top:bottom, left:right]):
        ranked = np.sort(region.reshape(4, -1))
        statistics.append(ranked[:, (PERCENTILES / 100 * ranked.shape[1]).astype(int)].T)
    return np.array(statistics)
