"""A job's account of what it decided and what it doubts, for the user to read when it ends."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import groupby

_MOST_RANGES = 6
_notes: ContextVar[list[str] | None] = ContextVar("notes", default=None)


@contextmanager
def recording() -> Iterator[list[str]]:
    """Yield a list that gets every note made in the block."""
    notes: list[str] = []
    token = _notes.set(notes)
    try:
        yield notes
    finally:
        _notes.reset(token)


def note(sentence: str) -> None:
    if (notes := _notes.get()) is not None and sentence not in notes:
        notes.append(sentence)


def frames_in_words(frames: Iterable[int]) -> str:
    """Such as "frames 3, 40-52", for rising frame numbers."""
    runs = [[frame for _, frame in run] for _, run in groupby(enumerate(frames), lambda pair: pair[1] - pair[0])]
    words = [f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs[:_MOST_RANGES]]
    rest = sum(map(len, runs[_MOST_RANGES:]))
    plural = "s" * (sum(map(len, runs)) > 1)
    return f"frame{plural} {', '.join(words)}{f' and {rest} more' if rest else ''}"
