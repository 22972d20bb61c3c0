"""The scene's depth, from a sensor or a geometry model."""

from __future__ import annotations


class Geometry:
    """Depth for each frame, with the lens if that is known."""
