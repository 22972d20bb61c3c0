"""Tracks or motion from a file, from text or from the host's own types."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ..account import note
from ..errors import InputError
from ..motion.document import Motion
from . import recognise
from .formats import arrays, json_values
from .model import MAX_FRAMES, Size, Tracks
from .options import ReadOptions
from .recognise import Found
from .resample import flip_y, resize, retime, timing_note
from .to_motion import motion_from_tracks

MAX_FILE_BYTES = 64 << 20
MAX_TEXT_BYTES = 16 << 20
DEFAULTS = ReadOptions()


def load_motion(path: Path, size: Size, frame_count: int, first_number: int = 0) -> Motion:
    """A motion document as it is, or tracks in any format fitted to a clip of this size and length."""
    options = ReadOptions(fallback_size=size, clip_frames=frame_count, clip_start=first_number)
    content = read_file(path, options).content
    if isinstance(content, Motion):
        return content
    with blaming(str(path)):
        motion = motion_from_tracks(fit_to_clip(content, size, frame_count))
    if timing := timing_note(content, frame_count):
        note(f"{path.name}: {timing}")
    return motion


def fit_to_clip(tracks: Tracks, size: Size, frame_count: int, timing: str = "auto") -> Tracks:
    fitted = retime(resize(tracks, size), frame_count, timing)
    if tracks.visible.any() and not fitted.visible.any():
        first_seen = tracks.visible.any(1).argmax()
        raise InputError(
            f"the tracks first show on frame {first_seen}, and on none of the clip's {frame_count} frames."
        )
    points = fitted.positions[fitted.visible]
    reach = 0 if fitted.box_sizes is None else fitted.box_sizes[fitted.visible] / 2
    if len(points) and (((points + reach).max(0) < 0) | ((points - reach).min(0) > size)).any():
        raise InputError(
            f"the tracks start at ({points[0, 0]:.0f}, {points[0, 1]:.0f}) and stay outside the {size[0]}x{size[1]} "
            "clip. Give the size that they were made on: in Import Tracks, or with `videoanydoor convert --size`."
        )
    return fitted


def read_file(path: Path, options: ReadOptions = DEFAULTS, visibility: Path | None = None) -> Found:
    """A track file, or a folder with an OpenPose file for each frame."""
    with blaming(str(path)):
        if path.is_dir():
            found = recognise.in_data(_frame_files(path), options)
            if isinstance(found.content, Tracks):  # OpenPose numbers its files by frame
                found = found._replace(content=replace(found.content, first_frame=0))
            return _apply(found, options)
        path, beside = with_partner(path)
        data = _read_bytes(path)
        if not data.startswith(arrays.SIGNATURES):
            if visibility:
                raise InputError("a visibility file goes only with NumPy or PyTorch tracks.")
            return _apply(recognise.in_text(_decode(data), options), options)
        content, shown = arrays.unpack(data), None
        if visibility := visibility or beside:
            with blaming(str(visibility)):
                shown = arrays.unpack(_read_bytes(visibility))
        name = f"arrays, with {visibility.name}" if visibility else "arrays"
        return _apply(Found(name, arrays.read(content, shown)), options)


def read_text(text: str, options: ReadOptions = DEFAULTS, source: str = "text") -> Found:
    with blaming(source):
        _check_length(len(text), MAX_TEXT_BYTES)
        return _apply(recognise.in_text(text, options), options)


def read_data(data: Any, options: ReadOptions = DEFAULTS, source: str = "tracks") -> Found:
    with blaming(source):
        return _apply(recognise.in_data(data, options), options)


def with_partner(path: Path) -> tuple[Path, Path | None]:
    """The tracks file and the visibility file, given either of a Wan-Move pair. Any other file has no partner."""
    if path.suffix.lower() == ".npy":
        for pair in ((path, arrays.visibility_path(path)), (arrays.tracks_path(path), path)):
            # A link could lead out of the folder that the user chose.
            folders = {file.resolve().parent for file in pair}
            if pair[0] != pair[1] and len(folders) == 1 and all(file.is_file() for file in pair):
                return pair
    return path, None


@contextmanager
def blaming(source: str) -> Iterator[None]:
    """Put `source` in front of any complaint."""
    try:
        # Wild values are refused by name once they are Tracks; NumPy need not warn of them first.
        with np.errstate(over="ignore", invalid="ignore"):
            yield
    except InputError as error:
        raise InputError(f"{source}: {error}") from None


def _read_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise InputError(f"{error.strerror}.") from None
    _check_length(len(data), MAX_FILE_BYTES)
    return data


def _check_length(length: int, limit: int) -> None:
    if length > limit:
        raise InputError(f"it is larger than the limit of {limit >> 20} MB.")


def _decode(data: bytes) -> str:
    _check_length(len(data), MAX_TEXT_BYTES)
    # Only names can hold bytes outside Unicode's encodings, and escaped they stay distinct.
    return data.decode(json.detect_encoding(data), errors="backslashreplace")


def _frame_files(folder: Path) -> list[Any]:
    files = sorted(folder.glob("*.json"), key=lambda file: re.sub(r"\d+", lambda run: run[0].zfill(20), file.name))
    if not 0 < len(files) <= MAX_FRAMES:
        raise InputError(f"this folder holds {len(files)} .json files; it needs an OpenPose file for each frame.")
    _check_length(sum(file.stat().st_size for file in files), MAX_FILE_BYTES)
    frames = []
    for file in files:
        with blaming(file.name):
            frames.append(json_values.parse(_decode(_read_bytes(file))))
    return frames


def _apply(found: Found, options: ReadOptions) -> Found:
    """Bring tracks to pixels with y down, and keep the ones that were asked for."""
    if isinstance(found.content, Motion):
        return found
    tracks = replace(found.content, size=options.size or found.content.size or options.fallback_size)
    tracks = _in_pixels(tracks, options.units)
    tracks = flip_y(tracks) if found.is_y_up or options.y_up else tracks
    return Found(found.format, choose(tracks, options.subject, options.select))


def _in_pixels(tracks: Tracks, units: str) -> Tracks:
    if units == "fractions":
        if tracks.size is None:
            raise InputError("fractions need the frame's size. Give it, as --size WxH.")
        return resize(replace(tracks, size=(1, 1)), tracks.size)
    points = np.abs(tracks.positions[tracks.visible])
    # A path in fractions may stray a little past the frame's edge.
    if units == "auto" and points.max(initial=0) < 1.5 and (points % 1).any():
        raise InputError(
            "every coordinate is below 1.5, so they may be fractions of the frame. Set the units to fractions or "
            "pixels. From KJNodes' Spline Editor, use coord_str and not normalized_str."
        )
    return tracks


def choose(tracks: Tracks, subject: int | None, select: str = "") -> Tracks:
    """One subject, and then the tracks that `select` lists, such as "0,2,5-7"."""
    if subject is not None:
        if not 0 <= subject < len(members := tracks.members):
            raise InputError(f"there is no subject {subject}: it holds {len(members)}, counted from 0.")
        tracks = tracks.select(members[subject])
    indices: dict[int, None] = {}
    for part in select.split(",") if select.strip() else ():
        match = re.fullmatch(r"\s*(\d{1,9})\s*(?:-\s*(\d{1,9})\s*)?", part)
        if not match or not int(match[1]) <= int(match[2] or match[1]) < tracks.track_count:
            raise InputError(
                f"cannot select {part.strip()!r}: list tracks from 0 to {tracks.track_count - 1}, as 0,2-4."
            )
        indices |= dict.fromkeys(range(int(match[1]), int(match[2] or match[1]) + 1))
    return tracks.select(np.array(list(indices))) if indices else tracks
