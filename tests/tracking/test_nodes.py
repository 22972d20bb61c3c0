import json

import numpy as np
import pytest
from PIL import Image
from scipy.ndimage import center_of_mass
from support.comfy import PromptFailed
from tracking.scenes import small_scene

from videoanydoor_core.media.writers import write_clip

SCENE = small_scene(5)


def node(class_type, **inputs):
    return {"class_type": class_type, "inputs": inputs}


@pytest.fixture(scope="module")
def inputs(server):
    write_clip(SCENE.clip, ((frame, None) for frame in SCENE.clip.frames()), server.input / "blob.mp4")
    first = Image.fromarray(SCENE.clip.pixels[0])
    first.save(server.input / "blob_opaque.png")
    first.putalpha(Image.fromarray(SCENE.masks[0] > 0))
    first.save(server.input / "blob_alpha.png")
    masks = [Image.fromarray(np.uint8(mask * 255)) for mask in SCENE.masks]
    masks[0].save(server.input / "blob_masks.png", save_all=True, append_images=masks[1:])
    return {
        "video": node("LoadVideo", file="blob.mp4"),
        "opaque": node("LoadImage", image="blob_opaque.png"),
        "alpha": node("LoadImage", image="blob_alpha.png"),
        "frames": node("LoadImage", image="blob_masks.png"),
        "masks": node("ImageToMask", image=["frames", 0], channel="red"),
        "inverted": node("InvertMask", mask=["alpha", 1]),
        "box": node("PrimitiveBoundingBox", x=12, y=42, width=116, height=86),
    }


def pictures(server, prompt, source):
    outputs = server.run(prompt | {"shown": node("PreviewImage", images=source)})
    return np.array([Image.open(file) for file in server.files(outputs["shown"])]) / 255


def masks(server, prompt, source):
    return pictures(server, prompt | {"as_image": node("MaskToImage", mask=source)}, ["as_image", 0])[..., 0]


@pytest.mark.parametrize(
    ("picture", "options", "share"),
    [
        ("alpha", {"mask": ["alpha", 1]}, np.pi / 4 * 80 / 110),
        ("alpha", {"mask": ["inverted", 0]}, np.pi / 4 * 80 / 110),
        ("opaque", {"mask": ["opaque", 1]}, np.pi / 4 * 80 / 110),
        ("opaque", {"mask": ["opaque", 1], "without_mask": "keep the whole picture"}, 192 / 320),
    ],
    ids=["Load Image's mask", "its inverse", "its blank", "whole picture"],
)
def test_prepare_reference_finds_the_object(server, inputs, picture, options, share):
    prompt = inputs | {"reference": node("VideoAnydoorPrepareReference", image=[picture, 0], **options)}
    centred = pictures(server, prompt, ["reference", 1])[0]
    assert (centred.min(-1) < 0.9).mean() * 1.2**2 == pytest.approx(share, abs=0.015)


def drafted(tracker):
    return {
        "track": tracker,
        "reference": node("VideoAnydoorPrepareReference", image=["alpha", 0], mask=["alpha", 1]),
        "look": node("VideoAnydoorBelonging", light=1, softness=1, grain=1, motion_blur=1, shadow=0, surface=0),
        "warp": node(
            "VideoAnydoorWarpReference",
            video=["video", 0],
            reference=["reference", 0],
            motion=["track", 0],
            staging=["look", 0],
        ),
    }


@pytest.mark.parametrize(
    "tracker",
    [
        node("VideoAnydoorTrackObject", video=["video", 0], mask=["masks", 0]),
        node("VideoAnydoorTrackSurface", video=["video", 0], corners="15,45 125,45 125,125 15,125"),
    ],
    ids=["object", "surface"],
)
def test_tracked_motion_lays_the_object_over_itself(server, inputs, tracker):
    covered = masks(server, inputs | drafted(tracker), ["warp", 1])
    # Centre and height, which motion blur along the path leaves alone.
    assert center_of_mass(covered[-1]) == pytest.approx(center_of_mass(SCENE.masks[-1]), abs=1)
    assert (covered[-1] > 0.5).any(1).sum() == pytest.approx(SCENE.masks[-1].any(1).sum(), abs=4)


def test_a_host_box_gives_masks_and_boxes(server, inputs):
    prompt = inputs | {"track": node("VideoAnydoorTrackObject", video=["video", 0], box=["box", 0], frame=0)}
    assert np.abs(masks(server, prompt, ["track", 1])[-1] - SCENE.masks[-1]).sum() < 0.08 * SCENE.masks[-1].sum()
    boxes = json.loads(server.run(prompt | {"text": node("PreviewAny", source=["track", 3])})["text"]["text"][0])
    assert boxes[-1] == [pytest.approx({"x": 195, "y": 60, "width": 110, "height": 80}, abs=5)]


def test_given_points_are_the_ones_followed(server, inputs):
    paths = json.dumps([[{"x": 60, "y": 80}] * 5, [{"x": 90, "y": 95}] * 5])
    prompt = inputs | {
        "given": node("VideoAnydoorImportTracks", video=["video", 0], text=paths),
        "track": node("VideoAnydoorTrackObject", video=["video", 0], mask=["masks", 0], points=["given", 1]),
        "export": node("VideoAnydoorExportTracks", tracks=["track", 2], format="kjnodes", filename_prefix=""),
        "text": node("PreviewAny", source=["export", 2]),
    }
    ends = sorted((path[-1]["x"], path[-1]["y"]) for path in json.loads(server.run(prompt)["text"]["text"][0]))
    assert np.array(ends) == pytest.approx(np.array([(240, 95), (270, 110)]), abs=1)


def test_a_correction_needs_its_frame(server, inputs):
    tracker = node("VideoAnydoorTrackObject", video=["video", 0], mask=["masks", 0], corrections=["alpha", 1])
    with pytest.raises(PromptFailed, match="`correction_frames` needs 1"):
        masks(server, inputs | {"track": tracker}, ["track", 1])
