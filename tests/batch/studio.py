"""A folder of clips and cut-outs, from which each job's right output can be told by colour and place."""

import csv
import json

import numpy as np
from media.prompts import draft_prompt
from PIL import Image
from support.scenes import box, centroid, document, read_video, write_video

from videoanydoor_core.cli import main

COLOURS = {"red": (255, 0, 0), "green": (0, 255, 0), "blue": (0, 0, 255)}
CLIPS = {"a/clip.mp4": (4, 96, 64), "b/clip.mp4": (6, 128, 96), "видео 50%.mp4": (9, 96, 96)}


class Studio:
    def __init__(self, folder):
        self.folder, self.out = folder, folder / "out"
        self.workflow, self.jobs = folder / "workflow.json", folder / "jobs.csv"
        for name, (count, width, height) in CLIPS.items():
            (folder / name).parent.mkdir(exist_ok=True, parents=True)
            write_video(folder / name, np.full((count, height, width, 3), 0.5))
        for name, colour in COLOURS.items():
            Image.new("RGB", (16, 16), colour).save(folder / f"{name}.png")
        self.workflow.write_text(json.dumps(draft_prompt("none.mp4", "none.png", document({"box": [box(0, 0, 0)]}))))

    def list(self, *rows):
        with self.jobs.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows(rows)

    def arguments(self, *urls, patience="0"):
        return [
            "queue",
            str(self.workflow),
            str(self.jobs),
            "-o",
            str(self.out),
            "--patience",
            patience,
            "--server",
            *urls,
        ]

    def queue(self, *urls):
        """The exit code."""
        try:
            return main(self.arguments(*urls))
        except SystemExit as stop:
            return stop.code

    def report(self):
        with (self.out / "report.csv").open(encoding="utf-8-sig", newline="") as file:
            return list(csv.DictReader(file))

    def seen_in(self, name):
        """The frame count, the object's colour, and its centre on the last frame."""
        frames = read_video(self.out / name).astype(int)
        vivid = np.ptp(frames[-1], axis=-1) > 100
        return len(frames), list(COLOURS)[frames[-1][vivid].mean(0).argmax()], tuple(centroid(vivid).round().tolist())
