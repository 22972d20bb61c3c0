"""Rows become jobs: each the workflow with its own files and values, checked before any is queued."""

from __future__ import annotations

import copy
import hashlib
import json
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path, PureWindowsPath
from typing import Any

from ..errors import InputError
from ..media.clips import FileClip
from ..motion.document import Motion, motion_from_boxes
from ..progress import Progress, no_progress
from ..tracks.load import load_motion, read_file
from . import cells
from .job_list import JobList, Row, is_override
from .workflow import IMPORTER, Nodes, Slot, Workflow

SERVER_FOLDER = "videoanydoor_queue"
_PARSERS: dict[str, Callable[[str], Any]] = {
    "INT": cells.parse_whole_number,
    "FLOAT": cells.parse_number,
    "BOOLEAN": cells.parse_switch,
}
_KINDS = {int: "FLOAT", float: "FLOAT", bool: "BOOLEAN"}


@dataclass(eq=False)
class Job:
    row: Row
    status: str = "waiting"  # or done, failed, skipped
    message: str = ""
    key: str = ""  # the same for the same work, wherever its row and files move
    name: str = ""
    prompt: Nodes = field(default_factory=dict)
    uploads: dict[str, Path] = field(default_factory=dict)  # by name on the server
    inputs: list[Path] = field(default_factory=list)
    server: str = ""
    files: list[str] = field(default_factory=list)  # within the output folder
    seconds: float | None = None
    account: str = ""  # what the pack's nodes said that they decided and doubt

    def prompt_saving_in(self, subfolder: str) -> Nodes:
        """With a folder to itself, a run cannot race another server for a name, or be answered from the cache."""
        prompt = copy.deepcopy(self.prompt)
        for inputs in (node["inputs"] for node in prompt.values()):
            if isinstance(prefix := inputs.get("filename_prefix"), str):
                inputs["filename_prefix"] = f"{SERVER_FOLDER}/{subfolder}/{PureWindowsPath(prefix).name}"
        return prompt


def plan(
    workflow: Workflow, table: JobList, schemas: Mapping[str, Mapping[str, Any]], progress: Progress = no_progress
) -> list[Job]:
    """A fault in the header raises. A fault in a row fails its job alone."""
    planner, jobs = _Planner(workflow, table, schemas), [Job(row) for row in table.rows]
    for job in progress(jobs, len(jobs), "checking"):
        try:
            planner.fill(job)
        except InputError as error:
            job.status, job.message = "failed", str(error)
    _settle_names([job for job in jobs if job.status == "waiting"])
    return jobs


