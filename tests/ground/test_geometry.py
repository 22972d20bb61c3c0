"""Depth as the ground and as a holdout, from files and from the host's geometry nodes."""

import cv2
import numpy as np
import OpenEXR
import pytest
import torch
from ground.yard import LENS, View, degrees_between, standing_at, walk
from support.host import run
from support.scenes import card
from support.shots import job_of

from videoanydoor_core.analysis.ground import find_ground
from videoanydoor_core.analysis.occlusion import occluders
from videoanydoor_core.errors import InputError
from videoanydoor_core.media.depth_files import DepthFiles
from videoanydoor_core.pipeline import scene_objects
from videoanydoor_core.scene.geometry import Geometry
from videoanydoor_core.scene.world import World

VIEW, BOARD = View(pitch=20, roll=3), (-0.3, 0.25, 4.0, 0.6)
PICTURE, DEPTH, IS_BOARD = VIEW.shot(board=BOARD)


def covers(frames, depths, item):
    job, geometry = job_of(np.array(frames), [card()], item), Geometry(depths.__getitem__, len(depths))
    objects = scene_objects(job)
    return occluders(geometry, objects[0], find_ground(job.clip, World(geometry=geometry), objects), job.clip)


def at(z, x=0.4):
    return {"box": [standing_at(VIEW, (x, 0, z), side=60)]}


def wrong_share(matte, truth=IS_BOARD):
    return np.abs(matte - truth).sum() / truth.sum()


def test_only_what_is_nearer_covers_it_and_never_the_ground():
    assert wrong_share(covers([PICTURE], [DEPTH], at(4.5))[0]) < 0.12
    assert not covers([PICTURE], [DEPTH], at(3.7))[0].any()


def test_a_base_that_is_hidden_still_stands_on_the_ground():
    assert wrong_share(covers([PICTURE], [DEPTH], at(5, x=0))[0]) < 0.12


def test_a_coarse_noisy_map_with_holes_gives_the_pictures_edges():
    rng = np.random.default_rng(0)
    coarse = cv2.erode(DEPTH[2::4, 2::4], np.ones((2, 2))) * rng.normal(1, 0.004, (60, 80))
    coarse[rng.random(coarse.shape) < 0.1] = 0
    upper = np.s_[: int(VIEW.sees(np.array([0, -0.1, 4]))[0][1])]
    plain = cv2.resize(cv2.dilate(IS_BOARD[2::4, 2::4].astype(np.float32), np.ones((2, 2))), (320, 240))
    matte = covers([PICTURE], [coarse], at(4.5, x=0.1))[0]
    assert wrong_share(matte[upper], IS_BOARD[upper]) < 0.6 * wrong_share(plain[upper], IS_BOARD[upper])
    assert not matte[170:].any()


def test_a_sensor_with_another_lens_is_registered_to_the_picture():
    picture, depth, is_board = VIEW.shot(board=(0.6, 1.3, 4.0, 0.9), contrast=0.1, wall=np.zeros((9, 9, 3), np.float32))
    sensed = cv2.warpAffine(depth, np.array([[1.1, 0, -10], [0, 1.1, -15]]), (320, 240), flags=cv2.INTER_NEAREST)
    assert wrong_share(covers([picture], [sensed], at(5, x=1))[0], is_board) < 0.12


def test_each_frame_may_have_a_scale_of_its_own():
    views = walk(6)
    frames, depths, truths = zip(*(view.shot(board=BOARD) for view in views))
    keys = [standing_at(view, (0, 0, 5), frame) for frame, view in enumerate(views)]
    mattes = covers(frames, [depth * scale for depth, scale in zip(depths, (1, 1.3, 0.7, 1, 2, 1))], {"box": keys})
    assert max(wrong_share(mattes[frame], truth) for frame, truth in enumerate(truths)) < 0.15


def test_a_poster_is_not_covered_by_its_own_wall():
    view = View(yaw=25, pitch=5)
    picture, depth, is_board = view.shot(board=(2.0, 2.2, 4, 3))
    poster = {"on_surface": True, "box": [{"frame": 0, "x": 110, "y": 20, "width": 100, "height": 100}]}
    assert wrong_share(covers([picture], [depth], poster)[0][20:120], is_board[20:120]) < 0.1


