"""Measuring a shot: its light, softness and grain, and the background behind what is removed."""
