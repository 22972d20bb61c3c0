"""Windows' rule on Linux: an open file cannot be replaced, renamed or deleted, nor can its folder be renamed.

    with windows_rules(), player(path):
        ...

Whatever this process holds counts as open, whether Python, PyAV or a memory map opened it.
"""

import errno
import os
import sys
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

import pytest

_DESCRIPTORS = Path("/proc/self/fd")
_in_force = []


def open_files():
    """The regular files that this process has open or mapped."""
    names = {line.split(maxsplit=5)[-1] for line in Path("/proc/self/maps").read_text().splitlines()}
    for descriptor in _DESCRIPTORS.iterdir():
        with suppress(OSError):  # closed since it was listed
            names.add(os.readlink(descriptor))
    return {Path(name) for name in names if name.startswith("/") and os.path.isfile(name)}


@contextmanager
def windows_rules():
    """Enforce the rule on every thread. Yields a list of the paths that were refused."""
    refused = []
    if sys.platform != "win32":
        if not _DESCRIPTORS.is_dir():
            pytest.skip("simulating Windows needs /proc")
        _install()
    _in_force.append(refused)
    try:
        yield refused
    finally:
        _in_force.pop()


def player(path):
    """A context in which another program has `path` open."""
    return Path(path).open("rb")


@cache
def _install():
    sys.addaudithook(_audit)  # sees every route to these calls, however the caller imported them


def _audit(event, arguments):
    if not _in_force or event not in ("os.rename", "os.remove"):
        return
    half = len(arguments) // 2  # the names, then the descriptors of the folders that they start from
    held = open_files()
    for name, folder in zip(arguments[:half], arguments[half:]):
        path = Path(os.getcwd() if folder in (None, -1) else os.readlink(_DESCRIPTORS / str(folder)), os.fsdecode(name))
        path = path.parent.resolve() / path.name
        if any(file.is_relative_to(path) for file in held):
            _in_force[-1].append(path)
            raise PermissionError(errno.EACCES, "The file is being used by another process", os.fsdecode(name))
