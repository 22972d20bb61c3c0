import json
from types import SimpleNamespace

import pytest
import torch
from support.host import core, run
from support.scenes import disc, footage, write_video


@pytest.fixture(scope="module")
def edit():
    shot = {
        "video": torch.from_numpy(footage(4)),
        "reference": run("PrepareReference", image=torch.from_numpy(disc())[None])[0],
        "motion": core("motion.document").motion_from_boxes([(0, 20, 20, 70, 70), (3, 30, 25, 70, 70)], (160, 120)),
    }
    return shot | dict(zip(("edited", "mask"), run("WarpReference", **shot)))


class MeanColour:
    """Stands in for CLIP vision."""

    def encode_image(self, pictures):
        return SimpleNamespace(image_embeds=pictures.mean((1, 2)))


def test_every_score_is_given(edit):
    result = json.loads(run("Score", **edit, clip_vision=MeanColour()))
    assert result["missing"] == {}
    assert result["scores"]["PSNR outside"] == 100 and result["scores"]["CLIP"] > 99 and result["scores"]["AJ"] > 50


def test_what_is_not_wired_is_missing(edit):
    result = json.loads(run("Score", **{**edit, "reference": None, "motion": None}))
    assert list(result["missing"]) == ["CLIP", "DINO", "AJ", "delta-avg", "OA"]
    with pytest.raises(ValueError, match="needs `reference`"):
        run("Score", **{**edit, "reference": None})


@pytest.mark.parametrize("swapped", [False, True])
def test_a_file_against_the_hosts_frames_of_it_scores_as_untouched(edit, tmp_path, swapped):
    from comfy_api.latest import InputImpl

    write_video(tmp_path / "clip.mp4", footage(4))
    video = InputImpl.VideoFromFile(str(tmp_path / "clip.mp4"))
    frames = video.get_components().images.clone()
    frames[edit["mask"] > 0] = 1
    before, after = (frames, video) if swapped else (video, frames)
    assert json.loads(run("Score", video=before, edited=after, mask=edit["mask"]))["scores"]["PSNR outside"] == 100


def test_the_faintest_speck_of_a_mask_allows_an_edit(edit):
    mask = (edit["mask"] > 0).float()
    mask[:, 5:110:4, 150] = 1e-4
    edited = torch.where(mask[..., None] > 0, 1, edit["video"])
    assert json.loads(run("Score", video=edit["video"], edited=edited, mask=mask))["scores"]["PSNR outside"] == 100
