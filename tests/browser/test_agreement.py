"""Python is the truth, and the browser's preview is held to it."""

import json
from itertools import compress

import numpy as np
import pytest

from videoanydoor_core.errors import InputError
from videoanydoor_core.geometry import UNIT_SQUARE, Rect, square_to_quad
from videoanydoor_core.job import Job
from videoanydoor_core.media.clips import ArrayClip
from videoanydoor_core.motion.document import validate_motion
from videoanydoor_core.motion.maps import pin_colour
from videoanydoor_core.motion.mls import mls_warp
from videoanydoor_core.motion.placement import place
from videoanydoor_core.pipeline import scene_objects
from videoanydoor_core.render.warp import stacked_warp
from videoanydoor_core.scene.asset import Asset

from .driver import box_key, decode_picture, document_of

MODULES = "/extensions/ComfyUI-VideoAnydoor"
DOCUMENTS = 200
PROBES = [[0.1, 0.2], [0.5, 0.5], [0.95, 0.8]]


@pytest.fixture(scope="module")
def page(browser, host):
    """A page on the server's origin, with the editor's modules and without the host's app."""
    with browser.new_page() as page:
        page.goto(f"{host.url}{MODULES}/editor.css")
        page.evaluate(
            """async ([root, names]) => {
              for (const name of names) Object.assign(window, await import(`${root}/${name}.js`));
            }""",
            [
                MODULES,
                ["model/placement", "model/geometry", "model/bend", "model/colours", "model/document", "view/cutout"],
            ],
        )
        yield page


def random_keys(rng, frame_count, values, handle_reach=None):
    # Some frames count from the end, some lie outside the clip, and some name the same frame in both ways.
    frames = rng.choice(
        np.arange(-frame_count - 2, frame_count + 5), min(rng.integers(1, 8), frame_count + 3), replace=False
    )
    if rng.random() < 0.1:
        frames = np.arange(frame_count)
    keys, latest = [], values()
    for frame in frames.tolist():
        latest = latest if rng.random() < 0.15 else values()
        key = {
            "frame": frame,
            "ease": str(rng.choice(["linear", "ease", "hold"])),
            "sharp": bool(rng.random() < 0.2),
            **latest,
        }
        for name in ("handle_in", "handle_out"):
            if handle_reach and rng.random() < 0.3:
                key[name] = rng.normal(0, handle_reach, 2).tolist()
        keys.append(key)
    return keys


def random_pin(rng, frame_count):
    space, reach = ("canvas", 600) if rng.random() < 0.4 else ("object", 1)
    pin = {"space": space, "constant_speed": bool(rng.random() < 0.3)}
    if rng.random() < 0.8:
        pin["keys"] = random_keys(
            rng, frame_count, lambda: dict(zip("xy", rng.uniform(0, reach, 2).tolist())), reach / 5
        )
    if "keys" not in pin or rng.random() < 0.6:
        pin["point"] = rng.random(2).tolist()
    pin["hidden"] = [sorted(rng.integers(0, frame_count + 2, 2).tolist()) for _ in range(rng.integers(3))]
    return pin


def random_object(rng, frame_count):
    def box():
        values = [*rng.uniform(0, 600, 2), *rng.uniform(20, 300, 2), rng.uniform(-400, 400)]
        return dict(zip(("x", "y", "width", "height", "angle"), map(float, values)))

    def corners():
        return {"points": (UNIT_SQUARE * 300 + rng.uniform(-40, 40, (4, 2)) + rng.uniform(0, 300, 2)).tolist()}

    item = {name: bool(rng.random() < 0.3) for name in ("mirror", "follow", "constant_speed")}
    item |= {"reference": int(rng.integers(2)), "order": int(rng.integers(-1, 2))}
    item["range"] = [int(rng.integers(frame_count)), -int(rng.integers(1, 4))]
    item["pins"] = [random_pin(rng, frame_count) for _ in range(rng.integers(5))]
    if rng.random() < 0.3:
        item["heights"] = random_keys(rng, frame_count, lambda: {"pixels": rng.uniform(0, 200)})
    if rng.random() < 0.3:
        return item | {"corners": random_keys(rng, frame_count, corners)}
    item |= {"perspective": bool(rng.random() < 0.3), "waterline": float(rng.choice([0, 0.3]))}
    return item | {"box": random_keys(rng, frame_count, box, 100)}


