"""The report of a run: a row for each job, safe to open in a spreadsheet."""

from __future__ import annotations

import csv
from collections.abc import Iterable
from pathlib import Path

from ..errors import InputError
from .jobs import Job
from .ledger import Ledger

FILE_NAME = "report.csv"
COLUMNS = "line", "status", "output", "clip", "object", "motion", "server", "seconds", "message", "account"
_EARLIER_HEADER = ("\ufeff" + ",".join(f'"{column}"' for column in COLUMNS[:9]) + "\r\n").encode()
_FORMULA_STARTS = "=", "+", "-", "@", "\t", "\r"


def claim_report(ledger: Ledger) -> None:
    """Refuse a report that is not as a run left it. Release 0.1.0 did not note its own, which its header gives away."""
    path = ledger.folder / FILE_NAME
    if not path.exists() or ledger.wrote(FILE_NAME):
        return
    if ledger.knows(FILE_NAME) or not path.is_file() or not path.read_bytes().startswith(_EARLIER_HEADER):
        raise InputError(f"{path} was not written by a queue, or has changed since. Move it, or choose another -o.")
    ledger.note_writing(FILE_NAME, path)


def write_report(jobs: Iterable[Job], path: Path) -> None:
    # Excel reads UTF-8 only after a byte order mark.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        # Quoted, so that a spreadsheet that splits at semicolons cannot find a formula inside a cell.
        writer = csv.writer(file, quoting=csv.QUOTE_ALL)
        writer.writerow(COLUMNS)
        writer.writerows(map(_as_text, _cells(job)) for job in jobs)


def _cells(job: Job) -> list[str]:
    given = job.row.cells
    output = job.files[0] if len(job.files) == 1 else job.files[0].rpartition("/")[0] + "/" if job.files else ""
    sources = given.get("clip", ""), given.get("object", ""), given.get("motion") or given.get("boxes", "")
    seconds = "" if job.seconds is None else f"{job.seconds:.1f}"
    # On one line, since a spreadsheet that misreads the quotes would start a row, and so a formula, at a line break.
    notes = (" ".join(note.split()) for note in (job.message, job.account))
    return [str(job.row.line), job.status, output, *sources, job.server, seconds, *notes]


def _as_text(cell: str) -> str:
    return f"'{cell}" if cell.startswith(_FORMULA_STARTS) else cell
