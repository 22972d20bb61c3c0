import math

import numpy as np
import pytest
import torch
from support.scenes import card, disc, footage
from training.material import STEP, rolling_disc

from videoanydoor_core.errors import InputError
from videoanydoor_core.evaluation import score
from videoanydoor_core.evaluation.embeddings import clip_embedder, mean_cosine, regions
from videoanydoor_core.evaluation.flicker import flicker
from videoanydoor_core.evaluation.following import follow_points
from videoanydoor_core.evaluation.pixels import psnr
from videoanydoor_core.evaluation.score import Judges, score_edit
from videoanydoor_core.evaluation.tapvid import score_tracks
from videoanydoor_core.media.clips import ArrayClip
from videoanydoor_core.media.masks import Masks
from videoanydoor_core.scene.asset import Asset
from videoanydoor_core.tracks.model import Tracks

CPU, SIZE = torch.device("cpu"), (160, 96)
NO_JUDGES = Judges({"CLIP": "none here.", "DINO": "none here."})


def on_the_disc(frames=10):
    starts = np.array([[26.0, 42], [42, 44], [34, 56]])
    return Tracks(starts + np.arange(frames)[:, None, None] * [STEP, 0], np.ones((frames, 3), bool), SIZE)


def test_psnr_counts_only_where_it_is_asked():
    first, where = np.zeros((2, 4, 3), np.uint8), np.array([[1, 1, 0, 0]] * 2, bool)
    second = np.where(where[..., None], 0.1, np.ones((2, 4, 3), np.float32))
    assert psnr(first, second, where) == pytest.approx(20)
    assert psnr(first, first, where) == 100
    assert math.isnan(psnr(first, second, where & False))


def test_tracking_scores_on_a_case_worked_by_hand():
    # At 512x256, on the two frames after the query. Point A: 3 px out along x (1.5 at 256), then 10 along y.
    # Point B: exact but called hidden, then truly hidden but called visible. Three are truly visible.
    truth = Tracks(np.zeros((3, 2, 2)), np.array([[1, 1], [1, 1], [1, 0]], bool))
    positions = np.zeros((3, 2, 2))
    positions[1, 0], positions[2, 0] = (3, 0), (0, 10)
    scores = score_tracks(Tracks(positions, np.array([[1, 1], [1, 0], [1, 1]], bool)), truth, (512, 256))
    assert scores.average_jaccard == pytest.approx((0 / 6 + 3 * 1 / 5 + 2 / 4) / 5)
    assert scores.position_accuracy == pytest.approx((1 / 3 + 3 * 2 / 3 + 1) / 5)
    assert scores.occlusion_accuracy == 2 / 4


def test_the_tracker_follows_the_pixels_and_not_the_answer():
    clip, truth = ArrayClip(rolling_disc()[0]), on_the_disc()
    truth.visible[:4, 2] = False
    misleading = Tracks(np.where(np.arange(10)[:, None, None] > 4, 0, truth.positions), truth.visible)
    found = follow_points(clip, misleading)
    assert np.array_equal(found.visible, truth.visible)
    assert np.abs(found.positions - truth.positions)[truth.visible].max() < 0.5


def test_an_object_that_stays_put_scores_low_on_tracking():
    video, masks = rolling_disc()
    moving, frozen = (
        score_edit(ArrayClip(video), ArrayClip(edit), Masks(SIZE, masks), NO_JUDGES, intended=on_the_disc()).values
        for edit in (video, video[[0] * 10])
    )
    assert (moving["AJ"], moving["delta-avg"], moving["OA"], moving["PSNR outside"]) == (100, 100, 100, 100)
    assert frozen["AJ"] < 10 and frozen["PSNR outside"] < 30


def test_flicker_ignores_movement_and_counts_a_pulse():
    video, everywhere = footage(6) * 0.9, Masks((160, 120), np.ones((6, 120, 160), bool))
    pulsing = video + np.float32(10 / 255) * (np.arange(6) % 2)[:, None, None, None]
    assert flicker(ArrayClip(video), everywhere) < 1
    assert flicker(ArrayClip(pulsing), everywhere) == pytest.approx(10, abs=1)


def test_dino_prefers_the_object_that_is_there():
    video, masks = rolling_disc(2)
    found, embed = regions(ArrayClip(video), Masks(SIZE, masks)), Judges.load(None, CPU).embedders["DINO"]
    same, other = (mean_cosine(embed, found, [Asset.from_picture(picture)]) for picture in (disc(48), card()))
    assert same > 70 > other


def test_a_model_that_cannot_be_had_is_reported_missing(monkeypatch):
    def offline(folders, device):
        raise InputError("Cannot download it.")

    monkeypatch.setattr(score, "dino_embedder", offline)
    clip, masks = ArrayClip(rolling_disc(2)[0]), Masks(SIZE, np.ones((2, 96, 160), bool))
    scores = score_edit(clip, clip, masks, Judges.load(None, CPU), Asset.from_picture(disc()))
    assert [name for name, value in scores.values.items() if value is not None] == ["flicker"]
    assert scores.missing["DINO"] == "Cannot download it." and "no CLIP model" in scores.missing["CLIP"]


def test_clip_from_a_folder_matches_transformers(tmp_path):
    from transformers import CLIPConfig, CLIPModel

    tower = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    model = CLIPModel(CLIPConfig(text_config=tower, vision_config=tower, projection_dim=8)).eval()
    model.save_pretrained(tmp_path)
    pictures = torch.rand(2, 3, 224, 224)
    mean, deviation = torch.tensor([[0.48145, 0.45783, 0.40821], [0.26863, 0.26130, 0.27578]])[..., None, None]
    expected = model.visual_projection(model.vision_model((pictures - mean) / deviation).pooler_output)
    assert torch.allclose(clip_embedder(tmp_path, CPU)(pictures), expected, atol=1e-3)
    (tmp_path / "model.safetensors").write_bytes(b"cut short")
    with pytest.raises(InputError, match="Cannot load CLIP"):
        clip_embedder(tmp_path, CPU)
