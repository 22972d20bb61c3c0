"""Our weights file: safetensors, with its version and architecture in the header. docs/weights.md describes it."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from pickle import UnpicklingError

import torch
from pydantic import ValidationError
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from ..errors import InputError
from .architecture import Architecture

VERSION = 2
PARTS = {
    "unet": "U-Net",
    "motion": "motion layers",
    "identity": "ID extractor",
    "warper": "pixel warper",
    "light": "light estimator",
}
_HEADER_KEY = "videoanydoor"


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    architecture: Architecture
    parts: frozenset[str]

    @classmethod
    def open(cls, path: Path) -> Checkpoint:
        checkpoint = cls.open_if_ours(path)
        if checkpoint is None:
            raise InputError(f"{path.name} is not a VideoAnydoor checkpoint. Those come from `videoanydoor train`.")
        return checkpoint

    @classmethod
    def open_if_ours(cls, path: Path) -> Checkpoint | None:
        if path.suffix != ".safetensors":
            return None
        try:
            with safe_open(path, "pt") as file:
                header, names = (file.metadata() or {}).get(_HEADER_KEY), file.keys()
        except (SafetensorError, OSError) as error:
            raise InputError(f"Cannot read {path.name}: {error}. If it is cut short, download it again.") from None
        if header is None:
            return None
        try:
            fields = json.loads(header)
            version = int(fields["version"])
            architecture = Architecture.model_validate(fields["architecture"]) if version <= VERSION else None
        except (ValidationError, ValueError, KeyError, TypeError) as error:
            raise InputError(f"{path.name} has a damaged header: {' '.join(str(error).split())[:200]}") from None
        if architecture is None:
            raise InputError(f"{path.name} is version {version}; this release reads up to {VERSION}. Update it.")
        return cls(path, architecture, frozenset(name.partition(".")[0] for name in names))

    def require(self, part: str) -> None:
        if part not in self.parts:
            held = ", ".join(PARTS[name] for name in PARTS if name in self.parts)
            raise InputError(f"{self.path.name} holds no {PARTS[part]}; it holds: {held}.")

    def weights(self, part: str) -> dict[str, Tensor]:
        self.require(part)
        with safe_open(self.path, "pt") as file:
            names = [name for name in file.keys() if name.startswith(f"{part}.")]  # noqa: SIM118
            return {name.partition(".")[2]: file.get_tensor(name) for name in names}

    def load[Module: nn.Module](
        self, part: str, build: Callable[[], Module], dtype: torch.dtype = torch.float32
    ) -> Module:
        return filled(build, self.weights(part), self.path.name, dtype)


def save_checkpoint(path: Path, architecture: Architecture, parts: Mapping[str, Mapping[str, Tensor]]) -> None:
    tensors = {
        f"{part}.{name}": tensor.detach().to("cpu", torch.float16).contiguous()
        for part, weights in parts.items()
        for name, tensor in weights.items()
    }
    header = json.dumps({"version": VERSION, "architecture": architecture.model_dump()})
    save_file(tensors, path, {_HEADER_KEY: header})


def read_weights(path: Path) -> dict[str, Tensor]:
    """Anyone's weights, with nested groups flattened to dotted names. A pickled file cannot run code."""
    try:
        stored = load_file(path) if path.suffix == ".safetensors" else torch.load(path, "cpu", weights_only=True)
    except (SafetensorError, OSError, RuntimeError, EOFError, KeyError, UnpicklingError) as error:
        cause = "it is damaged, or holds more than weights" if isinstance(error, UnpicklingError) else error
        raise InputError(f"Cannot read {path.name}: {cause}. If it is cut short, download it again.") from None
    named = _flattened(stored if isinstance(stored, dict) else {})
    return {name.removeprefix("state_dict."): tensor for name, tensor in named}


def _flattened(group: Mapping[str, object], prefix: str = "") -> Iterator[tuple[str, Tensor]]:
    for name, value in group.items():
        if isinstance(value, Mapping):
            yield from _flattened(value, f"{prefix}{name}.")
        elif isinstance(value, Tensor):
            yield f"{prefix}{name}", value


def filled[Module: nn.Module](
    build: Callable[[], Module], weights: Mapping[str, Tensor], source: str, dtype: torch.dtype
) -> Module:
    """The module that `build` makes, holding exactly `weights`. Nothing is spent on initial values."""
    with torch.device("meta"):
        module = build()
    require_fit(module.state_dict(), weights, source)
    module.load_state_dict({name: tensor.to(dtype) for name, tensor in weights.items()}, assign=True)
    return module.eval().requires_grad_(False)


def require_fit(expected: Mapping[str, Tensor], weights: Mapping[str, Tensor], source: str) -> None:
    faults = [f"{name} is missing" for name in expected if name not in weights]
    for name, tensor in weights.items():
        if name not in expected:
            faults.append(f"{name} has no place")
        elif tensor.shape != expected[name].shape:
            faults.append(f"{name} is {list(tensor.shape)} and not {list(expected[name].shape)}")
    if faults:
        more = f", and {len(faults) - 1} more" if len(faults) > 1 else ""
        raise InputError(f"{source} does not fit the network that it is for: {faults[0]}{more}.")
