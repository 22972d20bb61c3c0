import cv2
import numpy as np
import pytest

from videoanydoor_core.similarity import fit_similarity


@pytest.mark.parametrize("seed", range(20))
def test_two_points_in_five_may_stray_together(seed):
    random = np.random.default_rng(seed)
    truth = cv2.getRotationMatrix2D((50, 50), random.uniform(-180, 180), random.uniform(0.5, 2))
    before = random.uniform(0, 200, (30, 2))
    after = cv2.transform(before[None], truth)[0] + random.normal(0, 0.2, (30, 2))
    after[:12] = before[:12]  # stuck on the background
    fit = fit_similarity(before, after)
    assert np.abs(fit.apply(before) - cv2.transform(before[None], truth)[0]).max() < 0.6
    assert fit.matrix[:2, :2] == pytest.approx(truth[:, :2], abs=0.01)
    assert np.flatnonzero(fit.errors(before, after) > 2).tolist() == list(range(12))


@pytest.mark.parametrize("count", [2, 3, 4, 9])
def test_exact_complex_points_give_the_exact_fit(count):
    before = np.random.default_rng(count).uniform(0, 50, (count, 2)) @ [1, 1j]
    assert fit_similarity(before, 2j * before + 5) == pytest.approx((2j, 5))


@pytest.mark.parametrize("count", [1, 6])
def test_points_in_one_place_only_shift(count):
    before = np.full(count, 3 + 4j)
    assert fit_similarity(before, before + 7) == pytest.approx((1, 7))
    assert fit_similarity(before, before, turn=1j).turn == 1j
