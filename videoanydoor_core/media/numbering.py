"""The names of numbered frames: patterns such as shot.%04d.exr, and the sequence that a folder holds."""

from __future__ import annotations

import re
from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from ..errors import InputError

FRAME_SUFFIXES = (".png", ".tif", ".tiff", ".jpg", ".jpeg", ".webp", ".dpx", ".exr")
_PLACEHOLDER = re.compile(r"%(\d{0,2})d|#+|\*")
_USUAL_DIGITS = 4


@dataclass(frozen=True)
class Pattern:
    """A file name in which %04d, #### or * stands for the frame's number."""

    folder: Path
    before: str
    after: str
    digits: int | None  # None for *, which matches any text

    @classmethod
    def of(cls, path: Path) -> Pattern | None:
        """None unless `path` has a placeholder and the suffix of a picture."""
        found = list(_PLACEHOLDER.finditer(path.name))
        if not found or path.suffix.lower() not in FRAME_SUFFIXES:
            return None
        last = found[-1]
        digits = None if last[0] == "*" else len(last[0]) if last[1] is None else int(last[1] or 1)
        return cls(path.parent, path.name[: last.start()], path.name[last.end() :], digits)

    def file(self, number: int) -> Path:
        return self.folder / f"{self.before}{number:0{self.digits or _USUAL_DIGITS}d}{self.after}"

    def files(self) -> list[Path]:
        """Those that exist, however their numbers are padded."""
        number = ".*" if self.digits is None else r"\d+"
        name = re.compile(re.escape(self.before) + number + re.escape(self.after), re.IGNORECASE)
        return [file for file in _pictures_in(self.folder) if name.fullmatch(file.name)]


def files_named_by(path: Path) -> list[Path]:
    """A folder's pictures, a pattern's files, or else `path` itself."""
    if path.is_dir():
        return _pictures_in(path)
    pattern = None if path.exists() else Pattern.of(path)
    return pattern.files() if pattern else [path]


def numbered_frames(path: Path) -> tuple[int, list[Path]]:
    """The first number and the files, in order, of the one unbroken sequence in a folder or a pattern."""
    files = files_named_by(path)
    numbered = [file for file in files if _numbers_in(file)]
    if len(files) == 1 and not numbered:
        return 0, files
    if not numbered:
        raise InputError(f"There are no numbered PNG, TIFF, JPEG, DPX or EXR frames at {path}.")
    # Of several numbers in a name, such as a version, the frame's is the one that varies most.
    width = min(len(_numbers_in(file)) for file in numbered)
    place = max(range(-1, -width - 1, -1), key=lambda place: len({_numbers_in(file)[place][0] for file in numbered}))
    sequences = defaultdict(list)
    for file in numbered:
        number = _numbers_in(file)[place]
        name = f"{file.stem[: number.start()]}####{file.stem[number.end() :]}{file.suffix.lower()}"
        sequences[name].append((int(number[0]), file))
    if len(sequences) > 1:
        first, second = list(sequences)[:2]
        raise InputError(
            f"{path} holds more than one sequence, such as {first} and {second}. "
            f"Name one by its pattern, as in {numbered[0].with_name(first)}."
        )
    frames = sorted(*sequences.values())
    _check_unbroken(path, frames)
    return frames[0][0], [file for _, file in frames]


def natural_order(file: Path) -> list[str | int]:
    return [int(part) if part.isdecimal() else part for part in re.split(r"(\d+)", file.stem.lower())]


def _check_unbroken(path: Path, frames: list[tuple[int, Path]]) -> None:
    for (number, file), (following, next_file) in pairwise(frames):
        if following == number:
            raise InputError(f"{path} has frame {number} twice: {file.name} and {next_file.name}. Remove one.")
        if following > number + 1:
            missing = f"frame {number + 1}" if following == number + 2 else f"frames {number + 1} to {following - 1}"
            raise InputError(f"{path} is missing {missing}, after {file.name}. Fill the gap, or renumber the files.")


def _numbers_in(file: Path) -> list[re.Match[str]]:
    return list(re.finditer(r"\d+", file.stem))


def _pictures_in(folder: Path) -> list[Path]:
    files = folder.iterdir() if folder.is_dir() else ()
    return sorted(file for file in files if file.suffix.lower() in FRAME_SUFFIXES and not file.name.startswith("."))
