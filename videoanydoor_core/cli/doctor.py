"""`videoanydoor doctor`."""

from __future__ import annotations

import argparse
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..networks.catalogue import WORKFLOW_FILES, PublicFile
from ..networks.pretrained import REPOSITORIES, local_folder

_OLDER_NAMES = {"diffusion_models": "unet", "text_encoders": "clip"}  # which the host still reads
_ON_FIRST_USE = ("dinov2-small", "sam2.1-hiera-tiny")


def add_parser(commands: Any) -> None:
    parser = commands.add_parser("doctor", help="check the installation, and list the weights that each workflow lacks")
    parser.add_argument(
        "--comfyui", type=Path, metavar="DIR", help="default: around the pack, COMFYUI_PATH, or ~/comfy"
    )
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> None:
    from .packages import installed_packages, package_report

    if options.comfyui and not (options.comfyui / "models").is_dir():
        raise InputError(f"{options.comfyui} has no models folder. Name the folder that ComfyUI keeps it in.")
    comfyui = options.comfyui or find_comfyui()
    print(*package_report(installed_packages()), sep="\n")
    try:
        print(*weights_report(comfyui), sep="\n")
    except ImportError as error:
        print(f"The weights were not checked, because {error.name} does not load. Mend the packages first.")


def find_comfyui() -> Path | None:
    around_the_pack = Path(__file__).absolute().parents[4:5]
    candidates = (*around_the_pack, os.environ.get("COMFYUI_PATH"), Path.home() / "comfy" / "ComfyUI")
    return next((Path(each) for each in candidates if each and (Path(each) / "comfyui_version.py").is_file()), None)


def weights_report(comfyui: Path | None) -> Iterator[str]:
    yield "The compact model, cut-outs and tracking"
    for name in _ON_FIRST_USE:
        folder = local_folder(name, _folders(comfyui, "videoanydoor") if comfyui else ())
        yield f"  ok       {folder}" if folder else f"  later    {REPOSITORIES[name]} downloads on first use"
    if comfyui is None:
        yield "No ComfyUI was found, so the workflows' weights were not checked. Name it with --comfyui."
        return
    for workflow, files in WORKFLOW_FILES.items():
        yield f"Workflow {workflow}"
        for file in files:
            yield _file_report(file, _folders(comfyui, file.folder))


def _file_report(file: PublicFile, folders: list[Path]) -> str:
    for name in (*file.also_known_as, file.name):
        if found := next((path for folder in folders for path in folder.rglob(name)), None):
            is_as_saved = found in [folder / file.name for folder in folders]
            return f"  ok       {found}" + ("" if is_as_saved else " (choose it in the workflow's loader)")
    return f"  missing  {folders[0] / file.name}\n           from {file.url}"


def _folders(comfyui: Path, kind: str) -> list[Path]:
    """Where the host looks for one kind of model."""
    import yaml

    names = (kind, _OLDER_NAMES.get(kind, kind))
    folders = [comfyui / "models" / name for name in names]
    if (settings := comfyui / "extra_model_paths.yaml").is_file():
        try:
            groups = yaml.safe_load(settings.read_bytes()) or {}
        except yaml.YAMLError as error:
            raise InputError(f"Cannot read {settings}: {' '.join(str(error).split())}") from None
        for group in filter(None, groups.values()):
            base = comfyui / Path(os.path.expandvars(group.get("base_path", ""))).expanduser()
            folders += [base / line for name in names for line in (group.get(name) or "").splitlines() if line]
    return folders
