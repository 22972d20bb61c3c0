"""Tracks as a motion document."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..errors import InputError
from ..geometry import is_clockwise
from ..motion.document import MAX_OBJECTS, MAX_PINS, VERSION, Motion, validate_motion
from ..similarity import fit_similarity
from .model import Size, Tracks
from .resample import resize

DEFAULT_SIDE = 0.25  # of the frame's shorter side
MAX_PIN_KEYS = 100_000
MIN_SPREAD = 2.0  # pixels; points closer together than this tell nothing of scale or turn
MIN_SCALE = 1e-3
DECIMALS = 3

Box = tuple[float, float, float, float]


def motion_from_tracks(
    tracks: Tracks,
    size: Size | None = None,
    *,
    box: Box | None = None,
    object_size: float | None = None,
    bend: bool = True,
) -> Motion:
    """One object for each subject of `tracks`, frame for frame, on a canvas of `size` (by default their own).

    Points carry a box by the similarity that fits them best and, with `bend`, are its pins. That box starts as `box`
    (x, y, width, height on the first frame with a visible point), or as a square of side `object_size`, or around
    the points. A layer at 100% is such a square too.
    """
    size = size or tracks.size
    if size is None:
        raise InputError("the tracks do not say what size of frame they were made on. Give the size.")
    subjects = [subject for subject in resize(tracks, size).by_subject() if subject.visible.any()]
    if not subjects:
        raise InputError("no point is visible on any frame.")
    if len(subjects) > MAX_OBJECTS:
        raise InputError(f"the tracks follow {len(subjects)} subjects, and the limit is {MAX_OBJECTS}. Choose one.")
    side = object_size or DEFAULT_SIDE * min(size)
    pin_limit = min(MAX_PINS, MAX_PIN_KEYS // (tracks.frame_count * len(subjects))) if bend else 0
    objects = []
    for number, subject in enumerate(subjects):
        if subject.is_corner_pin:
            item = _corner_object(subject)
        elif subject.extras:
            item = _box_object(subject, side)
        else:
            item = {
                "box": _following_box(subject, box, side, fit_points=not object_size),
                "pins": _pins(subject, pin_limit),
            }
        objects.append(item | {"name": f"object {number}" if len(subjects) > 1 else "object"})
    canvas = {"width": size[0], "height": size[1]}
    return validate_motion({"version": VERSION, "canvas": canvas, "objects": objects}, "as motion")


def _corner_object(tracks: Tracks) -> dict[str, Any]:
    frames = np.flatnonzero(tracks.visible.all(1))
    if not len(frames):
        raise InputError("the four corners are never visible together.")
    quads = tracks.positions[frames][:, clockwise_order(tracks.positions[frames[0]])].round(DECIMALS).tolist()
    keys = [{"frame": frame, "points": quad} for frame, quad in zip(frames.tolist(), quads)]
    return {"corners": keys, "range": _range(frames, tracks.frame_count)}


def clockwise_order(quad: np.ndarray) -> np.ndarray:
    """The order in which corners [4, 2] show a picture unmirrored. Anticlockwise ones are also stood upright."""
    corners = quad @ [1, 1j]
    if is_clockwise(quad):
        return np.arange(4)
    orders = (np.arange(4)[:, None] - np.arange(4)) % 4
    upper_left, upper_right, lower_right, lower_left = corners[orders].T
    return orders[np.abs(np.angle(upper_right - upper_left + lower_right - lower_left)).argmin()]


def _box_object(tracks: Tracks, side: float) -> dict[str, Any]:
    frames = np.flatnonzero(tracks.visible[:, 0])
    extras = {name: values[frames, 0] for name, values in tracks.extras.items()}
    scales = extras.get("scales", np.ones((len(frames), 2)))
    is_flipped = scales < 0
    is_mirrored = is_flipped[:, 0] != is_flipped[:, 1]
    if is_mirrored.any() and not is_mirrored.all():
        frame = frames[np.argmax(is_mirrored != is_mirrored[0])]
        raise InputError(f"frame {frame}: the scale changes sign, and an object cannot flip over as it moves.")
    sizes = extras.get("box_sizes", side) * np.maximum(np.abs(scales), MIN_SCALE)
    # Upside down is mirrored and turned half way round.
    angles = extras.get("angles", 0) + 180 * is_flipped[:, 1]
    keys = _box_keys(frames, tracks.positions[frames, 0], sizes, angles)
    return {"box": keys, "range": _range(frames, tracks.frame_count), "mirror": bool(is_mirrored[0])}


def _range(frames: np.ndarray, frame_count: int) -> tuple[int, int]:
    return int(frames[0]), -1 if frames[-1] == frame_count - 1 else int(frames[-1])


def _box_keys(frames: np.ndarray, centres: np.ndarray, sizes: np.ndarray, angles: np.ndarray) -> list[dict[str, Any]]:
    sizes = np.maximum(sizes, 10.0**-DECIMALS)
    rows = np.column_stack([centres - sizes / 2, sizes, angles]).round(DECIMALS).tolist()
    names = ("x", "y", "width", "height", "angle")
    return [{"frame": frame, **dict(zip(names, row))} for frame, row in zip(frames.tolist(), rows)]


def _following_box(tracks: Tracks, box: Box | None, side: float, fit_points: bool) -> list[dict[str, Any]]:
    frames = np.flatnonzero(tracks.visible.any(1))
    shape, turns, shifts = _fit_similarities(tracks.positions[frames] @ [1, 1j], tracks.visible[frames])
    if box is None:
        points = np.column_stack([shape.real, shape.imag])
        centre, extent = (points.min(0) + points.max(0)) / 2, np.ptp(points, axis=0)
        if not fit_points or extent.max() < MIN_SPREAD:
            extent = np.array([side, side])
        # Points in a row would make a box with no room for an object.
        extent = np.maximum(extent, extent.max() / 2)
    else:
        centre, extent = np.add(box[:2], np.divide(box[2:], 2)), np.array(box[2:])
    centres = turns * complex(*centre) + shifts
    angles = np.degrees(np.unwrap(np.angle(turns)))
    return _box_keys(frames, np.column_stack([centres.real, centres.imag]), np.abs(turns)[:, None] * extent, angles)


def _fit_similarities(points: np.ndarray, visible: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A shape, and for each frame the turn and shift with `points` [T, N] ≈ turn * shape + shift. All are complex.

    The shape is the first frame's. A point that appears later joins it where it then is, so the fit does not jump.
    """
    shape = np.zeros(points.shape[1], complex)
    has_joined = np.zeros(points.shape[1], bool)
    turn, shift = 1 + 0j, 0j
    fits = []
    for now, shown in zip(points, visible):
        if (used := shown & has_joined).any():
            fitted = fit_similarity(shape[used], now[used], turn)
            collapsed = turn, now[used].mean() - turn * shape[used].mean()
            turn, shift = fitted if abs(fitted.turn) > MIN_SCALE else collapsed
        elif has_joined.any():
            shift = now[shown].mean() - turn * shape[has_joined].mean()
        new = shown & ~has_joined
        shape[new] = (now[new] - shift) / turn
        has_joined |= new
        fits.append((turn, shift))
    turns, shifts = np.array(fits).T
    return shape[has_joined], turns, shifts


