"""Showing a job's account on its node."""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from typing import Any

from comfy_api.latest import io

from ..videoanydoor_core.account import recording


def accounted(execute: Callable[..., io.NodeOutput]) -> Callable[..., io.NodeOutput]:
    """Add the notes that `execute` makes to its node's text."""

    @wraps(execute)
    def with_notes(*arguments: Any, **inputs: Any) -> io.NodeOutput:
        with recording() as notes:
            output = execute(*arguments, **inputs)
        return io.NodeOutput(*output.args, ui={**(output.ui or {}), "text": ["\n".join(notes)]})

    return with_notes
