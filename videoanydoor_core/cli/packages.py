"""The installed packages against our requirements, and against one another's."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator
from importlib.metadata import Distribution, distributions, requires
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

_OPENCV = "opencv-python-headless"
_OPENCV_BUILDS = (_OPENCV, "opencv-python", "opencv-contrib-python", "opencv-contrib-python-headless")


def our_requirements() -> dict[str, Requirement]:
    """From requirements.txt in the node pack. A wheel has the same lines in its metadata."""
    pack = Path(__file__).parents[2]
    if (pack / "example_workflows").is_dir():
        return _by_name((pack / "requirements.txt").read_text(encoding="utf-8").splitlines())
    return _by_name(requires("videoanydoor") or ())


def installed_packages() -> dict[str, Distribution]:
    """Where a package is installed twice, the one that Python imports."""
    return {canonicalize_name(each.name): each for each in reversed([*distributions()]) if each.name}


def package_report(installed: dict[str, Distribution]) -> Iterator[str]:
    """A line for each requirement and each clash, then one command that mends them all."""
    ours, builds = our_requirements(), [name for name in _OPENCV_BUILDS if name in installed]
    to_install = set()
    yield f"Packages of {sys.executable}"
    for name, requirement in ours.items():
        package = installed.get(builds[0] if builds and name == _OPENCV else name)
        floors = [clause for clause in requirement.specifier if clause.operator == ">="]
        if package is None:
            yield f"  missing  {name}"
            to_install.add(name)
        elif not all(floor.contains(package.version, prereleases=True) for floor in floors):
            yield f"  too old  {package.name} {package.version}; the oldest that works is {floors[0].version}"
            to_install.add(name)
        else:
            yield f"  ok       {package.name} {package.version}"
    needs = {name: _by_name(installed[name].requires or ()) for name in ours if name in installed}
    for name, theirs in needs.items():
        for other, need in theirs.items():
            if other in installed and not need.specifier.contains(installed[other].version, prereleases=True):
                yield f"  clash    {name} needs {other}{need.specifier}, but {installed[other].version} is installed"
                # Given together, pip finds versions that suit all who need it.
                to_install |= {user for user in needs if other in needs[user]}
    if len({installed[name].version for name in builds}) > 1:
        yield f"  clash    {' and '.join(builds)} overwrite each other. Uninstall all of them, then install one."
    if to_install:
        lines = " ".join(f'"{ours[name]}"' for name in sorted(to_install))
        yield f'To mend these, close ComfyUI and run\n  "{sys.executable}" -m pip install {lines}'


def _by_name(lines: Iterable[str]) -> dict[str, Requirement]:
    """Those that apply to this Python, with no extras."""
    parsed = (Requirement(line) for line in lines if line and not line.startswith("#"))
    return {
        canonicalize_name(each.name): each for each in parsed if not each.marker or each.marker.evaluate({"extra": ""})
    }
