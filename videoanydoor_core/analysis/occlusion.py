"""What covers an object, by the scene's depth."""

from __future__ import annotations

from collections.abc import Iterator

import cv2
import numpy as np

from ..account import frames_in_words, note
from ..geometry import Rect, scale_and_shift
from ..imaging.filters import smoothstep, weighted_blur
from ..imaging.levels import to_float
from ..imaging.resize import grey_bytes, reduced_size, resized
from ..media.clips import Clip
from ..media.masks import Masks
from ..scene.geometry import Geometry
from ..scene.ground import Ground, up_under
from ..scene.mattes import Matte
from ..scene.scene import SceneObject
from .planes import Plane, Samples, plane_after, plane_under

_WORKING_SIZE = 720
_MARGIN = 0.02  # of its distance, by which a thing must be nearer
_LEAST_RISE, _ROUGHNESSES = (
    0.015,
    4,
)  # above the ground: a share of the camera's height, or times the ground's own noise
_ANKLE = 0.06  # of the object's height; lower things are part of the ground
_DOUBT = 0.012  # of the frame's longer side: how far a depth map's edge may be from the picture's
_LEAST_CONTRAST = 0.06
_REGISTERING_SIZE = 320
_ZOOMS = np.geomspace(0.84, 1.19, 15)
_MOST_SHIFT = 0.05
_MISREGISTERED = 1.25  # how much better the edges must meet


def occluders(geometry: Geometry, item: SceneObject, ground: Ground, clip: Clip) -> Matte:
    """1 where the footage is nearer than `item`'s place, and is not the ground. It reads the clip once.

    What stands or is lifted is an upright sheet through its base. What lies or is worn is at the depth of the surface
    behind it. Nothing says how far off a flying thing is, so it is taken to be there too, or behind all if in the sky.
    """
    geometry.check(clip.size, clip.frame_count)
    shown = np.flatnonzero(item.placement.active).tolist()
    masks, nothing = Masks(clip.size), np.zeros(clip.size[::-1], bool)
    for frame, matte in _mattes(geometry, item, ground, clip, shown) if shown else ():
        while len(masks) < frame:
            masks.append(nothing)
        masks.append(matte)
    while len(masks) < clip.frame_count:
        masks.append(nothing)
    return masks


def _mattes(
    geometry: Geometry, item: SceneObject, ground: Ground, clip: Clip, shown: list[int]
) -> Iterator[tuple[int, np.ndarray]]:
    placement, size, stands = item.placement, reduced_size(clip.size, _WORKING_SIZE), item.stance == "stands"
    bases = placement.bases(item.waterline) if stands else placement.corners.mean(1)
    columns, rows = ((np.arange(side, dtype=np.float32) + 0.5) * whole / side for side, whole in zip(size, clip.size))
    pixels = np.dstack(np.broadcast_arrays(columns, rows[:, None], np.float32(1)))
    plane: Plane | None = None
    registration, usual, lost = None, 1.0, []
    for frame, picture in zip(range(shown[0], shown[-1] + 1), clip.frames(shown[0])):
        if not placement.active[frame]:
            continue
        nearness = geometry.nearness(frame)
        nearness = cv2.resize(nearness, size, interpolation=cv2.INTER_NEAREST_EXACT)
        if registration is None:
            registration = _registration(nearness, picture.rgb)
        nearness = cv2.warpAffine(nearness, registration, size, flags=cv2.INTER_NEAREST, borderValue=(np.nan,))
        samples, base = Samples.of(nearness, clip.size), bases[frame]
        before, usual = usual, float(np.median(samples.nearness)) if len(samples.nearness) else usual
        if not stands:
            covers = _filled(nearness) * (1 - 4 * _MARGIN) > _surface_behind(samples, placement.corners[frame], pixels)
        else:
            # A model gives each frame a scale of its own.
            found = plane and plane_after(samples, plane.line, usual / before, base, ground.lens)
            plane = found or plane_under(samples, base, ground.lens)
            if plane is None:
                lost.append(frame)
                continue
            covers = _nearer(_filled(nearness), pixels, plane, base, placement.sizes[frame], ground.lens)
        area = Rect.around(placement.corners[frame], placement.sizes[frame]).intersect(Rect(0, 0, *clip.size))
        yield frame, _with_clean_edges(covers, picture.rgb, area)
    if lost:
        note(f"The geometry shows no ground under {placement.name!r} on {frames_in_words(lost)}, so nothing covers it.")


def _nearer(
    nearness: np.ndarray, pixels: np.ndarray, plane: Plane, base: np.ndarray, size: float, lens: np.ndarray
) -> np.ndarray:
    """[H, W] bool: what rises from the ground, and is nearer along it than `base`."""
    up, ray, at_base = up_under(plane.line, lens), np.linalg.solve(lens, (*base, 1)), plane.line @ (*base, 1)
    ahead = ray - up * (ray @ up)
    along = pixels @ (ahead @ np.linalg.inv(lens)).astype(np.float32)
    is_nearer = along * np.float32(max(at_base, 0)) < nearness * np.float32((1 - _MARGIN) * ahead @ ray)
    # Heights are shares of the camera's own.
    rise = max(_LEAST_RISE, _ROUGHNESSES * plane.roughness, _ANKLE * size / lens[1, 1] / max(-ray @ up, 0.05))
    return is_nearer & (pixels @ plane.line.astype(np.float32) < nearness * np.float32(1 - rise))


