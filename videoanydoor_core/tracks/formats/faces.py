"""The host's FACE_LANDMARKS."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from ...errors import InputError
from ..model import Tracks, as_numbers
from .identity import link
from .json_values import as_list

KEYS = {"frames", "image_size"}


def read(data: Mapping[str, Any]) -> Tracks:
    """Each face is a subject. It is hidden on the frames where it was not found."""
    frames = [
        [_landmarks(face, f"frame {frame}") for face in as_list(faces, f"frame {frame}")]
        for frame, faces in enumerate(as_list(data["frames"], "`frames`"))
    ]
    counts = {len(face) for faces in frames for face in faces}
    if len(counts) != 1:
        raise InputError(
            "its faces differ in their number of landmarks." if counts else "it holds no face on any frame."
        )
    size = as_numbers(data["image_size"], "`image_size`")
    if size.shape != (2,) or not np.isfinite(size).all():
        raise InputError("`image_size` must be a height and a width.")
    points = link([np.array(faces) for faces in frames])
    subjects = np.repeat(np.arange(points.shape[1]), points.shape[2])
    return Tracks.from_arrays(points.reshape(len(frames), -1, 2), size=(int(size[1]), int(size[0])), subjects=subjects)


def _landmarks(face: Any, place: str) -> np.ndarray:
    points = as_numbers(face.get("landmarks_xy", ()) if isinstance(face, Mapping) else (), f"{place}: `landmarks_xy`")
    if points.shape[1:] != (2,) or not len(points):
        raise InputError(f"{place}: each face needs `landmarks_xy`, as [points, 2].")
    return points
