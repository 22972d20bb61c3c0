"""Segments of a video model, with stand-ins whose faults are known."""

from itertools import pairwise

import numpy as np
import pytest
import torch
from support.scenes import box, disc, footage
from support.shots import job_of

from videoanydoor_core.diffusion import video_refiner
from videoanydoor_core.diffusion.video_refiner import CONTEXT_FRAMES, VideoRefiner, new_frames
from videoanydoor_core.pipeline import as_arrays, run
from videoanydoor_core.render.crop import CropSpec

SPEC = CropSpec(32, 16)


def still_job(frames):
    scene = np.broadcast_to(footage(1, 48, 48), (frames, 48, 48, 3))
    return job_of(scene, [disc() * np.float32((0.7, 0.7, 0.7, 1))], {"box": [box(0, 14, 14, 20, 20)]})


def pictures_of(job, generate):
    pictures = run(job, VideoRefiner(generate, SPEC)).refinement.pictures
    return np.stack([pictures[index] for index in range(job.clip.frame_count)]).astype(np.float32)


def test_segments_hold_every_frame_once_and_fit_the_model():
    for count in range(1, 400):
        first, *rest = parts = new_frames(range(5, 5 + count))
        assert [frame for part in parts for frame in part] == list(range(5, 5 + count))
        assert len(first) <= 81 and all(0 < len(part) <= 81 - CONTEXT_FRAMES for part in rest)


def test_each_segment_opens_with_the_last_ones_frames_under_an_empty_mask():
    given = []

    def generate(clip, reference, seed):
        given.append(clip)
        return clip.draft + 0.1 * torch.rand(clip.draft.shape) * clip.repaint[..., None]

    pictures = pictures_of(still_job(160), generate)
    assert [len(clip.draft) for clip in given] == [81, 81, 25]
    for clip, start in zip(given[1:], (81, 149)):
        assert not clip.repaint[:CONTEXT_FRAMES].any() and clip.repaint[CONTEXT_FRAMES:].amax((1, 2)).all()
        opening = clip.control_video()[:CONTEXT_FRAMES].numpy()
        assert opening == pytest.approx(pictures[start - CONTEXT_FRAMES : start].clip(0, 1), abs=2e-3)


def test_nothing_is_handed_on_across_a_cut():
    lengths = []
    job = job_of(np.concatenate([footage(9), footage(6, seed=5)]), [disc()], {"box": [box(0, 50, 30)]})
    as_arrays(
        job, VideoRefiner(lambda clip, *_: (lengths.append(clip.repaint.amax((1, 2)).tolist()), clip.draft)[1], SPEC)
    )
    assert lengths == [[1] * 9, [1] * 9]


def reddening(clip, reference, seed):
    """Carries on the tint of the frames that it is given, and adds to it as it goes."""
    start = int(clip.repaint.amax((1, 2)).argmax())
    tint = clip.draft[start - 1] - clip.draft[start] if start else 0
    ramp = torch.linspace(0.01, 0.03, len(clip.draft))[:, None, None, None] * torch.tensor([1.0, 0, -1])
    return clip.draft + (tint + ramp) * clip.repaint[..., None]


def test_400_frames_do_not_get_redder(monkeypatch):
    def redness():
        colours = pictures_of(still_job(400), reddening)[:, 12:20, 12:20].mean((1, 2))
        return (colours[:, 0] - colours[:, 2]) * 255

    locked = redness()
    monkeypatch.setattr(video_refiner.ColourLock, "corrected", lambda self, generated, clip: generated)
    free = redness()
    assert free[-47:].mean() - free[:81].mean() > 50
    assert abs(locked[-115:].mean() - locked[:81].mean()) < 2
    assert max(abs(after - before) for before, after in pairwise(locked)) < 1
