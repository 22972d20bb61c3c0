"""Gathering a run's data and starting weights, then training."""

from __future__ import annotations

import json
from pathlib import Path

import numpy as np
import torch

from ..analysis.light import bundled_light
from ..diffusion.standalone import load_model
from ..errors import InputError
from ..media.atomic import atomic_output
from ..networks.checkpoint import Checkpoint, save_checkpoint
from ..networks.light import LightNetwork
from ..progress import Progress, no_progress
from .light_stage import fit_light
from .preview import log_preview
from .settings import TrainingSettings, resolve_settings
from .sources import Corpus, Data
from .start import Start
from .trainer import WEIGHTS_NAME, Materials, start_accelerator, train


def run_training(
    settings: TrainingSettings,
    data: Data,
    start: Start,
    folder: Path,
    workers: int = 0,
    previews: bool = True,
    progress: Progress = no_progress,
) -> None:
    """Start a run in `folder`, or resume the one there. Every process of a launch calls this."""
    settings = start.fitted(settings)
    corpus = data.gather(settings)
    if settings.light_cases and corpus.stills is None:
        raise InputError("The light estimator is fitted on --scenes and --objects. Give them, or --set light_cases=0.")
    accelerator = start_accelerator(settings, folder)
    progress = progress if accelerator.is_main_process else no_progress
    networks, autoencoder, dinov2 = start.load(settings, accelerator.device)
    with accelerator.main_process_first():
        _claim(folder, corpus)
        light = _light(corpus, start, folder / "light.safetensors", progress)
    sources = corpus.sources(light.estimate if light else bundled_light)

    def preview(step: int) -> None:
        example = next(iter(sources.values())).example(np.random.default_rng(settings.seed), max(settings.frames))
        model = load_model(Checkpoint.open(folder / WEIGHTS_NAME), start.base, accelerator.device)
        with torch.no_grad():
            log_preview(accelerator.get_tracker("tensorboard", unwrap=True), model, example, step)

    materials = Materials(networks, autoencoder, dinov2, sources, {"light": light.state_dict()} if light else {})
    train(accelerator, settings, materials, folder, workers, progress, preview if previews else None)


def _claim(folder: Path, corpus: Corpus) -> None:
    """Mark `folder` as this run's, or check that it is."""
    settings_file, data_file = folder / "settings.json", folder / "data.json"
    fingerprint = json.dumps(corpus.fingerprint)
    if not settings_file.exists():
        if any(not entry.name.startswith(".") for entry in folder.glob("*")):
            raise InputError(f"{folder} holds something other than a run. Choose another folder.")
    elif resolve_settings(str(settings_file)) != corpus.settings:
        raise InputError(
            f"{folder} holds a run with other settings. Resume it with --config {settings_file}, or use another folder."
        )
    elif data_file.exists() and data_file.read_text("utf-8") != fingerprint:
        raise InputError(
            f"{folder} holds a run on other data. To go on with this data, use --weights and a new folder."
        )
    for file, text in ((settings_file, corpus.settings.model_dump_json(indent=2)), (data_file, fingerprint)):
        if not file.exists():
            with atomic_output(file) as written:
                written.write_text(text, encoding="utf-8")


def _light(corpus: Corpus, start: Start, path: Path, progress: Progress) -> LightNetwork | None:
    """The light estimator as inference will load it, rounded to the file's precision."""
    settings = corpus.settings
    if not path.exists():
        if settings.light_cases and corpus.stills:
            traced = [file.parent for file in corpus.files.get("traced", ())]
            weights = fit_light(corpus.stills, settings.light_cases, settings.seed, progress, traced).state_dict()
        elif start.checkpoint and "light" in start.checkpoint.parts:
            weights = start.checkpoint.weights("light")
        else:
            return None
        with atomic_output(path) as written:
            save_checkpoint(written, settings.architecture, {"light": weights})
    return Checkpoint.open(path).load("light", LightNetwork)
