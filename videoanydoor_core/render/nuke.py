"""A Nuke script that merges a job's passes into its result."""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction

_COLUMN, _ROW = 180, 90


def nuke_script(
    patterns: Sequence[tuple[str, str]], size: tuple[int, int], frames: range, rate: Fraction, aspect: Fraction
) -> str:
    """`patterns` are (name, file pattern) from the bottom up: the plate, the shadow that multiplies it, then layers.

    Paths are relative to the script, so the folder can be moved.
    """
    width, height = size
    shape, span = f'"{width} {height} 0 0 {width} {height} {float(aspect):g} "', (frames[0], frames[-1])
    nodes = [_node("Root", inputs=0, first_frame=span[0], last_frame=span[1], fps=f"{float(rate):g}", format=shape)]
    for row, (name, pattern) in enumerate(patterns):
        is_linear, place = pattern.endswith(".exr"), {"xpos": -_COLUMN * bool(row), "ypos": 2 * _ROW * row}
        file = f'"\\[file dirname \\[value root.name]]/{pattern}"'
        limits = dict(zip(("first", "last", "origfirst", "origlast"), span * 2))
        space = "linear" if is_linear else "sRGB"
        nodes.append(_node("Read", inputs=0, file=file, format=shape, **limits, colorspace=space, name=name, **place))
        place["ypos"] += _ROW
        if row > 1 and not is_linear:
            nodes.append(_node("Premult", name=f"premult_{name}", **place))
        if row:
            # Nuke takes input B from the top of its stack, and the layer that was just read must be A.
            nodes += ["push $below", _merge(name, "over" if row > 1 else "multiply", place)]
        nodes.append("set below [stack 0]")
    return "\n".join(nodes) + "\n"


def _merge(name: str, operation: str, place: dict[str, int]) -> str:
    return _node(
        "Merge2", inputs=2, operation=operation, output="rgb", name=f"merge_{name}", xpos=0, ypos=place["ypos"]
    )


def _node(kind: str, **knobs: object) -> str:
    return "\n".join([f"{kind} {{", *(f" {knob} {value}" for knob, value in knobs.items()), "}"])
