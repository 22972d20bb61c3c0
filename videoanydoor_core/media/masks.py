"""Masks: the one reader for every input that takes them, and their storage, cropped and compressed."""

from __future__ import annotations

import zlib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import cv2
import numpy as np

from ..account import note
from ..errors import InputError
from ..geometry import Rect
from ..imaging.levels import from_float, to_float
from .clips import Clip
from .mask_files import Levels, Pictures
from .mask_levels import Named, Reading, Role
from .mask_polarity import AUTO, WHITE
from .mask_polarity import POLARITIES as POLARITIES
from .mask_polarity import is_blank as is_blank

_BLANK_SHAPE = (64, 64)  # of Load Image's MASK for a picture without alpha


class Masks:
    """`masks[frame]` is float32 [H, W], 1 on the object. Soft edges are kept to 8 bits."""

    def __init__(self, size: tuple[int, int], masks: Iterable[np.ndarray] = (), source: str = "The mask") -> None:
        self.size = size
        self.is_still = False  # one picture was given, and it serves every frame
        self._packed: list[tuple[Rect, bytes]] = []
        for mask in masks:
            self.append(mask, source)

    @classmethod
    def from_array(
        cls, masks: np.ndarray, clip: Clip, source: str = "The mask", polarity: str = AUTO, role: Role = "object"
    ) -> Masks:
        """A user's MASK [T, H, W], read as `read_masks` reads files. [1, H, W] or [H, W] serves every frame."""
        if masks.shape[-2:] == _BLANK_SHAPE != clip.size and is_blank(masks):
            raise InputError(
                f"{source} is the empty mask that Load Image gives for a picture without alpha. Paint one with Open in "
                "MaskEditor, or wire a black and white picture's IMAGE through Convert Image to Mask."
            )
        masks = masks.reshape(-1, *masks.shape[-2:])
        _check_count(len(masks), clip, source)
        return _read(lambda: _named(masks, source), clip, source, polarity, role)

    def append(self, mask: np.ndarray, source: str = "The mask") -> None:
        """Add the next frame's mask [H, W]: bool, uint8, or float from 0 to 1."""
        check_mask(mask, self.size, source)
        levels = _in_8_bits(mask)
        area = mask_bounds(levels)
        self._packed.append((area, zlib.compress(levels[area.slices].tobytes(), 1)))

    def area(self, frame: int) -> Rect:
        """Where the mask is above 0; empty on a frame without the object."""
        return self._packed[frame][0]

    def __len__(self) -> int:
        return len(self._packed)

    def __getitem__(self, frame: int) -> np.ndarray:
        area, packed = self._packed[frame]
        mask = np.zeros(self.size[::-1], np.float32)
        mask[area.slices] = to_float(np.frombuffer(zlib.decompress(packed), np.uint8).reshape(area.size[::-1]))
        return mask

    def __iter__(self) -> Iterator[np.ndarray]:
        return (self[frame] for frame in range(len(self)))

    def lasting(self, frame_count: int) -> Masks:
        """Let a single mask serve this many frames."""
        if len(self) == 1:
            self.is_still, self._packed = True, self._packed * frame_count
        return self


def read_masks(path: Path, clip: Clip, polarity: str = AUTO, role: Role = "object") -> Masks:
    """From a picture, a folder of pictures or a video. One picture serves every frame."""
    pictures = Pictures(path)
    _check_count(len(pictures), clip, str(path))
    return _read(pictures.in_8_bits, clip, str(path), polarity, role)


def read_mask(path: Path, polarity: str = AUTO) -> np.ndarray:
    """One mask of any size, float32 [H, W], 1 on the object."""
    pictures = Pictures(path)
    if len(pictures) != 1:
        raise InputError(f"{path} holds {len(pictures)} masks. Give one picture.")
    named = list(pictures.in_8_bits())
    return to_float(next(Reading.of(named, str(path), polarity).masks(named)))


def interpret_masks(masks: np.ndarray, source: str, polarity: str = AUTO, role: Role = "object") -> np.ndarray:
    """A user's MASK [N, H, W] that is not one for each frame, as float32 with 1 on the object."""
    named = list(_named(masks.reshape(-1, *masks.shape[-2:]), source))
    return to_float(np.array(list(Reading.of(named, source, polarity, role).masks(named))))


def object_mask(mask: np.ndarray, polarity: str = AUTO) -> np.ndarray | None:
    """The MASK [H, W] of a picture of one object, with 1 on it. None for Load Image's blank."""
    if is_blank(mask) and (polarity != WHITE or mask.shape == _BLANK_SHAPE):
        return None
    return interpret_masks(mask, "`mask`", polarity, "picture")[0]


def read_levels(path: Path, clip: Clip) -> Levels:
    """Depth maps of any size from a picture, a folder or a video, with their grey levels as they are stored."""
    pictures = Pictures(path)
    _check_count(len(pictures), clip, str(path), "depth maps")
    return Levels(pictures)


def _read(pictures: Callable[[], Iterator[Named]], clip: Clip, source: str, polarity: str, role: Role) -> Masks:
    """In two passes, so that no more than one picture is in memory."""

    def checked() -> Iterator[Named]:
        for name, pixels in pictures():
            check_mask(pixels[..., 0] if pixels.ndim == 3 else pixels, clip.size, name)
            yield name, pixels

    reading = Reading.of(checked(), source, polarity, role)
    masks = Masks(clip.size, reading.masks(pictures()), source)
    if reading.is_inverted and polarity == AUTO:
        note(f"{source} is read inverted: its black or transparent part is the mask.")
    return masks.lasting(clip.frame_count)


def _named(masks: np.ndarray, source: str) -> Iterator[Named]:
    for mask in masks:
        check_mask(mask, mask.shape[::-1], source)
        yield source, _in_8_bits(mask)


def _in_8_bits(mask: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(mask if mask.dtype == np.uint8 else from_float(mask.astype(np.float32, copy=False)))


def mask_bounds(mask: np.ndarray) -> Rect:
    """The tight rectangle around what is not 0 in a bool or uint8 mask."""
    left, top, width, height = cv2.boundingRect(np.ascontiguousarray(mask).view(np.uint8))
    return Rect(left, top, left + width, top + height)


def check_mask(mask: np.ndarray, size: tuple[int, int], source: str) -> None:
    if mask.shape != size[::-1]:
        raise InputError(f"{source} is {mask.shape[1]}x{mask.shape[0]} but the clip is {size[0]}x{size[1]}.")
    if not np.isfinite(mask).all():
        raise InputError(f"{source} holds values that are not numbers.")


def _check_count(count: int, clip: Clip, source: str, kind: str = "masks") -> None:
    if count not in (1, clip.frame_count):
        raise InputError(
            f"{source} holds {count} {kind} but the clip has {clip.frame_count} frames. "
            "Give one, or one for each frame."
        )
