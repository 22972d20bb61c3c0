import json

import numpy as np
import pytest
from support.scenes import footage

from videoanydoor_core.cli import main
from videoanydoor_core.evaluation import grounding
from videoanydoor_core.evaluation.grounding import KnownClip, grounding_table, score_clip
from videoanydoor_core.imaging.levels import to_float
from videoanydoor_core.synthetic.folder import write_cutout, write_documents, write_frame

STILL = to_float(footage(1)[0])


def write_clip(folder, kind, plates, lefts, gains, **facts):
    """A grey block, as bright as `gains` says on each frame, with a strip of shadow on its right."""
    for frame, (plate, left, gain) in enumerate(zip(plates, lefts, gains)):
        truth, alpha = plate.copy(), np.zeros(plate.shape[:2])
        truth[50:80, left : left + 20], alpha[50:80, left : left + 20] = 0.6 * gain, 1
        truth[74:80, left + 20 : left + 40] *= 0.5
        for name, pixels in ("plate", plate), ("truth", truth), ("masks", alpha):
            write_frame(folder / name, frame, pixels)
    write_cutout(folder, np.dstack([np.full_like(plate, 0.6), alpha]))
    scene = {"kind": kind, "base": [[left + 10, 80] for left in lefts], **facts}
    write_documents(folder, (160, 120), [(left, 50, left + 20, 80) for left in lefts], scene)
    return folder


def test_the_share_is_of_the_error_around_the_object(tmp_path, monkeypatch):
    known, paste = KnownClip.open(write_clip(tmp_path, "real", [STILL], [40], [0.5])), grounding.as_arrays

    def half_way(job, refiner):
        pixels, mask = paste(job, refiner)
        if job is known.job:
            pixels = (known.job.clip.pixels / 255 + known.truth / 255) / 2
            pixels[known.alpha > 0] = 0.4
        return pixels, mask

    monkeypatch.setattr(grounding, "as_arrays", half_way)
    table = grounding_table([{"group": "real", "scores": score_clip(known, None)[0]}])
    assert table["real (1): paste"]["share, pooled %"] == 0
    assert table["real (1): paste"]["object dB"] == pytest.approx(-20 * np.log10(0.3), abs=0.1)
    assert table["real (1): draft"]["share, pooled %"] == pytest.approx(75, abs=1)
    assert table["real (1): draft"]["object dB"] == pytest.approx(20, abs=0.2)


def test_the_pooled_share_weighs_clips_by_their_error_and_the_median_does_not():
    errors = (100, 10), (1, 1), (1, 2)
    cases = [
        {"group": "sun", "scores": {"paste": {"error": a, "psnr": 1}, "draft": {"error": b, "psnr": 1}}}
        for a, b in errors
    ]
    row = grounding_table(cases)["sun (3): draft"]
    assert row["share, pooled %"] == pytest.approx(100 * 89 / 102) and row["share, median %"] == 0


def test_the_command_scores_each_kind_beside_a_paste(tmp_path):
    sun = {"sun": {"azimuth": 270, "elevation": 56}, "horizon": -40}
    write_clip(tmp_path / "clips/a", "shade", [STILL] * 2, [30, 90], [1, 0.5], decoy=False, **sun)
    shifts = range(0, 12, 3)
    panned = [np.roll(STILL, shift, 1) for shift in shifts]
    poses = [[[1, 0, 0, shift], [0, 0, 1, 0], [0, 0, 0, 1]] for shift in shifts]
    facts = {"sun": None, "horizon": -40, "intrinsics": np.eye(3), "world_to_camera": poses}
    write_clip(tmp_path / "clips/b", "travel", panned, [60 + shift for shift in shifts], [1] * 4, **facts)
    assert main(["eval", "ground", str(tmp_path / "clips"), "--draft", "-o", str(tmp_path / "report")]) == 0
    table = json.loads((tmp_path / "report/results.json").read_text())["table"]
    paste = table["shade (1): paste"]
    assert [paste[name] for name in ("shade", "true shade", "shade error")] == pytest.approx([1, 0.5, 0.5], abs=0.02)
    assert table["travel (1): paste"]["slide px"] == pytest.approx(9)
    assert table["travel (1): draft"]["slide px"] < 1
    assert "shade (1): draft, given" in table


def test_folders_that_are_not_clips_are_refused(tmp_path, capsys):
    def refusal():
        assert main(["eval", "ground", str(tmp_path), "--draft"]) == 2
        return capsys.readouterr().err

    assert "no clips" in refusal()
    write_clip(tmp_path, "real", [STILL] * 2, [40, 40], [1, 1])
    (tmp_path / "truth/00001.png").unlink()
    assert "differ in size or length" in refusal()
    (tmp_path / "scene.json").write_text('{"version": 2}')
    assert "Update videoanydoor" in refusal()
