"""Pictures that wait on disk, so that memory does not grow with the clip."""

from __future__ import annotations

import tempfile
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from ..errors import InputError


class DiskCache:
    """Arrays by number. One that is stored again takes its old place, and so must keep its shape and type."""

    def __init__(self) -> None:
        # Unbuffered, so that a full disk shows at the write that it stops, and not at some later read.
        with _blaming_temp_folder():
            self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115 - closed with this object
        weakref.finalize(self, self._file.close)
        self._lock = threading.Lock()  # frames are drawn on several threads
        self._entries: dict[int, tuple[int, tuple[int, ...], np.dtype]] = {}

    def __setitem__(self, number: int, values: np.ndarray) -> None:
        unwritten = np.ravel(values).view(np.uint8)
        with self._lock, _blaming_temp_folder():
            entry = self._entries.setdefault(number, (self._file.seek(0, 2), values.shape, values.dtype))
            self._file.seek(entry[0])
            while unwritten.size:
                unwritten = unwritten[self._file.write(unwritten.data) :]

    def __getitem__(self, number: int) -> np.ndarray:
        offset, shape, dtype = self._entries[number]
        values = np.empty(shape, dtype)
        with self._lock:
            self._file.seek(offset)
            self._file.readinto(values.data)
        return values


@contextmanager
def _blaming_temp_folder() -> Iterator[None]:
    """For a block that writes only temporary files. A full disk names no file, and would be taken for the output's."""
    try:
        yield
    except OSError as error:
        folder = " ".join(filter(None, ("temp folder", tempfile.tempdir)))
        raise InputError(
            f"Cannot write to the {folder}: {error.strerror}. "
            "Free some space there, or set TMPDIR to a folder on a larger disk."
        ) from None
