"""Cutting an object out of a photo: from a click, from a box, or the main subject."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
import torch

from ..errors import InputError
from ..geometry import Rect, centre_of, window_around
from ..imaging.filters import depth_inside
from ..imaging.levels import from_float, to_float
from ..imaging.resize import resized
from ..media.masks import mask_bounds
from .features import PatchFeatures
from .matting import soft_cut_out
from .prompts import Box, Click, check_prompt
from .sam import NATIVE_SIZE, PromptedPicture, load_sam

_SUBJECT_CELLS = 28
_CLOSE_UP = 1.4  # a second look spans this many times the object
_QUALITY_SLACK = 0.2  # below the model's confidence in its best outline
_CRISP = 0.78
_SPECK = 0.004  # of the object's area


def cut_out(
    picture: np.ndarray,
    click: Click | None = None,
    box: Box | None = None,
    folders: Sequence[Path] = (),
    device: str | torch.device = "cpu",
) -> np.ndarray:
    """Straight RGBA [H, W, 4] from RGB [H, W, 3]. `box` is x, y, width, height; with no prompt, the main subject."""
    rgb = to_float(picture[..., :3])
    if not np.isfinite(rgb).all():
        raise InputError("The picture holds values that are not numbers.")
    if (rgb == rgb[0, 0]).all():  # one flat colour has no background to take away
        return np.dstack([rgb, np.ones_like(rgb[..., 0])])
    outline, trimap_width = find_outline(rgb, click, box, folders, device)
    bounds = mask_bounds(outline)
    area = window_around(centre_of(bounds), np.add(bounds.size, 12 * trimap_width), outline.shape[::-1])
    rgba = np.dstack([rgb, np.zeros_like(rgb[..., 0])])
    rgba[area.slices] = soft_cut_out(rgb[area.slices], outline[area.slices], trimap_width)
    return rgba


def is_opaque(picture: np.ndarray) -> bool:
    """Whether float RGB or RGBA [H, W, C] has no alpha that marks an object."""
    return picture.shape[2] < 4 or bool(picture[..., 3].min() > 0.99)


def find_outline(
    rgb: np.ndarray, click: Click | None, box: Box | None, folders: Sequence[Path], device: str | torch.device
) -> tuple[np.ndarray, float]:
    """The object as a bool mask [H, W], and how many pixels its edge may be out by."""
    size = rgb.shape[1], rgb.shape[0]
    check_prompt(click, box, size)
    model = load_sam(NATIVE_SIZE, folders, torch.device(device))
    area = Rect(0, 0, *size)
    picture = PromptedPicture(model, rgb, area)
    if click is None and box is None:
        logits = _main_subject(picture, _subject_map(rgb, PatchFeatures(folders, device)), size)
    else:
        logits = _whole_object(*picture.outlines(click, box), box, size)
    outline = _tidied(resized(logits, size) > 0)
    bounds = mask_bounds(outline)
    if bounds.is_empty:
        raise InputError("No object was found in the picture. Give a click on it, a box around it, or a mask.")
    close_up = window_around(centre_of(bounds), max(*bounds.size, 64) * _CLOSE_UP, size)
    if max(close_up.size) < max(size) / 2:
        closer, _ = PromptedPicture(model, rgb, close_up).outlines(click, (*bounds[:2], *bounds.size))
        candidates = np.array([resized(logits, close_up.size) > 0 for logits in closer])
        agreement = _overlap(candidates, outline[close_up.slices])
        if agreement.max() > 0.7:
            area, outline[close_up.slices] = close_up, _tidied(candidates[agreement.argmax()])
    return outline, max(1.25 * max(area.size) / len(logits), 2)


def _whole_object(logits: np.ndarray, quality: np.ndarray, box: Box | None, size: tuple[int, int]) -> np.ndarray:
    """A click on a shirt could mean the shirt or its wearer. Take the largest plausible reading."""
    masks = logits > 0
    if box is None:
        areas = masks.mean((1, 2))
        fit = np.where((areas < 0.9) & [_is_one_piece(mask) for mask in masks], 1 + areas, quality)
    else:
        to_logits = np.divide(logits.shape[:0:-1], size)
        wanted = _filled(Rect.around(np.array([box[:2], np.add(box[:2], box[2:])]).clip(0) * to_logits), masks[0])
        fit = _overlap(np.array([_filled(mask_bounds(mask), mask) for mask in masks]), wanted) + quality
    return logits[np.argmax(fit * _is_plausible(logits, quality))]


def _subject_map(rgb: np.ndarray, features: PatchFeatures) -> np.ndarray:
    """Bool [rows, columns]: the largest region that looks unlike the picture's edges."""
    grid = features(rgb, _SUBJECT_CELLS)
    similarity = [(grid @ side.T).max(-1) for side in (grid[0], grid[-1], grid[:, 0], grid[:, -1])]
    # Background shows on two edges at least; a portrait's shoulders on one only.
    difference = cv2.GaussianBlur(1 - np.sort(similarity, axis=0)[-2], (0, 0), 0.7)
    _, subject = cv2.threshold(from_float(difference), 0, 1, cv2.THRESH_OTSU)
    _, labels = cv2.connectedComponents(subject)
    return labels == np.bincount(labels.ravel(), (difference**2 * subject).ravel()).argmax()


