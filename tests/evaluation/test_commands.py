import json
from html.parser import HTMLParser

import numpy as np
import pytest
from PIL import Image
from support.data import shared
from support.scenes import disc, footage, read_video, write_video
from training.material import rolling_disc, write_pictures

from videoanydoor_core.cli import main
from videoanydoor_core.diffusion.unet_refiner import UNetRefiner
from videoanydoor_core.evaluation.relighting import LIGHTS, relighting_cases
from videoanydoor_core.evaluation.report import Report
from videoanydoor_core.media.clips import ArrayClip
from videoanydoor_core.motion.document import motion_from_boxes
from videoanydoor_core.scene.asset import Asset


def command(*parts):
    return main([*map(str, parts)])


def results(folder):
    return json.loads((folder / "results.json").read_text(), parse_constant=pytest.fail)


@pytest.fixture(scope="module")
def edit(tmp_path_factory):
    folder = tmp_path_factory.mktemp("edit")
    write_video(folder / "clip.mp4", footage(6))
    Image.fromarray(np.rint(disc() * 255).astype(np.uint8)).save(folder / "disc.png")
    (folder / "motion.json").write_text(
        motion_from_boxes([(0, 20, 20, 70, 70), (5, 40, 25, 70, 70)], (160, 120)).to_json()
    )
    given = folder / "clip.mp4", folder / "disc.png", "--motion", folder / "motion.json"
    assert command("insert", *given, "--draft", "-o", folder / "frames", "--mask-out", folder / "masks") == 0
    return folder


def scoring(edit, *more):
    return command("eval", "score", edit / "clip.mp4", edit / "frames", "--mask", edit / "masks", *more)


def test_an_edit_is_scored_and_shown_beside_its_source(edit, tmp_path, capsys):
    assert scoring(edit, "--object", edit / "disc.png", "--motion", edit / "motion.json", "-o", tmp_path / "out") == 0
    scores = results(tmp_path / "out")["scores"]
    assert scores["PSNR outside"] == 100 and scores["DINO"] > 70 and scores["AJ"] > 50 and scores["CLIP"] is None
    assert "CLIP is missing: no CLIP model was given." in capsys.readouterr().out
    assert read_video(tmp_path / "out/video-000.mp4").shape == (6, 120, 320, 3)


def test_another_trackers_points_can_be_scored(edit, tmp_path):
    asked = np.array([[40.0, 40], [60, 70]]) + np.arange(6)[:, None, None] * [4, 1]
    for name, shift in (("asked", 0), ("found", 3 * 160 / 256)):
        np.savez(tmp_path / name, tracks=asked + np.array([shift, 0]), visible=np.ones((6, 2), bool))
    given = "--object", edit / "disc.png", "--motion", tmp_path / "asked.npz", "--tracked", tmp_path / "found.npz"
    assert scoring(edit, *given, "-o", tmp_path / "out") == 0
    assert [results(tmp_path / "out")["scores"][name] for name in ("AJ", "delta-avg", "OA")] == [60, 60, 100]


def test_bad_input_is_named_and_leaves_nothing(edit, tmp_path, capsys):
    shorter = write_video(tmp_path / "shorter.mp4", footage(4))
    for parts, cause in (
        (["score", edit / "clip.mp4", shorter, "--mask", edit / "masks"], "edited clip is 4 frames of 160x120"),
        (["score", shorter, shorter, "--mask", edit / "masks"], "6 masks"),
        (["score", shorter, shorter, "--mask", edit / "masks", "--motion", shorter], "--motion needs --object"),
        (["score", edit / "frames", edit / "frames", "--mask", edit / "masks", "--clip", tmp_path], "config.json"),
        (["restore", shorter, shorter, "--masks", edit / "masks"], "2 clips"),
        (["restore", shorter, "--masks", edit / "masks", "--draft"], "6 masks for 4 frames"),
        (["relight", tmp_path / "absent.mp4", "--objects", edit / "disc.png"], "absent.mp4"),
    ):
        assert command("eval", *parts, "-o", tmp_path / "out") == 2
        assert cause in capsys.readouterr().err
        assert not (tmp_path / "out").exists()
    assert scoring(edit, "-o", edit / "frames") == 2
    assert len(list((edit / "frames").iterdir())) == 6


