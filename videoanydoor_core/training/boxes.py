"""The loose boxes that hide the target in a training example, as in the paper."""

from __future__ import annotations

import numpy as np

from ..geometry import Rect

SMALL_MOVE = 1.5  # boxes move little if their union is under this many times their mean area


def loose_boxes(tight: list[Rect], rng: np.random.Generator) -> list[Rect]:
    """Each side 5 to 15% further out; their union if they move little, so that the box does not give the motion."""
    slack = rng.uniform(0.05, 0.15, 4) * [-1, -1, 1, 1]
    boxes = [Rect.around((box + slack * np.tile(box.size, 2)).reshape(2, 2)) for box in tight]
    union = Rect.union(boxes)
    moves_little = np.prod(union.size) < SMALL_MOVE * np.mean([np.prod(box.size) for box in boxes])
    return [union] * len(boxes) if moves_little else boxes


def box_masks(boxes: list[Rect], size: tuple[int, int]) -> np.ndarray:
    """[T, H, W] bool."""
    masks = np.zeros((len(boxes), *size[::-1]), bool)
    for mask, box in zip(masks, boxes):
        mask[box.intersect(Rect(0, 0, *size)).slices] = True
    return masks
