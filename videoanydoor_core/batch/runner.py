"""Running jobs on servers, a thread for each server, and collecting what they save."""

from __future__ import annotations

import threading
import time
import uuid
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import Any

from ..errors import InputError
from . import results
from .board import Board
from .jobs import SERVER_FOLDER, Job
from .ledger import Ledger, Ticket
from .server import Refused, Server, ServerLost, Stopped, saved_files

MOST_LOSSES = 2  # a job that runs servers out of memory must not take them all down
_WORTH_COLLECTING = "pending", "in_progress", "completed"
_ACCOUNTING = "VideoAnydoor"  # the classes whose text goes in the report
_POLL_PAUSE = 0.2
_RECONNECT_PAUSE = 5


@dataclass
class Runner:
    ledger: Ledger
    classes: set[str]
    stop: threading.Event
    on_end: Callable[[Job], None]
    tell: Callable[[str], None]
    _losses: Counter[Job] = field(default_factory=Counter)

    def run(self, jobs: Sequence[Job], servers: Sequence[Server], live: set[str]) -> None:
        """Until every job has ended or every server is lost. What is still running on an interrupt is left to run."""
        waiting = [job for job in jobs if job.status == "waiting"]
        held_by = {job: ticket.server for job in waiting if (ticket := self.ledger.ticket(job))}
        board = Board(waiting, live, held_by)
        with ThreadPoolExecutor(len(servers)) as threads:
            try:
                workers = [threads.submit(self._work, server, board, server.name in live) for server in servers]
                # Windows delivers no Ctrl+C during a wait without a time limit.
                while (state := wait(workers, 0.5, FIRST_EXCEPTION)).not_done:
                    for worker in state.done:
                        worker.result()
            finally:
                self.stop.set()
                board.close()
        for worker in workers:
            worker.result()

    def _work(self, server: Server, board: Board, is_connected: bool) -> None:
        with suppress(Stopped):
            while is_connected or self._reconnects(server, board):
                if (job := board.take(server.name)) is None:
                    return
                try:
                    is_connected = self._attempt(job, server, board)
                finally:
                    board.finish()

    def _reconnects(self, server: Server, board: Board) -> bool:
        while not board.ends_within(_RECONNECT_PAUSE):
            with suppress(ServerLost):
                server.connect(self.classes)
                self.tell(f"{server.name} is back.")
                return True
        return False

    def _attempt(self, job: Job, server: Server, board: Board) -> bool:
        """Whether the server is still there afterwards."""
        job.server, started = server.name, time.monotonic()
        try:
            prompt_id = self._queued(job, server)
            while (status := server.status(prompt_id)) in ("pending", "in_progress"):
                server.pause(_POLL_PAUSE)
            if status is None:
                self._retry(job, board, f"{server.name} restarted, or its queue was cleared.")
                return True
            outputs = server.outputs(prompt_id)
            job.files, diverted = self._collect(job, server, saved_files(outputs))
            job.account = _account(job, outputs)
            job.seconds = time.monotonic() - started
            self.ledger.note_done(job)
            self._end(job, "done", diverted)
        except ServerLost as error:
            board.lose(server.name)
            self._retry(job, board, str(error))
            return False
        except Refused as error:
            job.message = str(error)
            if not board.refuse(job, server.name):
                self._end(job, "failed", str(error))
        except (InputError, FileNotFoundError, PermissionError) as error:
            self._end(job, "failed", str(error))
        return True

    def _queued(self, job: Job, server: Server) -> str:
        """The id of `job` on `server`: the one that it already has there, if that may still succeed."""
        ticket = self.ledger.ticket(job)
        if ticket and ticket.server == server.name and server.status(ticket.prompt_id) in _WORTH_COLLECTING:
            return ticket.prompt_id
        for name, path in job.uploads.items():
            server.upload(path, SERVER_FOLDER, name)
        ticket = Ticket(server.name, str(uuid.uuid4()))
        # Noted first: a crash between the two steps must not leave a job running that nobody knows of.
        self.ledger.note_queued(job, ticket)
        server.submit(job.prompt_saving_in(ticket.prompt_id), ticket.prompt_id)
        return ticket.prompt_id

    def _retry(self, job: Job, board: Board, cause: str) -> None:
        ticket = self.ledger.ticket(job)
        self._losses[job] += ticket is not None and ticket.server == job.server
        if self._losses[job] >= MOST_LOSSES:
            self._end(job, "failed", f"{cause} That is twice during this job, which may need too much memory.")
        else:
            job.message, job.server = cause, ""
            self.tell(f"{cause} Line {job.row.line} goes back in the queue.")
            board.put_back(job)

    def _collect(self, job: Job, server: Server, records: list[dict[str, str]]) -> tuple[list[str], str]:
        """One file takes the job's name, and several go in a folder of it. Also says which had to go elsewhere."""
        if not records:
            self.ledger.drop_ticket(job)
            raise InputError("The workflow saved no file. End it with a node such as Save Video.")
        names = [PureWindowsPath(record["filename"]).name for record in records]
        if len(set(names)) < len(names):
            names = [f"{index:05d}_{name}" for index, name in enumerate(names)]
        files = [job.name + Path(names[0]).suffix] if len(names) == 1 else [f"{job.name}/{name}" for name in names]

        def download(record: dict[str, str], target: Path) -> None:
            if not server.download(record, target):
                self.ledger.drop_ticket(job)
                raise InputError(f"{server.name} no longer has {record['filename']}. Run again to make it anew.")

        saved = [
            results.save(self.ledger, file, partial(download, record), job.inputs)
            for record, file in zip(records, files)
        ]
        return [name for name, _ in saved], " ".join(message for _, message in saved if message)

    def _end(self, job: Job, status: str, message: str = "") -> None:
        job.status, job.message = status, message
        self.on_end(job)


def _account(job: Job, outputs: dict[str, dict[str, Any]]) -> str:
    ours = (name for name, node in job.prompt.items() if node["class_type"].startswith(_ACCOUNTING))
    return "\n".join(str(text) for name in ours for text in outputs.get(name, {}).get("text", ()))
