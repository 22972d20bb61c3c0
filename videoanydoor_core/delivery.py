"""Writing a result: every output in one pass over the clip, each appearing whole or not at all."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from .media.atomic import atomic_output
from .media.clips import Clip
from .media.encodings import encoding_for
from .media.writers import Edited, check_layer_path, clip_writer, layer_writer, mask_writer, passing_through
from .pipeline import Result
from .progress import Progress, no_progress
from .render.export import passes_writer


@dataclass(frozen=True)
class Outputs:
    videos: tuple[tuple[Path, str], ...] = ()  # the result, at each of these qualities
    masks: Path | None = None
    layer: Path | None = None
    passes: Path | None = None
    passes_suffix: str = ".exr"


@contextmanager
def delivering(
    outputs: Outputs, clip: Clip, inputs: Iterable[Path] = (), progress: Progress = no_progress
) -> Iterator[Callable[[Result], Edited]]:
    """Refuse any output that cannot be written, before the work in the block.

    It yields a function that gives a result's frames, and writes them as they are read.
    """
    for path, quality in outputs.videos:
        encoding_for(path, quality, clip)
    if outputs.layer:
        check_layer_path(outputs.layer)
    inputs = tuple(inputs)
    with ExitStack() as stack:
        masks, passes = (
            path and stack.enter_context(atomic_output(path, inputs, folder=True))
            for path in (outputs.masks, outputs.passes)
        )
        layer = outputs.layer and stack.enter_context(atomic_output(outputs.layer, inputs))
        videos = [(stack.enter_context(atomic_output(path, inputs)), quality) for path, quality in outputs.videos]

        def written(result: Result) -> Edited:
            writers = [stack.enter_context(clip_writer(clip, path, quality)) for path, quality in videos]
            if masks:
                writers.append(mask_writer(clip, masks))
            if layer:
                writers.append(stack.enter_context(layer_writer(clip, layer)))
            if passes:
                writers.append(passes_writer(clip, result.draft.scene, passes, outputs.passes_suffix))
            frames = progress(result.frames(), clip.frame_count, "writing")
            for write in writers:
                frames = passing_through(frames, write)
            return frames

        yield written
