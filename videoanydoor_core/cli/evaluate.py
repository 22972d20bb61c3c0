"""`videoanydoor eval`."""

from __future__ import annotations

import argparse
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import InputError
from ..media.atomic import atomic_output
from ..progress import terminal_progress
from .insert import read_reference
from .mask_options import add_mask_polarity
from .options import add_model_options, model_from, whole_number_from

if TYPE_CHECKING:
    from ..evaluation.report import Report, Table
    from ..evaluation.score import Judges
    from ..tracks.model import Tracks


def add_parser(commands: Any) -> None:
    parser = commands.add_parser("eval", help="score an edit, or test weights", description="See docs/evaluation.md.")
    tests = parser.add_subparsers(title="tests", required=True, metavar="TEST")

    score = tests.add_parser("score", help="measure any tool's edit of a video")
    score.set_defaults(run=_score)
    add = score.add_argument
    add("source", type=Path, metavar="SOURCE", help="a video, or a folder of frames")
    add("edited", type=Path, metavar="EDITED", help="the result, of the same size and length")
    add(
        "--mask",
        type=Path,
        required=True,
        metavar="MASK",
        help="where the edit was allowed: a picture, folder or video",
    )
    add_mask_polarity(score)
    add("--object", type=Path, metavar="OBJECT", help="what was inserted, for the CLIP and DINO scores")
    add("--motion", type=Path, metavar="FILE", help="the motion or tracks that were asked for; needs --object")
    add("--tracked", type=Path, metavar="FILE", help="those points as another tracker followed them through EDITED")

    restore = tests.add_parser("restore", help="put a real object back into its clip from another frame")
    restore.set_defaults(run=_restore, gives_account=False)
    add = restore.add_argument
    add("clips", type=Path, nargs="+", metavar="CLIP", help="videos, or folders of frames")
    add("--masks", type=Path, nargs="+", required=True, metavar="MASK_DIR", help="the object's, for each clip")
    _add_test_options(restore, frames=16)

    relight = tests.add_parser("relight", help="insert cut-outs into clips whose light has been changed")
    relight.set_defaults(run=_relight, gives_account=False)
    add = relight.add_argument
    add("clips", type=Path, nargs="+", metavar="CLIP", help="videos, or folders of frames")
    add("--objects", type=Path, nargs="+", required=True, metavar="OBJECT", help="cut-outs, taken in turn")
    add("--per-clip", type=whole_number_from(1, 1000), default=2, metavar="N", help="objects in each clip (default 2)")
    _add_test_options(relight, frames=8)

    ground = tests.add_parser("ground", help="compare shadows, local light and `follow` with a known truth")
    ground.set_defaults(run=_ground, gives_account=False)
    ground.add_argument("folders", type=Path, nargs="+", metavar="DIR", help="clips from `trace` or `eval lift`")
    _add_method_options(ground)

    for test in (score, restore):
        test.add_argument("--clip", type=Path, metavar="DIR", help="a CLIP model's transformers folder")
    for test in tests.choices.values():
        test.add_argument("-o", "--output", type=Path, metavar="DIR", help="a new folder for JSON and an HTML report")

    lift = tests.add_parser("lift", help="make clips for `eval ground` from what passes a fixed camera")
    lift.set_defaults(run=_lift)
    add = lift.add_argument
    add("clip", type=Path, metavar="CLIP", help="a video, or a folder of frames")
    add("--masks", type=Path, required=True, metavar="MASK_DIR", help="of all that moves, without its shadows")
    add_mask_polarity(lift)
    add("-o", "--output", type=Path, required=True, metavar="DIR", help="clips go into its tune/ and held/")


def _add_test_options(parser: argparse.ArgumentParser, frames: int) -> None:
    add = parser.add_argument
    add(
        "--frames",
        type=whole_number_from(1, 1000),
        default=frames,
        metavar="N",
        help=f"of each clip (default {frames})",
    )
    add(
        "--size",
        type=whole_number_from(64, 8192),
        default=854,
        metavar="PIXELS",
        help="the longer side at most (default 854)",
    )
    _add_method_options(parser)


def _add_method_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--draft", action="store_true", help="leave the model out")
    add_model_options(parser)


def _score(options: argparse.Namespace) -> None:
    from ..evaluation.following import intended_tracks
    from ..evaluation.score import score_edit
    from ..media.frame_folder import open_clip
    from ..media.masks import read_masks
    from ..tracks.load import load_motion

    for given, needed in (("motion", "object"), ("tracked", "motion")):
        if getattr(options, given) and not getattr(options, needed):
            raise InputError(f"--{given} needs --{needed}.")
    with _reporting(options, "Scores") as report:
        source, edited = open_clip(options.source), open_clip(options.edited)
        masks = read_masks(options.mask, source, options.mask_polarity, "edit")
        reference = options.object and read_reference(options.object, whole_picture=False)
        motion = options.motion and load_motion(options.motion, source.size, source.frame_count, source.first_number)
        intended = intended_tracks(source, [reference], motion) if motion else None
        tracked = options.tracked and _tracked(options.tracked, source.size)
        scores = score_edit(source, edited, masks, _judges(options), reference, intended, tracked, terminal_progress)
        if report:
            report.add_videos(str(options.edited), {"source": source, "edited": edited})
        _conclude(report, options, scores.table, scores.notes, scores=scores.values, missing=scores.missing)