def write_exr(path, depth):
    OpenEXR.File({}, {"ViewLayer.Depth.Z": depth, "R": 0 * depth}).write(str(path))


@pytest.mark.parametrize(
    ("name", "write"),
    [
        (
            "depth.png",
            lambda path, depth: cv2.imwrite(str(path), np.where(depth > 9, 65535, depth * 1000).astype("u2")),
        ),
        ("depth.exr", write_exr),
        ("depth.npy", np.save),
    ],
)
def test_the_command_line_hides_the_object_behind_what_is_nearer(studio, name, write):
    write(studio.folder / name, DEPTH)
    key, video = at(4.5)["box"][0], studio.pictures("clip", [PICTURE] * 2)
    options = "--box", f"0:{key['x']:.0f},{key['y']:.0f},60,60", "--geometry", studio.folder / name
    mask = studio.draft(video, *options)[1][1]
    shown, inner = (
        np.s_[int(key["y"]) + 3 : int(key["y"]) + 58, int(key["x"]) + 3 : int(key["x"]) + 57],
        np.ones((7, 7)),
    )
    hidden, clear = (cv2.erode(each.astype(np.uint8), inner)[shown] > 0 for each in (IS_BOARD, ~IS_BOARD))
    assert hidden.sum() > 200 and mask[shown][hidden].max() == 0 and mask[shown][clear].min() == 1


@pytest.mark.parametrize(
    ("name", "write", "words"),
    [
        ("a.png", lambda path: cv2.imwrite(str(path), np.ones((240, 320), np.uint8)), "not a 16-bit"),
        ("a.npy", lambda path: np.save(path, np.array([{}])), "not a .npy array of numbers"),
        ("a.npy", lambda path: path.write_bytes(b""), "damaged"),
        ("a.npy", lambda path: np.save(path, np.ones((3, 24, 32))), "3 depth maps but the clip has 2"),
        ("a.npy", lambda path: np.save(path, np.ones((32, 32))), "not the shape"),
        ("a.npy", lambda path: np.save(path, np.zeros((24, 32))), "holds no depth"),
        ("a.exr", lambda path: path.write_bytes(b"v/1"), "damaged"),
        ("absent.png", lambda path: None, "no depth maps"),
    ],
)
def test_bad_depth_files_are_refused(tmp_path, name, write, words):
    write(tmp_path / name)
    with pytest.raises(InputError, match=words):
        files = DepthFiles(tmp_path / name)
        Geometry(files.__getitem__, len(files)).check((320, 240), 2)


@pytest.mark.parametrize("model", ["MoGe", "Depth Anything"])
def test_set_ground_takes_the_hosts_geometry(model):
    depth, is_sky = torch.from_numpy(DEPTH)[None], torch.from_numpy(DEPTH > 9)[None]
    if model == "MoGe":
        found = {"mask": ~is_sky, "intrinsics": torch.tensor(np.diag([1 / 320, 1 / 240, 1]) @ LENS)[None]}
    else:
        found = {"sky": is_sky.float(), "intrinsics": torch.tensor(LENS)[None, None]}
    geometry = found | {"depth": depth.masked_fill(is_sky, 0.1)}
    staging = run("SetGround", geometry=geometry)
    job = job_of(PICTURE[None], [card()], at(4.5))
    (item,) = scene_objects(job)
    ground = find_ground(job.clip, staging.world, [item])
    assert ground.lens == pytest.approx(LENS, abs=1e-3) and degrees_between(ground.up[0], VIEW.up) < 0.2
    assert wrong_share(occluders(staging.world.geometry, item, ground, job.clip)[0]) < 0.12


def test_set_ground_keeps_what_an_earlier_node_set():
    staging = run("SetGround", field_of_view=40, staging=run("SetGround", set_horizon=True, horizon=0))
    assert (staging.world.horizon, staging.world.field_of_view) == (0, 40)
