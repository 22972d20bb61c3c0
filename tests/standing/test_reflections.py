import cv2
import numpy as np
import pytest
from standing.stage import Stage, plain_ground, removed

STAGE, MIRROR = Stage(12), {"reflection": 1}


def added(plate=None, stage=STAGE, match=MIRROR, **options):
    """[H, W]: the green light that a light ball adds to dark open ground."""
    plate = plain_ground(0.03) if plate is None else plate
    return (stage.inserted(plate[None], match=match, **options)[0][0] - plate)[..., 1] * stage.open_ground


@pytest.mark.parametrize("pitch", [8, 15, 25])
def test_it_lies_where_a_mirror_would_show_it(pitch):
    stage = Stage(pitch)
    found, truth = added(stage=stage), stage.mirrored * stage.open_ground
    assert removed(found / found[truth].mean(), truth * 1.0, stage.open_ground) > 0.7


def test_it_fades_with_height_and_follows_its_strength():
    column = added()[:, 120]
    rows = np.flatnonzero(column > 0.005)
    assert column[rows[5]] > 1.5 * column[rows[-12]]
    assert added(match={"reflection": 0.5}).sum() == pytest.approx(added().sum() / 2, rel=0.02)
    assert not added(match={}).any()


def edges(picture, rows):
    """Where the left edge crosses half of each row's peak."""
    return np.array([np.argmax(picture[row] > picture[row].max() / 2) for row in rows])


def test_it_is_as_rippled_and_as_rough_as_the_surface():
    rows, calm = range(118, 138), plain_ground(0.03)
    waves = calm * np.exp(0.6 * np.sin(np.arange(180) * 0.7, dtype=np.float32))[:, None, None]
    assert np.ptp(edges(added(waves), rows) - edges(added(), rows)) >= 4
    gravel = calm * np.exp(np.random.default_rng(0).normal(0, 0.5, (180, 240, 1)), dtype=np.float32)
    rough, smooth = (np.abs(np.diff(cv2.blur(added(each), (1, 9))[130])).max() for each in (gravel, calm))
    assert rough < 0.7 * smooth


def test_a_waterline_hides_what_is_under_it_and_mirrors_the_rest():
    (key,) = STAGE.item["box"]
    line, light = round(key["y"] + 0.7 * key["height"]), plain_ground(0.03)[None]
    plain = STAGE.inserted(light, {"waterline": 0.3}, match={})[0][0, :, 120, 1]
    assert plain[line - 3] > 0.5 and np.abs(plain[line + 3 :] - 0.03).max() < 1e-5
    assert 0.1 < STAGE.inserted(light, {"waterline": 0.3}, match=MIRROR)[0][0, line + 5, 120, 1] < 0.4
