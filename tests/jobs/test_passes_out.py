"""`--passes`, merged again by OpenImageIO as the Nuke script says."""

import re

import numpy as np
import OpenImageIO as oiio
import pytest
import torch
from applications.footage import Take, backgrounds, cameras, magenta_in, oval, slide
from support.host import core, run
from support.scenes import box, card, disc, document, footage, read_frames, write_video
from support.shots import job_of

from videoanydoor_core import pipeline
from videoanydoor_core.analysis.light import bundled_light
from videoanydoor_core.delivery import Outputs, delivering
from videoanydoor_core.render.crop import CropSpec
from videoanydoor_core.scene.settings import PaintScope

TAKE = Take(backgrounds(cameras(3)), oval(), slide(3, (70, 80), (160, 80)))
ALGO = oiio.ImageBufAlgo


def pixels_of(picture):
    return picture.get_pixels(oiio.FLOAT, picture.roi_full)


def read(path, space="linear"):
    picture = oiio.ImageBuf(str(path), 0, 0, _unassociated())
    pixels = pixels_of(picture)
    if space == "sRGB":
        pixels[..., :3] = converted(pixels[..., :3], "sRGB", "linear")
    return pixels


def _unassociated():
    config = oiio.ImageSpec()
    config.attribute("oiio:UnassociatedAlpha", 1)
    return config


def converted(rgb, source, target):
    names = {"sRGB": "sRGB - Texture", "linear": "Linear Rec.709 (sRGB)"}
    return pixels_of(ALGO.colorconvert(oiio.ImageBuf(np.ascontiguousarray(rgb)), names[source], names[target]))


def evaluated(script, number):
    """Runs a Nuke script's stack of nodes on one frame. Input B is on top of the stack."""
    stack, named = [], {}
    for command, name, kind, knobs in re.findall(
        r"^(set|push) \$?(\w+).*$|^(\w+) \{\n((?: .*\n)*)\}", script.read_text(), re.M
    ):
        knobs = dict(line.strip().split(" ", 1) for line in knobs.splitlines())
        if command == "set":
            named[name] = stack[-1]
        elif command == "push":
            stack.append(named[name])
        elif kind == "Read":
            assert int(knobs["first"]) <= number <= int(knobs["last"])
            stack.append(read(script.parent / (knobs["file"].strip('"').split("]]/")[1] % number), knobs["colorspace"]))
        elif kind == "Premult":
            stack.append(pixels_of(ALGO.premult(oiio.ImageBuf(stack.pop()))))
        elif kind == "Merge2":
            below, above = (
                np.dstack([each, np.ones_like(each)])[..., :4].copy() for each in (stack.pop(), stack.pop())
            )
            merge = {"over": ALGO.over, "multiply": ALGO.mul}[knobs["operation"]]
            stack.append(pixels_of(merge(oiio.ImageBuf(above), oiio.ImageBuf(below)))[..., :3])
    return stack[-1]


def largest_error(folder):
    result = read_frames(folder / "out")
    merged = [converted(evaluated(folder / "passes" / "merge.nk", n), "linear", "sRGB") for n in range(len(result))]
    error = np.abs(np.clip(merged, 0, 1) * 255 - result).max()
    print(f"{error:.2f} levels")
    return error


@pytest.mark.parametrize("kind", ["exr", "png"])
def test_a_swaps_passes_merge_to_its_result(studio, kind):
    post = np.zeros((160, 240), np.float32)
    post[:, 100:120] = np.sin(np.linspace(0, np.pi, 20))
    video, new = write_video(studio.folder / "clip.mp4", TAKE.frames), studio.picture("new.png", disc())
    options = (
        "--replace",
        studio.pictures("masks", TAKE.masks),
        "--behind",
        studio.picture("post.png", post),
        "--shadow",
        1,
    )
    studio.draft(video, *options, "--passes", studio.folder / "passes", "--passes-format", kind, objects=[new])
    assert largest_error(studio.folder) <= 1

    own, plate = (
        read(studio.folder / "passes" / name / f"{name}.00000.{kind}") for name in ("object_0", "clean_plate")
    )
    rows, columns = (np.ptp(np.flatnonzero((own[..., 3] > 0.5).any(axis))) for axis in (1, 0))
    assert abs(rows - columns) <= 2  # the new disc's shape, not the old oval's
    assert not magenta_in(plate).any()
    if kind == "exr":
        assert str(oiio.ImageInput.open(str(studio.folder / "passes/shadow/shadow.00000.exr")).spec().format) == "half"


