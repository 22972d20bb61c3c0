"""What has been queued and what has been collected, kept in the output folder so that a run can resume."""

from __future__ import annotations

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from .jobs import Job, file_digest

FILE_NAME = ".videoanydoor-queue.db"
# The lock lasts until the connection closes, which keeps a second run out of the folder.
_SETUP = """
PRAGMA locking_mode = EXCLUSIVE;
BEGIN EXCLUSIVE;
CREATE TABLE IF NOT EXISTS tickets (key TEXT PRIMARY KEY, server TEXT, prompt_id TEXT);
CREATE TABLE IF NOT EXISTS results (key TEXT PRIMARY KEY, server TEXT, seconds REAL, file_count INTEGER);
CREATE TABLE IF NOT EXISTS files (name TEXT PRIMARY KEY COLLATE NOCASE, key TEXT, size INTEGER);
CREATE TABLE IF NOT EXISTS contents (name TEXT COLLATE NOCASE, digest TEXT, PRIMARY KEY (name, digest));
CREATE TABLE IF NOT EXISTS accounts (key TEXT PRIMARY KEY, account TEXT);
COMMIT;
"""


class Ticket(NamedTuple):
    server: str
    prompt_id: str


class Ledger:
    def __init__(self, folder: Path) -> None:
        self.folder, self._lock = folder, threading.Lock()
        folder.mkdir(parents=True, exist_ok=True)
        with self._blaming():
            self._database = sqlite3.connect(folder / FILE_NAME, timeout=0, check_same_thread=False)
            self._database.executescript(_SETUP)

    def close(self) -> None:
        self._database.close()

    def ticket(self, job: Job) -> Ticket | None:
        with self._transaction() as database:
            found = database.execute("SELECT server, prompt_id FROM tickets WHERE key = ?", [job.key]).fetchone()
        return found and Ticket(*found)

    def note_queued(self, job: Job, ticket: Ticket) -> None:
        with self._transaction() as database:
            database.execute("REPLACE INTO tickets VALUES (?, ?, ?)", [job.key, *ticket])

    def drop_ticket(self, job: Job) -> None:
        with self._transaction() as database:
            database.execute("DELETE FROM tickets WHERE key = ?", [job.key])

    def note_writing(self, name: str, content: Path) -> None:
        digest = file_digest(content)
        with self._transaction() as database:
            database.execute("REPLACE INTO contents VALUES (?, ?)", [name, digest])

    def knows(self, name: str) -> bool:
        """Whether any content has been noted under `name`."""
        return bool(self._digests(name))

    def wrote(self, name: str) -> bool:
        """Whether the file `name` is as a run left it. Release 0.1.0 noted only sizes; those gain a digest."""
        path = self.folder / name
        if not path.is_file():
            return False
        if digests := self._digests(name):
            return file_digest(path) in digests
        with self._transaction() as database:
            noted = database.execute("SELECT size FROM files WHERE name = ?", [name]).fetchone()
        if is_ours := noted == (path.stat().st_size,):
            self.note_writing(name, path)
        return is_ours

    def note_done(self, job: Job) -> None:
        """A file belongs to the last job that wrote it."""
        files = [(name, job.key, (self.folder / name).stat().st_size) for name in job.files]
        with self._transaction() as database:
            database.execute("DELETE FROM files WHERE key = ?", [job.key])
            database.executemany("REPLACE INTO files VALUES (?, ?, ?)", files)
            database.execute("REPLACE INTO results VALUES (?, ?, ?, ?)", [job.key, job.server, job.seconds, len(files)])
            database.execute("REPLACE INTO accounts VALUES (?, ?)", [job.key, job.account])
            database.execute("DELETE FROM tickets WHERE key = ?", [job.key])

    def restore(self, job: Job) -> None:
        """Mark `job` done if an earlier run did it and all its files are still there."""
        with self._transaction() as database:
            done = database.execute(
                "SELECT server, seconds, file_count FROM results WHERE key = ?", [job.key]
            ).fetchone()
            sizes = dict(database.execute("SELECT name, size FROM files WHERE key = ? ORDER BY name", [job.key]))
            account = database.execute("SELECT account FROM accounts WHERE key = ?", [job.key]).fetchone()
        paths = {self.folder / name: size for name, size in sizes.items()}
        if done and done[2] == sum(path.is_file() and path.stat().st_size == size for path, size in paths.items()):
            job.status, job.message, job.files = "done", "Done in an earlier run.", list(sizes)
            job.server, job.seconds = done[:2]
            job.account = account[0] if account else ""

    def _digests(self, name: str) -> set[str]:
        with self._transaction() as database:
            return {digest for (digest,) in database.execute("SELECT digest FROM contents WHERE name = ?", [name])}

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        with self._lock, self._blaming(), self._database:
            yield self._database

    @contextmanager
    def _blaming(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            if "locked" in str(error):
                raise OSError(f"Another queue is writing to {self.folder}. Wait for it, or use another -o.") from None
            raise OSError(f"Cannot keep the run's record in {self.folder / FILE_NAME}: {error}.") from None