def random_case(seed):
    rng = np.random.default_rng(seed)
    frame_count = int(rng.choice([1, 2, 9, 30]))
    objects = [random_object(rng, frame_count) for _ in range(rng.integers(1, 4))]
    drift = rng.normal(0, 3, (len(objects), frame_count, 4, 2)).cumsum(1)
    cameras = square_to_quad(UNIT_SQUARE * 1000 + drift) @ np.diag([1e-3, 1e-3, 1])
    return {
        "doc": document_of(*objects, size=rng.uniform(500, 1000, 2).tolist()),
        "size": rng.integers(300, 2000, 2).tolist(),
        "frameCount": frame_count,
        "aspects": rng.uniform(0.3, 3, 2).tolist(),
        "cameras": cameras.reshape(len(objects), -1, 9).tolist(),
        "cuts": (1 + np.flatnonzero(rng.random(frame_count - 1) < rng.choice([0, 0.15]))).tolist(),
        "horizons": rng.normal((0, 1, 600), (0.03, 0.03, 30), (frame_count, 3)).tolist(),
    }


PLACE_IN_BROWSER = """([text, probes]) => {
  const { doc, size, frameCount, aspects, ...guides } = JSON.parse(text);
  const { problem } = readDocument(JSON.stringify(doc));
  if (problem) throw new Error(problem);
  const scene = new Scene(doc.canvas, size, frameCount, guides);
  return JSON.stringify(backToFront(doc.objects).map((index) => {
    const placement = scene.place(doc.objects[index], aspects[doc.objects[index].reference], index);
    return Array.from({ length: frameCount }, (_, frame) => {
      const { toFrame, held, moved, aspect } = placement.pose(frame);
      return {
        active: placement.isActive(frame),
        visible: held.map((_, pin) => placement.isPinVisible(pin, frame)),
        points: [...UNIT_SQUARE, ...moved].map((point) => project(toFrame, point)),
        bent: held.length ? probes.map((point) => bend(point, held, moved, aspect)) : probes,
      };
    });
  }));
}"""


def test_positions_agree_on_random_documents(page, record_property):
    worst = 0
    for seed in range(DOCUMENTS):
        case = random_case(seed)
        guides = np.reshape(case["cameras"], (-1, case["frameCount"], 3, 3)), case["cuts"], np.array(case["horizons"])
        truth = place(validate_motion(case["doc"]), case["aspects"], case["size"], case["frameCount"], *guides)
        preview = json.loads(page.evaluate(PLACE_IN_BROWSER, [json.dumps(case), PROBES]))
        for placement, frames in zip(truth, preview, strict=True):
            assert [frame["active"] for frame in frames] == placement.active.tolist(), seed
            assert [frame["visible"] for frame in frames] == placement.pin_visible.tolist(), seed
            expected = np.concatenate([placement.corners, placement.pin_positions], 1)
            miss = np.abs([frame["points"] for frame in frames] - expected)[placement.active].max(initial=0)
            assert miss < 0.01, seed
            worst = max(worst, miss)
            for frame, targets in compress(zip(frames, placement.pin_targets), placement.pin_visible.any(1)):
                bent = mls_warp(np.array(PROBES), placement.pin_points, targets, placement.aspect)
                assert np.allclose(frame["bent"], bent, atol=1e-4), seed
    record_property("largest difference, px", float(worst))


