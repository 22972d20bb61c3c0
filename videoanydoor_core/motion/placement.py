"""Where a motion document puts each object on every frame of a clip."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..errors import InputError
from ..geometry import UNIT_SQUARE, is_convex, project, split_at, square_to_quad
from .curves import frame_index, in_time_order, interpolate
from .document import MAX_FRAMES, HeightKey, Key, Motion, MovingObject, PathKey, Pin

_SMALLEST, _LARGEST = 0.01, 100  # times its first size, for an object in perspective
_NEAREST = 0.02  # its nearest corner's depth over its farthest's; nearer is level with the camera


@dataclass(frozen=True)
class Placement:
    """One object over T frames, with N pins. UVs run from 0 to 1 across the cut-out."""

    name: str
    reference: int
    aspect: float  # the cut-out's width over its height
    active: np.ndarray  # [T] bool
    to_frame: np.ndarray  # [T, 3, 3] homography, UVs to frame pixels
    pin_points: np.ndarray  # [N, 2] UVs: where each pin holds the reference
    pin_targets: np.ndarray  # [T, N, 2] UVs: where it has pulled that point
    pin_visible: np.ndarray  # [T, N] bool
    number: int = 0  # its place in the motion document
    lift: np.ndarray | None = None  # [T, 2] frame pixels, from its place on the ground to where it is drawn

    @cached_property
    def corners(self) -> np.ndarray:
        """[T, 4, 2] frame pixels: the unbent cut-out's upper left, upper right, lower right and lower left."""
        return project(self.to_frame, UNIT_SQUARE)

    @cached_property
    def sizes(self) -> np.ndarray:
        """[T] frame pixels: the side of a square with the cut-out's area."""
        return np.sqrt(np.abs(np.linalg.det(self.corners[:, 2:] - self.corners[:, :2])) / 2)

    @property
    def pin_positions(self) -> np.ndarray:
        """[T, N, 2] frame pixels."""
        return project(self.to_frame, self.pin_targets)

    def bases(self, waterline: float = 0) -> np.ndarray:
        """[T, 2] frame pixels: where it meets the ground or the water, or would if it were not lifted."""
        down = np.linalg.norm((self.corners[:, 2:] - self.corners[:, :2][:, ::-1]).mean(1), axis=1)
        bases = self.corners.mean(1) + np.outer(down * (0.5 - waterline), (0, 1))
        return bases if self.lift is None else bases - self.lift

    def is_bent(self, frame: int) -> bool:
        return bool(np.abs(self.pin_targets[frame] - self.pin_points).max(initial=0) > 1e-6)

    def with_riding_pins(self, points: np.ndarray) -> Placement:
        """The same placement with `points` [N, 2] as its pins, which bend nothing."""
        targets = np.broadcast_to(points, (len(self.active), *points.shape))
        visible = np.repeat(self.active[:, None], len(points), axis=1)
        return replace(self, pin_points=points, pin_targets=targets, pin_visible=visible)


def place(
    motion: Motion,
    aspects: Sequence[float],
    size: tuple[int, int],
    frame_count: int,
    camera: np.ndarray | None = None,
    cuts: Sequence[int] = (),
    horizons: np.ndarray | None = None,
) -> list[Placement]:
    """Placements, back to front, for cut-outs of `aspects` on a clip of `size`.

    `camera` [T, 3, 3] maps the scene of each frame's shot to that frame. Without it, the camera is taken to be still.
    [objects, T, 3, 3] gives each object its own. `horizons` [T, 3], as in `Ground.horizons`, is for `perspective`.
    """
    stretch = np.array(size) / (motion.canvas.width, motion.canvas.height)
    still = _KeySpace(stretch, np.broadcast_to(np.eye(3), (frame_count, 3, 3)), horizons)
    placements = []
    for number, item in sorted(enumerate(motion.objects), key=lambda entry: entry[1].order):
        if item.reference >= len(aspects):
            raise InputError(
                f"Object {item.name!r} shows reference {item.reference} (counted from 0), "
                f"but only {len(aspects)} {'was' if len(aspects) == 1 else 'were'} given."
            )
        if item.follow and camera is not None:
            scene = replace(still, to_frame=camera[number] if camera.ndim == 4 else camera)
            placement = _followed(item, aspects[item.reference], scene, split_at(frame_count, cuts))
        else:
            placement = _place_object(item, aspects[item.reference], still)
        placements.append(replace(_lifted(placement, item.heights, stretch[1]), number=number))
    return placements


