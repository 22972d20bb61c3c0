"""Fitting the compact model's light estimator, which comes before its U-Net because the draft depends on it."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from ..geometry import window_around
from ..imaging.filters import blur
from ..imaging.statistics import scene_statistics
from ..imaging.transfer import to_encoded
from ..networks.light import LightNetwork
from ..progress import Progress
from .grades import as_footage, graded_frames, random_grade
from .stills import Stills, camera_move, filmed
from .traced import Parts

_SCENE_SIZE = (112, 72)
_COLOURS = 32
_CLOSE_SHARE = 0.04
_TRACED_CASES = 14
_CUT_OUT_LEVEL = 0.8  # a traced cut-out's studio is brighter than the places where users photograph things
_BATCH = 256
_EPOCHS = 20
_FLOOR = 10 ** (-37 / 10)  # an error that no one sees, squared


def fit_light(stills: Stills, cases: int, seed: int, progress: Progress, traced: Sequence[Path] = ()) -> LightNetwork:
    """On `cases` graded photos, and a few more for each of the `traced` clips, whose light is true."""
    rng = np.random.default_rng(seed)
    examples = [_example(stills, rng) for _ in progress(range(cases), cases, "lighting scenes")]
    for folder in progress(traced, len(traced), "lighting clips"):
        examples += _traced_examples(folder, rng)
    cases = len(examples)
    statistics, colours, truths = (torch.from_numpy(np.array(column, np.float32)) for column in zip(*examples))
    torch.manual_seed(seed)
    network = LightNetwork()
    steps = _EPOCHS * -(-cases // _BATCH)
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.1)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 3e-3, total_steps=steps)
    for _ in progress(range(steps), steps, "fitting light"):
        batch = torch.randint(cases, (_BATCH,))
        # Noise keeps it from telling the training photos apart by their exact figures.
        matrices = network(statistics[batch] + 0.015 * torch.randn_like(statistics[batch]).clamp(-2, 2))
        predicted = colours[batch] @ matrices.mT
        predicted = predicted + (predicted.clamp(0, 1) - predicted).detach()
        # Decibels, not squared error: a scene that needs nothing should get nothing, not an average of guesses.
        loss = ((predicted - truths[batch]).square().mean((2, 3)) + _FLOOR).log().mean()
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
    return network.eval().requires_grad_(False)


def _example(stills: Stills, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A graded scene's statistics; some of a cut-out's colours with a 1 appended; those colours under the grade."""
    photo = stills.photo(int(rng.integers(len(stills.scenes))))
    is_close = rng.random() < _CLOSE_SHARE
    if is_close:  # a table or a road has no black and no white in it, and needs nothing
        photo = photo[window_around(rng.random(2) * photo.shape[1::-1], len(photo) / 3, photo.shape[1::-1]).slices]
    scene = as_footage(
        filmed(photo, camera_move(rng, photo.shape[1::-1], _SCENE_SIZE, 1), _SCENE_SIZE), rng, not is_close
    )[0]
    grade, position = random_grade(rng, is_as_shot=is_close), rng.uniform(0.1, 0.9, 2)
    pixels = stills.reference(int(rng.integers(stills.reference_count))).reduced(24, 24).reshape(-1, 4)
    picked = pixels[rng.choice(len(pixels), _COLOURS, p=pixels[:, 3] / pixels[:, 3].sum())]
    colours = picked / picked[:, 3:]
    return scene_statistics(graded_frames(scene, grade), position), colours, grade(colours[:, :3], position)


def _traced_examples(folder: Path, rng: np.random.Generator) -> list[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Plain ground and bare rooms, which photos lack. They have no black or white, and are neither hazy nor dim."""
    parts, examples = Parts.read(folder, 0), []
    position, solid = (
        (parts.box[:2] + parts.box[2:] / 2) / parts.plate.shape[1::-1],
        parts.alpha > parts.alpha.max() / 2,
    )
    light = np.exp(np.log(parts.light[solid]).mean(0))
    for _ in range(_TRACED_CASES):
        exposure, grade = np.exp(rng.normal(0, 0.2)), random_grade(rng, is_as_shot=rng.random() < 0.7)
        colours = rng.choice(parts.cutout[solid], _COLOURS) * np.exp(rng.normal(0, 0.3, 3))
        scene = graded_frames(to_encoded(blur(parts.plate, rng.uniform(0, 1)) * exposure).clip(0, 1), grade)
        own, lit = (to_encoded(each).clip(0, 1) for each in (colours * _CUT_OUT_LEVEL, colours * light * exposure))
        examples.append((scene_statistics(scene, position), np.insert(own, 3, 1, 1), grade(lit, position)))
    return examples
