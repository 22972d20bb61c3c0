"""The figures in docs/tracking.md: python benchmarks/tracking.py DATA [--only real simulated planar]

DATA holds clips/NAME.mp4, masks/NAME/*.png for some of them, and RGBA cut-outs in objects/*.png.
"""

from __future__ import annotations

import argparse
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from videoanydoor_core.evaluation.tapvid import score_tracks
from videoanydoor_core.geometry import UNIT_SQUARE, project
from videoanydoor_core.imaging.levels import to_float
from videoanydoor_core.imaging.resize import grey_bytes, reduced_size, resized
from videoanydoor_core.media.clips import Clip, FileClip
from videoanydoor_core.media.masks import Masks, read_masks
from videoanydoor_core.media.pictures import read_picture
from videoanydoor_core.tracking.object import track_object
from videoanydoor_core.tracking.planar import track_plane
from videoanydoor_core.tracks.model import Tracks

sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "tracking"))
from scenes import Scene, post, travel

SIZE, FRAMES = (640, 360), 32


def lucas_kanade(clip: Clip, points: np.ndarray) -> Tracks:
    """OpenCV's pyramidal tracker, frame to frame. A point stays visible until OpenCV loses it."""
    greys = (grey_bytes(frame.rgb, clip.size) for frame in clip.frames())
    previous = next(greys)
    positions, visible = [(points - 0.5).astype(np.float32)], [np.ones(len(points), bool)]
    for grey in greys:
        moved, found, _ = cv2.calcOpticalFlowPyrLK(previous, grey, positions[-1], None)
        positions.append(moved)
        visible.append(visible[-1] & (found.ravel() > 0))
        previous = grey
    return Tracks(np.array(positions) + 0.5, np.array(visible))


def count_points(tracks: Tracks, truth: Masks) -> np.ndarray:
    """After frame 0: points that are visible and on the object, visible, and all."""
    on_object = 0
    for frame in range(1, len(truth)):
        x, y = np.floor(tracks.positions[frame, tracks.visible[frame]]).astype(int).T
        in_frame = (x >= 0) & (x < truth.size[0]) & (y >= 0) & (y < truth.size[1])
        on_object += (truth[frame][y[in_frame], x[in_frame]] > 0.5).sum()
    return np.array([on_object, tracks.visible[1:].sum(), tracks.visible[1:].size])


def mean_iou(masks: Masks, truth: Masks) -> float:
    pairs = ((masks[frame] > 0.5, truth[frame] > 0.5) for frame in range(1, len(truth)))
    return float(
        np.mean([(ours & true).sum() / (ours | true).sum() if (ours | true).any() else 1 for ours, true in pairs])
    )


def row(name: str, *values: float | str) -> None:
    print(f"{name:<24}" + "".join(f"{v:>12}" if isinstance(v, str) else f"{v:>12.3f}" for v in values), flush=True)


def real(data: Path) -> None:
    row("from the first mask", "IoU", "on object", "visible", "dense on", "LK on", "frames", "wall s", "CPU s")
    ious, counts = [], []
    for folder in sorted((data / "masks").iterdir()):
        clip = FileClip(data / "clips" / f"{folder.name}.mp4")
        truth = read_masks(folder, clip)
        wall, cpu = time.perf_counter(), time.process_time()
        found = track_object(clip, truth[0])
        times = f"{time.perf_counter() - wall:.1f}", f"{time.process_time() - cpu:.1f}"
        baseline = lucas_kanade(clip, found.tracks.positions[0])
        ious.append(mean_iou(found.masks, truth))
        counts.append([count_points(tracks, truth) for tracks in (found.tracks, found.dense, baseline)])
        row(folder.name, ious[-1], *shares(np.array(counts[-1])), str(clip.frame_count), *times)
    row("all", np.mean(ious), *shares(np.sum(counts, axis=0)))


def shares(counts: np.ndarray) -> list[float]:
    ours, dense, baseline = counts[:, 0] / counts[:, 1]
    return [ours, counts[0, 1] / counts[0, 2], dense, baseline]


