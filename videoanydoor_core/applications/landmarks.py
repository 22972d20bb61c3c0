"""Finding the eyes and mouth of a face with no face model: DINOv2 matches it to a drawing of one."""

from __future__ import annotations

import cv2
import numpy as np

from ..errors import InputError
from ..geometry import project, scale_and_shift
from ..imaging.filters import blur
from ..tracks.model import Tracks
from .matching import Features

# A face's own picture: upright, SIDE pixels square, with the eyes and the middle of the mouth at these places.
SIDE = 256
LANDMARKS = np.array([[96.0, 112.0], [160.0, 112.0], [128.0, 182.0]])
_CELLS = 20
_LEAST_AGREEMENT = 0.3
# The points that ring each of those, by the number of points: iBUG, OpenPose, and MediaPipe with and without irises.
_IBUG, _MESH = (range(36, 42), range(42, 48), (62, 66)), ((33, 133, 159, 145), (362, 263, 386, 374), (13, 14))
_LAYOUTS = {68: _IBUG, 70: _IBUG, 468: _MESH, 478: _MESH}


def given_landmarks(points: Tracks, frame: int) -> np.ndarray | None:
    """[3, 2] from points in a layout that is known to be a face's."""
    rings = [list(ring) for ring in _LAYOUTS.get(points.track_count, ())]
    if not rings or not all(points.visible[frame, ring].all() for ring in rings):
        return None
    return np.array([points.positions[frame, ring].mean(0) for ring in rings])


def to_picture(landmarks: np.ndarray) -> np.ndarray:
    """The homography from a face's own picture to one in which it has `landmarks` [3, 2]."""
    return np.vstack([cv2.getAffineTransform(LANDMARKS.astype(np.float32), landmarks.astype(np.float32)), (0, 0, 1)])


def upright(picture: np.ndarray, from_face: np.ndarray, scale: float = 1) -> np.ndarray:
    """The face's own picture, `scale` times its usual size."""
    side, from_face = round(SIDE * scale), from_face @ scale_and_shift(1 / scale, 1 / scale)
    if (shrink := np.sqrt(abs(np.linalg.det(from_face)))) > 1.5:
        picture = blur(picture, 0.4 * shrink)
    lookup = scale_and_shift(1, 1, -0.5, -0.5) @ from_face @ scale_and_shift(1, 1, 0.5, 0.5)
    flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(picture, lookup[:2], (side, side), flags=flags, borderMode=cv2.BORDER_REPLICATE).clip(0, 1)


def find_landmarks(rgb: np.ndarray, features: Features, source: str) -> np.ndarray:
    """[3, 2] pixels, for the one face that fills a good part of `rgb`."""
    drawn = features(drawn_face(), _CELLS)
    from_face, _ = _located(drawn, features(np.ascontiguousarray(rgb), _CELLS + 8), rgb.shape[1::-1])
    for _ in range(3):
        closer, agreement = _located(drawn, features(upright(rgb, from_face), _CELLS), (SIDE, SIDE))
        if agreement < _LEAST_AGREEMENT or not 0.2 < np.linalg.det(closer) < 5:
            raise InputError(f"No face was found in {source}. It must face the camera and fill a good part of it.")
        from_face = from_face @ closer
    return project(from_face, _sharpened(upright(rgb, from_face)))


def drawn_face() -> np.ndarray:
    """RGB [SIDE, SIDE, 3]."""
    picture = np.full((SIDE, SIDE, 3), 0.5, np.float32)
    skin, shade, hair, lips = (0.85, 0.66, 0.56), (0.7, 0.5, 0.42), (0.22, 0.15, 0.1), (0.72, 0.4, 0.4)

    def ellipse(x: int, y: int, across: int, down: int, colour: tuple[float, ...], arc: int = 360) -> None:
        for side in {-x, x}:
            cv2.ellipse(picture, (SIDE // 2 + side, y), (across, down), 180, 0, arc, colour, -1 if arc == 360 else 4)

    for shape in ((0, 96, 82, 88, hair), (0, 240, 46, 60, shade), (72, 130, 9, 20, shade), (0, 134, 70, 92, skin)):
        ellipse(*shape)
    for shape in ((32, 110, 20, 12, shade), (9, 138, 3, 18, shade), (0, 155, 16, 6, shade), (0, 201, 14, 3, shade)):
        ellipse(*shape)
    picture[:] = blur(picture, 3.5)
    for shape in ((32, 111, 15, 7, hair), (32, 113, 13, 5, (0.88, 0.86, 0.84)), (32, 112, 6, 6, hair)):
        ellipse(*shape)
    for shape in ((8, 155, 4, 2, hair), (0, 183, 25, 9, lips), (0, 182, 25, 1, hair)):
        ellipse(*shape)
    ellipse(33, 97, 19, 6, hair, 180)
    return blur(picture, 1.2) + np.random.default_rng(0).normal(0, 0.01, (SIDE, SIDE, 1)).astype(np.float32)


def _located(drawn: np.ndarray, seen: np.ndarray, size: tuple[int, ...]) -> tuple[np.ndarray, float]:
    """The similarity from the drawing to a picture of `size`, by their features, and the share that agree with it."""
    places, spots = _cell_centres(drawn, (SIDE, SIDE)), _cell_centres(seen, size)
    inner = np.linalg.norm((places - (128, 145)) / (58, 70), axis=1) < 1
    parts = drawn.reshape(len(places), -1)[inner]
    similarity = (parts - 0.7 * parts.mean(0)) @ seen.reshape(len(spots), -1).T
    # A face is alike on both sides, so a part may well match its twin: both are offered.
    places = np.concatenate([places[inner], places[inner] * (-1, 1) + (SIDE, 0)])
    found = np.tile(spots[similarity.argmax(1)], (2, 1))
    tolerance = 1.2 * size[0] / seen.shape[1]
    fit, agreeing = cv2.estimateAffinePartial2D(places, found, ransacReprojThreshold=tolerance)
    if fit is None or np.linalg.det(fit[:, :2]) < 1e-3:
        return scale_and_shift(size[0] / SIDE, size[1] / SIDE), 0
    return np.vstack([fit, (0, 0, 1)]), float(agreeing.reshape(2, -1).any(0).mean())


def _cell_centres(grid: np.ndarray, size: tuple[int, ...]) -> np.ndarray:
    return (np.argwhere(np.ones(grid.shape[:2]))[:, ::-1] + 0.5) / grid.shape[1::-1] * size


def _sharpened(face: np.ndarray) -> np.ndarray:
    """LANDMARKS moved onto the nearest irises and lips of a face's own picture."""
    red, green, _ = cv2.split(np.log(face + 0.05))
    # An iris is darker than what lies to either side of it, which a brow is not.
    irises = blur(cv2.morphologyEx(blur(red, 1.5), cv2.MORPH_BLACKHAT, np.ones((1, 25), np.uint8)), 3)
    gap = cv2.morphologyEx(blur(green, 1.5), cv2.MORPH_BLACKHAT, np.ones((25, 1), np.uint8))
    lips = cv2.blur(gap + (red - green - blur(red - green, 20)).clip(0), (41, 7))
    pixels = _cell_centres(face, (SIDE, SIDE))
    found = []
    for place, evidence, leeway in zip(LANDMARKS, (irises, irises, lips), (12, 12, 16)):
        score = (evidence.ravel() + 1e-4) * np.exp(-0.5 * ((pixels - place) ** 2).sum(1) / leeway**2)
        found.append(pixels[score.argmax()])
    return np.array(found)
