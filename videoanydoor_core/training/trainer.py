"""The training loop, on one process or many through accelerate."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from dataclasses import dataclass, field
from datetime import timedelta
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import cv2
import torch
from accelerate import Accelerator, FullyShardedDataParallelPlugin, InitProcessGroupKwargs
from accelerate.utils import GradientAccumulationPlugin
from torch import Tensor
from torch.utils.data import DataLoader

from ..errors import InputError
from ..media.atomic import atomic_output
from ..networks.autoencoder import ScaledAutoencoder
from ..networks.checkpoint import save_checkpoint
from ..networks.dinov2 import Dinov2
from ..progress import Progress, no_progress
from .batches import Batches
from .examples import ExampleSource
from .model import Objective, TrainedNetworks
from .settings import Kind, TrainingSettings
from .state import Average, resume, save_state

WEIGHTS_NAME = "model.safetensors"
_PATIENCE = timedelta(hours=2)  # the others wait while the first process fits the light, saves or previews


@dataclass(frozen=True)
class Materials:
    """What a run starts from."""

    networks: TrainedNetworks
    autoencoder: ScaledAutoencoder
    dinov2: Dinov2
    sources: Mapping[Kind, ExampleSource]
    fixed_parts: dict[str, dict[str, Tensor]] = field(default_factory=dict)  # saved along, untrained here


def start_accelerator(settings: TrainingSettings, folder: Path) -> Accelerator:
    if find_spec("tensorboard") is None:
        raise InputError("Training writes its curves with TensorBoard. Install it: pip install tensorboard")
    is_sharded = os.environ.get("ACCELERATE_USE_FSDP", "").lower() == "true"
    accelerator = Accelerator(
        mixed_precision=settings.precision,
        log_with="tensorboard",
        project_dir=str(folder),
        # `micro_batch` sets the accumulation, whatever the launcher's configuration says.
        gradient_accumulation_plugin=GradientAccumulationPlugin(num_steps=1),
        fsdp_plugin=sharding() if is_sharded else None,
        kwargs_handlers=[InitProcessGroupKwargs(timeout=_PATIENCE)],
    )
    processes, at_once = accelerator.num_processes, settings.micro_batch or 1
    if settings.batch % (processes * at_once):
        raise InputError(
            f"A batch of {settings.batch} does not divide over {processes} processes that take {at_once} at a time."
        )
    return accelerator


def sharding() -> FullyShardedDataParallelPlugin:
    """Version 2 shards each weight on its own, so frozen and trained ones can share a block."""
    return FullyShardedDataParallelPlugin(
        fsdp_version=2,
        reshard_after_forward=True,
        auto_wrap_policy="transformer_based_wrap",
        transformer_cls_names_to_wrap=["ResnetBlock2D", "BasicTransformerBlock", "DinoLayer"],
        state_dict_type="FULL_STATE_DICT",  # resumes on any number of processes
        cpu_ram_efficient_loading=False,
    )


def train(
    accelerator: Accelerator,
    settings: TrainingSettings,
    materials: Materials,
    folder: Path,
    workers: int = 0,
    progress: Progress = no_progress,
    preview: Callable[[int], None] | None = None,
) -> None:
    """Train to the last step, from wherever the run in `folder` stopped. `preview` follows each save."""
    share = accelerator.process_index, accelerator.num_processes
    batches = Batches(settings, materials.sources, *share, store=folder / "examples")
    objective = Objective(settings, materials.autoencoder, materials.dinov2, accelerator.device)
    networks, optimiser = accelerator.prepare(
        materials.networks,
        torch.optim.Adam(
            _trained(materials.networks), betas=(0.9, 0.99), eps=1e-10, fused=accelerator.device.type == "cuda"
        ),
    )
    average = Average(_trained(networks), settings.ema)
    steps = range(resume(accelerator, average, folder), settings.steps)
    # Steps that a killed run logged after its last save are about to be logged again.
    accelerator.init_trackers("logs", init_kwargs={"tensorboard": {"purge_step": steps.start}})
    loader = DataLoader(
        batches, None, sampler=steps, num_workers=workers, collate_fn=_unchanged, worker_init_fn=_use_one_thread
    )
    for step, micro_batches in progress(zip(steps, loader), len(steps), "training"):
        for group in optimiser.param_groups:
            group["lr"] = learning_rate(settings, step)
        loss = _accumulate(accelerator, objective, networks, micro_batches)
        if not math.isfinite(loss) and accelerator.scaler is None:  # float16's scaler skips such a step itself
            raise InputError(f"The loss is {loss} at step {step}. Lower learning_rate, or use a higher precision.")
        accelerator.clip_grad_norm_(networks.parameters(), 1.0)
        optimiser.step()
        optimiser.zero_grad()
        average.update(step)
        accelerator.log({"loss": loss, "rate": learning_rate(settings, step)}, step)
        if (step + 1) % settings.save_every == 0 or step + 1 == settings.steps:
            with average.applied():
                _export(accelerator, settings, materials, networks, folder / WEIGHTS_NAME)
            save_state(accelerator, average, folder, step + 1)
            if preview is not None and accelerator.is_main_process:
                preview(step)
    accelerator.end_training()


def learning_rate(settings: TrainingSettings, step: int) -> float:
    warmth = min((step + 1) / (settings.warm_up_steps + 1), 1)
    left = (1 + math.cos(math.pi * step / settings.steps)) / 2 if settings.decay else 1
    return settings.learning_rate * warmth * left


def _accumulate(accelerator: Accelerator, objective: Objective, networks: Any, micro_batches: list[Any]) -> float:
    """Gather one step's gradients. Returns its loss over all processes."""
    loss = torch.zeros((), device=accelerator.device)
    for clips in micro_batches:
        # FSDP would have to hold whole gradients to put off its exchange.
        is_put_off = clips is not micro_batches[-1] and not accelerator.is_fsdp2
        with accelerator.no_sync(networks) if is_put_off else nullcontext():
            share = objective.loss(networks, clips) / len(micro_batches)
            accelerator.backward(share)
        loss += share.detach()
    return accelerator.reduce(loss, "mean").item()


def _export(
    accelerator: Accelerator, settings: TrainingSettings, materials: Materials, networks: Any, path: Path
) -> None:
    weights = accelerator.get_state_dict(networks)
    if accelerator.is_main_process:
        with atomic_output(path) as written:
            save_checkpoint(written, settings.architecture, materials.networks.parts(weights) | materials.fixed_parts)


def _trained(networks: torch.nn.Module) -> list[torch.nn.Parameter]:
    return [parameter for parameter in networks.parameters() if parameter.requires_grad]


def _unchanged(batch: Any) -> Any:
    return batch


def _use_one_thread(_worker: int) -> None:
    cv2.setNumThreads(0)
