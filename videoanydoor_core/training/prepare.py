"""Turning footage into samples. Each source's folder appears whole or not at all, so a second call carries on."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import torch

from ..diffusion.latents import chunks
from ..errors import InputError
from ..imaging.resize import as_8_bit, grey_bytes, reduced_size
from ..media.atomic import atomic_output
from ..media.clips import ArrayClip, Clip
from ..media.masks import Masks, check_mask
from ..media.pictures import read_picture
from ..tracking.cutout import find_outline, is_opaque
from ..tracking.keypoints import candidate_points
from ..tracking.object import track_object
from ..tracking.segment import Segmenter
from .layouts import Footage, read_labels
from .samples import ObjectPoints, Sample, packed, save_sample

SMALLEST_OBJECT = 256  # pixels
GRID_POINTS = 36
_MOST_OBJECTS = 4


@dataclass(frozen=True)
class Preparer:
    longest_side: int = 1024
    frames: int = 96  # in a sample; a longer video makes several
    device: str | torch.device = "cpu"

    def write(self, footage: Footage, output: Path) -> bool:
        """Write its samples under `output`. False if they were there already."""
        folder = output / footage.kind / _folder_name(footage.path)
        if folder.exists():
            return False
        if footage.kind == "still" and not is_opaque(read_picture(footage.path)):
            raise InputError("It is a cut-out, with no scene. Give it to `train` among --objects.")
        with atomic_output(folder, folder=True) as written:
            written.mkdir()
            for number, sample in enumerate(self.samples(*footage.open(), is_still=footage.kind == "still")):
                save_sample(written / f"{number:04d}.npz", sample)
        return True

    def samples(self, clip: Clip, masks: Sequence[Path], is_still: bool = False) -> Iterator[Sample]:
        """`masks` are for every frame, for the first, or for none, in which case the main subject is followed."""
        if len(masks) not in (0, 1, clip.frame_count):
            raise InputError(f"There are {len(masks)} masks for {clip.frame_count} frames. Give one, or one for each.")
        least_frames, is_empty = 1 if is_still else 2, True
        for chunk in chunks(self._labelled(clip, masks), self.frames):
            frames, labels = map(np.stack, zip(*chunk))
            areas = np.array([np.bincount(each.ravel(), minlength=256) for each in labels])
            usable = np.flatnonzero((areas >= SMALLEST_OBJECT).sum(0) >= least_frames)
            largest = sorted(usable[usable > 0].tolist(), key=lambda label: -areas[:, label].sum())[:_MOST_OBJECTS]
            if largest:
                is_empty = False
                objects = {label: self._points(frames, labels == label) for label in largest}
                yield packed(list(frames), list(labels), objects)
        if is_empty:
            raise InputError(f"No object covers {SMALLEST_OBJECT} pixels{'' if is_still else ' on two frames'}.")

    def _labelled(self, clip: Clip, masks: Sequence[Path]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        size, segment = reduced_size(clip.size, self.longest_side), None
        for index, frame in enumerate(clip.frames()):
            rgb = as_8_bit(frame.rgb, size)
            if index < len(masks):
                labels = read_labels(masks[index])
                check_mask(labels, clip.size, str(masks[index]))
                labels = cv2.resize(labels, size, interpolation=cv2.INTER_NEAREST_EXACT)
            elif index == 0:
                labels = find_outline(rgb / np.float32(255), None, None, (), self.device)[0].view(np.uint8)
            if len(masks) < clip.frame_count > 1:
                if index == 0 and not labels.any():
                    raise InputError(f"{masks[0]} is empty.")
                segment = segment or Segmenter(size, (), self.device)
                largest = None if index else labels == np.bincount(labels[labels > 0]).argmax()
                labels = (segment(rgb, largest) >= 0.5).view(np.uint8)
            yield rgb, labels

    def _points(self, frames: np.ndarray, masks: np.ndarray) -> ObjectPoints:
        areas, clip = masks.sum((1, 2)), ArrayClip(frames)
        # Points start on the first frame that is tracked, so a sliver that is just coming into view must not be it.
        first = int(np.argmax(areas >= np.median(areas[areas > 0]) / 2))
        grid = _grid_points(masks[first])
        if len(frames) == 1:
            positions = np.concatenate([grid, candidate_points(grey_bytes(frames[0], clip.size), masks[0])])[None]
            visible = np.ones(positions.shape[:2], bool)
        else:
            shown = Masks(clip.size, (mask & (index >= first) for index, mask in enumerate(masks)))
            tracks = track_object(clip, masks=shown, queries=grid, device=self.device).dense
            positions, visible = tracks.positions, tracks.visible
        return ObjectPoints(areas, positions.astype(np.float32), visible, np.arange(len(visible[0])) < len(grid))


def _grid_points(mask: np.ndarray) -> np.ndarray:
    inside = np.argwhere(mask)[:, ::-1]
    step = max(round(np.sqrt(len(inside) / GRID_POINTS)), 1)
    return inside[((inside - inside[len(inside) // 2]) % step == 0).all(1)] + 0.5


def _folder_name(path: Path) -> str:
    """Data sets repeat names such as 00001, so the whole path goes into it."""
    readable = re.sub(r"[^\w-]", "_", path.stem)[:40]
    return f"{readable}-{hashlib.sha256(bytes(path.resolve())).hexdigest()[:10]}"