def _pins(tracks: Tracks, limit: int) -> list[dict[str, Any]]:
    seen = np.flatnonzero(tracks.visible.any(0))
    if limit == 0 or (len(seen) == 1 and tracks.visible[:, seen].all()):
        return []
    pins = []
    for track in seen if len(seen) <= limit else seen[_well_spread(tracks.select(seen), limit)]:
        shown = tracks.visible[:, track]
        path = tracks.positions[shown, track].round(DECIMALS).tolist()
        keys = [{"frame": frame, "x": x, "y": y} for frame, (x, y) in zip(np.flatnonzero(shown).tolist(), path)]
        edges = np.flatnonzero(np.diff(~shown, prepend=False, append=False)).reshape(-1, 2)
        pins.append({"space": "canvas", "keys": keys, "hidden": (edges - [0, 1]).tolist()})
    return pins


def _well_spread(tracks: Tracks, count: int) -> np.ndarray:
    """Farthest-point sampling, which favours the tracks that are seen longest."""
    places = tracks.positions[tracks.visible.argmax(0), np.arange(tracks.track_count)]
    time_seen = tracks.visible.mean(0)
    distances = np.full(tracks.track_count, 1e9)
    chosen = []
    for _ in range(count):
        chosen.append(int(np.argmax(distances * time_seen)))
        distances = np.minimum(distances, np.linalg.norm(places - places[chosen[-1]], axis=1))
    return np.unique(chosen)