def _main_subject(picture: PromptedPicture, subject: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Of the outlines prompted from `subject`, the crispest that matches it well."""
    cell = np.divide(size, subject.shape[::-1])
    bounds = mask_bounds(subject)
    left, top, width, height = (np.tile(cell, 2) * (*bounds[:2], *bounds.size)).tolist()
    answers = [picture.outlines(box=(left, top, width, height))]
    unvisited = subject.copy()
    for _ in range(4):
        deepest = np.unravel_index(depth_inside(unvisited).argmax(), subject.shape)
        unvisited[deepest] = False
        x, y = np.add(deepest[::-1], 0.5) * cell
        answers.append(picture.outlines(click=(x, y)))
    logits, quality = (np.concatenate(parts) for parts in zip(*answers))
    target = resized(subject.astype(np.float32), logits.shape[:0:-1]) > 0.5
    fit = _overlap(logits > 0, target) * _is_plausible(logits, quality)
    return logits[np.argmax(_crispness(logits) * (fit >= 0.75 * fit.max()))]


def _is_plausible(logits: np.ndarray, quality: np.ndarray) -> np.ndarray:
    confidence = quality * _crispness(logits)
    return (confidence >= confidence.max() - _QUALITY_SLACK) | (_crispness(logits) > _CRISP)


def _crispness(logits: np.ndarray) -> np.ndarray:
    """From 0 to 1: how little each outline depends on the threshold. A guess is blotchy."""
    return (logits > 1).sum((1, 2)) / np.maximum((logits > -1).sum((1, 2)), 1)


def _is_one_piece(mask: np.ndarray) -> bool:
    """Rather than a group, such as the clicked cup and the cups beside it."""
    areas = cv2.connectedComponentsWithStats(mask.view(np.uint8))[2][1:, cv2.CC_STAT_AREA]
    return bool(areas.max(initial=0) > 0.75 * areas.sum())


def _filled(area: Rect, like: np.ndarray) -> np.ndarray:
    mask = np.zeros_like(like)
    mask[area.slices] = True
    return mask


def _overlap(masks: np.ndarray, target: np.ndarray) -> np.ndarray:
    return (masks & target).sum((1, 2)) / np.maximum((masks | target).sum((1, 2)), 1)


def _tidied(mask: np.ndarray) -> np.ndarray:
    """Without specks and pinholes."""
    least = _SPECK * mask.sum()
    for smallest in (least, least / 4):  # first the object's parts, then, inverted, the background's
        _, labels, stats, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8))
        mask = ~(mask & (stats[:, cv2.CC_STAT_AREA] >= smallest)[labels])
    return mask