def _tracked(path: Path, size: tuple[int, int]) -> Tracks:
    from ..tracks.load import read_file
    from ..tracks.model import Tracks
    from ..tracks.options import ReadOptions
    from ..tracks.resample import resize

    content = read_file(path, ReadOptions(fallback_size=size)).content
    if not isinstance(content, Tracks):
        raise InputError(f"{path} is a motion document. --tracked takes a tracker's points.")
    return resize(content, size)


def _restore(options: argparse.Namespace) -> None:
    from ..evaluation.restoring import restore, restoring_table
    from ..media.frame_folder import frame_files, open_clip
    from ..networks.devices import best_device
    from ..tracks.load import blaming
    from ..training.footage import first_excerpt
    from ..training.prepare import Preparer

    if len(options.masks) != len(options.clips):
        raise InputError(f"There are {len(options.clips)} clips, and {len(options.masks)} folders in --masks.")
    with _reporting(options, "Restoring") as report:
        footage = [(path, open_clip(path), frame_files(folder)) for path, folder in zip(options.clips, options.masks)]
        model, judges, cases = None if options.draft else model_from(options), _judges(options), {}
        preparer = Preparer(options.size, max(Preparer.frames, 2 * options.frames), best_device())
        for path, clip, masks in terminal_progress(footage, len(footage), "restoring"):
            with blaming(str(path)):
                restored = restore(
                    first_excerpt(next(preparer.samples(clip, masks)), options.frames), model, judges, options.seed
                )
            cases[str(path)] = restored.scores
            if report:
                report.add_videos(str(path), restored.videos)
        notes = list(dict.fromkeys(note for case in cases.values() for note in case["draft"].notes))
        details = {name: {method: scores.values for method, scores in case.items()} for name, case in cases.items()}
        _conclude(report, options, restoring_table(list(cases.values())), notes, cases=details)


def _judges(options: argparse.Namespace) -> Judges:
    from ..evaluation.embeddings import clip_embedder
    from ..evaluation.score import Judges
    from ..networks.devices import best_device

    return Judges.load(options.clip and clip_embedder(options.clip, best_device()), best_device())


def _relight(options: argparse.Namespace) -> None:
    from ..evaluation.relighting import CEILING, LIGHTS, relighting_cases, relighting_table
    from ..media.clips import ArrayClip
    from ..media.frame_folder import open_clip

    with _reporting(options, "Relighting") as report:
        clips = {str(path): open_clip(path) for path in options.clips}
        references = {str(path): read_reference(path, whole_picture=False) for path in options.objects}
        model = None if options.draft else model_from(options)
        sizes = options.frames, options.size, options.per_clip
        found, cases = relighting_cases(clips, references, model, *sizes, options.seed), []
        pairs = len(clips) * options.per_clip
        for number, case in enumerate(terminal_progress(found, pairs * len(LIGHTS), "relighting")):
            cases.append({"clip": case.clip, "object": case.object, "light": case.light, "psnr": case.psnr})
            pair, light = divmod(number, len(LIGHTS))
            if report and light % pairs == pair:  # a video of each light, from the pairs in turn
                videos = {method: ArrayClip(video) for method, video in case.videos.items()}
                report.add_videos(f"{case.light}: {case.object} in {case.clip}", videos)
        note = (
            f"PSNR inside the object in dB, each case capped at {CEILING:g}; {pairs} cases for each light. "
            "Softness, grain and motion blur are off, and the truth has none."
        )
        _conclude(report, options, relighting_table(cases), [note], cases=cases)


def _ground(options: argparse.Namespace) -> None:
    from ..evaluation.grounding import KnownClip, grounding_table, score_clip
    from ..media.clips import ArrayClip
    from ..synthetic.folder import clip_folders

    with _reporting(options, "Grounding") as report:
        folders, cases = clip_folders(options.folders), list[dict[str, Any]]()
        model = None if options.draft else model_from(options)
        for folder in terminal_progress(folders, len(folders), "grounding"):
            known = KnownClip.open(folder, options.seed)
            scores, videos = score_clip(known, model)
            cases.append({"clip": str(folder), "group": known.group, "scores": scores})
            if report:
                shown = {**videos, "truth": known.truth}
                report.add_videos(str(folder), {method: ArrayClip(video) for method, video in shown.items()})
        note = (
            "Share is of the squared error around the object that a plain paste leaves. "
            "Given is with the true sun and horizon, and a reflection on wet ground."
        )
        _conclude(report, options, grounding_table(cases), [note], cases=cases)


def _lift(options: argparse.Namespace) -> None:
    from ..media.frame_folder import open_clip
    from ..media.masks import read_masks
    from ..synthetic.movers import lift_movers

    clip = open_clip(options.clip)
    masks = read_masks(options.masks, clip, options.mask_polarity)
    folders = lift_movers(clip, masks, options.output, options.clip.resolve().stem)
    print(f"Wrote {len(folders)} clips into {options.output}.")


@contextmanager
def _reporting(options: argparse.Namespace, title: str) -> Iterator[Report | None]:
    from ..evaluation.report import Report

    if options.output is None:
        yield None
        return
    if options.output.is_dir() and any(options.output.iterdir()):
        raise InputError(f"The folder {options.output} is not empty. Choose another output.")
    with atomic_output(options.output, folder=True) as folder:
        yield Report(folder, title)


def _conclude(
    report: Report | None, options: argparse.Namespace, table: Table, notes: list[str], **details: Any
) -> None:
    from ..evaluation.report import as_text

    print(as_text(table), *notes, sep="\n")
    if report:
        report.finish(table, notes, {"options": _plain(vars(options)), **details})


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _plain(each) for name, each in value.items() if not callable(each)}
    return list(map(_plain, value)) if isinstance(value, list) else str(value) if isinstance(value, Path) else value
