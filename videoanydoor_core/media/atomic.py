"""Output that appears whole or not at all, replaces nothing of the user's, and is never lost once it is finished."""

from __future__ import annotations

import errno
import itertools
import os
import secrets
import shutil
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

from ..errors import InputError
from .numbering import Pattern, files_named_by
from .ownership import is_replaceable, record_written

_NO_ROOM = errno.ENOSPC, errno.EDQUOT, errno.EFBIG
_RETRY_PAUSES = 0.05, 0.2  # seconds; on Windows, a virus scanner holds a new file for a moment
_diverted: ContextVar[list[tuple[Path, str]]] = ContextVar("diverted")


class OutputDiverted(InputError):
    """The work is finished and saved, but at `paths` and not where it was asked for."""

    def __init__(self, diverted: list[tuple[Path, str]]) -> None:
        super().__init__(" ".join(message for _, message in diverted))
        self.paths = [path for path, _ in diverted]


def atomic_output(path: Path, inputs: Iterable[Path] = (), folder: bool = False) -> AbstractContextManager[Path]:
    """Give a place to write a file, a folder or a pattern of frames. It replaces `path` only if the block finishes.

    Frames are replaced only if we wrote them and they have not changed. A finished output that cannot take its place
    gets a name nearby, and `OutputDiverted` is raised once every output that is open around it is in place too.
    """
    pattern = None if folder else Pattern.of(path.parent.resolve() / path.name)
    if pattern:
        return _sequence_output(path, pattern, tuple(inputs))
    return _folder_output(path, inputs) if folder or not path.suffix else atomic_file(path, inputs)


@contextmanager
def atomic_file(
    path: Path, inputs: Iterable[Path] = (), may_replace: Callable[[], bool] = lambda: True
) -> Iterator[Path]:
    """`atomic_output` for one file, whatever its name looks like. `may_replace` is asked after the block."""
    target = path.resolve()
    _protect_inputs(path, [target], inputs)
    if target.is_dir():
        raise InputError(f"{path} is a folder, but this output is a file. Choose another output.")

    def install(written: Path) -> None:
        if target.exists() and not may_replace():
            raise _not_ours()
        with suppress(OSError):  # safetensors saves through a private temporary file; some disks have no modes
            written.chmod(written.parent.stat().st_mode & 0o666)
        _move_all([(written, target)])

    with _staged(path, target, install, path.suffix) as written:
        yield written


@contextmanager
def _folder_output(path: Path, inputs: Iterable[Path]) -> Iterator[Path]:
    target = path.resolve()
    _protect_inputs(path, [target], inputs)
    if target.is_file():
        raise InputError(f"{path} is a file, but this output is a folder. Choose another output.")
    if not is_replaceable(target):
        raise InputError(
            f"The folder {path} holds something other than frames that videoanydoor wrote, or they have changed since. "
            "Choose another output, or delete the folder yourself."
        )

    def install(written: Path) -> None:
        if target.is_file() or not is_replaceable(target):
            raise _not_ours()
        _move_all([(target, written.with_name("replaced"))] * target.exists() + [(written, target)])
        record_written(target)

    with _staged(path, target, install) as written:
        yield written


@contextmanager
def _sequence_output(path: Path, pattern: Pattern, inputs: Iterable[Path]) -> Iterator[Path]:
    _protect_inputs(path, pattern.files(), (file for source in inputs for file in files_named_by(source)))
    if not is_replaceable(pattern):
        raise InputError(
            f"{path} names frames that videoanydoor did not write, or that have changed since. "
            "Choose another output, or delete them yourself."
        )

    def install(written: Path) -> None:
        if not is_replaceable(pattern):
            raise _not_ours()
        earlier = [(file, written.with_name(file.name)) for file in pattern.files()]
        _move_all(earlier + [(file, pattern.folder / file.name) for file in written.iterdir()])
        record_written(pattern)

    # Frames that cannot take their places stay together, in a folder of this name.
    stem = pattern.before.replace(".", "_").strip("_- ") or "frames"
    with _staged(path, pattern.folder / stem, install) as written:
        written.mkdir()
        yield written / path.name


