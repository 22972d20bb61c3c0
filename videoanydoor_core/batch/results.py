"""Files in the output folder. Only one that a run wrote, and that has not changed since, is ever replaced."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from pathlib import Path

from ..media.atomic import OutputDiverted, atomic_file
from .ledger import Ledger


def save(ledger: Ledger, name: str, write: Callable[[Path], None], inputs: Iterable[Path] = ()) -> tuple[str, str]:
    """Have `write` make the file `name`. Gives the name that it got and, if that is another, a message that says so."""
    was_ours = ledger.wrote(name)
    try:
        with atomic_file(ledger.folder / name, inputs, lambda: was_ours and ledger.wrote(name)) as written:
            write(written)
            # Noted first: after a crash between the two steps, the next run must still know the file for its own.
            ledger.note_writing(name, written)
    except OutputDiverted as diverted:
        (kept,) = diverted.paths
        name = Path(os.path.relpath(kept, ledger.folder.resolve())).as_posix()
        ledger.note_writing(name, kept)
        return name, str(diverted)
    return name, ""
