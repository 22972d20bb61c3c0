"""The light that the draft gives an object, and the sheen that a surface gives a logo."""

import cv2
import numpy as np
import pytest
import torch
from applications.footage import drafted
from support.data import shared
from support.scenes import box, card, document, read_video, texture

from videoanydoor_core.analysis.light import bundled_light
from videoanydoor_core.imaging.statistics import scene_statistics
from videoanydoor_core.job import Staging
from videoanydoor_core.motion.document import validate_motion
from videoanydoor_core.networks.bundled import COMPACT_PATH
from videoanydoor_core.networks.checkpoint import Checkpoint
from videoanydoor_core.networks.light import LightNetwork
from videoanydoor_core.scene.asset import Asset
from videoanydoor_core.scene.settings import PLAIN

ROOM = texture(160, 120)
RED, SILVER = (0.6, 0.02, 0.03), (0.3, 0.3, 0.32)  # linear light


def inserted(frame, colour, **strengths):
    """The inside [60, 60, 3] of a plain card."""
    motion = validate_motion(document({"box": [box(0, 40, 20, 80, 80)]}, size=frame.shape[1::-1]))
    references = [Asset.from_picture(card(colour=(colour,) * 3))]
    return drafted(np.float32(frame)[None], references, motion, Staging(PLAIN | strengths))[0][0, 30:90, 50:110]


def test_the_draft_and_the_compact_model_estimate_the_same_light():
    statistics = np.stack(
        [scene_statistics(ROOM * gains, np.array([0.3, 0.6])) for gains in np.float32([[1, 0.8, 0.6], [0.4] * 3])]
    )
    network = Checkpoint.open(COMPACT_PATH).load("light", LightNetwork)
    assert bundled_light(statistics) == pytest.approx(network(torch.from_numpy(statistics)).mean(0).numpy(), abs=1e-5)


def test_a_coloured_light_tints_the_object():
    red, _, blue = inserted(ROOM * (1, 0.85, 0.65), 0.6, light=1)[30, 30]
    assert blue / red == pytest.approx(0.65, abs=0.1)


@pytest.mark.parametrize("colour", [(0.1, 0.65, 0.2), (0.5, 0.7, 0.5), (0.1, 0.25, 0.8), (0.7, 0.15, 0.1)])
@pytest.mark.parametrize("with_figure", [False, True])
def test_a_coloured_wall_does_not(colour, with_figure):
    wall = colour * (0.8 + 0.35 * ROOM.mean(-1, keepdims=True)) + 0.08 * (ROOM - 0.5)
    if with_figure:
        wall[40:, :30] = 0.1 * ROOM[40:, :30]
    assert inserted(wall, 0.5, light=1)[30, 30] == pytest.approx([0.5] * 3, abs=0.02)


def test_grey_stays_grey_on_a_noisy_green_screen():
    frame = read_video(shared("data/faults/green.mp4"))[0] / 255
    assert inserted(frame, 0.5, light=1)[30, 30] == pytest.approx([0.5] * 3, abs=0.01)


def test_nothing_on_the_object_is_blacker_than_the_footage():
    frame = np.kron(np.random.default_rng(0).permutation(np.linspace(0.08, 1, 192)).reshape(12, 16), np.ones((10, 10)))
    frame[40:50, 60:70] = frame[:10, :10] = 0.08
    assert inserted(frame[..., None].repeat(3, -1), 0, light=1) == pytest.approx(0.08, abs=0.005)


def test_plain_ground_is_not_taken_for_the_black_level():
    frame = ROOM.copy()
    frame[15:105, 35:125], frame[:15] = 0.4, 0
    assert inserted(frame, 0, light=1).max() < 0.05


def painted(colour, white):
    """Encoded: paint under even light, plus `white` [120, 160] light."""
    return 1.055 * (np.float32(colour) + white[..., None]).clip(0.004, 1) ** (1 / 2.4) - 0.055


@pytest.mark.parametrize(("paint", "least"), [(RED, 0.2), (SILVER, 0.1)])
def test_a_highlight_shows_on_a_black_logo_where_it_is_on_the_paint(paint, least):
    highlight = np.tile(0.3 * np.exp(-((np.arange(160) - 70) ** 2) / (2 * 6**2)), (120, 1))
    logo = inserted(painted(paint, highlight), 0, surface=1)[30]
    assert logo[:, 0].argmax() == pytest.approx(20, abs=1)
    assert least < ((logo[20, 0] + 0.055) / 1.055) ** 2.4 <= 0.3
    assert np.ptp(logo[20]) < 0.01
    assert logo[50].max() < 0.02


@pytest.mark.parametrize("paint", [RED, SILVER])
@pytest.mark.parametrize("ink", [0.9, 0.01])
@pytest.mark.parametrize("weight", [2, 6, 24])
def test_print_does_not_come_through_as_sheen(paint, ink, weight):
    letter = cv2.putText(np.zeros((120, 160), np.uint8), "I" if weight > 9 else "Ab", (62, 72), 0, 1, 1, weight)
    cover = cv2.GaussianBlur(np.float32(letter), (0, 0), 0.7)
    assert inserted(painted(paint * (1 - cover[..., None]), ink * cover), 0, surface=1).max() < 0.04
