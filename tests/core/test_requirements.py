"""requirements.txt and `doctor`, offline. `.ci/environments` makes the real installations."""

import ast
import shutil
import subprocess
import sys
import tomllib
from importlib.metadata import PathDistribution, packages_distributions
from itertools import pairwise
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from support.comfy import PACK, find_comfyui

from videoanydoor_core.cli import main
from videoanydoor_core.cli.packages import our_requirements, package_report

OURS = our_requirements()
EXTRAS = {"tensorboard", "mitsuba", "drjit", "trimesh"}
FLOORS = {name: clause.version for name, each in OURS.items() for clause in each.specifier if clause.operator == ">="}
# What each release of diffusers asks of huggingface_hub, and a release of it that each transformers starts with.
HUB_FOR_DIFFUSERS = {
    "0.35.2": ">=0.34.0",
    "0.36.0": ">=0.34.0,<2.0",
    "0.39.0": ">=0.34.0,<2.0",
    "0.40.0": ">=1.23.0,<2.0",
    "0.44.0": ">=1.32.0,<3.0",
}
HUB_BESIDE_TRANSFORMERS = {"4.57.1": "0.36.0", "5.0.0": "1.3.0", "5.27.1": "2.9.0"}


def test_no_line_moves_the_hub_from_under_transformers():
    allowed = [need for version, need in HUB_FOR_DIFFUSERS.items() if version in OURS["diffusers"].specifier]
    assert allowed
    for transformers, hub in HUB_BESIDE_TRANSFORMERS.items():
        assert transformers in OURS["transformers"].specifier and hub in OURS["huggingface-hub"].specifier
        assert all(hub in Requirement(f"hub{need}").specifier for need in allowed)


def test_the_lines_keep_out_what_harms_and_leave_torch_alone():
    assert "5.0.0.93" not in OURS["opencv-python-headless"].specifier
    assert "4.56.2" not in OURS["transformers"].specifier  # its SAM 2 repeats the first mask
    assert not OURS["torch"].specifier


def test_the_package_has_the_same_floors_and_no_ceilings():
    listed = tomllib.loads((PACK / "pyproject.toml").read_text())["project"]["dependencies"]
    lines = (PACK / "requirements.txt").read_text().splitlines()
    assert listed == [line.partition(",")[0] for line in lines if not line.startswith("#")]


def test_a_floor_comes_first_on_its_line_where_manager_looks_for_it():
    for line in (PACK / "requirements.txt").read_text().splitlines():
        assert line.startswith("#") or ">=" not in line.partition(",")[2]


def test_every_floor_is_a_version_that_the_host_accepts():
    lines = (find_comfyui() / "requirements.txt").read_text().splitlines()
    hosts = [Requirement(line) for line in lines if line and not line.startswith("#")]
    shared = [each for each in hosts if canonicalize_name(each.name) in FLOORS]
    assert shared and all(FLOORS[canonicalize_name(each.name)] in each.specifier for each in shared)


def test_every_library_that_the_core_imports_is_required():
    modules = set()
    for path in (PACK / "videoanydoor_core").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                modules |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                modules.add(node.module)
    libraries = {module.split(".")[0] for module in modules} - sys.stdlib_module_names - EXTRAS
    providers = packages_distributions()
    assert not [name for name in libraries if not OURS.keys() & map(canonicalize_name, providers.get(name, [name]))]


@pytest.fixture
def report(tmp_path):
    """`doctor` on every package at its floor, but for `changes`: a version, None, or a version and what it needs."""

    def make(changes):
        installed = {}
        for name, given in (dict.fromkeys(OURS, "1.0") | FLOORS | changes).items():
            if given:
                version, *needs = given.split()
                lines = [f"Name: {name}", f"Version: {version}", *(f"Requires-Dist: {need}" for need in needs)]
                (tmp_path / name).mkdir(exist_ok=True)
                (tmp_path / name / "METADATA").write_text("\n".join(lines))
                installed[name] = PathDistribution(tmp_path / name)
        return "\n".join(line for line in [*package_report(installed)][1:] if not line.startswith("  ok"))

    return make


def test_doctor_checks_every_floor(report):
    assert report({}) == ""
    for name, floor in FLOORS.items():
        assert f"too old  {name} 0.0.1; the oldest that works is {floor}" in report({name: "0.0.1"})
    for name, requirement in OURS.items():
        text = report({name: None})
        assert f"missing  {name}" in text and text.endswith(f'-m pip install "{requirement}"')


def test_doctor_accepts_newer_releases_and_any_one_opencv(report):
    assert report({"diffusers": "0.44.0", "opencv-python-headless": None, "opencv-contrib-python": "5.1.0.95"}) == ""
    assert report({"opencv-python": FLOORS["opencv-python-headless"]}) == ""
    assert "overwrite each other" in report({"opencv-python": "4.9.0.80"})


def test_doctor_names_a_hub_that_transformers_cannot_start_with(report):
    needs = {"transformers": "4.57.1 huggingface-hub<1.0", "diffusers": "0.44.0 huggingface_hub>=1.32"}
    text = report({**needs, "huggingface-hub": "2.9.0"})
    assert "transformers needs huggingface-hub<1.0, but 2.9.0 is installed" in text
    assert text.endswith(f'pip install "{OURS["diffusers"]}" "{OURS["transformers"]}"')


def test_doctor_runs_in_an_isolated_python_from_the_packs_own_files(tmp_path):
    pack = tmp_path / "a pack"
    shutil.copytree(PACK / "videoanydoor_core", pack / "videoanydoor_core", ignore=shutil.ignore_patterns("assets"))
    shutil.copy(PACK / "doctor.py", pack)
    (pack / "example_workflows").mkdir()
    (pack / "requirements.txt").write_text("numpy>=99\n")
    output = subprocess.check_output([sys.executable, "-I", "-s", pack / "doctor.py"], cwd=tmp_path, text=True)
    assert "too old  numpy" in output and "The compact model" in output


def test_doctor_finds_each_download_under_the_name_that_a_browser_gives_it(tmp_path, capsys):
    def doctor():
        assert main(["doctor", "--comfyui", str(tmp_path)]) == 0
        return capsys.readouterr().out.partition("Workflow")[2].splitlines()

    (tmp_path / "models").mkdir()
    lines = doctor()
    for missing, address in pairwise(lines):
        if address.split()[0] == "from":
            folder = Path(missing.split(maxsplit=1)[1]).parent
            folder.mkdir(exist_ok=True)
            (folder / address.rpartition("/")[2]).touch()
    assert any("missing" in line for line in lines) and not any("  missing" in line for line in doctor())
