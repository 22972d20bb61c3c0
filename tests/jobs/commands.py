"""Running `videoanydoor insert` in a folder, and reading what it wrote."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image
from support.scenes import card, read_frames

from videoanydoor_core.cli import main


@dataclass
class Studio:
    folder: Path
    capsys: object

    def picture(self, name, pixels):
        Image.fromarray(np.rint(pixels * 255).astype(np.uint8)).save(self.folder / name)
        return self.folder / name

    def pictures(self, name, frames):
        (self.folder / name).mkdir()
        for index, pixels in enumerate(frames):
            self.picture(f"{name}/{index:05}.png", pixels)
        return self.folder / name

    def status(self, video, *arguments, objects=None):
        objects = objects or [self.picture("card.png", card(colour=(1, 0, 1)))]
        outputs = "-o", self.folder / "out", "--mask-out", self.folder / "edit"
        status = main([str(each) for each in ("insert", video, *objects, *outputs, *arguments)])
        self.said = "".join(self.capsys.readouterr())
        return status

    def draft(self, video, *arguments, objects=None):
        """The frames, and the edit masks from 0 to 1."""
        assert self.status(video, "--draft", *arguments, objects=objects) == 0, self.said
        return read_frames(self.folder / "out"), read_frames(self.folder / "edit") / 255
