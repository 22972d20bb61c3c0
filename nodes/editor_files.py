"""The files that the editor's previews may read, and where they are written."""

from __future__ import annotations

import hashlib
import threading
from pathlib import Path

import folder_paths

from ..videoanydoor_core.errors import InputError

SUBFOLDER = "videoanydoor_editor"
_writing = threading.Lock()


def previews_folder() -> Path:
    return Path(folder_paths.get_temp_directory()) / SUBFOLDER


def is_shared(path: Path) -> bool:
    """Whether the host itself would serve `path` to the browser."""
    folders = folder_paths.get_input_directory(), folder_paths.get_output_directory(), folder_paths.get_temp_directory()
    return any(folder_paths.is_within_directory(folder, str(path)) for folder in folders)


def loader_file(name: str) -> Path:
    """The file that a Load Video or Load Image widget names, such as `clip.mp4` or `clip.mp4 [output]`."""
    relative, folder = folder_paths.annotated_filepath(name)
    path = Path(folder or folder_paths.get_input_directory()) / relative
    if not (is_shared(path) and path.is_file()):
        raise InputError(f"{name} is not in the input, output or temp folder.")
    return path


def fingerprint(path: Path, *settings: object) -> str:
    """A name that changes when the file does, so that the browser may keep what it has fetched."""
    status = path.stat()
    return hashlib.sha256(repr((path, status.st_size, status.st_mtime_ns, settings)).encode()).hexdigest()[:32]


def write_once(path: Path, content: bytes) -> None:
    """A preview's name stands for its content. Another request may be reading it, so it is never replaced, which
    Windows would refuse, and never seen half written."""
    with _writing:
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            partial = path.with_suffix(".partial")
            partial.write_bytes(content)
            partial.rename(path)
