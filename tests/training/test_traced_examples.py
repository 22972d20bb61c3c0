"""Examples from clips with their truth, and the gains that they teach."""

import numpy as np
import pytest
import torch
from evaluation.test_grounding import STILL, write_clip
from training.material import TINY, losses, trained

from videoanydoor_core.analysis.light import bundled_light
from videoanydoor_core.render.crop import CropSpec
from videoanydoor_core.render.region import CropPictures
from videoanydoor_core.scene.settings import PaintScope
from videoanydoor_core.training.examples import Target
from videoanydoor_core.training.gains import true_gains
from videoanydoor_core.training.loss import gain_costs
from videoanydoor_core.training.traced import TracedExamples


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    """A block with a strip of shadow on its right."""
    sun = {"sun": {"azimuth": 270, "elevation": 56}, "horizon": -40}
    return write_clip(tmp_path_factory.mktemp("traced") / "a", "sun", [STILL * 0 + 0.5], [60], [0.5], **sun).parent


@pytest.mark.parametrize("seed", range(4))
def test_the_truth_has_the_shadow_and_the_source_has_none(clips, seed):
    source = TracedExamples([clips / "a"], None, Target(CropSpec(96, 16, 1), PaintScope(), bundled_light))
    frames = source.example(np.random.default_rng(seed), 2).per_frame
    around, is_mirrored = frames["alpha"][0, 0] == 0, np.random.default_rng(seed).random(2)[0] < 0.5
    kept = (frames["truth"][0].mean(0) / frames["source"][0].mean(0)).where(around, 1)
    columns = (kept < 0.75).nonzero()[:, 1].float()
    assert len(columns) > 50 and (columns.mean() < frames["alpha"][0, 0].nonzero()[:, 1].float().mean()) == is_mirrored
    assert frames["source"][0].mean(0).min() > 0.6 * frames["source"][0].mean()


def test_a_cell_on_the_outline_takes_the_gain_of_one_side():
    alpha = np.zeros((16, 16), np.float32)
    alpha[:, 7:] = 1
    draft, truth = np.full((2, 16, 16, 3), 0.8, np.float32)
    truth[:, 7:] = 0.4
    seen = CropPictures(draft, draft, alpha, alpha, alpha)
    gains = true_gains(seen, truth, (8, 8), knows_ground=True)[4]
    assert gains[:, 0] == pytest.approx([0] * 3 + [np.log(0.1369 / 0.6078)] * 5, abs=0.01)
    assert not true_gains(seen, truth, (8, 8), knows_ground=False)[:, :3, 3].any()


def test_an_error_that_flickers_costs_more_than_a_steady_one():
    steady, flickering = (torch.tensor(each).view(2, 1, 1, 1) for each in ([0.1, 0.1], [0.1, -0.1]))
    costs = [gain_costs(each, torch.ones_like(each), 1, 2).mean() for each in (steady, flickering)]
    assert costs == pytest.approx([0.01, 0.01 + 2 * 0.04])


def test_a_run_learns_from_traced_clips_and_keeps_its_examples(data, clips, tmp_path):
    changes = {"mix": {"traced": 1}, "examples": 4, "frames": [1], "steps": 14, "save_every": 99, "drop_rate": 0}
    run = trained(data, tmp_path / "run", "--traced", clips, **changes, any_timestep_share=0, learning_rate=0.005)
    assert len([*(run / "examples").iterdir()]) == 4 < 14 * TINY.batch
    assert losses(run)[-3:].mean() < 0.8 * losses(run)[:3].mean()
