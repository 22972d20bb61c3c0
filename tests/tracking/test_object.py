import numpy as np
import pytest
from support.data import shared
from tracking.scenes import Scene, blob, post, small_scene, texture, travel

from videoanydoor_core.errors import InputError
from videoanydoor_core.evaluation.tapvid import score_tracks
from videoanydoor_core.media.clips import ArrayClip, FileClip
from videoanydoor_core.media.masks import Masks, read_masks
from videoanydoor_core.motion.placement import place
from videoanydoor_core.tracking.object import track_object
from videoanydoor_core.tracking.segment import Segmenter


def jaccard(tracks, scene):
    return score_tracks(tracks, scene.truth(tracks.positions[0]), scene.size).average_jaccard


def iou(mask, truth):
    return np.minimum(mask, truth).sum() / np.maximum(mask, truth).sum()


def test_points_survive_a_post_while_the_object_turns():
    scene = small_scene(covers=[post(165, 30, 192, 16)], turn=30, zoom=1.15)
    found = track_object(scene.clip, masks=scene.masks)
    assert found.tracks.positions.shape == (16, 8, 2) and found.dense.track_count > 100
    assert jaccard(found.tracks, scene) > 0.95 and jaccard(found.dense, scene) > 0.95
    # A covered point goes on behind the post: it is not pulled to the mask.
    truth = scene.truth(found.dense.positions[0])
    assert np.median(np.linalg.norm(found.dense.positions - truth.positions, axis=-1)[~truth.visible]) < 1


def test_points_return_after_the_object_was_wholly_hidden():
    sprite = blob((70, 60))
    path = travel(sprite, (45, 80), (275, 100), 20, turn=20)
    scene = Scene(texture((320, 192), 2), sprite, path, [post(160, 110, 192, 20)])
    found = track_object(scene.clip, masks=scene.masks)
    assert not found.present.all() and not found.dense.visible[~found.present].any()
    assert jaccard(found.dense, scene) > 0.9


def test_queries_keep_their_order_on_a_large_float_clip():
    scene = small_scene(3)
    queries = np.array([(90.0, 90), (50, 80), (70, 70)])
    pixels = scene.clip.pixels[[0, 0]].repeat(7, 1).repeat(7, 2).astype(np.float32) / 255
    pixels[1] = np.roll(pixels[1], 35, axis=1)
    mask = scene.masks[0].repeat(7, 0).repeat(7, 1)
    masks = Masks((2240, 1344), [mask, np.roll(mask, 35, axis=1)])
    tracks = track_object(ArrayClip(pixels), masks=masks, queries=7 * queries).tracks
    assert tracks.positions[1] == pytest.approx(7 * queries + (35, 0), abs=1)


def test_an_object_that_enters_late_moves_a_new_one_from_there():
    scene = small_scene(8)
    masks = Masks(scene.size, [mask * (frame >= 2) for frame, mask in enumerate(scene.masks)])
    found = track_object(scene.clip, masks=masks)
    assert found.present.tolist() == found.tracks.visible.any(1).tolist() == [False] * 2 + [True] * 6
    placed = place(found.to_motion(), [110 / 80], scene.size, 8)[0]
    assert placed.active.tolist() == found.present.tolist()
    assert placed.corners[2:].mean(1) == pytest.approx(np.linspace((70, 85), (250, 100), 8)[2:], abs=1.5)
    assert placed.pin_positions[2:] == pytest.approx(found.tracks.positions[2:], abs=0.01)


@pytest.mark.parametrize("frame_count", [1, 3])
@pytest.mark.parametrize("area", [np.s_[9:10, 9:10], np.s_[:, 5:6], np.s_[:, :]], ids=["dot", "line", "all"])
def test_extreme_masks_on_a_blank_clip_stay_put(area, frame_count):
    clip, mask = ArrayClip(np.zeros((frame_count, 21, 33, 3), np.uint8)), np.zeros((21, 33), np.float32)
    mask[area] = 1
    found = track_object(clip, masks=Masks.from_array(mask, clip))
    assert np.ptp(found.tracks.positions, axis=0).max() < 0.5
    assert found.to_motion().objects[0].range == (0, -1)


def test_a_click_picks_the_object_and_a_correction_changes_it():
    first, second = blob((70, 50)), blob((60, 60), 7, (0.2, 0.7, 0.2))
    plate, paths = texture((320, 192), 2, contrast=0.03), [travel(first, (60, 50), (100, 50), 5)]
    paths.append(travel(second, (250, 140), (220, 140), 5))
    scene, other = Scene(plate, first, paths[0], [(second, paths[1])]), Scene(plate, second, paths[1])
    found = track_object(scene.clip, click=(60, 50), corrections={3: other.masks[3]})
    assert min(iou(found.masks[frame], scene.masks[frame]) for frame in range(3)) > 0.9
    assert (found.masks[3] == other.masks[3]).all() and iou(found.masks[4], other.masks[4]) > 0.9


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "Nothing says what to follow"),
        ({"first_mask": np.zeros((20, 30))}, "mask is empty"),
        ({"first_mask": np.ones((64, 64))}, "64x64 but the clip is 30x20"),
        ({"first_mask": np.ones((20, 30)), "click": (1, 1)}, "one way"),
        ({"click": (40, 5)}, "outside the 30x20"),
        ({"box": (5, 5, 0, 9)}, "covers none"),
        ({"corrections": {2: np.ones((20, 30))}}, "frames 0 to 1"),
        ({"masks": Masks((30, 20), np.zeros((2, 20, 30)))}, "empty on every frame"),
        ({"click": (4, 5), "point_count": 0}, "1 to 256"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(InputError, match=message):
        track_object(ArrayClip(np.zeros((2, 20, 30, 3), np.uint8)), **arguments)


@pytest.mark.slow
def test_the_segmenter_forgets_old_frames():
    scene = small_scene(22)
    segment = Segmenter(scene.size)
    for index, rgb in enumerate(scene.clip.pixels):
        mask = segment(rgb, scene.masks[0] > 0 if index == 0 else None)
    assert iou(mask, scene.masks[-1]) > 0.9
    assert sum(map(len, segment._memory.output_dict_per_obj[0].values())) <= 17
    assert not segment._memory.processed_frames


@pytest.mark.slow
def test_a_cyclist_is_followed_behind_trees():
    clip = FileClip(shared("data/clips/bmx_trees.mp4"))
    truth = read_masks(shared("data/masks/bmx_trees"), clip)
    found = track_object(clip, truth[0])
    frames, points = np.nonzero(found.tracks.visible)
    places = found.tracks.positions[frames, points].astype(int)
    assert np.mean([truth[frame][y, x] for frame, (x, y) in zip(frames, places)]) > 0.85
    assert found.tracks.visible.mean() > 0.6
