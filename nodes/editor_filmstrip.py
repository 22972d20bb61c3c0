"""A clip's frames as JPEGs for the editor, numbered exactly as the pipeline numbers them.

A filmstrip is a folder under the host's temp folder. A file's frames are decoded when the browser asks for them;
frames that exist only in memory are all written at once.
"""

from __future__ import annotations

import json
import threading
import uuid
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image, ImageSequence

from ..videoanydoor_core.analysis.ground import Footage
from ..videoanydoor_core.errors import InputError
from ..videoanydoor_core.imaging.levels import from_float, to_float
from ..videoanydoor_core.media.clips import ArrayClip, Clip, FileClip
from ..videoanydoor_core.media.frames import Frame
from ..videoanydoor_core.media.pictures import read_picture
from ..videoanydoor_core.tracking.scenery import track_scenery
from .editor_files import fingerprint, is_shared, loader_file, previews_folder, write_once
from .editor_unheld import UnheldClip

LONGEST_SIDE = 1280
KEPT_BEHIND = 6  # frames before the one asked for, so that stepping back does not seek each time
WORTH_SEEKING = 120  # frames
KEPT_STUDIES = 8  # clips
_studied: dict[str, Footage] = {}
_studying = threading.RLock()

Progress = Callable[[Iterable[Frame], int], Iterable[Frame]]


def publish_video(name: str) -> dict[str, Any]:
    return publish(FileClip(loader_file(name)))


def publish_picture(name: str) -> dict[str, Any]:
    path = loader_file(name)
    strip = fingerprint(path, "picture")
    if strip in _studied and (previews_folder() / strip / "clip.json").exists():
        return describe(strip)
    frames = [from_float(read_picture(path)[..., :3])]
    with Image.open(path) as stored:
        if stored.format != "MPO" and getattr(stored, "is_animated", False):
            frames = [np.asarray(frame.convert("RGB")) for frame in ImageSequence.Iterator(stored)]
    return publish(ArrayClip(np.stack(frames)), camera=len(frames) > 1, strip=strip)


def publish(
    clip: Clip, camera: bool = False, progress: Progress = lambda frames, _: frames, strip: str | None = None
) -> dict[str, Any]:
    """Make `clip` available to the browser, and describe it."""
    if isinstance(clip, FileClip) and isinstance(clip.source, Path) and is_shared(clip.source):
        strip = fingerprint(clip.source, clip.start, clip.end)
        _write_json(strip, "source.json", [str(clip.source), clip.start, clip.end])
    else:
        strip = strip or uuid.uuid4().hex
        for index, frame in enumerate(progress(clip.frames(), clip.frame_count)):
            write_once(_frame_path(strip, index), _jpeg(frame))
        _study(strip, clip, camera)
    description = {"id": strip, "size": clip.size, "frameCount": clip.frame_count, "rate": float(clip.rate)}
    description["pixelAspect"] = float(clip.pixel_aspect)
    _write_json(strip, "clip.json", description)
    return description


def describe(strip: str) -> dict[str, Any]:
    return _read_json(strip, "clip.json")


def frame_jpeg(strip: str, index: int) -> bytes:
    if index >= describe(strip)["frameCount"]:
        raise InputError(f"The clip has no frame {index}.")
    if not _frame_path(strip, index).exists():
        _reader(strip).write_up_to(index)
    return _frame_path(strip, index).read_bytes()


def footage_of(strip: str, tracked: bool) -> Footage:
    """What the pipeline would read from the clip."""
    with _studying:
        if strip not in _studied or (tracked and _studied[strip].scenery is None):
            _study(strip, _source_clip(strip), tracked)
        footage = _studied[strip]
    return footage if tracked else replace(footage, scenery=None)


class _Reader:
    """Keeps its place in a video, so that playing decodes each frame once."""

    def __init__(self, strip: str) -> None:
        self.strip, self.clip = strip, _source_clip(strip)
        self._lock = threading.Lock()
        self._frames, self._next = self.clip.frames(), 0

    def write_up_to(self, wanted: int) -> None:
        with self._lock:
            if _frame_path(self.strip, wanted).exists():
                return
            _unchanged_source(self.strip)
            first_kept = max(wanted - KEPT_BEHIND, 0)
            if wanted < self._next or first_kept - self._next > WORTH_SEEKING:
                self._frames, self._next = self.clip.frames(first_kept), first_kept
            for frame in self._frames:
                index, self._next = self._next, self._next + 1
                if index >= first_kept and not _frame_path(self.strip, index).exists():
                    write_once(_frame_path(self.strip, index), _jpeg(frame))
                if index == wanted:
                    return
            self._frames, self._next = self.clip.frames(), 0
            raise InputError(f"Frame {wanted} of the clip does not decode.")


_reader = lru_cache(maxsize=2)(_Reader)


def _unchanged_source(strip: str) -> tuple[Path, float, float]:
    name, start, end = _read_json(strip, "source.json")
    path = Path(name)
    if not is_shared(path):
        raise InputError("The clip is not in the input, output or temp folder.")
    if not path.is_file() or fingerprint(path, start, end) != strip:
        raise InputError(f"{path.name} has been changed or removed. Choose the video again.")
    return path, start, end


def _source_clip(strip: str) -> FileClip:
    path, start, end = _unchanged_source(strip)
    return UnheldClip(path, start, 0 if np.isinf(end) else end - start)


def _jpeg(frame: Frame) -> bytes:
    rgb = frame.rgb
    scale = LONGEST_SIDE / max(rgb.shape)
    if scale < 1:
        size = [max(round(side * scale), 1) for side in rgb.shape[1::-1]]
        rgb = cv2.resize(rgb, size, interpolation=cv2.INTER_AREA)
    bgr = cv2.cvtColor(rgb if rgb.dtype == np.uint8 else from_float(to_float(rgb)), cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, 88])[1].tobytes()


def _frame_path(strip: str, index: int) -> Path:
    return previews_folder() / strip / f"{index}.jpg"


def _study(strip: str, clip: Clip, tracked: bool) -> None:
    footage = Footage.of(clip, track_scenery(clip) if tracked else None)
    opening = footage.opening()
    with _studying:
        _studied.pop(strip, None)
        _studied[strip] = replace(footage, opening=lambda: opening)
        for oldest in list(_studied)[:-KEPT_STUDIES]:
            del _studied[oldest]


def _write_json(strip: str, name: str, data: object) -> None:
    write_once(previews_folder() / strip / name, json.dumps(data).encode())


def _read_json(strip: str, name: str) -> Any:
    try:
        return json.loads((previews_folder() / strip / name).read_text())
    except FileNotFoundError:
        raise InputError("The server no longer holds this preview.") from None
