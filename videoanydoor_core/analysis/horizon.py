"""Evidence for the horizon: the ground's parallax, straight lines, and things that shrink as they leave.

Each gives None unless it is sure, since a wrong horizon is worse than the default.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import cv2
import numpy as np

from ..scene.ground import USUAL_FIELD_OF_VIEW, lens_of, up_from

if TYPE_CHECKING:
    from ..media.masks import Masks

LINES_SIZE = 400  # the longer side of the picture in which lines are found
_FIELDS = np.array([20, 26, 32, 38, 42, 46, 50, 53, 56, 60, 64, 68, 73, 80.0])  # degrees
_FIELD_DOUBT = 0.45  # the usual spread of a focal length's logarithm
_USUAL_ROLL, _MOST_ROLL = np.radians([3, 20])
_ON_HORIZON = np.radians(1.5)  # by which a horizon may miss the user's row
_PITCHES = np.radians([-15, 65])  # beyond, a surface faces the camera and may be a wall
_VIEWS = 6
_COARSE = 3.0  # degrees
_STRAIN = 0.002  # that tracking leaves in a true solution
_MOST_STRAIN = 0.04
_SURE = np.radians(3)
_SHORTEST = 0.035  # of the picture's longer side
_OFF_LINE = 0.35  # pixels by which a segment's ends may miss the line to its vanishing point
_LEAST_UPRIGHTS = 7, 0.9  # in number, and in length as a share of the longer side
_LEVEL, _RECEDING = 0.17, 0.1  # sines: of the camera's pitch, and of a line's slope
_LEAST_RECEDING = 0.5  # in length, as a share of the longer side
_CASTER_FRAMES = 24


class View(NamedTuple):
    lens: np.ndarray  # [3, 3]
    horizon: np.ndarray | None  # [3], as in `Ground.horizons`


def _lenses(size: tuple[int, int], lens: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """The lenses to try [F, 3, 3], and how unlikely each is [F], as a negative logarithm."""
    if lens is not None:
        return lens[None], np.zeros(1)
    lenses = np.array([lens_of(size, field) for field in _FIELDS])
    return lenses, (np.log(lenses[:, 0, 0] / lens_of(size, USUAL_FIELD_OF_VIEW)[0, 0]) / _FIELD_DOUBT) ** 2 / 2


def _misses(ups: np.ndarray, lenses: np.ndarray, through: np.ndarray | None) -> np.ndarray | float:
    """How unlikely `ups` [F or 1, N, 3] are under each lens [F, N], if the horizon passes `through` a pixel [3]."""
    if through is None:
        return 0
    rays = np.linalg.inv(lenses) @ through
    return np.log1p(((ups @ rays[..., None])[..., 0] / np.linalg.norm(rays, axis=1)[:, None] / _ON_HORIZON) ** 2) * 2


def from_parallax(
    chain: np.ndarray,
    base: np.ndarray,
    size: tuple[int, int],
    lens: np.ndarray | None = None,
    through: np.ndarray | None = None,
) -> View:
    """From the ground's homographies [T, 3, 3], on the frame that they start from, which shows it at `base` [2].

    This is planar self-calibration: under the true lens and horizon, each homography turns the directions along the
    ground without straining them. A camera that only turns shows its lens, but no horizon.
    """
    lenses, unlikely = _lenses(size, lens)
    moved = chain @ (*base, 1)
    chain = chain[(np.abs(moved[:, :2] - np.outer(moved[:, 2], size) / 2) < 0.55 * np.outer(moved[:, 2], size)).all(1)]
    views = chain[np.unique(np.linspace(0, len(chain) - 1, min(_VIEWS + 1, len(chain))).astype(int))]
    if (views == np.eye(3)).all():
        return View(lenses[unlikely.argmin()], None)
    moves = np.linalg.inv(lenses)[:, None] @ views @ lenses[:, None]
    coarse = np.stack(np.meshgrid(np.arange(-20, 91, _COARSE), np.arange(-24, 25, _COARSE)), -1).reshape(1, -1, 2)
    strain = _strain(moves, np.radians(coarse))
    # A true solution lies in a valley that is narrower than that grid, so each lens gets a finer one around its best.
    fine = coarse[0, strain.argmin(1), None] + _COARSE * np.mgrid[-1:1:13j, -1:1:13j].reshape(2, -1).T
    strain = np.hstack([strain, _strain(moves, np.radians(fine))])
    pitch, roll = np.radians(np.hstack([coarse.repeat(len(lenses), 0), fine])).transpose(2, 0, 1)
    ups, areas = up_from(pitch, roll), np.where(np.arange(strain.shape[1]) < coarse.shape[1], 36, 1)
    cost = (strain / (_STRAIN + strain.min())) ** 2 * 2 + unlikely[:, None] + 2 * np.log1p((roll / _USUAL_ROLL) ** 2)
    cost += _misses(ups, lenses, through)
    belief = np.exp(cost.min() - cost) * areas
    belief /= belief.sum()
    best = int(belief.sum(1).argmax())
    up = belief[best] @ ups[best]
    up /= np.linalg.norm(up)
    doubt = np.sqrt(np.vdot(belief, np.arccos((ups @ up).clip(-1, 1)) ** 2))
    is_sure = strain.min() < _MOST_STRAIN and doubt < 2 * _SURE and _is_plausible(up)
    chosen = lenses[best if strain.min() < _MOST_STRAIN else unlikely.argmin()]
    return View(chosen, -up @ np.linalg.inv(chosen) if is_sure else None)


def _strain(moves: np.ndarray, poses: np.ndarray) -> np.ndarray:
    """[F, N]: how much `moves` [F, V, 3, 3] stretch and shear the ground, for each pitch and roll [F or 1, N, 2]."""
    pitch, roll = poses.transpose(2, 0, 1)
    rights = np.stack([np.cos(roll), np.sin(roll), 0 * roll], -1)
    across, along = (moves @ each.swapaxes(1, 2)[:, None] for each in (rights, np.cross(up_from(pitch, roll), rights)))
    widths, lengths, shears = (across**2).sum(2), (along**2).sum(2), (across * along).sum(2)
    return np.sqrt((((widths - lengths) ** 2 + 4 * shears**2) / (widths + lengths) ** 2).mean(1))


def _is_plausible(up: np.ndarray) -> np.ndarray:
    pitch, roll = np.arcsin(-up[..., 2].clip(-1, 1)), np.arctan2(up[..., 0], -up[..., 1])
    return (pitch > _PITCHES[0]) & (pitch < _PITCHES[1]) & (np.abs(roll) < _MOST_ROLL)


class _Segments(NamedTuple):
    lines: np.ndarray  # [N, 3] whose first two values are a unit normal
    middles: np.ndarray  # [N, 2]
    lengths: np.ndarray  # [N]

    def agreement(self, points: np.ndarray) -> np.ndarray:
        """[..., N] from 0 to 1: how well each points at the homogeneous vanishing `points` [..., 3]."""
        across, down = (points[..., axis, None] - points[..., 2:] * self.middles[:, axis] for axis in (0, 1))
        sines = (points @ self.lines.T) ** 2 / (across**2 + down**2 + 1e-12)
        return (1 - sines / (2 * _OFF_LINE / self.lengths + 0.008) ** 2).clip(0)


def from_lines(
    grey: np.ndarray, size: tuple[int, int], lens: np.ndarray | None = None, through: np.ndarray | None = None
) -> View | None:
    """From the line segments (LSD) of a frame of `size`, reduced to `grey`.

    Uprights give a vanishing point by RANSAC. Level lines at right angles then choose the focal length.
    """
    if min(grey.shape) < 32 or (found := cv2.createLineSegmentDetector(cv2.LSD_REFINE_NONE).detect(grey)[0]) is None:
        return None
    start, end = found.reshape(-1, 2, 2).swapaxes(0, 1).astype(float) + 0.5
    lengths = np.linalg.norm(end - start, axis=1)
    lines = np.cross(*(np.column_stack([each, np.ones(len(each))]) for each in (start, end))) / lengths[:, None]
    every = _Segments(lines, (start + end) / 2, lengths)
    is_long = lengths > _SHORTEST * max(grey.shape)
    steep = _Segments(*(each[is_long & (np.abs(lines[:, 1]) < 0.55)] for each in every))
    lenses, unlikely = _lenses(size, lens)
    small = np.diag([grey.shape[1] / size[0], grey.shape[0] / size[1], 1]) @ lenses
    if (zenith := _zenith(steep, small[unlikely.argmin()], max(grey.shape))) is None:
        return None
    ups = np.linalg.inv(small) @ zenith
    ups /= np.linalg.norm(ups, axis=1, keepdims=True)
    unlikely = unlikely + np.ravel(_misses(ups[:, None], lenses, through))
    level = _Segments(*(each[is_long & (every.agreement(zenith) == 0)] for each in every))
    rights = np.cross((0, 0, 1), ups)
    rights /= np.linalg.norm(rights, axis=1, keepdims=True)
    yaws = np.radians(np.arange(180))[:, None]
    directions = np.cos(yaws) * rights[:, None] + np.sin(yaws) * np.cross(ups, rights)[:, None]
    support = level.agreement(directions @ small.swapaxes(1, 2)) @ level.lengths / max(grey.shape)
    best = int((2 * (support[:, :90] + support[:, 90:]).max(1) - unlikely).argmax())
    # Uprights that are nearly parallel suit a level camera, and also a long lens that looks down.
    receding = _Segments(*(each[np.abs(level.lines[:, 0]) > _RECEDING] for each in level))
    meeting = (receding.agreement(directions[best] @ small[best].T) @ receding.lengths).max() / max(grey.shape)
    if not _is_plausible(ups[best]) or (lens is None and -ups[best, 2] < _LEVEL and meeting < _LEAST_RECEDING):
        return None
    return View(lenses[best], -ups[best] @ np.linalg.inv(lenses[best]))


def _zenith(steep: _Segments, lens: np.ndarray, side: int) -> np.ndarray | None:
    """The uprights' vanishing point [3], with the sign of straight up."""
    if len(steep.lines) < _LEAST_UPRIGHTS[0]:
        return None
    planes = steep.lines @ lens
    planes /= np.linalg.norm(planes, axis=1, keepdims=True)
    pairs = np.random.default_rng(0).choice(len(planes), (2, 400), p=steep.lengths / steep.lengths.sum())
    ups = np.cross(*planes[pairs])
    ups *= -np.sign(ups[:, 1:2]) / (np.linalg.norm(ups, axis=1, keepdims=True) + 1e-12)
    if not len(ups := ups[_is_plausible(ups) & ups.any(1)]):
        return None
    scores = steep.agreement(ups @ lens.T) @ steep.lengths
    up = ups[scores.argmax()]
    for _ in range(3):
        weights = steep.agreement(lens @ up) * steep.lengths**2
        spreads, axes = np.linalg.eigh(planes.T @ (planes * weights[:, None]))
        up = -axes[:, 0] * np.sign(axes[1, 0])
    agreement = steep.agreement(lens @ up)
    support, rival = agreement @ steep.lengths, scores[ups @ up < np.cos(3 * _SURE)].max(initial=0)
    is_enough = (agreement > 0).sum() >= _LEAST_UPRIGHTS[0] and support > _LEAST_UPRIGHTS[1] * side
    # Uprights that all stand in one place say nothing of where they meet.
    return lens @ up if is_enough and rival < 0.8 * support and spreads[1] > 0.01 * spreads[2] else None


