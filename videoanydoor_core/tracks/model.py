"""Tracks: where some points are on every frame."""

from __future__ import annotations

import io
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..errors import InputError

MAX_FRAMES = 100_000
MAX_TRACKS = 20_000
MAX_SAMPLES = 4_000_000
MAX_COORDINATE = 1e6

# The optional arrays that hold a value for each frame and track, and the axes that follow [T, N].
EXTRAS = {"box_sizes": (2,), "scales": (2,), "angles": ()}

Size = tuple[int, int]


def check_extent(frame_count: int, track_count: int) -> None:
    """Call before allocating: a few bytes of text can name a very distant frame."""
    if frame_count < 1 or track_count < 1:
        raise InputError("there are no tracks in it.")
    if frame_count > MAX_FRAMES or track_count > MAX_TRACKS or frame_count * track_count > MAX_SAMPLES:
        raise InputError(
            f"{frame_count:,} frames of {track_count:,} tracks are too many. The limits are {MAX_FRAMES:,} frames, "
            f"{MAX_TRACKS:,} tracks and {MAX_SAMPLES:,} positions in all."
        )


@dataclass(frozen=True, eq=False)
class Tracks:
    """N points over T frames. Pixels, origin top left, y down, frames from 0."""

    positions: np.ndarray  # [T, N, 2]; finite, but a position that is not visible may mean nothing
    visible: np.ndarray  # [T, N] bool
    size: Size | None = None  # of the frame that they were made on, where known
    rate: float | None = None  # frames a second, where known
    subjects: np.ndarray | None = None  # [N] int: whose point each is. None: all belong to one thing.
    is_corner_pin: bool = False  # each subject's points are its upper left, upper right, lower right, lower left
    box_sizes: np.ndarray | None = None  # [T, N, 2]: each point is the centre of a box this wide and high
    scales: np.ndarray | None = None  # [T, N, 2]: each point is a layer's position, and this its scale (1 is 100%)
    angles: np.ndarray | None = None  # [T, N] degrees clockwise, of the box or the layer
    first_frame: int | None = None  # the source's number for frame 0. None: its samples carry no frame numbers.

    def __post_init__(self) -> None:
        shape = self.positions.shape
        if len(shape) != 3 or shape[2] != 2:
            raise InputError(f"positions must be [frames, points, 2], not {list(shape)}.")
        check_extent(*shape[:2])
        if self.visible.shape != shape[:2]:
            raise InputError(f"visibility is {list(self.visible.shape)}, but the positions are {list(shape)}.")
        for name, values in {"positions": self.positions, **self.extras}.items():
            if values.shape != shape[:2] + EXTRAS.get(name, (2,)):
                raise InputError(f"{name} is {list(values.shape)}, but the positions are {list(shape)}.")
            if len(wild := np.argwhere(~(np.abs(values) <= MAX_COORDINATE))):
                frame, track = wild[0][:2]
                raise InputError(f"frame {frame}, track {track}: {values[tuple(wild[0])]:g} is out of range ({name}).")
        if self.box_sizes is not None and len(flat := np.argwhere((self.box_sizes <= 0).any(-1) & self.visible)):
            raise InputError(f"frame {flat[0][0]}, box {flat[0][1]}: width and height must be above 0.")
        if self.size is not None and not all(0 < side <= MAX_COORDINATE for side in self.size):
            raise InputError(f"{self.size[0]}x{self.size[1]} is not a frame size.")
        if self.subjects is not None and self.subjects.shape != shape[1:2]:
            raise InputError(f"subjects is {list(self.subjects.shape)}, but there are {shape[1]} tracks.")
        if self.is_corner_pin and any(len(members) != 4 for members in self.members):
            raise InputError("a corner pin needs four tracks.")

    @property
    def frame_count(self) -> int:
        return self.positions.shape[0]

    @property
    def track_count(self) -> int:
        return self.positions.shape[1]

    @property
    def extras(self) -> dict[str, np.ndarray]:
        return {name: getattr(self, name) for name in EXTRAS if getattr(self, name) is not None}

    def summary(self) -> str:
        """Such as "frames 81, tracks 4 (corner pin), size 832x480"."""
        kinds = {"corner pin": self.is_corner_pin, "box": self.box_sizes is not None, "layer": self.scales is not None}
        kind = next((f" ({name})" for name, applies in kinds.items() if applies), "")
        parts = [f"frames {self.frame_count}", f"tracks {self.track_count}{kind}"]
        if len(self.members) > 1:
            parts.append(f"subjects {len(self.members)}")
        if self.first_frame:
            parts.append(f"numbered from {self.first_frame}")
        if first_seen := self.visible.any(1).argmax():
            parts.append(f"first seen on frame {first_seen}")
        return ", ".join([*parts, "size {}x{}".format(*self.size) if self.size else "size unknown"])

    def select(self, indices: np.ndarray) -> Tracks:
        """Only these tracks. Part of a corner pin is plain points."""
        extras: dict[str, Any] = {name: values[:, indices] for name, values in self.extras.items()}
        subjects = None if self.subjects is None else self.subjects[indices]
        points = replace(
            self,
            positions=self.positions[:, indices],
            visible=self.visible[:, indices],
            subjects=subjects,
            is_corner_pin=False,
            **extras,
        )
        return replace(points, is_corner_pin=self.is_corner_pin and all(len(four) == 4 for four in points.members))

    def by_subject(self) -> list[Tracks]:
        return [self.select(members) for members in self.members]

    @property
    def members(self) -> list[np.ndarray]:
        """The tracks of each subject. Every box or layer is a subject of its own."""
        indices = np.arange(self.track_count)
        if self.extras:
            return list(indices[:, None])
        return [indices] if self.subjects is None else [indices[self.subjects == s] for s in np.unique(self.subjects)]

    @classmethod
    def from_arrays(cls, positions: Any, visible: Any = None, **details: Any) -> Tracks:
        """Positions [T, N, 2] or [1, T, N, 2], and visibility with or without axes of length 1. NaN is hidden."""
        positions = as_numbers(positions, "the positions")
        if positions.ndim == 4 and len(positions) == 1:
            positions = positions[0]
        if positions.ndim != 3 or positions.shape[2] != 2:
            raise InputError(
                f"the positions are {list(positions.shape)}, not [frames, points, 2] or [1, frames, points, 2]."
            )
        known = ~np.isnan(positions).any(-1)
        seen = known if visible is None else known & _visibility(visible, *known.shape)
        return cls(np.where(known[..., None], positions, 0), seen, **details)

    @classmethod
    def from_host(cls, tracks: Mapping[str, Any]) -> Tracks:
        """From ComfyUI's TRACKS."""
        return cls.from_arrays(tracks["track_path"], tracks.get("track_visibility"))

    def to_host(self) -> dict[str, Any]:
        import torch

        positions = torch.tensor(self.positions, dtype=torch.float32)
        return {"track_path": positions, "track_visibility": torch.tensor(self.visible)}

    @classmethod
    def from_npz(cls, arrays: Mapping[str, np.ndarray]) -> Tracks:
        """From the arrays that `to_npz` stores. Only `tracks` is needed."""
        details: dict[str, Any] = {
            name: as_numbers(arrays[name], f"`{name}`") for name in (*EXTRAS, "subjects") if name in arrays
        }
        if "size" in arrays:
            size = as_numbers(arrays["size"], "`size`")
            if size.shape != (2,) or not np.isfinite(size).all():
                raise InputError("`size` must be a width and a height.")
            details["size"] = int(size[0]), int(size[1])
        if "rate" in arrays and (rate := as_numbers(arrays["rate"], "`rate`")).size == 1:
            details["rate"] = rate.item()
        if as_numbers(arrays.get("is_numbered", False), "`is_numbered`").any():
            details["first_frame"] = 0
        is_corner_pin = bool(as_numbers(arrays.get("is_corner_pin", False), "`is_corner_pin`").any())
        return cls.from_arrays(arrays["tracks"], arrays.get("visible"), is_corner_pin=is_corner_pin, **details)

    def to_npz(self) -> bytes:
        """The bytes of an .npz with `tracks` [T, N, 2] and `visible` [T, N], and whatever else is known."""
        arrays: dict[str, Any] = {"tracks": self.positions.astype(np.float32), "visible": self.visible, **self.extras}
        arrays |= {"size": self.size, "rate": self.rate, "subjects": self.subjects}
        arrays["is_corner_pin"] = self.is_corner_pin or None
        arrays["is_numbered"] = self.first_frame is not None or None
        stream = io.BytesIO()
        np.savez(stream, **{name: value for name, value in arrays.items() if value is not None})
        return stream.getvalue()


def as_numbers(values: Any, what: str) -> np.ndarray:
    """An array, a tensor or nested lists, as float64."""
    if np.prod(getattr(values, "shape", ()), dtype=float) > 3 * MAX_SAMPLES:
        raise InputError(f"{what}: {list(values.shape)} is too large. The limit is {MAX_SAMPLES:,} positions.")
    try:
        array = np.asarray(values.detach().cpu().double() if hasattr(values, "detach") else values)
    except (ValueError, TypeError, RuntimeError):
        raise InputError(f"{what} must be numbers, in rows of one length.") from None
    if array.dtype.kind not in "biuf":
        raise InputError(f"{what} must be numbers.")
    return array.astype(float)


def _visibility(visible: Any, frame_count: int, track_count: int) -> np.ndarray:
    values = as_numbers(visible, "visibility")
    for shape in ((frame_count, track_count), (frame_count, 1)):
        if values.squeeze().shape == tuple(length for length in shape if length != 1):
            return values.reshape(shape) > 0.5
    raise InputError(f"visibility is {list(values.shape)}, but there are {frame_count} frames of {track_count} points.")
