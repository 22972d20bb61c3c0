"""Between an HDR signal and the ordinary picture that the rest of the pack works on.

The picture's white is HDR's reference white, 203 nits (ITU-R BT.2408). The curves are those of ITU-R BT.2100.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache

import av
import cv2
import numpy as np

PQ, HLG = 16, 18  # transfer codes (ITU-T H.273)
BT2020 = 9
_GAMMA = 2.4
_FINEST = 65535
_HLG_SYSTEM_GAMMA = 1.2
_PEAK_OVER_WHITE = {PQ: 10000 / 203, HLG: 1000 / 203}
_M1, _M2, _C1, _C2, _C3 = 0.1593017578125, 78.84375, 0.8359375, 18.8515625, 18.6875
_A, _B, _C = 0.17883277, 0.28466892, 0.55991073
_BT709_TO_BT2020 = np.array([[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]])


@dataclass(frozen=True)
class Hdr:
    transfer: int
    primaries: int

    def to_picture(self, signal: np.ndarray) -> np.ndarray:
        """uint8 or uint16 to float32. Highlights and colours beyond BT.709 are clipped."""
        light = self.to_light(signal)
        return cv2.pow(light.clip(0, 1, out=light), 1 / _GAMMA)

    def to_light(self, signal: np.ndarray) -> np.ndarray:
        """uint8 or uint16 to linear float32 in BT.709's primaries, with reference white at 1."""
        light = _light_table(self.transfer, np.iinfo(signal.dtype).max)[signal]
        return cv2.transform(light, np.linalg.inv(_BT709_TO_BT2020)) if self.primaries == BT2020 else light

    def decode(self, signal: np.ndarray) -> np.ndarray:
        """A float signal as a share of its peak light, in its own primaries."""
        light = _light_table(self.transfer, _FINEST)
        return np.interp(signal * _FINEST, np.arange(len(light)), light / light[-1]).astype(np.float32)

    def encode(self, share: np.ndarray) -> np.ndarray:
        light = _light_table(self.transfer, _FINEST)
        return np.interp(share, light / light[-1], np.linspace(0, 1, len(light))).astype(np.float32)

    def to_signal(self, picture: np.ndarray) -> np.ndarray:
        """Both float32, from 0 to 1."""
        light = picture.clip(0, 1) ** _GAMMA / _PEAK_OVER_WHITE[self.transfer]
        if self.primaries == BT2020:
            light = cv2.transform(light, _BT709_TO_BT2020)
        if self.transfer == PQ:
            return ((_C1 + _C2 * light**_M1) / (1 + _C3 * light**_M1)) ** _M2
        scene = light ** (1 / _HLG_SYSTEM_GAMMA)
        return np.where(scene <= 1 / 12, np.sqrt(3 * scene), _A * np.log(np.maximum(12 * scene, 1) - _B) + _C)


def mastering_parameters(frame: av.VideoFrame) -> list[str]:
    """A frame's HDR10 mastering display and light levels, as x264 spells them."""
    parameters = []
    if (display := frame.side_data.get("MASTERING_DISPLAY_METADATA")) is not None:
        *fractions, present = np.frombuffer(bytes(display), np.int32)[:22].reshape(-1, 2).tolist()
        if all(present):
            values = [numerator / max(denominator, 1) for numerator, denominator in fractions]
            red, green, blue, white = (f"({values[x] * 5e4:.0f},{values[x + 1] * 5e4:.0f})" for x in (0, 2, 4, 6))
            parameters.append(
                f"mastering-display=G{green}B{blue}R{red}WP{white}L({values[9] * 1e4:.0f},{values[8] * 1e4:.0f})"
            )
    if (levels := frame.side_data.get("CONTENT_LIGHT_LEVEL")) is not None:
        parameters.append("cll={},{}".format(*np.frombuffer(bytes(levels), np.uint32)))
    return parameters


@cache
def _light_table(transfer: int, top: int) -> np.ndarray:
    signal = np.linspace(0, 1, top + 1)
    if transfer == PQ:
        root = signal ** (1 / _M2)
        light = (np.maximum(root - _C1, 0) / (_C2 - _C3 * root)) ** (1 / _M1)
    else:
        light = np.where(signal <= 0.5, signal**2 / 3, (np.exp((signal - _C) / _A) + _B) / 12) ** _HLG_SYSTEM_GAMMA
    return (light * _PEAK_OVER_WHITE[transfer]).astype(np.float32)
