"""Which format some content is in, and its tracks as that format gives them."""

from __future__ import annotations

import re
from typing import Any, NamedTuple

from ..errors import InputError
from ..motion.document import Motion, validate_motion
from .formats import after_effects, arrays, boxes, faces, json_values, nuke, openpose, paths, shake, table
from .formats.keys import quote
from .model import Tracks, as_numbers
from .options import ReadOptions

_JSON_START = re.compile(r"""\s*(\{|[\[(]\s*[-\d\[\](){"']|["']\s*\[)""")


class Found(NamedTuple):
    format: str
    content: Tracks | Motion
    is_y_up: bool = False


def in_text(text: str, options: ReadOptions) -> Found:
    text = re.sub(r"\r+\n?", "\n", text.lstrip("\ufeff"))
    text = re.sub(r"(?m)^```\w*$", "", text)  # pasted from a chat with its fence
    if not text.strip():
        raise InputError("it is empty.")
    if _JSON_START.match(text):
        return in_data(json_values.parse(text), options)
    if after_effects.SIGNATURE.search(text):
        return Found("After Effects", after_effects.read(text, options))
    if nuke.SIGNATURE.search(text):
        return Found("Nuke", nuke.read(text, options), is_y_up=True)
    if shake.SIGNATURE.search(text):
        return Found("Shake", shake.read(text, options), is_y_up=True)
    return Found("CSV", table.read(text, options))


def in_data(data: Any, options: ReadOptions) -> Found:
    """Parsed JSON, or the host's TRACKS, BOUNDING_BOX, POSE_KEYPOINT or FACE_LANDMARKS."""
    if isinstance(data, str):
        data = json_values.parse(data)
    if isinstance(data, dict):
        if data.keys() & {"objects", "canvas"}:
            return Found("motion document", validate_motion(data))
        if data.keys() & {"widgets_values", "nodes"}:
            return Found("KJNodes Spline Editor", paths.read_spline_editor(data))
        if data.keys() >= faces.KEYS:
            return Found("face landmarks", faces.read(data))
        if not data.keys() & {"people", "x"}:
            return Found("arrays", _named_arrays(data))
    leaf = json_values.first_leaf(data)
    if leaf is None:
        raise InputError("there are no tracks in it.")
    if isinstance(leaf, dict) and "people" in leaf:
        return Found("OpenPose", openpose.read(data, options))
    if isinstance(leaf, dict) and leaf.keys() & {"width", "height"}:
        return Found("boxes", boxes.read(data, options))
    if isinstance(leaf, dict | str):
        return Found("KJNodes or ATI paths", paths.read(data, options.layout))
    numbers = as_numbers(data, "the list")
    if numbers.ndim <= 2 and numbers.shape[-1:] == (4,):
        return Found("boxes", boxes.read_unmarked(numbers.reshape(-1, 4), options))
    return Found("arrays", arrays.read(numbers[None] if options.layout == "points" else numbers))


def _named_arrays(data: dict[str, Any]) -> Tracks:
    if not data.keys() & set(arrays.POSITION_NAMES):
        raise InputError(f"this JSON is in no known track format. It holds {quote(list(data))}.")
    return arrays.read(data)
