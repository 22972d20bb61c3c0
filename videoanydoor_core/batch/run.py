"""A whole run: from a workflow, a job list and servers to a folder of results and a report."""

from __future__ import annotations

import sys
import threading
from collections.abc import Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

from tqdm import tqdm

from ..errors import InputError
from ..progress import terminal_progress
from . import report, results
from .job_list import read_job_list
from .jobs import Job, plan
from .ledger import Ledger
from .runner import Runner
from .server import Server, ServerLost
from .workflow import Workflow

_VIDEO_SUFFIXES = ".mp4", ".mov", ".mkv", ".webm"


def run_batch(workflow_path: Path, list_path: Path, urls: Sequence[str], folder: Path, patience: float) -> list[Job]:
    workflow, table, stop = Workflow(workflow_path), read_job_list(list_path), threading.Event()
    if (folder / report.FILE_NAME).resolve() == list_path.resolve():
        raise InputError(f"The report would overwrite the job list {list_path}. Choose another -o.")
    servers = list({server.name: server for server in (Server(url, patience, stop) for url in urls)}.values())
    schemas = _connect(servers, workflow)
    jobs = plan(workflow, table, next(iter(schemas.values())), terminal_progress)
    if table.ignored:
        _tell(f"Columns that are not used: {', '.join(table.ignored)}.")
    _protect_inputs(jobs, folder)
    with closing(Ledger(folder)) as ledger:
        report.claim_report(ledger)
        for job in jobs:
            if job.status == "waiting":
                ledger.restore(job)
            if job.status == "waiting":
                _protect_other_files(job, ledger)
            if job.status in ("failed", "skipped"):
                _tell_of(job)
        ended = sum(job.status != "waiting" for job in jobs)
        with tqdm(desc="jobs", total=len(jobs), initial=ended, unit="job", disable=None) as bar:

            def on_end(job: Job) -> None:
                _tell_of(job)
                bar.update()

            try:
                Runner(ledger, workflow.classes, stop, on_end, _tell).run(jobs, servers, set(schemas))
            finally:
                if diverted := results.save(ledger, report.FILE_NAME, partial(report.write_report, jobs))[1]:
                    _tell(diverted)
    return jobs


def _connect(servers: Sequence[Server], workflow: Workflow) -> dict[str, dict[str, dict[str, Any]]]:
    """The node schemas of each server that can run the workflow."""
    schemas, faults = {}, []
    for server in servers:
        try:
            schemas[server.name] = server.connect(workflow.classes)
        except ServerLost as error:
            faults.append(str(error))
    if not schemas:
        raise InputError(f"{' '.join(faults)} Check that ComfyUI is running, and --server.")
    for fault in faults:
        _tell(f"{fault} Going on without it for now.")
    return schemas


def _protect_inputs(jobs: Sequence[Job], folder: Path) -> None:
    """Whatever suffix the server chooses, no result may land on any row's input."""
    inputs = {str(path.resolve()).casefold(): path for job in jobs for path in job.inputs}
    for job in (job for job in jobs if job.status == "waiting"):
        stem = str((folder / job.name).resolve()).casefold()
        for source in filter(None, (inputs.get(stem + suffix) for suffix in (*_VIDEO_SUFFIXES, ".png"))):
            job.status, job.message = "failed", f"output: {job.name!r} could overwrite {source}. Choose another -o."


def _protect_other_files(job: Job, ledger: Ledger) -> None:
    """Before any work, for the names that a job is likely to take. `results.save` guards whichever it does take."""
    for name in (job.name + suffix for suffix in _VIDEO_SUFFIXES):
        if (path := ledger.folder / name).exists() and not ledger.wrote(name):
            job.status = "failed"
            job.message = (
                f"output: {job.name!r} could overwrite {path}, which no queue wrote or which has changed since. "
                "Move it, or choose another name."
            )


def _tell_of(job: Job) -> None:
    _tell(f"Line {job.row.line} {job.status}: {job.message or job.name}")


def _tell(text: str) -> None:
    """A cell or a server's reply may hold control codes, which a terminal would obey."""
    tqdm.write("".join(letter if letter.isprintable() else " " for letter in text), sys.stderr)