class _Planner:
    def __init__(self, workflow: Workflow, table: JobList, schemas: Mapping[str, Mapping[str, Any]]) -> None:
        self._workflow, self._schemas, self._folder = workflow, schemas, table.path.parent
        self._slots = {column: self._slots_of(column) for column in table.columns}
        self._digest, self._shape = cache(file_digest), cache(_shape)

    def fill(self, job: Job) -> None:
        if job.row.fault:
            raise InputError(job.row.fault)
        job.prompt, given = copy.deepcopy(self._workflow.nodes), job.row.cells
        # In this order, the clip is known by the time of the motion, and an override has the last word.
        for column in sorted(given, key=lambda column: (column != "clip", is_override(column))):
            with _blaming(column):
                if given[column]:
                    self._set(job, column, given[column])
                elif column == "clip" or column.startswith("object"):
                    raise InputError("the cell is empty.")
        if given.keys() & {"motion", "boxes"} and bool(given.get("motion")) == bool(given.get("boxes")):
            raise InputError("Give either a motion file or boxes.")
        work = {name: [node["class_type"], node["inputs"]] for name, node in job.prompt.items()}
        job.key = hashlib.sha256(json.dumps([work, job.name], sort_keys=True).encode()).hexdigest()

    def _slots_of(self, column: str) -> list[Slot]:
        workflow = self._workflow
        if is_override(column):
            return [workflow.override_slot(column, self._schemas)]
        if column == "seed":
            if not (seeds := workflow.slots_named("seed", "noise_seed")):
                raise InputError(f"Column 'seed': no node of {workflow.path} has a seed. Remove the column.")
            return seeds
        if column == "output":
            return []
        if column.startswith("object"):
            return [workflow.object_slot(column)]
        return [workflow.clip_slot() if column == "clip" else workflow.motion_slot()]

    def _set(self, job: Job, column: str, cell: str) -> None:
        if column == "output":
            job.name = cells.parse_output_name(cell)
        for slot in self._slots[column]:
            inputs = job.prompt[slot.node]["inputs"]
            if column in ("motion", "boxes"):
                inputs.update(self._motion_inputs(job, slot, column, cell))
            elif self._workflow.takes_file(slot):
                inputs[slot.input] = self._upload(job, cell)
            else:
                inputs[slot.input] = _PARSERS.get(self._kind(slot), str)(cell)
        if column == "clip":
            self._shape(job.inputs[0])  # a damaged clip fails now, not after its upload

    def _kind(self, slot: Slot) -> str:
        declared = self._schemas[self._workflow.class_of(slot.node)].get(slot.input)
        return str(declared[0]) if declared else _KINDS.get(type(self._workflow.value(slot)), "STRING")

    def _input(self, job: Job, cell: str) -> Path:
        job.inputs.append(cells.parse_path(cell, self._folder))
        return job.inputs[-1]

    def _upload(self, job: Job, cell: str) -> str:
        """Named by content, so that two files called clip.mp4 never meet and none is sent twice."""
        path = self._input(job, cell)
        name = self._digest(path) + path.suffix.lower()
        job.uploads[name] = path
        return f"{SERVER_FOLDER}/{name}"

    def _motion_inputs(self, job: Job, slot: Slot, column: str, cell: str) -> dict[str, str]:
        imports = self._workflow.class_of(slot.node) == IMPORTER
        if column == "boxes" or cells.looks_like_boxes(cell):
            motion = motion_from_boxes(cells.parse_boxes(cell), self._clip_shape(job)[0])
        elif imports:
            return {"file": self._upload(job, cell), "text": ""}
        elif job.row.cells.get("clip"):
            motion = load_motion(self._input(job, cell), *self._clip_shape(job))
        else:
            content = read_file(self._input(job, cell)).content
            if not isinstance(content, Motion):
                raise InputError("tracks are fitted to a clip, so they need a `clip` column.")
            motion = content
        if imports:
            no_file = self._schemas[IMPORTER]["file"][1]["options"][0]
            return {"file": no_file, "text": motion.to_json()}
        return {slot.input: motion.to_json()}

    def _clip_shape(self, job: Job) -> tuple[tuple[int, int], int]:
        if not job.row.cells.get("clip"):
            raise InputError("boxes are in a clip's pixels, so they need a `clip` column.")
        return self._shape(job.inputs[0])


@contextmanager
def _blaming(column: str) -> Iterator[None]:
    try:
        yield
    except (InputError, OSError) as error:
        raise InputError(f"{column}: {error}") from None


def file_digest(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()[:32]


def _shape(path: Path) -> tuple[tuple[int, int], int]:
    clip = FileClip(path)
    return clip.size, clip.frame_count


def _settle_names(jobs: list[Job]) -> None:
    """A row with no name takes its clip's, with a mark of its own if another row has that too."""
    wanted = {job: job.name or (job.inputs[0].stem if job.inputs else "result") for job in jobs}
    uses = Counter({job.key: name.casefold() for job, name in wanted.items()}.values())
    by_name: dict[str, Job] = {}
    for job, name in wanted.items():
        job.name = name if job.name or uses[name.casefold()] == 1 else f"{name}-{job.key[:8]}"
        first = by_name.setdefault(job.name.casefold(), job)
        if first is not job and first.key == job.key:
            job.status, job.message = "skipped", f"It repeats line {first.row.line}."
        elif first is not job:
            job.status, job.message = "failed", f"output: line {first.row.line} already has the name {job.name!r}."
