"""What a training run does. Presets are starting points; a JSON file or `--set` changes any field."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, NonNegativeInt, PositiveInt, ValidationError, model_validator

from ..errors import InputError
from ..networks.architecture import COMPACT, SD15, SDXL, Architecture, Settings

Kind = Literal["composed", "still", "video", "traced"]
Share = Annotated[float, Field(ge=0, le=1)]
Amount = Annotated[float, Field(ge=0, allow_inf_nan=False)]
TIMESTEPS = 1000


class Guides(Settings):
    """How boxes and key points are taken from footage (the paper's 3.2 and 3.3)."""

    point_count: int = Field(default=8, ge=1, le=64)
    points: Literal["detected", "grid"] = "detected"
    longest_paths: bool = True  # otherwise at random
    nms: bool = True
    loose_boxes: bool = True


class TrainingSettings(Settings):
    architecture: Architecture
    steps: PositiveInt
    batch: PositiveInt  # clips of the longest length in one step, over all processes
    micro_batch: PositiveInt | None = None  # of those, how many one process takes at once
    # Lengths to draw from; a step of shorter clips has more of them.
    frames: tuple[PositiveInt, ...] = Field(default=(16,), min_length=1)
    learning_rate: Amount = 1e-5
    warm_up_steps: NonNegativeInt = 0
    decay: bool = False  # lower the learning rate to 0 over the run
    ema: float = Field(default=0.999, ge=0, lt=1)
    precision: Literal["no", "fp16", "bf16"] = "no"
    gradient_checkpointing: bool = False
    seed: NonNegativeInt = 0
    loss_weight: Amount = 2.0  # lambda of equation 2
    reweight: bool = True
    outlier_loss: Amount = 0  # past this, a frame's loss grows by its logarithm; 0: never, as in the paper
    steadiness: Amount = 0  # for gains: the weight of an error's change from frame to frame
    examples: NonNegativeInt = 0  # frames that are made once, kept on disk and drawn from; 0: every one is new
    muted_share: Share = 0  # of the steps: the first get zeros for the noisy latent, and learn the conditions alone
    drop_rate: Share = 0.1  # of each condition, for classifier-free guidance
    mix: dict[Kind, Amount] = {"video": 0.7, "still": 0.3, "traced": 0.3}  # kinds that have no data are left out
    # Stills teach detail and real video teaches motion, so each leans to its own end of the noise.
    timesteps: dict[Kind, tuple[int, int]] = {"video": (500, 1000), "still": (0, 500), "composed": (0, 1000)}
    any_timestep_share: Share = 0.3
    guides: Guides = Guides()
    tune_encoder: bool = True  # DINOv2's last stage
    frozen: tuple[Literal["unet", "motion", "identity", "warper"], ...] = ()  # whole parts, to save memory
    light_cases: NonNegativeInt = 0  # scenes on which to fit a light estimator first; 0: fit none
    save_every: PositiveInt = 1000

    @model_validator(mode="after")
    def _can_train(self) -> TrainingSettings:
        motion = self.architecture.motion
        if motion and max(self.frames) > motion.longest:
            raise ValueError(f"the motion layers take at most {motion.longest} frames, not {max(self.frames)}")
        parts = {"unet": True, "motion": motion, "identity": True, "warper": self.architecture.warper}
        if all(name in self.frozen for name, is_there in parts.items() if is_there):
            raise ValueError("every part is frozen")
        if not any(self.mix.values()):
            raise ValueError("mix gives no kind of data a share")
        if not all(0 <= low < high <= TIMESTEPS for low, high in self.timesteps.values()):
            raise ValueError(f"timesteps are ranges within 0 to {TIMESTEPS}, low to high")
        return self

    def changed(self, changes: Mapping[str, Any]) -> TrainingSettings:
        """`changes` are by dotted name."""
        return _validated(self.model_dump(), changes)


_PAPER: dict[str, Any] = {
    "steps": 120_000,
    "batch": 32,
    "micro_batch": 1,
    "precision": "bf16",
    "gradient_checkpointing": True,
}
PRESETS = {
    "compact": TrainingSettings(
        architecture=COMPACT,
        steps=4500,
        batch=2,
        frames=(1, 1, 1, 1, 1, 1, 1, 8),
        learning_rate=2e-3,
        warm_up_steps=50,
        decay=True,
        ema=0.995,
        mix={"traced": 0.88, "still": 0.1, "composed": 0.02},
        timesteps={"traced": (950, 1000), "still": (950, 1000), "composed": (950, 1000)},
        any_timestep_share=0.2,
        muted_share=0.8,
        drop_rate=0.05,
        tune_encoder=False,
        light_cases=80_000,
        outlier_loss=0.004,
        steadiness=2,
        examples=16_000,
        save_every=250,
    ),
    "sd15": TrainingSettings(architecture=SD15, **_PAPER),
    "sdxl": TrainingSettings(architecture=SDXL, **_PAPER),
}
FINETUNE = "finetune"

# The rows of the paper's Tables 4 to 6.
ABLATIONS: dict[str, dict[str, Any]] = {
    "only-video": {"mix": {"video": 1}, "any_timestep_share": 1},
    "only-stills": {"mix": {"still": 1}, "any_timestep_share": 1},
    "frozen-dinov2": {"tune_encoder": False},
    "no-key-points": {"architecture.warper.key_points": False},
    "no-warper": {"architecture.warper": None},
    "no-reweighting": {"reweight": False},
    "random-points": {"guides.longest_paths": False},
    "grid-points": {"guides.points": "grid"},
    "no-nms": {"guides.nms": False},
    "tight-box": {"guides.loose_boxes": False},
}


def finetuning(architecture: Architecture) -> TrainingSettings:
    """A short run on one GPU, from trained weights of `architecture`."""
    is_compact = architecture.family == "compact"
    return TrainingSettings(
        architecture=architecture,
        steps=500,
        batch=2,
        micro_batch=1,
        frames=(min(8, architecture.motion.longest) if architecture.motion else 8,),
        learning_rate=1e-4 if is_compact else 1e-5,
        warm_up_steps=20,
        decay=True,
        ema=0.99,
        precision="no" if is_compact else "bf16",
        gradient_checkpointing=not is_compact,
        mix={"video": 0.7, "still": 0.3, "composed": 1, "traced": 1},
        tune_encoder=False,
        frozen=() if is_compact else ("unet", "warper"),
        save_every=100,
    )


def resolve_settings(
    name: str, changes: Sequence[str] = (), ablations: Sequence[str] = (), trained: Architecture | None = None
) -> TrainingSettings:
    """A preset or a JSON file, with changes such as `architecture.warper.literal_warp=false`.

    `trained` is the architecture of the weights that the run starts from.
    """
    presets = PRESETS | {FINETUNE: finetuning(trained or COMPACT)}
    if name not in presets and not Path(name).is_file():
        raise InputError(f"{name} is neither a file nor one of the presets: {', '.join(presets)}.")
    try:
        fields = presets[name].model_dump() if name in presets else json.loads(Path(name).read_bytes())
    except ValueError as error:
        raise InputError(f"{name} is not valid JSON: {error}") from None
    settings = _validated(fields, dict(map(_parsed, changes)))
    for ablation in ablations:
        if ablation not in ABLATIONS:
            raise InputError(f"{ablation} is not one of the ablations: {', '.join(ABLATIONS)}.")
        settings = settings.changed(ABLATIONS[ablation])
    return settings


def _parsed(change: str) -> tuple[str, Any]:
    path, equals, text = change.partition("=")
    if not equals:
        raise InputError(f"--set {change} is not NAME=VALUE, such as steps=1000.")
    try:
        return path, json.loads(text)
    except ValueError:
        return path, text


def _validated(fields: Any, changes: Mapping[str, Any]) -> TrainingSettings:
    for path, value in changes.items():
        *parents, name = path.split(".")
        group = fields
        for parent in parents:
            group = group.setdefault(parent, {}) if isinstance(group, dict) else None
        if not isinstance(group, dict):
            raise InputError(f"Cannot set {path}: it is not in a group of settings.")
        group[name] = value
    try:
        return TrainingSettings.model_validate(fields)
    except ValidationError as error:
        first = error.errors()[0]
        place, cause = ".".join(map(str, first["loc"])), first["msg"].removeprefix("Value error, ")
        raise InputError(f"Training setting {place}: {cause}" if place else f"Training settings: {cause}") from None