def footholds(item: MovingObject, aspect: float, stretch: np.ndarray, frame_count: int) -> dict[int, np.ndarray]:
    """For each keyed frame, the frame pixel [2] at which the object touches the scene."""
    if item.corners:
        keys = in_time_order(item.corners, frame_count)
        places = [(key.frame, np.mean(key.points, 0) * stretch) for key in keys]
    else:
        places, drop = [], 0.5 - item.waterline if item.stance == "stands" and not item.on_surface else 0
        for key in in_time_order(item.box, frame_count):
            corner, size = (key.x, key.y) * stretch, (key.width, key.height) * stretch
            places.append((key.frame, corner + size / 2 + (0, drop * min(size[1], size[0] / aspect))))
    return {min(max(frame, 0), frame_count - 1): point for frame, point in places}


def _lifted(placement: Placement, heights: Sequence[HeightKey], stretch: float) -> Placement:
    """Raised straight up the frame. Heights are interpolated as shares of its size, and so shrink with distance."""
    if not heights:
        return placement
    frame_count, sizes = len(placement.active), placement.sizes
    keys = in_time_order(heights, frame_count)
    on = np.clip([key.frame for key in keys], 0, frame_count - 1)
    shown = np.flatnonzero(placement.active) if placement.active.any() else on
    on = shown[np.abs(shown - on[:, None]).argmin(1)]  # where it is absent, it has no size
    shares = np.array([key.pixels for key in keys]) * stretch / sizes[on]
    lift = np.outer(interpolate(keys, shares[:, None], frame_count)[:, 0] * sizes, (0, -1))
    to_frame = placement.to_frame.copy()
    to_frame[:, :2] += lift[:, :, None] * to_frame[:, 2:]
    return replace(placement, to_frame=to_frame, lift=lift)


@dataclass(frozen=True)
class _KeySpace:
    """Where keys are interpolated: the scene for an object that follows it, otherwise the frame."""

    stretch: np.ndarray  # [2] canvas pixels to frame pixels
    to_frame: np.ndarray  # [T, 3, 3]
    horizons: np.ndarray | None = None  # [T, 3] on each frame
    shot: range = range(MAX_FRAMES)

    def from_canvas(self, points: np.ndarray, frames: Sequence[int]) -> np.ndarray:
        """`points` [K, N, 2], each set drawn on one of `frames`."""
        seen_by = self.to_frame[np.clip(frames, 0, len(self.to_frame) - 1)]
        return project(np.linalg.inv(seen_by), points * self.stretch)


