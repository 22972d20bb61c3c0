"""The motion of the surface under a point, from the scenery's corners.

The shot is crossed in hops, each as long as the corners near the point last, since parallax tells two surfaces apart
only over many frames. On each hop, locally optimised MSAC picks the homography that the nearest corners bear out.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ..geometry import on_frame, project, scale_and_shift
from .scenery import Scenery

NEAR, WIDE = 0.1, 0.5  # how far a surface is looked for, as shares of the frame's longer side
_LONGEST_HOP = 30  # frames
_SURVIVING = 0.6  # of the corners' weight, at the end of a hop
_FEWEST = 8
_CONVINCING = 12  # corners that agree; with fewer, a shorter hop is tried
_TRIALS, _FINALISTS = 120, 6
_TRACKED, _DRIFT = 0.5, 0.05  # working pixels that a corner may miss by, and as many more for each frame of a hop
_SMEAR = 0.1  # and this share of its longest step, for blur and a rolling shutter
_MATCHED = 1.0  # the same, when it is matched straight to an earlier frame
_STRAYING = 1.8  # the same, for a corner on probation
_ANCHORING = 120  # corners
_RECOGNISED = 0.2  # of their weight
_MOST_SHRUNK = 1e-3  # in area
_STILL = 0.15  # working pixels; less is noise, and would add up to a crawl
_MEMBER, _NEWCOMER, _OUTSIDER = 1.0, 0.3, 0.02  # a corner's say, by how it moved on the last hop
_PROBATION = 4  # frames
_ABOVE = 2.0  # what is above a point is often far behind it, so it counts as this much further off
_STILL_BONUS = 2.0  # on the weight of corners that do not move
_SPREAD = 0.5  # the power of its weights in a fit, which needs a wider base than the choice of surface does
_REMEMBERED = 64


class _Anchor(NamedTuple):
    """A frame, and some corners on it that lie on the surface."""

    frame: int
    points: np.ndarray  # [N, 2]
    weights: np.ndarray  # [N]


def surface_motion(scenery: Scenery, shot: range, places: Mapping[int, np.ndarray], reach: float = NEAR) -> np.ndarray:
    """Homographies [len(shot), 3, 3] of determinant 1, from the first frame in `places` to each frame of `shot`.

    `places` has a point [2] of the surface on one or more frames. A point behind the camera gets a negative divisor.
    """
    keyed = np.array(sorted(places))
    path = np.array([places[frame] for frame in keyed.tolist()])
    key = (shot, reach, keyed.tobytes(), path.round(2).tobytes())
    if (known := scenery.surfaces.get(key)) is None:
        if len(scenery.surfaces) >= _REMEMBERED:
            scenery.surfaces.clear()
        known = scenery.surfaces[key] = _solved(scenery, shot, keyed, path, reach)
    return known


def _solved(scenery: Scenery, shot: range, keyed: np.ndarray, path: np.ndarray, reach: float) -> np.ndarray:
    chain = np.tile(np.eye(3), (shot.stop, 1, 1))
    for last in (shot[-1], shot[0]):
        frame, say, home = int(keyed[0]), np.ones(len(scenery.names[keyed[0]])), None
        spot = np.array([*path[0], 1])
        while frame != last:
            place = chain[frame] @ spot
            if keyed[0] < frame <= keyed[-1] and not on_frame(_pixel(place), scenery.size):
                # The object has travelled on. Not sooner, since on its way it may pass behind something.
                place = np.array([*(np.interp(frame, keyed, axis) for axis in path.T), 1])
                spot = np.linalg.solve(chain[frame], place)
            focus = _pixel(place).clip(0, scenery.size)
            nearness = _nearness(scenery.points[frame], focus, reach * max(scenery.size))
            goal = last
            while True:
                frames, lasts = _hop(scenery, frame, goal, say * nearness)
                names, end = scenery.names[frame][lasts], int(frames[-1])
                start, *ends = (scenery.at(each, names) for each in (frame, *frames))
                steps, agreement = _surface(scenery, start, np.array(ends), (say * nearness)[lasts])
                if agreement.sum() >= _CONVINCING or len(frames) == 1:
                    break
                goal = int(frames[len(frames) // 2 - 1])
            chain[frames] = steps @ chain[frame]
            say = _say(scenery, frames, steps, names, agreement)
            weights = np.sqrt(agreement) * nearness[lasts]
            best = np.argsort(weights)[-_ANCHORING:]
            recent = _Anchor(frame, start[best], weights[best])
            home = home or recent
            if (steps != np.eye(3)).any():
                drift = _drift(scenery, chain, end, (home, recent))
                chain[frames] = chain[frames] @ np.linspace(np.eye(3), drift, len(frames) + 1)[1:]
            frame = end
    return _unit(chain[shot.start :])


def _pixel(place: np.ndarray) -> np.ndarray:
    """Of a homogeneous point. One behind the camera is far off, on its own side."""
    return place[:2] / max(place[2], 1e-6)


def _unit(homographies: np.ndarray) -> np.ndarray:
    return homographies / np.cbrt(np.linalg.det(homographies))[..., None, None]


def _nearness(points: np.ndarray, focus: np.ndarray, reach: float) -> np.ndarray:
    across, down = (points - focus).T / reach
    return 1 / (1 + across**2 + np.where(down < 0, down * _ABOVE, down) ** 2)


def _hop(scenery: Scenery, first: int, last: int, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Some frames from `first` towards `last`, and which of `first`'s corners are on all of them."""
    step = 1 if last > first else -1
    end, lasts = first + step, np.isin(scenery.names[first], scenery.names[first + step])
    enough = _SURVIVING * weights[lasts].sum()
    while end != last and abs(end - first) < _LONGEST_HOP:
        further = np.isin(scenery.names[first], scenery.names[end + step])
        if weights[further].sum() < enough or further.sum() < 2 * _FEWEST:
            break
        end, lasts = end + step, further
    return np.arange(first + step, end + step, step), lasts


