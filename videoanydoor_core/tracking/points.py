"""Points on an object, followed through occlusion.

Flow carries the points that are in sight, and they carry the hidden ones. Matching against the first frame removes
drift, and DINOv2 finds lost points again. The mask says what is in sight; it never moves a point.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.interpolate import make_interp_spline

from ..imaging.resize import sample
from .anchors import Anchors
from .features import PatchFeatures
from .flow import follow_flow
from .fragment import place_fragment
from .neighbours import local_motion
from .redetect import Matches, Redetector
from .view import View

_SEARCH_EVERY = 3  # frames
_PATIENCE = 2  # frames for which a point that fails the flow check still counts as seen
_FEWEST_ANCHORS = 5
_RIGID_MISFIT = 0.6  # pixels
_MOST_DRIFT = 5  # pixels; a match farther from a point that is in sight is a look-alike
_FULL_VIEW = 0.75  # of the area that the object is expected to have
_WHOLE = 0.92  # of that area, for a view to stand for the object's shape
_AREA_DECAY = 0.985  # a frame: an object that stays small has moved away rather than behind something


class _Estimate(NamedTuple):
    positions: np.ndarray  # [N, 2]
    seen: np.ndarray  # [N] bool: followed into this frame, or recognised in it
    is_exact: np.ndarray  # [N] bool: tied to the first frame, directly or by rigid neighbours
    anchor_count: int  # how many of them directly


class PointTracker:
    """Starts from `points` [N, 2] on `view`. Call `step` with each later frame."""

    def __init__(self, view: View, points: np.ndarray, features: PatchFeatures) -> None:
        self._origins, self._previous = points, view
        self._anchors = Anchors(view, points)
        self._redetector = Redetector(features, view, points)
        self._reach = max(view.bounds.size) / 4
        self._doubts = np.zeros(len(points), int)
        self._since_search = self._since_full_view = 0
        self._full_view, self._full_shape, self._full_area = view, points, float(view.mask.sum())
        self._positions, self._visible = [points], [view.holds(points)]
        self._leaps = [np.zeros_like(points)]  # how far from where it was thought to be each point reappeared

    def step(self, view: View, after_cut: bool = False) -> None:
        positions = carried = self._positions[-1]
        seen = np.zeros(len(positions), bool)
        self._since_search += 1
        self._since_full_view += 1
        if not view.bounds.is_empty:
            area = float(view.mask.sum())
            self._full_area = max(area, _AREA_DECAY * self._full_area)
            is_full_view = area > _FULL_VIEW * self._full_area
            if after_cut:  # flow means nothing, so the points are searched for as after a full cover
                carried, self._since_full_view = positions + view.centroid - self._previous.centroid, 2
            else:
                carried, seen = self._carry(view)
            positions, seen = self._locate(view, carried, seen, is_full_view)
            # A point that stays hidden is a guess built on guesses, which over a long clip could run away.
            positions = positions.clip(-2 * max(view.size), 3 * max(view.size))
            if is_full_view and seen.mean() > 0.5:
                self._since_full_view = 0
                if area > _WHOLE * self._full_area:
                    self._full_view, self._full_shape = view, positions
                    if self._since_search == 0:
                        self._redetector.remember(positions, seen)
            self._previous = view
        self._leaps.append((positions - carried) * (seen & ~self._visible[-1])[:, None])
        self._positions.append(positions)
        self._visible.append(seen)

    def result(self) -> tuple[np.ndarray, np.ndarray]:
        """Positions [T, N, 2] and visibility [T, N]. A hidden point's path bends to meet it where it reappears."""
        positions, visible = np.array(self._positions), np.array(self._visible)
        for frame, point in np.argwhere(visible[1:] & ~visible[:-1]) + np.array([1, 0]):
            start = np.flatnonzero(visible[:frame, point]).max(initial=0)
            ramp = np.linspace(0, 1, frame - start, endpoint=False)
            positions[start:frame, point] += ramp[:, None] * self._leaps[frame][point]
        sighted = np.flatnonzero(visible.any(1))
        if len(sighted) > 1:
            blind = np.setdiff1d(np.arange(sighted[0], sighted[-1]), sighted)
            positions[blind] = make_interp_spline(sighted, positions[sighted], k=1)(blind)
        return positions, visible

    def _carry(self, view: View) -> tuple[np.ndarray, np.ndarray]:
        before, was_seen = self._positions[-1], self._visible[-1]
        if was_seen.any():
            moved, is_consistent = follow_flow(self._previous, view, before)
            followed = was_seen & is_consistent & view.holds(moved)
            if followed.any():
                guides = followed & ~self._is_near_cover(before)
                guides = guides if guides.any() else followed
                positions = np.where(guides[:, None], moved, local_motion(before, moved, guides).positions)
                if guides.mean() < 0.4:  # a remnant cannot say how the rest has bent
                    shift = np.median((moved - before)[guides], axis=0)
                    positions = np.where(was_seen[:, None], positions, before + shift)
                self._doubts = np.where(followed | ~was_seen, 0, self._doubts + 1)
                return positions, was_seen & (self._doubts <= _PATIENCE) & view.holds(positions)
        return before + view.centroid - self._previous.centroid, np.zeros_like(was_seen)

    def _is_near_cover(self, positions: np.ndarray) -> np.ndarray:
        """Which points the outline has closed in on. Flow there follows the cover's edge and squeezes the object."""
        usual_depth = sample(self._full_view.depth, self._full_shape)
        return sample(self._previous.depth, positions) < np.minimum(0.6 * usual_depth - 1, self._reach / 2)

    def _locate(
        self, view: View, positions: np.ndarray, seen: np.ndarray, is_full_view: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        estimate = self._anchor(view, positions, seen)
        is_shaken = self._since_full_view > 1 or (estimate.seen | estimate.is_exact).mean() < 0.5
        is_anchored = estimate.anchor_count >= max(_FEWEST_ANCHORS, 0.25 * view.holds(estimate.positions).sum())
        if is_shaken and not is_anchored:
            estimate = self._recover(view, estimate, is_full_view)
        elif self._since_search >= _SEARCH_EVERY and not (estimate.seen | estimate.is_exact).all():
            estimate = self._find_lost(view, estimate)
        positions, seen, is_exact, _ = estimate
        seen = (seen | is_exact) & view.holds(positions)
        if (seen & is_exact).sum() >= _FEWEST_ANCHORS:
            seen &= ~(is_exact & self._anchors.looks_covered(view, positions, seen & is_exact))
        return positions, seen

    def _look(self, view: View) -> Matches:
        self._since_search = 0
        return self._redetector.look(view, self._full_view.bounds.size)

    def _find_lost(self, view: View, estimate: _Estimate, matches: Matches | None = None) -> _Estimate:
        """Move the lost points as their neighbours and DINOv2 say, and take back those that it recognises."""
        matches = matches or self._look(view)
        is_known = (estimate.seen | estimate.is_exact)[:, None]
        guides = is_known[:, 0] | matches.near(estimate.positions) | (matches.is_good & (is_known.mean() > 0.5))
        positions = estimate.positions
        if guides.any():
            targets = np.where(is_known, positions, matches.places)
            positions = np.where(is_known, positions, local_motion(positions, targets, guides).positions)
        is_found = ~is_known[:, 0] & view.holds(positions) & self._redetector.recognises(positions)
        # A point that is thought to be behind something has no true match, so it is not drawn to a false one.
        is_found &= view.holds(estimate.positions) | (view.mask.sum() > _WHOLE * self._full_area)
        positions = np.where(is_found[:, None], positions, estimate.positions)
        return estimate._replace(positions=positions, seen=estimate.seen | is_found)

    def _recover(self, view: View, estimate: _Estimate, is_full_view: bool) -> _Estimate:
        """After heavy cover, weigh what was followed against the object's last full shape, placed afresh."""
        matches = self._look(view)
        shapes = [
            place_fragment(self._full_view, view, self._full_shape),
            matches.fit(self._full_shape, most_zoom=(2 if is_full_view else 1.25) + 0.02 * self._since_full_view),
        ]
        unseen = np.zeros_like(estimate.seen)
        fresh = [self._anchor(view, shape, unseen) for shape in shapes if shape is not None]

        def support(option: _Estimate) -> float:
            favour = 1.5 if option is estimate and estimate.seen.any() else 1
            return 4 * option.anchor_count + favour * matches.near(option.positions).sum()

        return self._find_lost(view, max([*fresh, estimate], key=support), matches)

    def _anchor(self, view: View, positions: np.ndarray, seen: np.ndarray) -> _Estimate:
        around = local_motion(self._origins, positions, seen if seen.any() else ~seen)
        guesses, is_exact, count = positions, np.zeros_like(seen), 0
        # The second round starts from where the first round's matches put the points that it missed.
        for _ in range(2):
            matches, is_sure = self._anchors.match(view, guesses, around.linear)
            is_sure &= np.linalg.norm(matches - guesses, axis=1) < _MOST_DRIFT * np.where(seen, 1, 2)
            if is_sure.sum() < _FEWEST_ANCHORS:
                break
            around = local_motion(self._origins, matches, is_sure)
            is_sure &= np.linalg.norm(matches - around.positions, axis=1) < 1.5 + 3 * np.minimum(around.misfit, 1)
            is_rigid = (around.misfit < _RIGID_MISFIT) & (around.distance < self._reach)
            is_exact, count = is_sure | is_rigid, int(is_sure.sum())
            guesses = np.where(is_sure[:, None], matches, around.positions)
        return _Estimate(np.where(is_exact[:, None], guesses, positions), seen, is_exact, count)
