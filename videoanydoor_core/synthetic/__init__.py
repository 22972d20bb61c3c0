"""Clips whose right answer is known: path-traced scenes, and real movers put back on their empty plates."""

# The kinds of traced clip, and their usual lengths. A kind's place here is part of its clips' seeds.
FRAMES = {"sun": 1, "overcast": 1, "lamps": 1, "shade": 8, "wet": 1, "travel": 30}
# Soft shadows and reflections are faint, and need more paths to stand above the noise.
SAMPLES = {kind: 64 if kind in ("overcast", "lamps", "wet") else 16 for kind in FRAMES}