def from_casters(casters: Sequence[Masks], shot: range) -> float | None:
    """The row at which things that cross the ground before a fixed camera would have shrunk to nothing."""
    rows = [row for masks in casters if (row := _vanishing_row(masks, shot)) is not None]
    return float(np.median(rows)) if rows else None


def _vanishing_row(masks: Masks, shot: range) -> float | None:
    """By a Theil-Sen line through one thing's heights against its base rows."""
    (width, height), areas = masks.size, (masks.area(frame) for frame in shot if frame < len(masks))
    whole = [
        each
        for each in areas
        if not each.is_empty and min(each[:2]) > 0 and each.right < width and each.bottom < height
    ]
    sizes, rows = (
        np.array([(each.height, each.bottom) for each in whole[:: len(whole) // _CASTER_FRAMES + 1]], float)
        .reshape(-1, 2)
        .T
    )
    if len(rows) < 6 or np.ptp(rows) < 0.1 * height or np.quantile(sizes, 0.9) < 1.3 * np.quantile(sizes, 0.1):
        return None
    is_apart = rows[:, None] - rows > np.ptp(rows) / 4
    slope = np.median((sizes[:, None] - sizes)[is_apart] / (rows[:, None] - rows)[is_apart])
    if slope <= 0:
        return None
    row = float(np.median(rows - sizes / slope))
    return row if np.quantile(np.abs(slope * (rows - row) - sizes), 0.8) < 0.08 * np.ptp(sizes) else None
