import re

import numpy as np
import pytest
import torch
from PIL import Image
from standing.stage import FIELD_OF_VIEW, Stage, towards
from support.host import core, run
from support.scenes import box, card, document, write_video

from videoanydoor_core.analysis.ground import find_ground
from videoanydoor_core.analysis.sun import find_daylight
from videoanydoor_core.errors import InputError
from videoanydoor_core.media.clips import ArrayClip
from videoanydoor_core.media.masks import Masks
from videoanydoor_core.scene.world import ShadowMark, Sun, World, parse_mark, parse_sun

STAGE, SUN = Stage(), Sun(-110, 40)


def found_in(stage, frames, mark=None):
    clip = ArrayClip(frames)
    world = World(horizon=stage.horizon, field_of_view=FIELD_OF_VIEW, shadow_mark=mark)
    return find_daylight(clip, world, [Masks(clip.size, [stage.alpha])], find_ground(clip, world, []))[0]


def degrees_between(first, second):
    return np.degrees(np.arccos(min(towards(first) @ towards(second), 1)))


def random_case(seed):
    rng = np.random.default_rng(seed)
    stage = Stage(rng.uniform(15, 40), aside=rng.uniform(-1.5, 1.5))
    return stage, Sun(rng.choice([-1, 1]) * rng.uniform(60, 180), rng.uniform(30, 60))


def mark_of(stage, sun):
    top = np.array([0, 0, 1.5])
    return ShadowMark(*map(stage.pixel, (np.zeros(3), top, top - towards(sun) * top[2] / towards(sun)[2])))


@pytest.mark.parametrize("seed", range(6))
def test_a_things_shadow_shows_the_sun_and_the_depth_of_shade(seed):
    stage, sun = random_case(seed)
    found = found_in(stage, stage.filmed(sun))
    assert degrees_between(found.sun, sun) < 15
    assert found.kept == pytest.approx([0.2, 0.25, 0.33], abs=0.1)


@pytest.mark.parametrize("pitch", [15, 25, 40])
def test_an_overcast_shadow_shows_none(pitch):
    assert found_in(Stage(pitch), Stage(pitch).filmed(None)).sun is None


@pytest.mark.parametrize("seed", range(6))
def test_three_marked_points_give_the_sun(seed):
    stage, sun = random_case(seed)
    assert degrees_between(found_in(stage, stage.filmed(None), mark_of(stage, sun)).sun, sun) < 0.1


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("100,50,100,90,150,90", "top is not above its base"),
        ("100,90,100,50,900,90", "outside the 240x180 frame"),
        ("100,90,nan,50,150,90", "outside the 240x180 frame"),
        ("7:100,90,100,50,150,90", "frame 7"),
        ("100,90,100,50,150,10", "above the horizon"),
        ("100,90,100,50", "a thing's foot"),
    ],
)
def test_a_bad_mark_is_refused(text, cause):
    with pytest.raises(InputError, match=cause):
        found_in(Stage(12), STAGE.filmed(None), parse_mark(text))


@pytest.mark.parametrize(("text", "cause"), [("90", "AZIMUTH,ELEVATION"), ("90,-5", "elevation"), ("nan,5", "azimuth")])
def test_a_bad_sun_is_refused(text, cause):
    with pytest.raises(InputError, match=cause):
        parse_sun(text)


MARK = ",".join(f"{value:.1f}" for point in list(vars(mark_of(STAGE, SUN)).values())[:3] for value in point)
WAYS = {
    "given": (["--sun", "-110,40"], lambda video: run("SetSun", azimuth=-110, elevation=40)),
    "marked": (["--sun-mark", MARK], lambda video: run("FindSun", video=video, mark=MARK)),
    "masked": (
        ["--sun-from", "ball.png"],
        lambda video: run("FindSun", video=video, mask=torch.from_numpy(STAGE.alpha)[None]),
    ),
}


@pytest.mark.parametrize("way", WAYS)
def test_the_command_line_and_the_nodes_cast_the_same_shadow(studio, monkeypatch, way):
    monkeypatch.chdir(studio.folder)
    Image.fromarray(np.uint8(STAGE.alpha * 255)).save("ball.png")
    Image.fromarray(np.uint8(card() * 255)).save("card.png")
    plate = np.rint(STAGE.filmed(SUN) * 255) / np.float32(255)
    (studio.folder / "frames").mkdir()
    Image.fromarray(np.uint8(np.rint(plate[0] * 255))).save("frames/0.png")
    frames = studio.draft("frames", "--box", "0:30,120,40,40", *WAYS[way][0], objects=["card.png"])[0]
    assert frames[0, 150:170, 80:95].min() < 0.7 * 255 * plate[0, 160, 88, 0]

    video, picture = torch.from_numpy(plate), torch.from_numpy(card())[None]
    reference = run("PrepareReference", image=picture[..., :3], without_mask="keep the whole picture")[0]
    motion = core("motion.document").validate_motion(document({"box": [box(0, 30, 120)]}, size=(240, 180)))
    in_host = run("WarpReference", video=video, reference=reference, motion=motion, staging=WAYS[way][1](video))[0]
    assert np.abs(in_host.numpy() * 255 - frames).max() <= 1


def test_a_swap_takes_the_sun_from_the_old_objects_shadow(studio):
    Image.fromarray(np.uint8(STAGE.alpha * 255)).save(mask := studio.folder / "ball.png")
    video = write_video(studio.folder / "clip.mp4", STAGE.filmed(SUN).repeat(2, 0))
    studio.draft(video, "--replace", mask, "--horizon", STAGE.horizon)
    azimuth, elevation = map(float, re.search(r"azimuth (\S+) and elevation (\d+)", studio.said).groups())
    assert degrees_between(Sun(azimuth, elevation), SUN) < 12