def _protect_inputs(path: Path, replaced: list[Path], inputs: Iterable[Path]) -> None:
    places, identities = set(replaced), {_identity(target) for target in replaced if target.exists()}
    for source in inputs:
        is_within = not places.isdisjoint([source.resolve(), *source.resolve().parents])
        if is_within or (source.exists() and _identity(source) in identities):
            raise InputError(f"Writing {path} would overwrite the input {source}. Choose another output.")


def _identity(path: Path) -> tuple[int, int]:
    state = path.stat()
    return state.st_dev, state.st_ino


@contextmanager
def _staged(path: Path, target: Path, install: Callable[[Path], None], suffix: str = "") -> Iterator[Path]:
    """Yield a place in a scratch folder on the disk of `target`, and `install` what was written there."""
    existing_parent = next(parent for parent in target.parents if parent.exists())
    scratch = existing_parent / f".videoanydoor-{secrets.token_hex(4)}"
    written = scratch / f"output{suffix}"
    with _reporting_diverted() as diverted:
        with _removed_on_failure(path, scratch):
            scratch.mkdir()  # not mkdtemp: on Windows, files inherit its folder's private permissions
            yield written
            written.stat()  # a block that wrote nothing has not finished
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            install(written)
        except OSError as error:
            kept = _keep_nearby(written, target)
            diverted.append((kept, f"Cannot replace {path}: {_cause(error)}. The finished output is saved as {kept}."))
            if kept == written:
                return
        shutil.rmtree(scratch, ignore_errors=True)


@contextmanager
def _reporting_diverted() -> Iterator[list[tuple[Path, str]]]:
    """Only the outermost output raises, since an error would make those around it discard their finished work."""
    if (diverted := _diverted.get(None)) is not None:
        yield diverted
        return
    diverted = []
    token = _diverted.set(diverted)
    try:
        yield diverted
    finally:
        _diverted.reset(token)
    if diverted:
        raise OutputDiverted(diverted)


@contextmanager
def _removed_on_failure(path: Path, scratch: Path) -> Iterator[None]:
    try:
        yield
    except BaseException as error:
        shutil.rmtree(scratch, ignore_errors=True)
        if not isinstance(error, OSError):
            raise
        is_full = error.errno in _NO_ROOM
        # The user never chose the scratch folder, and a full disk often names no file at all.
        if Path(str(error.filename)).is_relative_to(scratch) or (is_full and error.filename is None):
            mend = "Free some space, or choose another output." if is_full else "Choose another output."
            raise InputError(f"Cannot write {path}: {error.strerror}. {mend}") from None
        raise


def _move_all(moves: list[tuple[Path, Path]]) -> None:
    """All of them, or none."""
    done = []
    try:
        for source, destination in moves:
            _move(source, destination)
            done.append((source, destination))
    except BaseException:
        for source, destination in reversed(done):
            _move(destination, source)
        raise


def _move(source: Path, destination: Path) -> None:
    for pause in _RETRY_PAUSES:
        with suppress(PermissionError):
            return os.replace(source, destination)
        time.sleep(pause)
    os.replace(source, destination)


def _keep_nearby(written: Path, target: Path) -> Path:
    """Where the output ends up: under a free name beside `target`, or failing that where it is."""
    marks = itertools.chain(["new"], (f"new-{number}" for number in itertools.count(2)))
    try:
        names = (target.with_stem(f"{target.stem}-{mark}") for mark in marks)
        nearby = next(name for name in names if not os.path.lexists(name))
        _move(written, nearby)
    except OSError:
        return written
    return nearby


def _not_ours() -> OSError:
    return FileExistsError(errno.EEXIST, "it holds work that videoanydoor did not write")


def _cause(error: OSError) -> str:
    return "it is open in another program, or read-only" if isinstance(error, PermissionError) else str(error.strerror)