def _followed(item: MovingObject, aspect: float, scene: _KeySpace, shots: Sequence[range]) -> Placement:
    """Each shot is a scene of its own, seen from its first key. An object is absent from a shot that has no key."""
    camera, last, parts = scene.to_frame, len(scene.to_frame) - 1, []

    def frame_of(key: Key) -> int:
        return min(max(frame_index(key.frame, last + 1), 0), last)

    def keys_in[KeyT: Key](shot: range, keys: Sequence[KeyT]) -> tuple[KeyT, ...]:
        return tuple(key for key in keys if frame_of(key) in shot)

    for shot in shots:
        box, corners = keys_in(shot, item.box), keys_in(shot, item.corners)
        if box or corners:
            pins = tuple(
                pin.model_copy(update={"keys": keys_in(shot, pin.keys)}) if pin.space == "canvas" else pin
                for pin in item.pins
            )
            to_frame = camera @ np.linalg.inv(camera[min(map(frame_of, box or corners))])
            own = item.model_copy(update={"box": box, "corners": corners, "pins": pins})
            parts.append((shot, pins, _place_object(own, aspect, replace(scene, to_frame=to_frame, shot=shot))))
    first = parts[0][2]
    joined = replace(first, active=np.zeros(last + 1, bool), pin_visible=np.zeros_like(first.pin_visible))
    for index in range(len(item.pins)):
        holder = next((part for _, pins, part in parts if pins[index].keys), first)
        joined.pin_points[index] = holder.pin_points[index]
    for shot, pins, part in parts:
        resting = [index for index, pin in enumerate(pins) if not pin.keys]
        part.pin_targets[:, resting] = joined.pin_points[resting]
        for name in ("active", "to_frame", "pin_targets", "pin_visible"):
            getattr(joined, name)[shot] = getattr(part, name)[shot]
    return joined


def _place_object(item: MovingObject, aspect: float, space: _KeySpace) -> Placement:
    frame_count = len(space.to_frame)
    keyed = _box_quads(item, aspect, space, frame_count) if item.box else _corner_quads(item, space, frame_count)
    active, folded = _covered([item.range], frame_count) & ~_covered(item.hidden, frame_count), ~is_convex(keyed)
    if (folded & active).any():
        raise InputError(
            f"Object {item.name!r}: its corners cross or collapse on frame {np.argmax(folded & active)}. "
            "Give them as upper left, upper right, lower right, lower left."
        )
    # In a wide pan, it passes beside the camera and then behind it.
    depths = (keyed @ space.to_frame[:, 2, :2, None])[..., 0] + space.to_frame[:, 2, 2:]
    with np.errstate(divide="ignore", invalid="ignore"):
        quads = project(space.to_frame, keyed)
        is_ahead = (depths.min(1) > _NEAREST * np.abs(depths).max(1)) & is_convex(quads)
    active &= is_ahead
    quads[~is_ahead] = UNIT_SQUARE
    order = [1, 0, 3, 2] if item.mirror else [0, 1, 2, 3]
    to_frame = square_to_quad(quads[:, order])

    points = np.empty((len(item.pins), 2))
    targets = np.empty((frame_count, len(item.pins), 2))
    visible = np.empty((frame_count, len(item.pins)), dtype=bool)
    for index, pin in enumerate(item.pins):
        points[index], targets[:, index] = _pin_path(pin, space, to_frame)
        visible[:, index] = active & ~_covered(pin.hidden, frame_count)
    if item.perspective and space.horizons is not None:  # after the pins, so that those on the canvas shrink with it
        first = min(max(in_time_order(item.box, frame_count)[0].frame, 0), frame_count - 1)
        sized = _in_perspective(keyed, first, space.horizons[first], item.waterline)
        to_frame[is_ahead] = square_to_quad(project(space.to_frame[is_ahead], sized[is_ahead])[:, order])
    return Placement(item.name, item.reference, aspect, active, to_frame, points, targets, visible)


def _in_perspective(boxes: np.ndarray, first: int, horizon: np.ndarray, waterline: float) -> np.ndarray:
    """`boxes` [T, 4, 2] scaled about their bases. Size on a plane is in proportion to the distance from its horizon."""
    heights = np.linalg.norm(boxes[:, 3] - boxes[:, 0], axis=1)
    bases = boxes.mean(1) + np.outer(heights * (0.5 - waterline), (0, 1))
    nearness = bases @ horizon[:2] + horizon[2]
    if nearness[first] <= 0:
        raise InputError(
            "An object in perspective starts above the horizon, where there is no ground. "
            "Move its first box down, or give a higher horizon."
        )
    scales = (nearness / nearness[first]).clip(_SMALLEST, _LARGEST) * heights[first] / heights
    return bases[:, None] + (boxes - bases[:, None]) * scales[:, None, None]


