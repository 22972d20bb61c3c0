"""Working on several frames at once. OpenCV and NumPy let other threads run."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

_WORKERS = min(os.cpu_count() or 1, 4)  # each holds a frame's working pictures


def in_parallel[Result](work: Callable[..., Result], jobs: Iterable[tuple[Any, ...]]) -> Iterator[Result]:
    """`work(*job)` for each job, in order. `jobs` is read on the caller's thread, only a few ahead."""
    with ThreadPoolExecutor(_WORKERS) as workers:
        started: deque[Future[Result]] = deque()
        for job in jobs:
            started.append(workers.submit(work, *job))
            if len(started) > _WORKERS:
                yield started.popleft().result()
        while started:
            yield started.popleft().result()
