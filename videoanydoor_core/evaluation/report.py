"""Results as a folder: results.json, and report.html with its videos."""

from __future__ import annotations

import json
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np

from ..imaging.resize import as_8_bit, reduced_size
from ..media.clips import Clip
from ..media.frames import RgbFrame
from ..media.writers import write_clip

Table = Mapping[str, Mapping[str, float | None]]  # by row, then column; None: missing

_PANEL_SIDE = 480
_STYLE = """
body { font: 15px system-ui; margin: 2em; color-scheme: light dark }
td, th { padding: .2em .8em; text-align: right } th:first-child { text-align: left }
figure { margin: 0; width: fit-content } video { display: block; max-width: 100% }
figcaption { display: flex } figcaption span { flex: 1; text-align: center }
"""


class Report:
    """The page is built as a tree, so that a name is only ever text."""

    def __init__(self, folder: Path, title: str) -> None:
        folder.mkdir()
        self._folder, self._page = folder, Element("html", lang="en")
        head = SubElement(self._page, "head")
        SubElement(head, "meta", charset="utf-8")
        SubElement(head, "title").text = title
        SubElement(head, "style").text = _STYLE
        body = SubElement(self._page, "body")
        SubElement(body, "h1").text = title
        self._figures, self._videos = SubElement(body, "section"), SubElement(body, "section")

    def add_videos(self, heading: str, clips: Mapping[str, Clip]) -> None:
        """Side by side in one file, which keeps them in step."""
        first, name = next(iter(clips.values())), f"video-{len(self._videos) // 2:03d}.mp4"
        width, height = (side + side % 2 for side in reduced_size(first.size, _PANEL_SIDE))  # browsers need even sides
        moments = zip(*(clip.frames() for clip in clips.values()))
        joined = (np.hstack([as_8_bit(frame.rgb, (width, height)) for frame in frames]) for frames in moments)
        write_clip(_Silent(first), ((RgbFrame(rgb), None) for rgb in joined), self._folder / name)
        SubElement(self._videos, "h2").text = heading
        figure = SubElement(self._videos, "figure")
        SubElement(figure, "video", src=name, controls="", loop="", muted="", preload="metadata")
        caption = SubElement(figure, "figcaption")
        for label in clips:
            SubElement(caption, "span").text = label

    def finish(self, table: Table, notes: list[str], details: Mapping[str, Any]) -> None:
        grid = SubElement(self._figures, "table")
        for number, cells in enumerate(_cells(table)):
            row = SubElement(grid, "tr")
            for column, cell in enumerate(cells):
                SubElement(row, "td" if number and column else "th").text = cell
        for note in notes:
            SubElement(self._figures, "p").text = note
        page = tostring(self._page, "unicode", method="html")
        (self._folder / "report.html").write_text(f"<!doctype html>\n{page}\n", "utf-8", "replace")
        (self._folder / "results.json").write_text(to_json({"table": table, "notes": notes, **details}), "utf-8")


class _Silent:
    """A clip's timing without its file, whose sound and timestamps the writer would copy."""

    def __init__(self, clip: Clip) -> None:
        self.size, self.frame_count, self.rate, self.frames = clip.size, clip.frame_count, clip.rate, clip.frames
        self.pixel_aspect, self.first_number = clip.pixel_aspect, 0


def to_json(results: Mapping[str, Any]) -> str:
    """NaN, which is not JSON, becomes null."""
    return json.dumps(json.loads(json.dumps(results), parse_constant=lambda _: None), indent=2)


def as_text(table: Table) -> str:
    """A Markdown table that also lines up in a terminal."""
    heading, *rows = cells = _cells(table)
    widths = [max(map(len, column)) for column in zip(*cells)]
    lines = [heading, ["-" * width for width in widths], *rows]
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)


def _cells(table: Table) -> list[list[str]]:
    columns = list(dict.fromkeys(column for row in table.values() for column in row))
    return [["", *columns], *([name, *(_figure(row.get(column)) for column in columns)] for name, row in table.items())]


def _figure(value: float | None) -> str:
    return "missing" if value is None or math.isnan(value) else f"{value:.2f}"
