"""The command line and the nodes give the same frames, in whatever order the nodes are chained."""

import json
from itertools import permutations

import numpy as np
import pytest
import torch
from applications.footage import Take, backgrounds, cameras, magenta_in, oval, slide
from media.files import pixels_of
from PIL import Image
from support.data import shared
from support.host import boot, core, run
from support.scenes import box, card, disc, document, read_video, write_video

from videoanydoor_core.applications.landmarks import drawn_face
from videoanydoor_core.cli import main
from videoanydoor_core.media.clips import FileClip
from videoanydoor_core.media.masks import read_masks

TAKE = Take(backgrounds(cameras(4, pan=(2, 1))), oval(), slide(4, (80, 80), (110, 80)))
POST = np.zeros((160, 240), np.float32)
POST[:, 96:102] = 1
CORNERS = "150,20,220,20,220,70,150,70"
MOVING = {"box": [box(0, 70, 60), box(-1, 100, 70)]}


def motion_of(*objects):
    return core("motion.document").validate_motion(document(*objects, size=(240, 160)))


def loaded(picture):
    """As Load Image and Prepare Reference give a picture that was saved as a PNG file."""
    pixels = torch.from_numpy(np.rint(picture * 255) / np.float32(255))[None]
    mask = 1 - pixels[..., 3] if pixels.shape[-1] == 4 else None
    return run("PrepareReference", image=pixels[..., :3], mask=mask)[0]


def replacing(node):
    def wired(video, reference, masks):
        motion, staging, *face = run(node, video=video, reference=reference, mask=masks)
        return {"motion": motion, "staging": staging, "reference": face[0] if face else reference}

    return wired


APPLICATIONS = {
    "insert": ("--motion moving.json", lambda *_: {"motion": motion_of(MOVING)}),
    "follow": ("--motion moving.json --follow", lambda *_: {"motion": motion_of(MOVING | {"follow": True})}),
    "logo": (
        f"--surface-corners {CORNERS}",
        lambda video, *_: {"motion": run("TrackSurface", video=video, corners=CORNERS)},
    ),
    "swap": ("--replace masks", replacing("SwapObject")),
    "try-on": ("--replace masks --as garment", replacing("TryOn")),
    "face": ("--replace masks --as face", replacing("FaceSwap")),
    "ride": (
        "--motion moving.json --ride-on masks",
        lambda video, reference, masks: {
            "motion": run("RideOn", video=video, reference=reference, motion=motion_of(MOVING), mask=masks)
        },
    ),
    "behind, shadow and grade": (
        "--motion moving.json --behind post.png --shadow 1 --exposure -1 --tint 0:1,0.5,1 --saturation 0.5",
        lambda video, *_: {
            "motion": motion_of(MOVING),
            "staging": run(
                "GradeObject",
                exposure=-1.0,
                green=0.5,
                saturation=0.5,
                staging=run(
                    "Belonging", shadow=1.0, staging=run("KeepInFront", video=video, mask=torch.from_numpy(POST))
                ),
            ),
        },
    ),
}


@pytest.mark.parametrize(
    ("name", "draft"), [*((name, True) for name in APPLICATIONS), ("insert", False), ("swap", False)]
)
def test_the_command_line_and_insert_give_the_same_frames(studio, monkeypatch, name, draft):
    boot()
    import folder_paths
    from comfy_api.latest import InputImpl

    monkeypatch.chdir(studio.folder)
    monkeypatch.setattr(folder_paths, "temp_directory", str(studio.folder))
    take, picture = TAKE, disc()
    if name == "face":
        picture = np.dstack([drawn_face().clip(0, 1), np.ones((256, 256), np.float32)])
        take = Take(backgrounds(cameras(2), (300, 280)), picture * (0.9, 0.8, 0.8, 1), slide(2, (140, 140), (146, 140)))
    masks = (take.masks > 0.5).astype(np.float32)
    studio.pictures("masks", masks), studio.picture("post.png", POST), studio.picture("new.png", picture)
    (studio.folder / "moving.json").write_text(json.dumps(document(MOVING, size=(240, 160))))
    video = InputImpl.VideoFromFile(str(write_video(studio.folder / "clip.mp4", take.frames)))
    options, wired = APPLICATIONS[name]

    assert main(f"insert clip.mp4 new.png -o out.mp4 --quality lossless {options}{' --draft' * draft}".split()) == 0
    inputs = {"reference": loaded(picture)}
    inputs |= wired(video, inputs["reference"], torch.from_numpy(masks))
    result = run("Insert", video=video, draft=draft, quality="lossless", **inputs)[0]

    ours, theirs, source = (
        read_video(path).astype(int) for path in ("out.mp4", result.get_stream_source(), "clip.mp4")
    )
    assert (np.abs(ours - source).max(-1) > 8).sum() > 400
    # The two U-Nets differ by rounding, and so does Load Image's 1 - alpha.
    assert np.abs(ours - theirs).max() <= 3 and (ours != theirs).mean() < 1e-3


