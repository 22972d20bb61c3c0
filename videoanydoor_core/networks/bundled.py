"""The weights that come with the package."""

from pathlib import Path

COMPACT_PATH = Path(__file__).parents[1] / "assets" / "compact.safetensors"
