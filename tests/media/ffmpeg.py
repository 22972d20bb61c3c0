"""The ffmpeg program, as a reader and writer that shares nothing with ours."""

import json
import shutil
import subprocess

import numpy as np
import pytest


def run(program, *arguments, given=None):
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed")
    return subprocess.run([program, "-v", "error", *map(str, arguments)], input=given, capture_output=True, check=True)


def encode(pixels, target, *options):
    """From uint16 [T, H, W, 3 or 4]."""
    _, height, width, channels = pixels.shape
    raw = "-f", "rawvideo", "-pix_fmt", "rgba64le" if channels == 4 else "rgb48le", "-s", f"{width}x{height}"
    run("ffmpeg", *raw, "-i", "-", *options, target, given=pixels.tobytes())
    return target


def decode(source, pixel_format, dtype, shape, before=(), after=()):
    raw = run("ffmpeg", *before, "-i", source, *after, "-f", "rawvideo", "-pix_fmt", pixel_format, "-").stdout
    return np.frombuffer(raw, dtype).reshape(-1, *shape)


def streams(path):
    return json.loads(run("ffprobe", "-show_streams", "-of", "json", path).stdout)["streams"]
