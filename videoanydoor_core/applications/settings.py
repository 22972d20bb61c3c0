"""The controls of a replacement. Light enough for the command line's help."""

from __future__ import annotations

from dataclasses import dataclass

from ..errors import InputError

KINDS = ("object", "garment", "face")
MIRRORS = ("auto", "no", "yes")
LIMITS = {"size": (0.1, 4.0), "bend": (0.0, 2.0), "margin": (0.0, 8.0)}
HELP = {
    "size": "How large the new one is: 1 takes about the old one's room.",
    "bend": "How much it bends as the old one did. At 0 it only moves, scales and turns.",
    "mirror": "Flip it left to right. Auto does so if it clearly faces the other way; choose no to keep lettering.",
    "margin": "How far past its mask the old object is removed. Raise it for a loose mask or a close shadow.",
}


@dataclass(frozen=True)
class Settings:
    size: float = 1.0
    bend: float = 1.0
    mirror: str = "auto"
    margin: float = 1.0

    def __post_init__(self) -> None:
        for name, (least, most) in LIMITS.items():
            if not least <= getattr(self, name) <= most:
                raise InputError(f"{name} is {getattr(self, name)}; it runs from {least:g} to {most:g}.")
        if self.mirror not in MIRRORS:
            raise InputError(f"mirror is {self.mirror!r}; choose from {', '.join(MIRRORS)}.")
