"""The light at one standing object's place: which of its parts are in shade, and whether there is ground under it."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..geometry import on_frame, project
from ..imaging.filters import smoothstep
from ..imaging.transfer import to_linear
from ..media.frames import Frame
from ..media.thumbnails import colours_at
from ..scene.daylight import Daylight
from ..scene.footing import Footing
from ..scene.ground import Ground
from ..scene.mattes import Matte
from ..scene.scene import LocalLight, SceneObject
from .smoothing import steady

_COLUMNS, _ROWS = 7, 4
_SPREAD = np.mgrid[-1:1:3j, -1:1:3j].reshape(2, -1).T  # the points whose median is one probe
_STEADY_FRAMES = 2
_SKY_PROBES = np.linspace(0.02, 1, 12)  # from the top of the frame to the base
_LOWEST_SKY = 0.7  # of the frame's height


class LocalLightMeter:
    """A part of the object is in shade if the ground where its shadow would fall already is."""

    def __init__(
        self,
        item: SceneObject,
        size: tuple[int, int],
        ground: Ground,
        daylight: Sequence[Daylight],
        hidden: Matte | None,
    ) -> None:
        """`hidden` is 1 where the footage shows something other than the ground."""
        self._object, self._size, self._ground, self._daylight, self._hidden = item, size, ground, daylight, hidden
        self._probes: dict[int, np.ndarray] = {}
        self._grounded = np.ones(len(item.placement.active))

    def read(self, index: int, frame: Frame) -> None:
        base, points = self._object.bases[index], self._probe_points(index)
        above = np.column_stack([np.full(len(_SKY_PROBES), base[0]), base[1] * _SKY_PROBES])
        colours = colours_at(frame, np.concatenate([above, points.reshape(-1, 2)]), self._size)
        self._grounded[index] = self._has_ground(index, base, colours[: len(above)])
        probes = colours[len(above) :].reshape(*points.shape[:-1], 3)
        is_seen = on_frame(points, self._size)
        if self._hidden is not None:
            x, y = np.moveaxis(points.clip(0, np.subtract(self._size, 1)).astype(int), -1, 0)
            is_seen &= self._hidden[index][y, x] < 0.5
        # Black is no known surface.
        self._probes[index] = (probes * is_seen[..., None]).astype(np.float16)

    def result(self, runs: list[range], daylight: Sequence[Daylight]) -> LocalLight:
        grounded, shade = self._grounded.copy(), np.zeros((len(self._grounded), _ROWS, _COLUMNS), np.float32)
        for run in runs:
            grounded[run] = steady(grounded[run], _STEADY_FRAMES)
            if daylight[run.start].steps:
                found = np.array([_shade(self._probes[index], daylight[index]) for index in run])
                shade[run] = steady(_bridged(found), _STEADY_FRAMES)
        return LocalLight(grounded, shade * grounded[:, None, None].astype(np.float32) if shade.any() else None)

    def _probe_points(self, index: int) -> np.ndarray:
        """[rows, columns, points, 2] frame pixels. With no sun there is one row, under the object."""
        placement, sun = self._object.placement, self._daylight[index].sun
        footing = Footing.under(self._object, self._ground, index)
        width, height = np.ptp(placement.corners[index], axis=0) / placement.sizes[index]
        reach = np.array([width / (_COLUMNS - 1), min(width, height) / 3])
        places = np.column_stack([np.linspace(-width / 2, width / 2, _COLUMNS), np.full(_COLUMNS, reach[1])])[None]
        if sun is not None:
            per_height = footing.shadow_per_height(self._ground, index, sun)
            places = places + np.linspace(0, height, _ROWS)[:, None, None] * per_height
        places = places[:, :, None] + _SPREAD * reach
        places[..., 1] = np.maximum(places[..., 1], 0.8 * footing.camera[1])
        return project(footing.to_frame, places)

    def _has_ground(self, index: int, base: np.ndarray, above: np.ndarray) -> float:
        """Not above a horizon that the user gave, nor against the sky."""
        depression = np.degrees(np.arcsin(np.clip(-self._ground.rays(base) @ self._ground.up[index], -1, 1)))
        if self._ground.source == "supplied":
            return float(smoothstep(depression, -1, 0.5))
        red, green, blue = above.T
        is_sky = (blue > 0.55) & (blue >= green - 0.02) & (blue >= red - 0.01)
        is_blue = (blue - red)[is_sky].max(initial=0) > 0.12
        is_high = base[1] < self._size[1] * (_LOWEST_SKY if is_blue else _LOWEST_SKY / 2)
        return float(base[1] > 0 and not (is_high and is_sky[-2:].all() and is_sky.mean() > 0.8))


def _shade(probes: np.ndarray, daylight: Daylight) -> np.ndarray:
    """[rows, columns] from the top down; NaN if no probe is on a known surface."""
    shaded, lit = (each.mean(-1) for each in daylight.shade_of(to_linear(probes.astype(np.float32))))
    known = shaded + lit
    if known[0].mean() < 0.15:
        return np.full((_ROWS, _COLUMNS), np.nan)
    # Where the ground is unknown, a part is lit as the one below it is.
    rows = [np.full(_COLUMNS, shaded[0].sum() / known[0].sum())]
    for row in range(_ROWS):
        row = min(row, len(known) - 1)
        rows.append((shaded[row] + 0.1 * rows[-1]) / (known[row] + 0.1))
    return np.array(rows[:0:-1])


def _bridged(shade: np.ndarray) -> np.ndarray:
    """A frame with no evidence is lit as those around it are. With too little in all, nothing is in shade."""
    known, frames = np.flatnonzero(~np.isnan(shade[:, 0, 0])), np.arange(len(shade))
    if len(known) < len(shade) / 4:
        return np.zeros_like(shade)
    return np.apply_along_axis(lambda values: np.interp(frames, known, values[known]), 0, shade)
