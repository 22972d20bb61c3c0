"""Telling the frames that we wrote, and may replace, from the user's own.

The record is a hidden file beside the folder or the pattern, so that a folder of frames holds nothing but frames.
"""

from __future__ import annotations

import hashlib
import json
from contextlib import suppress
from pathlib import Path

from .numbering import Pattern

# File browsers leave these in any folder that they show.
_BROWSER_FILES = ".DS_Store", "Thumbs.db", "desktop.ini"


def is_replaceable(target: Path | Pattern) -> bool:
    """Whether a folder or a pattern holds nothing, or just what it held at `record_written`."""
    try:
        listing = _listing(target)
        return not listing or _record(target).read_bytes() == _digest(listing)
    except OSError:
        return False


def record_written(target: Path | Pattern) -> None:
    with suppress(OSError):  # without its record the output is still whole, and is merely never replaced
        _record(target).write_bytes(_digest(_listing(target)))


def _listing(target: Path | Pattern) -> list[tuple[str, int, int]]:
    """Each file's name, size and time of last change."""
    folder, files = (target.folder, target.files()) if isinstance(target, Pattern) else (target, target.rglob("*"))
    states = ((file, file.lstat()) for file in files if file.name not in _BROWSER_FILES)
    return sorted((file.relative_to(folder).as_posix(), state.st_size, state.st_mtime_ns) for file, state in states)


def _digest(listing: list[tuple[str, int, int]]) -> bytes:
    return hashlib.sha256(json.dumps(listing).encode()).hexdigest().encode()


def _record(target: Path | Pattern) -> Path:
    named = target.folder / f"{target.before}#{target.after}" if isinstance(target, Pattern) else target
    return named.with_name(f".{named.name}.videoanydoor")
