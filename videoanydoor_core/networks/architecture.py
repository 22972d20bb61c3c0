"""The sizes of every network. A checkpoint carries one of these."""

from __future__ import annotations

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, model_validator

LATENT_CHANNELS = 4
INPAINTING_CHANNELS = 9  # noisy latent, mask, masked video's latent

Width = Annotated[int, Field(ge=1, le=8192)]
Count = Annotated[int, Field(ge=0, le=64)]


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class UNetLayout(Settings):
    """Tuples have an entry for each level, from the finest."""

    channels: tuple[Width, ...] = Field(min_length=2, max_length=6)
    blocks_per_level: Count
    transformer_depth: tuple[Count, ...]  # 0: no attention on that level; the middle has the last level's, or 1
    heads: tuple[Width, ...]
    context_width: Width
    linear_projection: bool = False
    norm_groups: Width = 32
    pooled_text_width: int = 0  # SDXL's pooled prompt, which it takes along with the picture's size

    @model_validator(mode="after")
    def _levels_agree(self) -> UNetLayout:
        if not len(self.channels) == len(self.transformer_depth) == len(self.heads):
            raise ValueError("channels, transformer_depth and heads need one entry for each level")
        for width, heads in zip(self.channels, self.heads):
            if width % heads or width % self.norm_groups:
                raise ValueError(f"{width} channels do not divide by {heads} heads and {self.norm_groups} groups")
        return self

    @property
    def attention_widths(self) -> tuple[int, ...]:
        """The width of every cross-attention, in the order in which they run."""
        levels = list(zip(self.channels, self.transformer_depth))
        down = [width for width, depth in levels for _ in range(depth * self.blocks_per_level)]
        up = [width for width, depth in levels[::-1] for _ in range(depth * (self.blocks_per_level + 1))]
        return (*down, *[self.channels[-1]] * max(self.transformer_depth[-1], 1), *up)


class MotionLayout(Settings):
    first_level: Count = 0  # finer levels have no motion layers
    in_middle: bool = False
    heads: Width = 8
    longest: Width = 32  # frames that the position code covers
    window: Width = 16  # frames that it sees at once
    norm_spans_frames: bool = False


class IdentityLayout(Settings):
    encoder: Literal["dinov2-small", "dinov2-base", "dinov2-large", "dinov2-giant"]
    size: Width = 224
    tuned_layers: int = Field(default=1, ge=1, le=40)  # the encoder's last stage, which trains


class WarperLayout(Settings):
    channels: tuple[Width, ...]  # of its encoders, from crop pixels down to latent pixels, halving each time
    heads: Width = 8
    key_pooling: Width = 2
    literal_warp: bool = True
    key_points: bool = True
    guides: bool = False  # it is also given the draft, its geometry, and the ID tokens along the warp


class NoiseSchedule(Settings):
    """Betas over 1000 timesteps, by diffusers' names."""

    kind: Literal["linear", "scaled_linear"] = "scaled_linear"
    first: float = 0.00085
    last: float = 0.012
    prediction: Literal["epsilon", "v_prediction", "sample"] = "epsilon"


class Architecture(Settings):
    family: Literal["compact", "sd15", "sdxl"]  # the compact family has its own autoencoder
    predicts: Literal["picture", "change"] = "picture"  # change: the difference from the draft
    # What is taken from its answer. Left out, as in version 1: the light from a change, the pixels from a picture.
    paints: Literal["light", "pixels", "gains"] | None = None
    window_size: Width = 512
    schedule: NoiseSchedule = NoiseSchedule()
    unet: UNetLayout
    motion: MotionLayout | None
    identity: IdentityLayout
    warper: WarperLayout | None

    @property
    def paints_pixels(self) -> bool:
        return self.paints == "pixels" if self.paints else self.predicts == "picture"

    @property
    def downscale(self) -> int:
        """Crop pixels along each side of a latent pixel."""
        return 8 if self.family != "compact" else 2 if self.paints == "gains" else 4

    @model_validator(mode="after")
    def _warper_reaches_the_latent(self) -> Architecture:
        if self.paints == "gains" and (self.family, self.predicts) != ("compact", "change"):
            raise ValueError("only a compact model that predicts a change gives gains")
        if self.schedule.prediction == "sample" and self.family != "compact":
            raise ValueError("only a compact model predicts the sample")
        if self.warper and self.warper.guides and not (self.paints == "gains" and self.warper.literal_warp):
            raise ValueError("the warper's guides need the literal warp, and a model that gives gains")
        if self.warper and 2 ** len(self.warper.channels) != self.downscale:
            raise ValueError(f"the warper's {len(self.warper.channels)} halvings do not make {self.downscale}")
        return self


COMPACT = Architecture(
    family="compact",
    predicts="change",
    paints="gains",
    window_size=64,
    # Far more noise than Stable Diffusion's top, which still lets an object's overall colour show through.
    schedule=NoiseSchedule(kind="linear", first=0.0001, last=0.02, prediction="sample"),
    unet=UNetLayout(
        channels=(32, 32, 64),
        blocks_per_level=1,
        transformer_depth=(0, 0, 1),
        heads=(2, 2, 2),
        context_width=64,
        linear_projection=True,
        norm_groups=4,
    ),
    motion=MotionLayout(first_level=2, in_middle=True, heads=2, longest=8, window=8),
    identity=IdentityLayout(encoder="dinov2-small", size=112),
    warper=WarperLayout(channels=(16,), heads=1, key_pooling=8, guides=True),
)
SD15 = Architecture(
    family="sd15",
    schedule=NoiseSchedule(kind="linear"),
    unet=UNetLayout(
        channels=(320, 640, 1280, 1280),
        blocks_per_level=2,
        transformer_depth=(1, 1, 1, 0),
        heads=(8, 8, 8, 8),
        context_width=768,
    ),
    motion=MotionLayout(),
    identity=IdentityLayout(encoder="dinov2-large", tuned_layers=2),
    warper=WarperLayout(channels=(32, 96, 256)),
)
SDXL = Architecture(
    family="sdxl",
    schedule=NoiseSchedule(last=0.02),
    unet=UNetLayout(
        channels=(320, 640, 1280),
        blocks_per_level=2,
        transformer_depth=(0, 2, 10),
        heads=(5, 10, 20),
        context_width=2048,
        linear_projection=True,
        pooled_text_width=1280,
    ),
    motion=MotionLayout(norm_spans_frames=True),
    identity=IdentityLayout(encoder="dinov2-giant", tuned_layers=2),
    warper=WarperLayout(channels=(32, 96, 256)),
)
