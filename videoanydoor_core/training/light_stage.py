"""Fitting the compact model's light estimator, which comes before its U-Net because the draft depends on it."""

from __future__ import annotations

import numpy as np
import torch
from kornia.enhance import adjust_gamma, adjust_hue, adjust_saturation

from ..geometry import window_around
from ..imaging.levels import to_float
from ..imaging.statistics import scene_statistics
from ..networks.light import LightNetwork
from ..progress import Progress
from .grades import graded_frames, random_grade
from .stills import Stills, camera_move, filmed

_SCENE_SIZE = (112, 72)
_COLOURS = 32
_BALANCED_SHARE = 0.7
_CLOSE_SHARE = 0.04
_BATCH = 256
_EPOCHS = 20
_FLOOR = 10 ** (-37 / 10)  # an error that no one sees, squared


def fit_light(stills: Stills, cases: int, seed: int, progress: Progress) -> LightNetwork:
    rng = np.random.default_rng(seed)
    examples = [_example(stills, rng) for _ in progress(range(cases), cases, "lighting scenes")]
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


def as_footage(frames: np.ndarray, rng: np.random.Generator, may_balance: bool = True) -> np.ndarray:
    """Finished photos [T, H, W, 3] made as varied as camera footage, in ways that are not the light's doing."""
    batch = torch.from_numpy(to_float(frames[:, :, :: rng.choice([-1, 1])])).movedim(-1, 1)
    batch = adjust_saturation(adjust_hue(batch, float(rng.normal(0, 0.25))), float(rng.uniform(0.6, 1.1)))
    frames = adjust_gamma(batch, float(np.exp(rng.normal(0, 0.1)))).movedim(1, -1).contiguous().numpy()
    if rng.random() > _BALANCED_SHARE or not may_balance:
        return frames
    # A camera sets its own exposure and white balance. Many photos have a cast, which would pass for neutral light.
    white = np.percentile(frames[:, ::3, ::3], 99.5, axis=(0, 1, 2)) + 1e-3
    wanted = rng.uniform(0.85, 1.05) * np.exp(rng.normal(0, 0.025, 3))
    return (frames * (wanted / white).clip(0.7, 1.8).astype(np.float32)).clip(0, 1)