class Painter:
    crop_spec, scope, estimate_light = CropSpec(128, 16), PaintScope(margin=0.3), staticmethod(bundled_light)

    def refine(self, hints, seed):
        for pictures in hints.pictures():
            painted = (
                pictures.draft * np.where(pictures.repaint > 0, np.linspace(0.7, 1.3, hints.size[0]), 1)[..., None]
            )
            painted[50:70, 50:70] = 0, 0, 1
            yield painted.clip(0, 1)


def test_a_painting_models_passes_merge_to_its_result(tmp_path):
    objects = {"box": [box(0, 40, 30, 60, 60)], "order": 1}, {"box": [box(0, 70, 50)], "range": [1, 1]}
    job = job_of(footage(2), [disc()], *objects)
    with delivering(Outputs(((tmp_path / "out", "high"),), passes=tmp_path / "passes"), job.clip) as written:
        list(written(pipeline.run(job, Painter())))
    assert largest_error(tmp_path) <= 1
    assert read(tmp_path / "passes/paint/paint.00000.exr")[..., 3].max() > 0.9


def test_an_exr_sequence_keeps_its_numbers_its_highlights_and_its_untouched_values(studio):
    light = (converted(footage(1)[0], "sRGB", "linear") * np.linspace(0.5, 8, 160)[:, None]).astype(np.float16)
    for number in (1001, 1002):
        oiio.ImageBuf(light).write(str(studio.folder / f"shot.{number}.exr"))
    passes = "--passes", studio.folder / "passes", "--exposure", 2
    assert (
        studio.status(studio.folder / "shot.####.exr", "--draft", "--box", "0:60,40,40,40", "--shadow", 1, *passes) == 0
    )
    assert sorted(file.name for file in (studio.folder / "out").iterdir()) == ["01001.exr", "01002.exr"]
    result, mask = read(studio.folder / "out" / "01002.exr"), read_frames(studio.folder / "edit")[1]
    assert np.array_equal(result[mask == 0], light[mask == 0]) and result[mask == 0].max() > 4
    assert result[60, 80].max() > 3
    assert evaluated(studio.folder / "passes" / "merge.nk", 1002) == pytest.approx(result, rel=3e-3, abs=2e-3)


def test_get_pass_gives_each_object_alone():
    objects = {"box": [box(0, 40, 40)]}, {"box": [box(0, 60, 40)], "reference": 1}
    references = tuple(core("scene.asset").Asset.from_picture(card(colour=each)) for each in ((1, 0, 0), (0, 0, 1)))
    motion, video = core("motion.document").validate_motion(document(*objects)), torch.from_numpy(footage(2))
    staging = run("Belonging", light=0.0, softness=0.0, grain=0.0, shadow=1.0)
    passes = run("WarpReference", video=video, reference=references, motion=motion, staging=staging)[2]
    images, alpha = run("GetPass", passes=passes, name="object", object=0)
    assert alpha.sum((1, 2)).tolist() == pytest.approx([1600, 1600], abs=1)
    assert images[:, 60, 70] == pytest.approx(torch.tensor([[1.0, 0, 0]] * 2), abs=1e-4)
    assert run("GetPass", passes=passes, name="clean_plate")[0] == pytest.approx(video, abs=1e-5)
    shadow = run("GetPass", passes=passes, name="shadow")[0]
    assert shadow[0, 80, 70].max() < 0.8 and shadow[0, 0, 0].min() == 1
    with pytest.raises(ValueError, match="no object 2"):
        run("GetPass", passes=passes, name="object", object=2)
