"""The traced clips' facts, checked against their own pixels."""

import json
from dataclasses import replace

import cv2
import numpy as np
import pytest
from PIL import Image

pytest.importorskip("mitsuba", reason="Mitsuba is not installed")
pytest.importorskip("trimesh", reason="trimesh is not installed")

import OpenEXR
import trimesh

from videoanydoor_core.cli import main
from videoanydoor_core.evaluation.grounding import KnownClip, shade_ratio
from videoanydoor_core.job import Staging
from videoanydoor_core.pipeline import as_arrays
from videoanydoor_core.scene.settings import PLAIN
from videoanydoor_core.synthetic import lights, scenery
from videoanydoor_core.synthetic.cameras import Camera
from videoanydoor_core.synthetic.library import Library
from videoanydoor_core.synthetic.shapes import FAMILIES
from videoanydoor_core.synthetic.shots import Shot, lay_out
from videoanydoor_core.synthetic.solids import Finish, ellipsoid
from videoanydoor_core.synthetic.traced import write_shot
from videoanydoor_core.synthetic.tracer import Tracer

GREY = Finish(np.full(3, 0.5))
SIZE = 96, 72


def trace(output, *options):
    return main(["trace", str(output), "--size", "96x72", "--samples", "4", "--threads", "1", *map(str, options)])


def picture(path):
    return np.array(Image.open(path)) / 255


def ball_on_a_plain(folder, sun, pitch=30):
    """A ball whose centre is 1 above the origin, seen from 9 away."""
    rng = np.random.default_rng(0)
    camera = Camera(SIZE, 100, 9 * np.array([0, np.sin(np.radians(pitch)), np.cos(np.radians(pitch))]), pitch)
    lighting = lights.Lighting(np.full((4, 8, 3), 0.2, np.float32), sun=lights.Sunlight(*sun, np.ones(3)))
    shot = Shot([camera], [ellipsoid((0, 1, 0), 0.35, GREY)], np.zeros((1, 3)), lighting, scenery.ground(rng, GREY, 1))
    write_shot(folder, shot, rng, 16, {"kind": "sun"})
    return json.loads((folder / "scene.json").read_text())


# At 45 degrees the shadow lies 1 from the base. The camera is 4.5 up and 7.79 back, so that is 11 pixels across,
# 6.1 towards the camera or 5.1 away from it.
@pytest.mark.parametrize(("azimuth", "offset"), [(0, (0, -5.1)), (90, (-11.1, 0)), (180, (0, 6.1)), (270, (11.1, 0))])
def test_the_shadow_falls_away_from_the_stated_sun(tmp_path, azimuth, offset):
    scene = ball_on_a_plain(tmp_path, (azimuth, 45))
    lost = (picture(tmp_path / "plate/00000.png") - picture(tmp_path / "truth/00000.png")).mean(2)
    shadow = np.argwhere((lost > 0.15) & (picture(tmp_path / "masks/00000.png") == 0))[:, ::-1] + 0.5
    assert scene["sun"] == {"azimuth": azimuth, "elevation": 45}
    assert shadow.mean(0) - scene["base"][0] == pytest.approx(offset, abs=1)


@pytest.mark.parametrize("pitch", [5, 15])
def test_the_ground_ends_at_the_stated_horizon_and_has_the_stated_depth(tmp_path, pitch):
    scene = ball_on_a_plain(tmp_path, (0, 45), pitch)
    column, depth = picture(tmp_path / "plate/00000.png")[:, 5, 1], np.load(tmp_path / "depth/00000.npy")
    assert np.argmax(column > (column[0] + column[-1]) / 2) == pytest.approx(scene["horizon"], abs=1)
    assert not depth[: int(scene["horizon"])].any()
    assert 2 / (1 / depth[35:37, 10]).sum() == pytest.approx(9, rel=0.01)
    origin = np.array(scene["intrinsics"]) @ np.array(scene["world_to_camera"][0])[:, 3]
    assert origin[:2] / origin[2] == pytest.approx(scene["base"][0])


def test_a_sky_is_traced_where_its_directions_say():
    towards = lights.direction(90, 20)
    sky = np.exp(20 * (lights.sky_directions(32) @ towards - 1))[..., None].repeat(3, 2).astype(np.float32)
    tracer = Tracer(ellipsoid((0, -50, 0), 1, GREY), lights.Lighting(sky))
    right, left = (tracer.radiance(Camera((4, 4), 100, np.zeros(3), -20, yaw), 4, 0).mean() for yaw in (-90, 90))
    assert right > 0.9 and left < 0.01


def test_every_family_stands_on_the_ground_and_varies():
    for family in FAMILIES.values():
        first, second = (family(np.random.default_rng(seed)).standing() for seed in (1, 2))
        assert first.vertices[:, 1].min() == pytest.approx(0) and first.extent.max() == pytest.approx(1)
        assert not np.allclose(first.extent, second.extent)


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    folder = tmp_path_factory.mktemp("traced")
    assert trace(folder, "--kind", "sun", "overcast", "lamps", "wet") == 0
    assert trace(folder, "--kind", "shade", "--frames", 4, "--count", 2) == 0
    assert trace(folder, "--kind", "travel", "--frames", 3) == 0
    return folder


@pytest.mark.parametrize("name", ["sun_00", "overcast_00", "lamps_00", "wet_00", "shade_00"])
def test_the_motion_puts_the_cutout_over_the_true_object(clips, name):
    known = KnownClip.open(clips / name)
    white = replace(known.job.references[0], pixels=known.job.references[0].pixels[..., [3] * 4])
    black = replace(known.job.clip, pixels=known.job.clip.pixels * 0)
    pasted = as_arrays(replace(known.job, clip=black, references=(white,), staging=Staging(PLAIN)))[1]
    assert np.abs(pasted - known.alpha).sum() < 0.15 * known.alpha.sum()