def _say(
    scenery: Scenery, frames: np.ndarray, steps: np.ndarray, names: np.ndarray, agreement: np.ndarray
) -> np.ndarray:
    """For each corner on a hop's last frame, how much it counts on the next hop."""
    end = frames[-1]
    say = np.full(len(scenery.names[end]), _NEWCOMER)
    if len(frames) > _PROBATION:  # corners that are younger than the hop, such as those on someone who walks in
        earlier = frames[-1 - _PROBATION]
        young = np.intersect1d(scenery.names[earlier], scenery.names[end])
        expected = project(steps[-1] @ np.linalg.inv(steps[-1 - _PROBATION]), scenery.at(earlier, young))
        strays = np.linalg.norm(expected - scenery.at(end, young), axis=1) > _STRAYING * scenery.pixel
        say[np.searchsorted(scenery.names[end], young[strays])] = _OUTSIDER
    say[np.searchsorted(scenery.names[end], names)] = _OUTSIDER + (_MEMBER - _OUTSIDER) * np.sqrt(agreement)
    return say


def _drift(scenery: Scenery, chain: np.ndarray, frame: int, anchors: Sequence[_Anchor]) -> np.ndarray:
    """What `chain[frame]` lacks on its right, by the first of `anchors` that can still be matched to the frame."""
    for anchor in (each for each in anchors if len(each.points) >= _FEWEST):
        guess = _unit(chain[frame] @ np.linalg.inv(chain[anchor.frame]))
        found = scenery.found_again(anchor.frame, frame, guess, anchor.points)
        seen = np.isfinite(found[:, 0]) & (anchor.points @ guess[2, :2] + guess[2, 2] > 0)
        steadied = project(np.linalg.inv(guess), found[seen])
        (miss,), agreement = _surface(scenery, anchor.points[seen], steadied[None], anchor.weights[seen], _MATCHED)
        if agreement @ anchor.weights[seen] > _RECOGNISED * anchor.weights.sum():
            return np.linalg.inv(chain[anchor.frame]) @ miss @ chain[anchor.frame]
    return np.eye(3)


