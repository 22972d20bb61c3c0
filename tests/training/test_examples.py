from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.spatial.distance import pdist
from training.material import STEP, TINY, rolling_disc

from videoanydoor_core.analysis.light import bundled_light
from videoanydoor_core.geometry import Rect
from videoanydoor_core.render.crop import CropSpec
from videoanydoor_core.scene.settings import PaintScope
from videoanydoor_core.training.batches import Batches
from videoanydoor_core.training.boxes import loose_boxes
from videoanydoor_core.training.examples import Target
from videoanydoor_core.training.excerpts import Excerpt, still_excerpt, video_excerpt
from videoanydoor_core.training.footage import footage_example, key_points
from videoanydoor_core.training.loss import reweighted_loss
from videoanydoor_core.training.samples import open_sample, sample_files
from videoanydoor_core.training.settings import Guides
from videoanydoor_core.training.sources import Data

PAINTS, RELIGHTS = PaintScope(), PaintScope(paints=False)


@pytest.fixture(scope="module")
def video(data):
    with open_sample(*sample_files(data / "samples", "video")) as sample:
        yield sample


@pytest.fixture(scope="module")
def still(data):
    with open_sample(*sample_files(data / "samples", "still")) as sample:
        yield sample


def example_of(excerpt, scope=PAINTS):
    return footage_example(
        excerpt, Guides(), Target(CropSpec(96, 16, 1), scope, bundled_light), np.random.default_rng(0)
    )


def filmed_still(still, seed):
    rng = np.random.default_rng(seed)
    return next(filter(None, (still_excerpt(still, 1, 4, rng) for _ in range(100))))


@pytest.mark.parametrize(("start", "first", "farthest"), [(0, 0, 9), (0.99, 7, 0)])
def test_the_reference_is_the_farthest_frame(video, start, first, farthest):
    excerpt, masks = video_excerpt(video, 1, 3, start), rolling_disc()[1]
    assert np.array_equal(excerpt.masks, masks[first : first + 3])
    assert np.array_equal(excerpt.view_mask, masks[farthest])