def test_pin_colours_are_those_of_the_trajectory_maps(page):
    shown = page.evaluate("Array.from({ length: 600 }, (_, index) => pinColour(index))")
    assert shown == [f"rgb{pin_colour(index)}" for index in range(600)]
    # The front object's pins come after the two behind it, one of which is given 8 by Python.
    objects = [{"order": 2, "pins": [{}]}, {"pins": [{}, {}]}, {}]
    assert page.evaluate("(objects) => pinColours(objects, 0, [])", objects) == [f"rgb{pin_colour(10)}"]


BENDING_PINS = [
    {"point": [0.1, 0.5]},
    {"point": [0.5, 0.5]},
    {"point": [0.9, 0.5], "keys": [{"frame": 0, "x": 0.85, "y": 0.1}]},
]
PERSPECTIVE = [{"frame": 0, "points": [[60, 40], [250, 70], [230, 170], [70, 210]]}]
PAINT = """([doc, size, aspect, spots]) => {
  const picture = new OffscreenCanvas(240, 160);
  const brush = picture.getContext("2d");
  brush.putImageData(new ImageData(Uint8ClampedArray.from(spots), 240, 160), 0, 0);
  const canvas = Object.assign(document.createElement("canvas"), { width: size[0], height: size[1] });
  const surface = { context: canvas.getContext("2d"), width: size[0], height: size[1], density: 1 };
  const pose = new Scene(doc.canvas, size, 1).place(doc.objects[0], aspect).pose(0);
  new CutoutPainter().paint(surface, picture, pose, IDENTITY, false);
  return canvas.toDataURL();
}"""


@pytest.mark.parametrize(
    "item",
    [
        {"box": [box_key(0, 50, 50, 200, 150, angle=25)], "mirror": True},
        {"box": [box_key(0, 50, 70, 200, 150, angle=-10)], "pins": BENDING_PINS},
        {"corners": PERSPECTIVE},
        {"corners": PERSPECTIVE, "pins": BENDING_PINS, "mirror": True},
    ],
    ids=["turned", "bent", "perspective", "bent in perspective"],
)
def test_the_painted_cut_out_is_where_python_paints_it(page, item, record_property):
    picture = np.full((160, 240, 4), (0, 0, 0, 255), np.uint8)
    for channel, (x, y) in enumerate([(15, 15), (110, 120), (205, 40)]):
        picture[y : y + 20, x : x + 20, channel] = 255
    size, document = (400, 360), document_of(item)
    clip = ArrayClip(np.zeros((1, size[1], size[0], 3), np.uint8))
    job = Job(clip, (Asset.from_picture(picture.astype(np.float32) / 255),), validate_motion(document))
    truth = stacked_warp(scene_objects(job), 0, Rect(0, 0, *clip.size))
    painted = np.asarray(decode_picture(page.evaluate(PAINT, [document, size, 1.5, picture.ravel().tolist()]))) / 255
    painted[..., :3] *= painted[..., 3:]

    def centres(layer):
        return np.einsum("hwc,ahw->ca", layer, np.indices(layer.shape[:2])) / layer.sum((0, 1))[:, None]

    miss = np.linalg.norm(centres(painted) - centres(truth), axis=1).max()
    record_property("largest difference, px", float(miss))
    assert miss < 0.5
    assert np.abs(painted - truth).mean() < 0.003


def test_both_find_the_frame_where_corners_cross(page):
    square = [[0, 0], [100, 0], [100, 100], [0, 100]]
    document = document_of(
        {"corners": [{"frame": 0, "points": square}, {"frame": 10, "points": [*square[:2], [20, 20], square[3]]}]}
    )
    frame = page.evaluate(
        "(doc) => new Scene(doc.canvas, [320, 240], 11).place(doc.objects[0], 1).foldedFrame", document
    )
    with pytest.raises(InputError, match=f"on frame {frame}\\."):
        place(validate_motion(document), [1], (320, 240), 11)