def _surface_behind(samples: Samples, corners: np.ndarray, pixels: np.ndarray) -> np.ndarray | float:
    """The nearness [H, W] of the plane that fits most of the depths within `corners`, by least absolute deviations."""
    low, high = corners.min(0), corners.max(0)
    is_inside = ((samples.points[:, :2] > low) & (samples.points[:, :2] < high)).all(1)
    points, nearness = samples.points[is_inside] - (*corners.mean(0), 0), samples.nearness[is_inside]
    if len(points) < 6:
        return np.inf
    line = np.array([0, 0, np.median(nearness)])
    for _ in range(8):
        root = 1 / (np.abs(points @ line / nearness - 1) + _MARGIN)
        line = np.linalg.lstsq(points * root[:, None], nearness * root, rcond=None)[0]
    return (pixels - (*corners.mean(0), 0)) @ line


def _filled(nearness: np.ndarray) -> np.ndarray:
    """Each hole takes the nearest reading."""
    holes = np.isnan(nearness)
    if holes.all() or not holes.any():
        return np.nan_to_num(nearness)
    labels = cv2.distanceTransformWithLabels(holes.view(np.uint8), cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL)[1]
    return nearness[~holes][labels - 1]


def _registration(nearness: np.ndarray, rgb: np.ndarray) -> np.ndarray:
    """The zoom and shift [2, 3] that lay a depth map's edges on the picture's: a sensor sees through another lens."""
    size = reduced_size(nearness.shape[::-1], _REGISTERING_SIZE)
    pad, levels = (
        round(_MOST_SHIFT * max(size)),
        np.log(resized(_filled(nearness), size) + 1e-3 * np.nanmax(nearness, initial=1e-9)),
    )
    if min(size) < 8 * pad or pad < 4:
        return np.eye(3)[:2]

    def edges(picture: np.ndarray, strong: float) -> np.ndarray:
        """As doubled angles, which do not say which side is brighter."""
        slope = cv2.Sobel(picture, cv2.CV_32F, 1, 0) + 1j * cv2.Sobel(picture, cv2.CV_32F, 0, 1)
        doubled = slope**2 / (np.abs(slope) ** 2 + strong**2)
        return cv2.GaussianBlur(np.dstack([doubled.real, doubled.imag]).astype(np.float32), (0, 0), 1)

    seen, felt, centre = edges(grey_bytes(rgb, size), 40), edges(levels, 0.5), (np.array(size) - 1) / 2
    zooms = [scale_and_shift(zoom, zoom, *centre * (1 - zoom)) for zoom in _ZOOMS]
    inner = (cv2.warpAffine(felt, zoom[:2], size)[pad:-pad, pad:-pad] for zoom in zooms)
    scores = np.array([cv2.matchTemplate(seen, each, cv2.TM_CCORR_NORMED) for each in inner])
    zoom, down, across = np.unravel_index(scores.argmax(), scores.shape)
    if scores.max() < max(_MISREGISTERED * scores[len(zooms) // 2, pad, pad], 0.2):
        return np.eye(3)[:2]
    best = scale_and_shift(1, 1, across - pad, down - pad) @ zooms[zoom]
    return best[:2] * (1, 1, nearness.shape[1] / size[0])


def _with_clean_edges(covers: np.ndarray, rgb: np.ndarray, area: Rect) -> np.ndarray:
    """`covers` at the picture's size. Within `area`, a pixel near its edge goes to the side whose colour it has."""
    size = rgb.shape[1], rgb.shape[0]
    matte = resized(cv2.medianBlur(covers.view(np.uint8) * 255, 3), size)
    if area.is_empty or matte[area.slices].min() == matte[area.slices].max():
        return matte
    doubt, colours, alpha = _DOUBT * max(size), to_float(rgb[area.slices]), to_float(matte[area.slices])
    for reach in (doubt, doubt / 2):
        sides = [(alpha > 0.5).view(np.uint8), (alpha <= 0.5).view(np.uint8)]
        depths = [cv2.distanceTransform(side, cv2.DIST_L2, 3).clip(0, 2 * reach) / reach for side in sides]
        front, back = (weighted_blur(colours, depth.clip(0, 1) ** 2, reach) for depth in depths)
        contrast = np.linalg.norm(front - back, axis=-1)
        share = ((colours - back) * (front - back)).sum(-1) / (contrast**2 + 1e-6)
        trust = smoothstep(contrast, _LEAST_CONTRAST / 2, _LEAST_CONTRAST) * (
            1 - smoothstep(np.maximum(*depths), 0.8, 1.2)
        )
        alpha = cv2.medianBlur((alpha + trust * (smoothstep(share, 0.25, 0.75) - alpha)).astype(np.float32), 3)
    matte[area.slices] = np.rint(255 * smoothstep(cv2.GaussianBlur(alpha, (0, 0), max(doubt / 8, 0.5)), 0.2, 0.8))
    return matte