def test_names_in_the_report_stay_text(tmp_path):
    name, tags, texts = "<script>alert('&')</script>", [], []
    report = Report(tmp_path / "report", name)
    report.add_videos(name, {name: ArrayClip(footage(2, 33, 21))})
    report.finish({name: {name: float("nan")}}, [name], {})
    parser = HTMLParser()
    parser.handle_starttag, parser.handle_data = lambda tag, _: tags.append(tag), texts.append
    parser.feed((tmp_path / "report/report.html").read_text())
    assert "script" not in tags and texts.count(name) == 7 and "missing" in texts
    assert results(tmp_path / "report")["table"] == {name: {name: None}}


def test_relighting_on_a_case_worked_by_hand():
    # A scene that is white at its brightest, and a card of 0.8. Dimmed by half, a paste is 0.4 out.
    scene, card = footage(1), Asset.from_picture(np.full((48, 48, 3), 0.8, np.float32))
    scene[:, :10] = 1
    cases = {case.light: case.psnr for case in relighting_cases({"": ArrayClip(scene)}, {"": card}, None, per_clip=1)}
    assert list(cases) == list(LIGHTS)
    assert cases["dim"]["paste"] == pytest.approx(-20 * np.log10(0.4), abs=0.1)
    assert cases["dim"]["white patch"] == cases["as shot"]["paste"] == 50
    # In haze the card is 0.8 again, and the white patch scales it by 0.92: 16 levels out.
    assert cases["hazy"]["white patch"] == pytest.approx(-20 * np.log10(16 / 255), abs=0.3)


def test_the_compact_model_relights_better_than_the_white_patch(tmp_path):
    clips = [shared(f"data/clips/{name}.mp4") for name in ("camel", "dog_play")]
    sizes = "--frames", 1, "--size", 256, "--per-clip", 1
    assert (
        command("eval", "relight", *clips, "--objects", shared("data/objects/tiger.png"), *sizes, "-o", tmp_path) == 0
    )
    table = results(tmp_path)["table"]
    assert table["mean, relit"]["model"] > table["mean, relit"]["white patch"] + 2
    assert 0 < abs(table["mean, relit"]["model"] - table["mean, relit"]["light estimator"]) < 0.5
    assert table["as shot"]["model"] > 32
    assert len(list(tmp_path.glob("*.mp4"))) == len(LIGHTS)


def test_restoring_rewards_pins_over_a_paste_and_scores_the_models_own_pictures(tmp_path, monkeypatch):
    video, masks = rolling_disc(8)
    for frame, mask, left in zip(video[4:], masks[4:], range(26, 99, 4)):  # it turns in the second half
        square = np.s_[24:72, left : left + 48]
        turned = np.asarray(Image.fromarray(frame[square]).rotate(1.5 * (left - 22), Image.Resampling.BICUBIC))
        frame[square][mask[square]] = turned[mask[square]]
    given = write_pictures(tmp_path / "frames", video), "--masks", write_pictures(tmp_path / "masks", masks)
    assert command("eval", "restore", *given, "--frames", 3, "-o", tmp_path / "out") == 0
    inside = {method: row["PSNR inside"] for method, row in results(tmp_path / "out")["table"].items()}
    assert inside["truth"] == 100 and min(inside["draft"], inside["model"]) > inside["paste"] + 3

    refine = UNetRefiner.refine
    monkeypatch.setattr(UNetRefiner, "refine", lambda *arguments: (picture / 2 for picture in refine(*arguments)))
    assert command("eval", "restore", *given, "--frames", 3, "-o", tmp_path / "dark") == 0
    assert results(tmp_path / "dark")["table"]["model"]["PSNR inside"] < inside["model"] - 3
