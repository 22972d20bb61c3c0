"""A video that is decoded across requests without staying open: on Windows, nobody could replace or delete it."""

from __future__ import annotations

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import av
from av.container import InputContainer

from ..videoanydoor_core.media.clips import FileClip

_BYTES_A_READ = 2**18


class _ReopenedFile(io.RawIOBase):
    """Remembers its position, and has the file open only during a read."""

    def __init__(self, path: Path) -> None:
        self._path, self._position, self._size = path, 0, path.stat().st_size
        self.name = str(path)  # FFmpeg tells some formats by their suffix

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        with self._path.open("rb") as file:
            file.seek(self._position)
            count = file.readinto(buffer)
        self._position += count
        return count

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + {io.SEEK_SET: 0, io.SEEK_CUR: self._position, io.SEEK_END: self._size}[whence]
        return self._position


class UnheldClip(FileClip):
    source: Path

    @contextmanager
    def open(self) -> Iterator[InputContainer]:
        file, local_only = _ReopenedFile(self.source), {"protocol_whitelist": "file"}
        with self.reading(), av.open(file, "r", container_options=local_only, buffer_size=_BYTES_A_READ) as container:
            yield container