def _covered(ranges: Sequence[tuple[int, int]], frame_count: int) -> np.ndarray:
    covered = np.zeros(frame_count, dtype=bool)
    for first, last in ranges:
        covered[max(frame_index(first, frame_count), 0) : max(frame_index(last, frame_count) + 1, 0)] = True
    return covered


def _with_handles(keys: Sequence[PathKey], positions: np.ndarray) -> np.ndarray:
    """[K, 3, 2]: each position, then the tips of its two handles (NaN where automatic)."""
    automatic = (np.nan, np.nan)
    return positions[:, None] + [[(0, 0), key.handle_in or automatic, key.handle_out or automatic] for key in keys]


def _box_quads(item: MovingObject, aspect: float, space: _KeySpace, frame_count: int) -> np.ndarray:
    keys = in_time_order(item.box, frame_count)
    frames = [key.frame for key in keys]
    boxes = np.array([(key.x, key.y, key.width, key.height, key.angle) for key in keys], dtype=float)
    centres = boxes[:, :2] + boxes[:, 2:4] / 2
    path = space.from_canvas(_with_handles(keys, centres), frames)
    # What one pixel to the right becomes tells how the camera has zoomed and rolled at each key.
    unit = (space.from_canvas((centres + np.array([1 / space.stretch[0], 0]))[:, None], frames) - path[:, :1])[:, 0]
    sizes = boxes[:, 2:4] * space.stretch * np.linalg.norm(unit, axis=1, keepdims=True)
    angles = np.radians(boxes[:, 4]) + np.unwrap(np.arctan2(unit[:, 1], unit[:, 0]))
    values = np.column_stack([path[:, 0], sizes, angles])
    x, y, width, height, angle = interpolate(
        keys, values, frame_count, path[:, 1:] - path[:, :1], item.constant_speed
    ).T
    fitted_height = np.minimum(height, width / aspect)
    quads = (x + 1j * y)[:, None] + (fitted_height * np.exp(1j * angle))[:, None] * ((UNIT_SQUARE - 0.5) @ [aspect, 1j])
    return np.stack([quads.real, quads.imag], -1)


def _corner_quads(item: MovingObject, space: _KeySpace, frame_count: int) -> np.ndarray:
    keys = in_time_order(item.corners, frame_count)
    points = space.from_canvas(np.array([key.points for key in keys], dtype=float), [key.frame for key in keys])
    return interpolate(keys, points.reshape(-1, 8), frame_count).reshape(-1, 4, 2)


def _pin_path(pin: Pin, space: _KeySpace, to_frame: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A pin's point [2] and its targets [T, 2], in UVs."""
    frame_count = len(to_frame)
    if not pin.keys:
        point = np.array(pin.point or (0.5, 0.5))  # it has no point if its keys are all in another shot
        return point, np.broadcast_to(point, (frame_count, 2))
    keys = in_time_order(pin.keys, frame_count)
    path = _with_handles(keys, np.array([(key.x, key.y) for key in keys], dtype=float))
    if pin.space == "canvas":
        path = space.from_canvas(path, [key.frame for key in keys])
    targets = interpolate(keys, path[:, 0], frame_count, path[:, 1:] - path[:, :1], pin.constant_speed)
    if pin.space == "canvas":
        targets = project(np.linalg.inv(to_frame) @ space.to_frame, targets[:, None])[:, 0]
        # Out of sight and with no key, it rides on the box: left behind on the canvas, it would tear the object.
        known = ~_covered(pin.hidden, frame_count)
        known[: space.shot.start] = known[space.shot.stop :] = False
        known[np.clip([key.frame for key in keys], 0, frame_count - 1)] = True
        frames = np.arange(frame_count)
        targets = np.column_stack([np.interp(frames, frames[known], axis) for axis in targets[known].T])
    first_frame = min(max(keys[0].frame, 0), frame_count - 1)
    return targets[first_frame] if pin.point is None else np.array(pin.point), targets
