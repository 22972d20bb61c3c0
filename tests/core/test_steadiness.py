"""The default model over time, on a still scene, where any change in the object is the model's doing."""

import numpy as np
import pytest
from support.scenes import box, disc, footage
from support.shots import draft_of, job_of

from videoanydoor_core.diffusion.standalone import load_model
from videoanydoor_core.job import Staging
from videoanydoor_core.networks.bundled import COMPACT_PATH
from videoanydoor_core.networks.checkpoint import Checkpoint
from videoanydoor_core.pipeline import as_arrays, render


@pytest.fixture(scope="module")
def model():
    return load_model(Checkpoint.open(COMPACT_PATH))


def inserted(model, tint, picture, frames):
    scene = np.broadcast_to(footage(1) * np.float32(tint), (frames, 120, 160, 3))
    job = job_of(scene, [picture], {"box": [box(0, 50, 30, 60, 60)]}, staging=Staging({"grain": 0}))
    result, draft = as_arrays(job, model)[0], draft_of(render(job, model.estimate_light))[0]
    assert np.abs(result - draft).max((1, 2, 3)).min() > 1e-4, "the U-Net's answer did not reach every frame"
    return result[:, 45:75, 65:95]


def test_300_warm_frames_end_as_they_begin_with_no_step_between_windows(model):
    inside = inserted(model, (1, 0.8, 0.55), disc(), 300)
    assert np.abs(inside[-8:].mean((0, 1, 2)) - inside[:8].mean((0, 1, 2))).max() < 0.25 / 255
    assert np.abs(np.diff(inside, axis=0)).max() < 1 / 255
    assert inside[..., 2].mean() < 0.85 * disc()[16:48, 16:48, 2].mean()


def test_a_red_object_in_a_blue_scene_is_red_from_the_first_frame(model):
    red = disc()
    red[..., :3] = 0.9, 0.1, 0.1
    inside = inserted(model, (0.6, 0.7, 1), red, 20).mean((1, 2))
    assert (inside[:, 0] > 3 * inside[:, 2]).all() and np.ptp(inside, axis=0).max() < 1 / 255


def test_the_default_model_fills_its_box_with_the_object_and_not_with_grey(model):
    inside, own = inserted(model, (1, 1, 1), disc(60), 2)[0], disc(60)[15:45, 15:45, :3]
    assert np.corrcoef(inside.ravel(), own.ravel())[0, 1] > 0.9 and inside.std() > 0.7 * own.std()
