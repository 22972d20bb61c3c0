"""The pixel warper in the host: ours, or any CONTROL_NET. And the user's conditioning, cut to a context window."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ...videoanydoor_core.diffusion.hints import Hints
from ...videoanydoor_core.errors import InputError
from ...videoanydoor_core.imaging.levels import from_float, to_float
from ...videoanydoor_core.media.disk_cache import DiskCache
from ...videoanydoor_core.networks.checkpoint import Checkpoint
from ...videoanydoor_core.networks.weights import load_warper
from ...videoanydoor_core.progress import Progress
from .managed import managed, storage_dtype
from .traits import layout_of, mismatch, name_of, require_layout, unet_of

Conditioning = list[tuple[Tensor, dict[str, Any]]]


@dataclass(frozen=True)
class HostWarper:
    name: str
    strength: float = 1
    patcher: Any = None  # around a PixelWarper
    control_net: Any = None  # the host's, in its place

    @classmethod
    def load(cls, path: Path, strength: float = 1) -> HostWarper:
        return cls(path.name, strength, managed(load_warper(Checkpoint.open(path), storage_dtype())))

    def require_fit(self, model: Any) -> None:
        if self.patcher is not None:
            require_layout(model, self.patcher.model.unet_layout, self.name)
        else:
            require_control_fit(model, self.control_net, self.name)


def chain(control: Any) -> Iterator[Any]:
    while control is not None:
        yield control
        control = control.previous_controlnet


def require_control_fit(model: Any, control: Any, name: str) -> None:
    network = getattr(control, "control_model", None)
    if network is None:  # an adapter, or built when sampling starts: `require_residuals_fit` has the last word
        return
    if not hasattr(network, "zero_convs"):
        raise InputError(f"{name} is a {type(network).__name__}, which does not fit {name_of(model)}.")
    text_width = next(layer.in_features for key, layer in network.named_modules() if key.endswith("attn2.to_k"))
    sizes = network.model_channels, len(network.zero_convs), text_width
    if sizes != (unet_of(model).model_channels, len(unet_of(model).input_blocks), layout_of(model).context_width):
        raise mismatch(model, name, text_width)


def require_residuals_fit(control: dict[str, list[Tensor | None]], model: Any) -> None:
    """The host would drop a wrong-shaped residual with only a line in its log."""
    layout = layout_of(model)
    widths = [layout.channels[0], *(width for width in layout.channels for _ in range(layout.blocks_per_level + 1))][
        :-1
    ]
    given = [None if residual is None else residual.shape[1] for residual in control.get("output", [])]
    if given and (len(given) != len(widths) or any(width not in (None, fit) for width, fit in zip(given, widths))):
        raise InputError(f"A ControlNet gives residuals {given} wide, but {name_of(model)} takes {widths}.")


class DraftHints:
    """The crop's draft as a ControlNet's hints. They wait in a temporary file, so that memory stays flat."""

    def __init__(self, hints: Hints, progress: Progress) -> None:
        self._frames, self._count = DiskCache(), len(hints)
        for index, pixels in enumerate(progress(hints.pictures(), len(hints), "hints")):
            self._frames[index] = from_float(pixels.draft)

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, indices: list[int]) -> Tensor:
        return torch.from_numpy(to_float(np.stack([self._frames[index] for index in indices]))).movedim(-1, 1)


class ControlHints:
    """Our own copies of every control, and their hints for the frames at hand: the host never cuts hints."""

    def __init__(self, frame_count: int) -> None:
        self._frame_count = frame_count
        self._copies: dict[int, Any] = {}
        self._per_frame: list[tuple[Any, Any]] = []
        self._shown: list[int] | None = None

    def adopt(self, conditioning: Conditioning, ours: Any = None) -> Conditioning:
        """`conditioning` with copies of its controls, and `ours`, a host ControlNet with its hint set, on top."""
        adopted = []
        for text, options in conditioning:
            theirs = options.get("control")
            if id(theirs) not in self._copies:
                top = None
                for control in reversed([*chain(ours), *chain(theirs)]):
                    top = self._copy(control).set_previous_controlnet(top)
                self._copies[id(theirs)] = top
            control = self._copies[id(theirs)]
            adopted.append(
                (text, {name: value for name, value in {**options, "control": control}.items() if value is not None})
            )
        return adopted

    def show(self, indices: list[int]) -> None:
        if indices != self._shown:
            for control, hints in self._per_frame:
                # Newer hosts keep resized hints by size, and forget them here. 0.33 keeps one, in `cond_hint`.
                control.set_cond_hint(
                    hints[indices],
                    control.strength,
                    control.timestep_percent_range,
                    control.vae,
                    control.extra_concat_orig,
                )
                control.cond_hint = None
            self._shown = indices

    def _copy(self, control: Any) -> Any:
        copy, hints = control.copy(), control.cond_hint_original
        if not hasattr(copy, "sub_idxs"):
            copy.sub_idxs = None  # AnimateDiff-Evolved's windows refuse a control without this
        if hints is not None and len(hints) == self._frame_count:
            self._per_frame.append((copy, hints))
        return copy


def cut_conditions(conditions: list[dict[str, Any]] | None, rows: list[int], count: int) -> list[dict[str, Any]] | None:
    """The host's prepared conditions, with whatever has `count` frames cut to `rows`."""

    def cut(value: Any) -> Any:
        if isinstance(value, Tensor):
            return value[rows] if value.ndim and len(value) == count else value
        return value._copy_with(cut(value.cond)) if isinstance(getattr(value, "cond", None), Tensor) else value

    return conditions and [
        {
            **condition,
            **{name: cut(condition[name]) for name in ("mask",) if name in condition},
            "model_conds": {name: cut(value) for name, value in condition["model_conds"].items()},
        }
        for condition in conditions
    ]