def test_noise_cancels_between_truth_and_plate(clips):
    known = KnownClip.open(clips / "sun_00")
    differs = (known.truth != known.job.clip.pixels).any(3)
    assert differs[known.alpha == 0].any() and differs.mean() < 0.3
    assert picture(clips / "sun_00/props/00000.png").max() == 1


def test_the_object_loses_its_sun_in_shade_and_keeps_it_on_a_dark_patch(clips):
    shaded, decoy = (KnownClip.open(clips / name) for name in ("shade_00", "shade_01"))
    assert (shaded.group, decoy.group) == ("shade", "shade decoy")
    assert decoy.scene["sun_share"] == [1] * 4
    assert shaded.scene["sun_share"][0] > 0.95 and shaded.scene["sun_share"][-1] < 0.1
    assert shade_ratio(shaded.truth, shaded.alpha > 0.9) < 0.9
    shadows = [
        ((k.truth.sum(3) < 0.8 * k.job.clip.pixels.sum(3)) & (k.alpha == 0)).sum((1, 2)) for k in (shaded, decoy)
    ]
    assert shadows[0][-1] < 0.5 * shadows[0][0] and shadows[1][-1] > 0.5 * shadows[1][0]
    for known in (shaded, decoy):
        ends = np.array(known.scene["base"][::3], int)
        first, last = (np.median(known.job.clip.pixels[0, y - 2 : y + 3, x - 2 : x + 3]) for x, y in ends)
        assert last < 0.8 * first


def test_a_travelling_camera_moves_and_the_object_stays_in_the_clear():
    for seed in range(2):
        shot = lay_out("travel", np.random.default_rng(seed), Library(), SIZE, 3)
        first, last = shot.cameras[0], shot.cameras[-1]
        assert np.linalg.norm(last.position - first.position) > 0.15 * np.linalg.norm(first.position)
        tracer = Tracer(shot.surroundings)
        assert all(tracer.blocks(shot.probes[0], camera.position).mean() < 0.05 for camera in shot.cameras)


def test_a_run_is_seeded_and_resumes(clips, tmp_path, capsys):
    assert trace(tmp_path, "--kind", "overcast") == 0
    frame = tmp_path / "overcast_00/truth/00000.png"
    assert np.array_equal(picture(frame), picture(clips / "overcast_00/truth/00000.png"))
    written = frame.stat().st_mtime_ns
    assert trace(tmp_path, "--kind", "overcast", "--count", 2) == 0
    assert not np.array_equal(picture(frame), picture(tmp_path / "overcast_01/truth/00000.png"))
    assert trace(tmp_path, "--kind", "overcast", "--seed", 1) == 2
    assert "other options" in capsys.readouterr().err and frame.stat().st_mtime_ns == written


def test_material_comes_from_the_folders(tmp_path):
    trimesh.creation.box((1, 1, 4)).export(tmp_path / "pillar.ply")
    OpenEXR.File({}, {"RGB": np.full((8, 16, 3), (3, 2, 1), np.float32)}).write(str(tmp_path / "sky.exr"))
    Image.new("RGB", (8, 8), "grey").save(tmp_path / "floor.png")
    library, rng = Library.open(tmp_path, tmp_path, tmp_path), np.random.default_rng(0)
    pillar = next(body for name, body in (library.thing(rng) for _ in range(20)) if name.endswith("pillar.ply"))
    assert pillar.extent[1] == pytest.approx(1) and pillar.extent[0] < 0.4
    sky = next(sky for sky in (library.panorama(rng) for _ in range(20)) if sky is not None)
    assert sky[0, 0].tolist() == [3, 2, 1]
    assert any(library.ground(rng, ["bare"])[0] == "floor.png" for _ in range(20))


@pytest.mark.parametrize(
    ("option", "name"),
    [
        ("--meshes", "a.obj"),
        ("--meshes", "a.ply"),
        ("--skies", "a.exr"),
        ("--skies", "a.hdr"),
        ("--textures", "a.png"),
        ("--skies", "a.txt"),
    ],
)
def test_unreadable_material_is_named(tmp_path, capsys, monkeypatch, option, name):
    for share in ("_SCANS", "_PANORAMAS", "_PHOTOS"):
        monkeypatch.setattr(f"videoanydoor_core.synthetic.library.{share}", 1)
    (tmp_path / name).write_text("not what it claims")
    assert trace(tmp_path / "out", "--kind", "overcast", option, tmp_path) == 2
    assert str(tmp_path) in capsys.readouterr().err


def test_a_shade_clip_needs_two_frames(tmp_path, capsys):
    assert trace(tmp_path / "out", "--kind", "shade", "--frames", 1) == 2
    assert "at least 2 frames" in capsys.readouterr().err and not (tmp_path / "out").exists()


def test_a_real_cut_out_is_inflated_into_a_body_with_its_outline(tmp_path):
    picture = np.zeros((60, 120, 4), np.uint8)
    cv2.ellipse(picture, (60, 30), (58, 28), 0, 0, 360, (200, 30, 30, 255), -1)
    Image.fromarray(picture).save(tmp_path / "thing.png")
    things = (Library.open(None, None, None, tmp_path).thing(np.random.default_rng(seed)) for seed in range(40))
    width, height, depth = next(body for name, body in things if name == "thing.png").extent
    assert (width, height) == pytest.approx((1, 0.5), abs=0.06) and 0.3 < depth < 0.7