def backgrounds(data: Path) -> list[np.ndarray]:
    return [to_float(resized(next(FileClip(file).frames()).rgb, SIZE)) for file in sorted(data.glob("clips/*.mp4"))]


def scenes(data: Path, seed: int) -> Iterator[tuple[str, Scene]]:
    """Each cut-out turns, zooms, tilts and dims on its way behind one of four kinds of cover. Every third bends."""
    files, plates, random = sorted(data.glob("objects/*.png")), backgrounds(data), np.random.default_rng(seed)
    sprites = [resized(picture, reduced_size(picture.shape[1::-1], 190)) for picture in map(read_picture, files)]
    for index, (file, sprite) in enumerate(zip(files, sprites)):
        other = sprites[index - 3]
        kind, covers = [
            ("post", [post(330, 45, SIZE[1], FRAMES, drift=-30)]),
            ("rails", [post(x, 14, SIZE[1], FRAMES) for x in (270, 340, 410)]),
            ("crossing", [(other, travel(other, (560, 200), (100, 160), FRAMES))]),
            ("wall", [post(335, 200, SIZE[1], FRAMES)]),
        ][(index + seed) % 4]
        turn, zoom, tilt, bounce = random.uniform((-40, 0.75, -0.25, 0), (40, 1.3, 0.25, 25))
        path = travel(sprite, (125, 180), (530, 180), FRAMES, turn, zoom, tilt, bounce)
        plate = plates[random.integers(len(plates))]
        yield f"{file.stem}, {kind}", Scene(plate, sprite, path, covers, bend=5 * (index % 3 == 0), fade=0.2)


def simulated(data: Path, seed: int) -> None:
    row("simulated", "AJ", "delta-avg", "OA", "dense AJ", "LK AJ", "IoU")
    scores = []
    for name, scene in scenes(data, seed):
        found = track_object(scene.clip, scene.masks[0])
        compared = found.tracks, found.dense, lucas_kanade(scene.clip, found.tracks.positions[0])
        ours, dense, baseline = (score_tracks(tracks, scene.truth(tracks.positions[0]), SIZE) for tracks in compared)
        scores.append([*ours, dense.average_jaccard, baseline.average_jaccard, mean_iou(found.masks, scene.masks)])
        row(name, *scores[-1])
    row("mean", *np.mean(scores, axis=0))


def planar(data: Path, seed: int) -> None:
    row("corner error, px", "mean", "worst", "LK mean", "LK worst")
    plates, random = backgrounds(data), np.random.default_rng(seed)
    for index, plate in enumerate(plates):
        poster = np.dstack([resized(plate, (220, 140)), np.ones((140, 220), np.float32)])
        turn, zoom, tilt = random.uniform((-30, 0.7, -0.4), (30, 1.3, 0.4))
        path = travel(poster, (140, 170), (470, 190), 48, turn, zoom, tilt, bounce=15)
        covers = [post(320, 50, SIZE[1], 48)] * (index % 2)
        clip = Scene(plates[index - 3], poster, path, covers, fade=0.3).clip
        truth = project(path, UNIT_SQUARE * (200, 120) + 10)
        baseline = lucas_kanade(clip, project(path[0], np.mgrid[20:201:15, 20:121:15].reshape(2, -1).T))
        fits = np.array([cv2.findHomography(baseline.positions[0], to, cv2.RANSAC, 2)[0] for to in baseline.positions])
        ours, theirs = np.linalg.norm([track_plane(clip, truth[0]), project(fits, truth[0])] - truth, axis=-1)
        row(f"poster {index}{', post' if covers else ''}", ours.mean(), ours.max(), theirs.mean(), theirs.max())


def main() -> None:
    parts = ["real", "simulated", "planar"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--seed", type=int, default=1, help="of the simulated movement")
    options = parser.parse_args()
    if "real" in options.only:
        real(options.data)
    if "simulated" in options.only:
        simulated(options.data, options.seed)
    if "planar" in options.only:
        planar(options.data, options.seed)


if __name__ == "__main__":
    main()