def test_a_short_video_plays_back_and_forth_and_spares_its_reference(video):
    excerpt = video_excerpt(video, 1, 12, 0)
    shown = [(np.flatnonzero(mask.any(0))[0] - 10) // STEP for mask in (*excerpt.masks, excerpt.view_mask)]
    assert shown == [0, 1, 2, 3, 4, 5, 6, 7, 8, 7, 6, 5, 9]


@pytest.mark.parametrize("scope", [PAINTS, RELIGHTS])
def test_no_input_depends_on_the_target(video, scope):
    excerpt = video_excerpt(video, 1, 3, 0)
    repainted = replace(excerpt, frames=np.where(excerpt.masks[..., None], 255 - excerpt.frames, excerpt.frames))
    first, second = (example_of(each, scope).per_frame for each in (excerpt, repainted))
    assert not torch.equal(first["truth"], second["truth"])
    assert all(torch.equal(first[name], second[name]) for name in first.keys() - {"truth"})


@pytest.mark.parametrize("seed", [None, 0, 1, 2], ids=["video", "still 0", "still 1", "still 2"])
def test_pins_carry_the_reference_onto_the_target(video, still, seed):
    frames = example_of(video_excerpt(video, 1, 3, 0) if seed is None else filmed_still(still, seed)).per_frame
    inside = frames["warps"][:, 3:] > 0.99
    assert inside.float().mean() > 0.05
    assert ((frames["warps"][:, :3] - frames["truth"]) * inside).abs().sum() / inside.sum() / 3 < 0.03


def test_a_model_that_paints_is_not_shown_the_targets_shadow(video):
    excerpt = video_excerpt(video, 1, 3, 0)
    shadow = np.roll(excerpt.masks, (8, 30), (1, 2)) & (np.arange(96) > 60)[:, None]
    shaded = replace(excerpt, frames=np.where(shadow[..., None], excerpt.frames // 2, excerpt.frames))
    first, second = (example_of(each).per_frame for each in (excerpt, shaded))
    assert all(torch.equal(first[name], second[name]) for name in ("source", "draft"))
    assert (first["truth"] - second["truth"])[first["repaint"].expand(-1, 3, -1, -1) > 0].max() > 0.2


def test_a_still_moves_evenly(still):
    for seed in range(6):
        positions = filmed_still(still, seed).positions
        steps = np.diff(positions, axis=0)
        assert np.abs(steps).max() > 0.05
        assert np.abs(np.diff(steps, axis=0)).max() < 0.1 * np.abs(steps).max()


def test_boxes_are_loose_and_merge_when_they_move_little():
    slow, fast = ([Rect(100 + step * t, 100, 200 + step * t, 200) for t in range(4)] for step in (5, 60))
    merged, moving = (loose_boxes(boxes, np.random.default_rng(0)) for boxes in (slow, fast))
    assert len(set(merged)) == 1 and len(set(moving)) == 4
    for tight, loose in zip(slow + fast, merged + moving):
        assert tight.grown(5).intersect(loose) == tight.grown(5)
    assert all(box.width <= 132 for box in moving)


def test_points_are_the_longest_paths_kept_apart():
    starts = np.mgrid[:100:5, :100:5].reshape(2, -1).T.astype(float)
    positions = np.stack([starts, starts + starts.sum(1, keepdims=True) / 10])  # fastest at the lower right
    on_grid = np.arange(len(starts)) % 7 == 0
    excerpt = Excerpt(None, None, positions, np.ones((2, len(starts)), bool), on_grid, None, None, None)

    def chosen(**changes):
        return key_points(excerpt, Guides(point_count=4, **changes), np.random.default_rng(0))

    assert starts[chosen()[0]].sum() == starts[~on_grid].sum(1).max()
    assert pdist(starts[chosen()]).min() > 25 > pdist(starts[chosen(nms=False)]).max()
    assert starts[chosen(longest_paths=False)].mean() < starts[chosen()].mean()
    assert on_grid[chosen(points="grid")].all() and not on_grid[chosen()].any()


def test_each_kind_has_its_share_and_its_timesteps_and_conditions_drop(data):
    settings = TINY.changed(
        {
            "mix": {"video": 3, "still": 1},
            "timesteps": {"video": (500, 1000), "still": (0, 500)},
            "any_timestep_share": 0,
            "drop_rate": 0.1,
            "batch": 400,
            "frames": (1,),
        }
    )
    real = Data((data / "samples",)).gather(settings).sources(bundled_light)

    class Fixed:
        def __init__(self, kind):
            made = replace(real[kind].example(np.random.default_rng(0), 1), reference_key=kind)
            self.example = lambda rng, frames: made

    (clips,) = Batches(settings, {kind: Fixed(kind) for kind in real})[0]
    assert Counter(clips["reference_key"])["video"] == pytest.approx(300, abs=30)
    assert [step >= 500 for step in clips["timestep"]] == [key == "video" for key in clips["reference_key"]]
    assert clips["kept"].float().mean(0) == pytest.approx([0.9] * 3, abs=0.05)


def test_the_loss_is_equation_2():
    # Outside; in the box; in the box and on a trail; on a trail alone.
    boxes, trails, errors = torch.tensor([[0.0, 1, 1, 0], [0, 0, 1, 1], [1, 2, 3, 4]]).view(3, 1, 1, 2, 2)
    loss = reweighted_loss(errors**2, boxes, trails, weight=2)
    assert loss == (1 * 1 + 2 * 4 + 4 * 9 + 3 * 16) / 4


def test_an_outlier_loses_its_pull_and_a_small_error_keeps_it():
    errors, zeros = torch.tensor([0.01, 10.0]).view(2, 1, 1, 1).requires_grad_(), torch.zeros(2, 1, 1, 1)
    reweighted_loss(errors**2, zeros, zeros, weight=2, outlier_loss=1).backward()
    assert errors.grad.flatten().tolist() == pytest.approx([0.01 / (1 + 0.01**2), 10 / (1 + 10**2)])