def _surface(
    scenery: Scenery, start: np.ndarray, ends: np.ndarray, weights: np.ndarray, tolerance: float = _TRACKED
) -> tuple[np.ndarray, np.ndarray]:
    """Homographies [K, 3, 3] from `start` [N, 2] to each of `ends` [K, N, 2], and how well each corner agrees [N]."""
    if len(start) >= _FEWEST:
        half = max(scenery.size) / 2
        to_unit, pixel = scale_and_shift(1 / half, 1 / half, *np.divide(scenery.size, -2 * half)), scenery.pixel / half
        start, ends = project(to_unit, start), project(to_unit, ends)
        stride = np.median(np.linalg.norm(np.diff([start, *ends], axis=0), axis=-1), axis=1).max()
        tolerance = (tolerance + _DRIFT * len(ends)) * pixel + _SMEAR * stride
        fits, agreement = _consensus(start, ends, weights, tolerance)
        counted = agreement * weights / max(agreement @ weights, 1e-12)
        is_still = np.linalg.norm(project(fits, start) - start, axis=-1) @ counted < _STILL * pixel
        if np.count_nonzero(agreement > 0.1) >= _FEWEST and (np.linalg.det(fits) > _MOST_SHRUNK).all():
            return np.where(
                is_still[:, None, None], np.eye(3), _unit(np.linalg.inv(to_unit) @ fits @ to_unit)
            ), agreement
    return np.tile(np.eye(3), (len(ends), 1, 1)), np.zeros(len(start))


def _consensus(
    start: np.ndarray, ends: np.ndarray, weights: np.ndarray, tolerance: float
) -> tuple[np.ndarray, np.ndarray]:
    def agreement(fits: np.ndarray, seen: np.ndarray) -> np.ndarray:
        with np.errstate(divide="ignore", invalid="ignore"):
            misses = ((project(fits, start) - seen) ** 2).sum(-1) / tolerance**2
        return np.nan_to_num(1 / (1 + misses) ** 2)

    def support(agreeing: np.ndarray) -> np.ndarray:
        """Some homography fits any four corners, so the best four are no evidence."""
        return np.sort(agreeing * weights)[..., :-4].sum(-1)

    # The frame on which the corners are furthest from home, as the camera may have come back by the last.
    far = ends[(np.linalg.norm(ends - start, axis=-1) @ weights).argmax()]
    rng = np.random.default_rng(0)
    sharpness = np.linspace(0.5, 2, _TRIALS)[:, None]  # some draws keep close to the point, and some range widely
    draws = np.argsort(rng.exponential(size=(_TRIALS, len(start))) / weights**sharpness)[:, :4]
    trials = agreement(_fitted(start[draws], far[draws], np.ones(draws.shape)), far)
    agreeing = trials[np.argsort(support(trials))[-_FINALISTS:]]
    for _ in range(4):
        agreeing = agreement(_fitted(start, far, agreeing * weights**_SPREAD), far)
    best = agreeing[support(agreeing).argmax()]
    unmoved = agreement(np.eye(3), ends).min(0)
    if _STILL_BONUS * support(unmoved) > support(best):  # a fixed camera, and something large crossing the point
        best = unmoved
    for _ in range(2):
        fits = _fitted(start, ends, best * weights**_SPREAD)
        best = np.quantile(agreement(fits, ends), 0.2, axis=0)
    return fits, best


def _fitted(start: np.ndarray, end: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Homographies [..., 3, 3] by the weighted direct linear transform, for points [..., N, 2] within -1 and 1."""
    x, y, u, v, weights = np.broadcast_arrays(start[..., 0], start[..., 1], end[..., 0], end[..., 1], weights)
    one, zero = np.ones_like(x), np.zeros_like(x)
    across = np.stack([x, y, one, zero, zero, zero, -u * x, -u * y, u - x], -1)
    down = np.stack([zero, zero, zero, x, y, one, -v * x, -v * y, v - y], -1)
    root = np.sqrt(weights / np.maximum(weights.sum(-1, keepdims=True), 1e-12))[..., None]
    rows = np.concatenate([across * root, down * root], -2)
    normal = rows.swapaxes(-1, -2) @ rows
    # Solved as a change from the identity, with a slight ridge for corners that lie in a line.
    change = np.linalg.solve(normal[..., :8, :8] + 1e-8 * np.eye(8), normal[..., :8, 8:])[..., 0]
    return np.concatenate([change, zero[..., :1]], -1).reshape(*change.shape[:-1], 3, 3) + np.eye(3)