@pytest.mark.parametrize("node", ["SwapObject", "TryOn"])
def test_the_order_of_staging_nodes_makes_no_difference(node):
    passing = Take(TAKE.frames, oval(12, 150, (1, 1, 0)), slide(4, (40, 80), (150, 80)))
    video, reference = torch.from_numpy(passing.frames), loaded(card(colour=(0.2, 0.2, 0.9)))
    picked = {"mask": torch.from_numpy(TAKE.masks), "points": {"track_path": torch.from_numpy(TAKE.points)}}
    motion = run(node, video=video, reference=reference, **picked)[0]
    steps = [
        lambda staging: run(node, video=video, reference=reference, staging=staging, **picked)[1],
        lambda staging: run("KeepInFront", video=video, mask=torch.from_numpy(passing.masks), staging=staging),
        lambda staging: run("Belonging", grain=0.0, staging=staging),
    ]
    results = []
    for first, second, third in permutations(steps):
        staging = third(second(first(None)))
        results.append(
            run("WarpReference", video=video, reference=reference, motion=motion, staging=staging)[0].numpy()
        )
    assert all(np.array_equal(results[0], other) for other in results[1:])
    assert not magenta_in(results[0])[passing.masks == 0].any()


def test_harmonize_can_switch_off_what_an_application_switched_on():
    video, reference = torch.from_numpy(TAKE.frames), loaded(card(colour=(0.5, 0.5, 0.5)))
    motion = run("TrackSurface", video=video, corners=CORNERS)

    def contrast(**settings):
        staging = run("Belonging", grain=0.0, **settings)
        return run("WarpReference", video=video, reference=reference, motion=motion, staging=staging)[0][
            0, 30:60, 160:210, 1
        ].std()

    assert contrast(override=True) < 1e-4 < 0.002 < contrast()


def test_a_picture_for_a_surface_stays_whole(studio):
    poster, video = shared("data/faults/poster.jpg"), write_video(studio.folder / "clip.mp4", TAKE.frames)
    frames, masks = studio.draft(video, "--surface-corners", CORNERS, objects=[poster])
    assert masks[0, 25:65, 155:215].min() == 1

    picture, images = (
        core("media.pictures").read_picture(poster)[..., :3],
        torch.from_numpy(read_video(video) / np.float32(255)),
    )
    reference = run("PrepareReference", image=torch.from_numpy(picture)[None])[0]
    motion = run("TrackSurface", video=images, corners=CORNERS)
    assert reference[0].size != picture.shape[1::-1]  # told nothing, the node cuts its border off
    in_host = run("WarpReference", video=images, reference=reference, motion=motion)[0].numpy()
    assert np.abs(in_host * 255 - frames).max() < 5  # the two decoders differ, and sheen follows the footage


@pytest.mark.parametrize("name", ["masks_16_235", "masks_black_on_white"])
def test_a_swap_is_the_same_from_masks_as_other_tools_save_them(studio, name):
    video, clean = shared("data/faults/car_8_frames.mp4"), shared("data/faults/masks_car_8_frames")
    clip = FileClip(video)
    saved = list(read_masks(shared(f"data/faults/{name}"), clip))
    assert np.abs(np.subtract(list(read_masks(clean, clip)), saved)).max() < 1.5 / 255
    assert studio.draft(video, "--replace", shared(f"data/faults/{name}"), "--bend", 0)[1].mean() < 0.25


def test_a_painted_mask_and_a_mask_video_stay_in_front(studio):
    video, everywhere = shared("data/faults/car_24_frames.mp4"), ("--box", "0:-200,-400,1200,1200")
    painted = shared("data/faults/mask_painted_transparent.png")
    is_painted = np.asarray(Image.open(painted))[..., 3] == 0
    assert np.array_equal(studio.draft(video, *everywhere, "--behind", painted)[1][0] == 0, is_painted)
    moving = shared("data/faults/mask_video.mp4")
    kept = studio.draft(video, *everywhere, "--behind", moving)[1] < 0.5
    assert (kept == (read_video(moving)[..., 0] > 127)).mean() > 0.999


def test_insert_keeps_a_clips_alpha(tmp_path, monkeypatch):
    boot()
    import folder_paths
    from comfy_api.latest import InputImpl

    monkeypatch.setattr(folder_paths, "temp_directory", str(tmp_path))
    source = shared("data/faults/alpha_fades.mov")
    motion = core("motion.document").motion_from_boxes([(0, 0, 0, 5, 5)], (100, 100))
    video = run(
        "Insert", video=InputImpl.VideoFromFile(str(source)), reference=loaded(card()), motion=motion, draft=True
    )[0]
    before, after = (pixels_of(path, "rgba")[:, 40:, 40:, 3] for path in (source, video.get_stream_source()))
    assert before.min() < 128 and np.abs(before - after).max() <= 1


def test_one_mask_in_a_folder_is_that_mask(studio):
    video, first = write_video(studio.folder / "clip.mp4", TAKE.frames[:2]), TAKE.masks[:1]
    from_file = studio.draft(video, "--replace", studio.picture("mask.png", first[0]))[1]
    assert np.array_equal(studio.draft(video, "--replace", studio.pictures("one", first))[1], from_file)


def test_load_images_empty_mask_is_told_what_to_wire():
    with pytest.raises(ValueError, match="Convert Image to Mask"):
        run("SwapObject", video=torch.from_numpy(TAKE.frames), reference=loaded(card()), mask=torch.zeros(1, 64, 64))
